"""Finding which parts of a text a feature matched, for explanations."""
