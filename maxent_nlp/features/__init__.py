"""Checked templates over token arrays, giving a sparse matrix."""
