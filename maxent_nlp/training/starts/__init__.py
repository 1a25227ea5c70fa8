"""Where a fit starts from: from nothing, or from an older model whose examples are no longer at hand."""
