"""Choosing the templates for some examples, and configuring a feature extractor from them."""
