"""Maximum-entropy classification and tagging from feature templates."""
