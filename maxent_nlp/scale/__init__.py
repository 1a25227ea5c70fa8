"""Training on corpora too large for memory, or for one machine."""
