"""The line-search loop of gd, lbfgs and newton, which differ only in the direction they propose.

L1 and signs are handled as in OWL-QN: follow the shortest subgradient, and stop a weight at zero rather than cross it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from maxent_nlp.objective.penalty import dot
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.objective.protocol import Objective
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.trainers.monitor import Fit, Monitor

# The measure √(gᵀM⁻¹g) stands for Newton's decrement, half of which bounds the error of a training probability.
_TOLERANCE = 2e-5
_SUFFICIENT_DECREASE = 1e-4
_BACKTRACKS = 40


@dataclass(frozen=True)
class Point:
    weights: Floats
    loss: float
    gradient: Floats  # of the smooth part
    steepest: Floats  # the shortest subgradient of the whole

    def snapshot(self) -> tuple[Floats, None]:
        return self.weights, None


Direction = Callable[[Point, Point | None, Preconditioner], Floats]  # given this point and the one before


def descend(objective: Objective, start: Fit | None, monitor: Monitor, direction: Direction, limit: int) -> Fit:
    precondition, tol = objective.preconditioner(), monitor.tolerance(_TOLERANCE)
    point, previous = _evaluate(objective, objective.penalty.feasible(start.weights if start else None)), None
    while True:
        precondition.focus(point.weights != 0)
        found = _line_search(objective, point, direction(point, previous, precondition))
        if found is None:
            precondition.focus(np.zeros(len(point.weights), bool))
            found = _line_search(objective, point, -precondition(point.steepest))
        point, previous = found or point, point
        precondition.focus((point.weights != 0) | (point.steepest != 0))
        size = abs(dot(point.steepest, precondition(point.steepest))) ** 0.5
        if monitor.done(point.loss, "scaled gradient", size, tol, limit, point.snapshot):
            break
        if found is None:
            at_rounding = size**2 <= 1e-10 * point.loss
            monitor.stop(f"no step lowers the objective, with scaled gradient {size:.2g}", converged=at_rounding)
            break
    return monitor.fit(point.weights)


def secant(point: Point, previous: Point) -> tuple[Floats, Floats, float]:
    """The last step s, the change y in the gradient of the weights that moved, and s·y."""
    step, change = point.weights - previous.weights, point.gradient - previous.gradient
    if point.steepest is not point.gradient:
        change *= step != 0
    return step, change, dot(step, change)


def _evaluate(objective: Objective, weights: Floats) -> Point:
    loss, gradient = objective.loss_gradient(weights)
    return Point(weights, loss, gradient, objective.penalty.steepest(weights, gradient))


def _line_search(objective: Objective, point: Point, direction: Floats) -> Point | None:
    kinked = objective.penalty.kinked
    orthant = np.sign(np.where(point.weights[kinked] == 0, -point.steepest[kinked], point.weights[kinked]))
    closing = point.weights[kinked] * direction[kinked] < 0
    first_zero = (1 + 1e-12) * (-point.weights[kinked][closing] / direction[kinked][closing]).min(initial=np.inf)
    length = 1.0
    for _ in range(_BACKTRACKS):
        weights = point.weights + length * direction
        weights[kinked] = np.where(weights[kinked] * orthant > 0, weights[kinked], 0)
        step = weights - point.weights
        slope = dot(point.steepest, step)
        shrink = 0.5
        if slope < 0:
            trial = _evaluate(objective, weights)
            rise = trial.loss - point.loss
            # By convexity the final slope bounds the rise, and stays accurate when the two losses agree to rounding.
            if min(rise, dot(trial.steepest, step)) <= _SUFFICIENT_DECREASE * slope:
                return trial
            shrink = min(0.5, max(0.1, slope / (2 * (slope - rise))))  # to the bottom of the fitted parabola
        elif not step.any():
            break
        # Try the first zero on the way back, or a weight could approach it for ever.
        length = max(length * shrink, first_zero) if first_zero < length else length * shrink
    return None
