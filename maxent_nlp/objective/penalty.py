"""What every likelihood is regularised with: a Gaussian prior, an L1 term and signs."""

import math
from functools import cached_property

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Floats, Ints


def dot(a: Floats, b: Floats) -> float:
    """a·b without BLAS, whose sums depend on its thread count."""
    return float(np.einsum("i,i", a, b))


class Penalty:
    """l2/2 · Σ (w - mean)² / variance + l1 · ‖w‖₁. Its arrays, one number per weight, are built on first use."""

    def __init__(self, layout: WeightLayout, l2: float, l1: float = 0.0) -> None:
        for name, value in ("l2", l2), ("l1", l1):
            if not 0 <= value < math.inf:
                raise TrainingError(f"{name} must be a finite number, 0 or more, not {value}.")
        self.layout, self.l2, self.l1 = layout, l2, l1

    @cached_property
    def pinned(self) -> Ints:
        """The weights of variance 0, which stay at their mean."""
        return np.flatnonzero(self.layout.variances() == 0)

    @cached_property
    def precision(self) -> Floats:
        """l2 / variance; 0 for a pinned weight."""
        variances = self.layout.variances()
        return np.divide(self.l2, variances, out=variances, where=variances > 0)

    @cached_property
    def signs(self) -> Ints:
        return np.concatenate([np.zeros(self.layout.first_listed, np.int8), self.layout.listed_signs])

    @cached_property
    def kinked(self) -> Ints | slice:
        """The weights at whose zero the penalty has no derivative."""
        return slice(None) if self.l1 else np.flatnonzero(self.signs)

    def feasible(self, weights: Floats | None = None) -> Floats:
        """A float64 copy of `weights`, or of the prior mean, that respects pins and signs."""
        mean = np.zeros(self.layout.n_weights) if self.layout.mean is None else self.layout.mean
        result = np.array(mean if weights is None else weights, np.float64)
        result[self.pinned] = mean[self.pinned]
        result[result * self.signs < 0] = 0
        return result

    def offset(self, weights: Floats) -> Floats:
        return weights if self.layout.mean is None else weights - self.layout.mean

    def apply(self, weights: Floats, loss: float, gradient: Floats) -> tuple[float, Floats]:
        """Add the whole penalty to `loss`, and the gradient of its Gaussian part to `gradient`, in place."""
        offset = self.offset(weights)
        pull = self.precision * offset
        gradient += pull
        gradient[self.pinned] = 0
        return loss + dot(pull, offset) / 2 + (self.l1 * float(np.abs(weights).sum()) if self.l1 else 0.0), gradient

    def steepest(self, weights: Floats, gradient: Floats) -> Floats:
        """The shortest subgradient, given the gradient of the smooth part. It is zero at the optimum."""
        w, g, signs = weights[self.kinked], gradient[self.kinked], self.signs[self.kinked]
        if not len(w):
            return gradient
        at_zero = np.minimum(g + self.l1, 0) * (signs >= 0) + np.maximum(g - self.l1, 0) * (signs <= 0)
        result = gradient.copy()
        result[self.kinked] = np.where(w == 0, at_zero, g + self.l1 * np.sign(w))
        result[self.pinned] = 0
        return result
