"""Kernels, threads, memory, progress, files, the CSR matrix and the trie. Nothing here knows of text or labels."""

import time

IMPORTED_AT = time.time()  # a source file that changed after this may differ from the code that is running
