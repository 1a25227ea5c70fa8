"""Runs flat programs over batches of tokens. It knows nothing of the template language."""
