"""Truncated Newton: preconditioned conjugate gradients on Hessian products, then a line search."""

from functools import partial

import numpy as np

from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.penalty import dot
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.trainers.descent import Point, descend
from maxent_nlp.trainers.monitor import Fit, Monitor

_MAX_PRODUCTS = 250  # Hessian products for one direction
_RESIDUAL_SHARE = 0.1  # conjugate gradients stop when the residual has fallen to this share of the gradient
_MIN_CURVATURE = 1e-14


def newton(objective: FlatObjective, start: Fit | None, monitor: Monitor) -> Fit:
    """Minimise the objective by the truncated Newton method."""
    return descend(objective, start, monitor, partial(_direction, objective), default_max_iter=200)


def _direction(objective: FlatObjective, point: Point, previous: Point | None, precondition: Preconditioner) -> Floats:
    """Solve H · direction = -gradient roughly, by conjugate gradients."""
    direction = np.zeros_like(point.gradient)
    residual = -point.gradient
    conjugate = precondition(residual)
    squared_norm = initial_squared_norm = dot(residual, conjugate)
    for _ in range(_MAX_PRODUCTS):
        product = objective.hessian_product(point.weights, conjugate)
        curvature = dot(conjugate, product)
        if curvature <= _MIN_CURVATURE * squared_norm:  # the objective can be flat when there is no prior
            break
        length = squared_norm / curvature
        direction += length * conjugate
        residual -= length * product
        scaled_residual = precondition(residual)
        last_squared_norm = squared_norm
        squared_norm = dot(residual, scaled_residual)
        if squared_norm <= _RESIDUAL_SHARE**2 * initial_squared_norm:
            break
        conjugate = scaled_residual + squared_norm / last_squared_norm * conjugate
    return direction
