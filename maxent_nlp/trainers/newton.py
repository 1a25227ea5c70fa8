"""Truncated Newton: preconditioned conjugate gradients on Hessian products, then a line search."""

from functools import partial

import numpy as np

from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.penalty import dot
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.trainers.descent import Point, descend
from maxent_nlp.trainers.monitor import Fit, Monitor

_MOST_PRODUCTS = 250
_RESIDUAL_SHARE = 0.1


def newton(objective: FlatObjective, start: Fit | None, monitor: Monitor) -> Fit:
    return descend(objective, start, monitor, partial(_direction, objective), limit=200)


def _direction(objective: FlatObjective, point: Point, previous: Point | None, precondition: Preconditioner) -> Floats:
    result, residual = np.zeros_like(point.gradient), -point.gradient
    search = precondition(residual)
    size = initial = dot(residual, search)
    for _ in range(_MOST_PRODUCTS):
        product = objective.hessian_product(point.weights, search)
        curvature = dot(search, product)
        if curvature <= 1e-14 * size:  # flat, as it can be without a prior
            break
        result += size / curvature * search
        residual -= size / curvature * product
        scaled = precondition(residual)
        size, before = dot(residual, scaled), size
        if size <= _RESIDUAL_SHARE**2 * initial:
            break
        search = scaled + size / before * search
    return result
