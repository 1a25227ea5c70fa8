"""From labelled examples to a trained model. Begin with `fit` in pipeline.py."""
