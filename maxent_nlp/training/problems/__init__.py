"""The optimisation problems that a fit solves, with the priors and statistics that define them."""
