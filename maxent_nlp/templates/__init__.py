"""Template files: YAML to checked trees."""
