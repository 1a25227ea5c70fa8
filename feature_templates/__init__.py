"""The built-in template files and lexicons."""
