"""Limited-memory BFGS; with L1 or signs, OWL-QN."""

from collections import deque
from functools import partial

from maxent_nlp.objective.penalty import dot
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.objective.protocol import Objective
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.trainers.descent import Point, Secant, descend, secant
from maxent_nlp.trainers.monitor import Fit, Monitor

_MIN_SECANTS, _MAX_SECANTS = 4, 10  # how many steps are remembered
_MEMORY_BYTES = 1 << 28  # past this, fewer steps are remembered
_SECANT_BYTES_PER_WEIGHT = 16  # two float64 vectors


def lbfgs(objective: Objective, start: Fit | None, monitor: Monitor) -> Fit:
    """Minimise the objective by L-BFGS."""
    secant_bytes = _SECANT_BYTES_PER_WEIGHT * max(1, objective.penalty.layout.n_weights)
    n_secants = min(_MAX_SECANTS, max(_MIN_SECANTS, _MEMORY_BYTES // secant_bytes))
    secants: deque[Secant] = deque(maxlen=n_secants)
    return descend(objective, start, monitor, partial(_direction, secants), default_max_iter=5_000)


def _direction(secants: deque[Secant], point: Point, previous: Point | None, precondition: Preconditioner) -> Floats:
    """Add the last step to `secants`, and return -H⁻¹g by the two-loop recursion.

    The initial inverse Hessian is the preconditioner, scaled to the latest curvature.
    """
    if previous is not None:
        latest = secant(point, previous)
        if latest.curvature > 0:
            secants.append(latest)
    direction = -point.subgradient
    alphas = []
    for step, gradient_change, curvature in reversed(secants):
        alphas.append(dot(step, direction) / curvature)
        direction -= alphas[-1] * gradient_change
    direction = precondition(direction)
    if secants:
        _, gradient_change, curvature = secants[-1]
        direction *= curvature / dot(gradient_change, precondition(gradient_change))
    for step, gradient_change, curvature in secants:
        beta = dot(gradient_change, direction) / curvature
        direction += (alphas.pop() - beta) * step
    return direction
