"""From a Dataset and templates to a Model. `pipeline.fit` is the one way."""
