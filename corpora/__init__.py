"""Small sample corpora."""
