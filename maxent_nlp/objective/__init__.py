"""Likelihoods, priors and entropy."""
