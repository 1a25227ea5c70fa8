"""Preconditioned gradient descent, with Barzilai and Borwein's step length."""

from maxent_nlp.objective.penalty import dot
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.objective.protocol import Objective
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.trainers.descent import Point, descend, secant
from maxent_nlp.trainers.monitor import Fit, Monitor


def gd(objective: Objective, start: Fit | None, monitor: Monitor) -> Fit:
    """Minimise the objective by gradient descent."""
    return descend(objective, start, monitor, _direction, default_max_iter=20_000)


def _direction(point: Point, previous: Point | None, precondition: Preconditioner) -> Floats:
    """Return -length · M⁻¹g, where length = s·y / yᵀM⁻¹y for the last step s and its change y in the gradient."""
    length = 1.0
    if previous is not None:
        _, gradient_change, curvature = secant(point, previous)
        if curvature > 0:
            length = curvature / dot(gradient_change, precondition(gradient_change))
    return -length * precondition(point.subgradient)
