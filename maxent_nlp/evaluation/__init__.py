"""How predictions compare with the truth: labels, spans and intervals."""
