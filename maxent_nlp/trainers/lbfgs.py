"""Limited-memory BFGS; with L1 or signs, OWL-QN."""

from collections import deque

from maxent_nlp.objective.penalty import dot
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.objective.protocol import Objective
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.trainers.descent import Point, descend, secant
from maxent_nlp.trainers.monitor import Fit, Monitor

_MEMORY_BYTES = 1 << 28  # past this, fewer steps are remembered


def lbfgs(objective: Objective, start: Fit | None, monitor: Monitor) -> Fit:
    pair_bytes = 16 * max(1, objective.penalty.layout.n_weights)
    pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=min(10, max(4, _MEMORY_BYTES // pair_bytes)))

    def direction(point: Point, previous: Point | None, precondition: Preconditioner) -> Floats:
        """The two-loop recursion, around the preconditioner scaled to the latest curvature."""
        if previous is not None and (pair := secant(point, previous))[2] > 0:
            pairs.append(pair)
        result, shares = -point.steepest, []
        for step, change, curvature in reversed(pairs):
            shares.append(dot(step, result) / curvature)
            result -= shares[-1] * change
        result = precondition(result)
        if pairs:
            _, change, curvature = pairs[-1]
            result *= curvature / dot(change, precondition(change))
        for step, change, curvature in pairs:
            result += (shares.pop() - dot(change, result) / curvature) * step
        return result

    return descend(objective, start, monitor, direction, limit=5_000)
