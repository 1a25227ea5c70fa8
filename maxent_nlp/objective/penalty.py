"""What every likelihood is regularised with: a Gaussian prior, an L1 term and signs."""

import math
from functools import cached_property

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Floats, Ints


def dot(a: Floats, b: Floats) -> float:
    """Return a·b without BLAS, whose sums depend on its thread count."""
    return float(np.einsum("i,i", a, b))


class Penalty:
    """The penalty l2/2 · Σ (w - mean)² / variance + l1 · ‖w‖₁, with the pins and signs of a layout.

    Its arrays take a number for each weight, so they are built on first use.
    """

    def __init__(self, layout: WeightLayout, l2: float, l1: float = 0.0) -> None:
        for name, value in ("l2", l2), ("l1", l1):
            if not 0 <= value < math.inf:
                raise TrainingError(f"{name} must be a finite number, 0 or more, not {value}.")
        self.layout = layout
        self.l2 = l2
        self.l1 = l1

    @cached_property
    def pinned(self) -> Ints:
        """The indices of the weights of variance 0, which stay at their mean."""
        return np.flatnonzero(self.layout.variances() == 0)

    @cached_property
    def precision(self) -> Floats:
        """Each weight's l2 / variance, or 0 if it is pinned."""
        variances = self.layout.variances()
        return np.divide(self.l2, variances, out=variances, where=variances > 0)

    @cached_property
    def signs(self) -> Ints:
        """Each weight's sign: 1 keeps it ≥ 0, -1 keeps it ≤ 0, and 0 leaves it free."""
        return np.concatenate([np.zeros(self.layout.first_listed, np.int8), self.layout.listed_signs])

    @cached_property
    def nonsmooth(self) -> Ints | slice:
        """The indices of the weights at whose zero the penalty has no derivative: all with L1, else the signed ones."""
        return slice(None) if self.l1 else np.flatnonzero(self.signs)

    def feasible_weights(self, weights: Floats | None = None) -> Floats:
        """Return a float64 copy of `weights`, or of the prior mean, that respects pins and signs."""
        mean = np.zeros(self.layout.n_weights) if self.layout.mean is None else self.layout.mean
        result = np.array(mean if weights is None else weights, np.float64)
        result[self.pinned] = mean[self.pinned]
        result[result * self.signs < 0] = 0
        return result

    def minus_mean(self, weights: Floats) -> Floats:
        """Return the weights less their prior mean. The result may be `weights` itself."""
        return weights if self.layout.mean is None else weights - self.layout.mean

    def apply(self, weights: Floats, loss: float, gradient: Floats) -> tuple[float, Floats]:
        """Return `loss` plus the whole penalty, and `gradient`, to which the Gaussian part's is added in place."""
        deviations = self.minus_mean(weights)
        prior_gradient = self.precision * deviations
        gradient += prior_gradient
        gradient[self.pinned] = 0
        l1_term = self.l1 * float(np.abs(weights).sum()) if self.l1 else 0.0
        return loss + dot(prior_gradient, deviations) / 2 + l1_term, gradient

    def shortest_subgradient(self, weights: Floats, gradient: Floats) -> Floats:
        """Return the objective's shortest subgradient, given the gradient of its smooth part.

        This is the pseudo-gradient of OWL-QN, and is zero at the optimum. If all is smooth, it is `gradient` itself.
        """
        w = weights[self.nonsmooth]
        if not len(w):
            return gradient
        g = gradient[self.nonsmooth]
        signs = self.signs[self.nonsmooth]
        # A weight at zero has a slope only in a direction that lowers the objective and that its sign allows.
        at_zero = np.minimum(g + self.l1, 0) * (signs >= 0) + np.maximum(g - self.l1, 0) * (signs <= 0)
        subgradient = gradient.copy()
        subgradient[self.nonsmooth] = np.where(w == 0, at_zero, g + self.l1 * np.sign(w))
        subgradient[self.pinned] = 0
        return subgradient
