"""A frozen feature spec with its weights, and its file."""
