"""From what a user gives as templates, and some data, to a feature extractor."""
