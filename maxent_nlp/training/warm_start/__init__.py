"""Starting a fit from an older model, whose examples are no longer at hand."""
