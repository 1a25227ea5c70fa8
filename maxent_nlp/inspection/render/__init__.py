"""Results as terminal text and as HTML."""
