"""Kernels, threads, memory, progress, files, the CSR matrix and the trie. Nothing here knows of text or labels."""
