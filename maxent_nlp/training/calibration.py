"""Temperature scaling: one factor on all scores, which changes confidence and never the ranking."""

import numpy as np

from maxent_nlp.objective.scores import log_softmax
from maxent_nlp.runtime.arrays import Floats, Ints

# The strength of a gamma prior on the factor, whose mode is 1, so that a few right answers do not make it certain.
_PRIOR_PRECISION = 2.0


def log_loss(scores: Floats, targets: Ints, weights: Floats) -> float:
    return float(-(weights * log_softmax(scores)[np.arange(len(targets)), targets]).sum() / weights.sum())


def best_factor(scores: Floats, targets: Ints, weights: Floats) -> float:
    """Newton's method on the loss, which is convex in the factor."""
    factor, weights = 1.0, weights / weights.mean()
    margins = scores - scores[np.arange(len(targets)), targets][:, None]
    for _ in range(30):
        p = np.exp(log_softmax(factor * margins))
        mean = (p * margins).sum(axis=1)
        slope = (weights * mean).sum() + _PRIOR_PRECISION * (1 - 1 / factor)
        curvature = (weights * ((p * margins**2).sum(axis=1) - mean**2)).sum() + _PRIOR_PRECISION / factor**2
        step = float(np.clip(slope / curvature, -factor, factor / 2))
        factor -= step
        if abs(step) < 0.01 * factor:
            break
    return factor
