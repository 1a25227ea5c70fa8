"""Which rule to write next, and which words the lexicons lack."""
