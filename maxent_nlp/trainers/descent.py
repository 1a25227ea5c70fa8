"""The line-search loop of gd, lbfgs and newton, which differ only in the direction they propose.

L1 and signs are handled as in OWL-QN: follow the shortest subgradient, and stop a weight at zero rather than cross it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maxent_nlp.objective.penalty import dot
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.objective.protocol import Objective
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.trainers.monitor import Fit, Monitor, weights_snapshot

# The measure √(gᵀM⁻¹g) stands for Newton's decrement, half of which bounds the error of a training probability.
_TOLERANCE = 2e-5
_ROUNDING_SHARE = 1e-10  # a possible gain under this share of the loss is put down to rounding
_SUFFICIENT_DECREASE = 1e-4  # Armijo's constant
_MAX_BACKTRACKS = 40
_MIN_SHRINK, _MAX_SHRINK = 0.1, 0.5  # bounds on the factor by which a backtrack shortens the step


@dataclass(frozen=True)
class Point:
    """Weights, with the objective's value and slope there."""

    weights: Floats
    loss: float
    gradient: Floats  # the gradient of the smooth part
    subgradient: Floats  # the shortest subgradient of the whole; the same array as `gradient` if all is smooth


class Secant(NamedTuple):
    """What one step shows of the curvature."""

    step: Floats  # s, the change in the weights
    gradient_change: Floats  # y
    curvature: float  # s·y


# Proposes a direction, given the current point and the one before it.
Direction = Callable[[Point, Point | None, Preconditioner], Floats]


def descend(
    objective: Objective, start: Fit | None, monitor: Monitor, direction: Direction, default_max_iter: int
) -> Fit:
    """Search along one proposed direction after another, until the scaled gradient is under the tolerance."""
    precondition = objective.preconditioner()
    tol = monitor.tolerance(_TOLERANCE)
    point = _evaluate(objective, objective.penalty.feasible_weights(None if start is None else start.weights))
    previous = None
    while not monitor.stopped:
        precondition.set_free_weights(point.weights != 0)
        lower = _line_search(objective, point, direction(point, previous, precondition))
        if lower is None:  # fall back on steepest descent
            precondition.set_free_weights(np.zeros(len(point.weights), bool))
            lower = _line_search(objective, point, -precondition(point.subgradient))
        previous = point
        point = lower or point
        precondition.set_free_weights((point.weights != 0) | (point.subgradient != 0))
        norm = abs(dot(point.subgradient, precondition(point.subgradient))) ** 0.5
        monitor.record(
            objective=point.loss,
            measure="scaled gradient",
            value=norm,
            tol=tol,
            default_max_iter=default_max_iter,
            snapshot=weights_snapshot(point.weights),
        )
        if lower is None and not monitor.stopped:
            is_rounding = norm**2 <= _ROUNDING_SHARE * point.loss
            monitor.stop(f"no step lowers the objective, with scaled gradient {norm:.2g}", converged=is_rounding)
    return monitor.result(point.weights)


def secant(point: Point, previous: Point) -> Secant:
    """Return the last step and its change in the gradient. With L1 or signs, only the weights that moved count."""
    step = point.weights - previous.weights
    gradient_change = point.gradient - previous.gradient
    if point.subgradient is not point.gradient:
        gradient_change *= step != 0
    return Secant(step, gradient_change, dot(step, gradient_change))


def _evaluate(objective: Objective, weights: Floats) -> Point:
    loss, gradient = objective.loss_gradient(weights)
    return Point(weights, loss, gradient, objective.penalty.shortest_subgradient(weights, gradient))


def _line_search(objective: Objective, point: Point, direction: Floats) -> Point | None:
    """Backtrack from the full step to a point that is low enough. Return None if there is none."""
    nonsmooth = objective.penalty.nonsmooth
    orthant = np.sign(np.where(point.weights[nonsmooth] == 0, -point.subgradient[nonsmooth], point.weights[nonsmooth]))
    first_zero = _length_to_first_zero(point.weights[nonsmooth], direction[nonsmooth])
    length = 1.0
    for _ in range(_MAX_BACKTRACKS):
        weights = point.weights + length * direction
        weights[nonsmooth] = np.where(weights[nonsmooth] * orthant > 0, weights[nonsmooth], 0)
        step = weights - point.weights
        slope = dot(point.subgradient, step)
        shrink = _MAX_SHRINK
        if slope < 0:
            trial = _evaluate(objective, weights)
            rise = trial.loss - point.loss
            # By convexity the final slope bounds the rise, and stays accurate when the two losses agree to rounding.
            if min(rise, dot(trial.subgradient, step)) <= _SUFFICIENT_DECREASE * slope:
                return trial
            parabola_bottom = slope / (2 * (slope - rise))
            shrink = min(_MAX_SHRINK, max(_MIN_SHRINK, parabola_bottom))
        elif not step.any():
            break
        # Try the first zero on the way back, or a weight could approach it for ever.
        length = max(length * shrink, first_zero) if first_zero < length else length * shrink
    return None


def _length_to_first_zero(weights: Floats, direction: Floats) -> float:
    """Return the step length that takes the first of these weights just past zero, or ∞ if none moves towards it."""
    nears_zero = weights * direction < 0
    return (1 + 1e-12) * (-weights[nears_zero] / direction[nears_zero]).min(initial=np.inf)
