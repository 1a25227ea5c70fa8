"""Suggesting which rule to write next, and which words the lexicons lack.

`candidates.py` lists conditions and the rows on which they hold. `rules.py` and `words.py` make shortlists of them.
`search.py` chooses from a shortlist, and tests the choices on held-out rows. `template_file.py` writes them as YAML.
"""
