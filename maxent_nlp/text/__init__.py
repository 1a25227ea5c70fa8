"""Normalising, tokenising, token values and lexicons."""
