"""One module per training algorithm."""
