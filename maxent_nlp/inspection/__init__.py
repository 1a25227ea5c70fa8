"""Explanations, reports and experiments on templates and models."""
