"""Feature extractors and their vocabularies, which turn examples into sparse matrices."""
