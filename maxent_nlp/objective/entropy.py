"""Entropy, and the distribution of greatest entropy under constraints, with no inputs to condition on."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import SupportsFloat, TypeVar

import numpy as np

from maxent_nlp.errors import MaxentError, did_you_mean
from maxent_nlp.runtime.arrays import Floats

Outcome = TypeVar("Outcome", bound=Hashable)
Event = TypeVar("Event")  # an outcome, several outcomes, or a function of the outcome

_SUM_SLACK = 1e-6  # how far from 1 probabilities may add up to
_CONSTRAINT_SLACK = 1e-9  # how far a constraint may be missed, relative to the range of its function
_MAX_NEWTON_STEPS = 200
_SUFFICIENT_DECREASE = 0.1  # Armijo's constant
_MIN_SCORE_CHANGE = 1e-9
_ROUNDING = 1e-14


def entropy(p: Iterable[float] | Mapping[Outcome, float], base: float = math.e) -> float:
    """Return -Σ p log p of some probabilities, or of a mapping's values. It is in nats unless `base` is given."""
    values = _finite_numbers(p.values() if isinstance(p, Mapping) else p, "Probabilities")
    if (values < 0).any() or abs(values.sum() - 1) > _SUM_SLACK:
        raise MaxentError(f"Probabilities must be 0 or more and add up to 1; these add up to {values.sum():g}.")
    if not base > 1:
        raise MaxentError(f"The base of the logarithm must be above 1, not {base}.")
    values = values[values > 0]
    return abs(float((values * np.log(values)).sum())) / math.log(base)


def maximum_entropy(
    outcomes: Iterable[Outcome], constraints: Mapping[Event, float] | Iterable[tuple[Event, float]] = ()
) -> dict[Outcome, float]:
    """Return the probability of each outcome, as even as the constraints allow.

    A constraint pairs an outcome, or several, with a probability, or a function with its expectation:

        maximum_entropy("ABCDE", {("A", "B"): 3 / 10})
        maximum_entropy(range(1, 7), {lambda face: face: 4.5, 1: 0.05})
    """
    outcomes = list(outcomes)
    if not outcomes or len(set(outcomes)) < len(outcomes):
        raise MaxentError("Give at least one outcome, and each only once.")
    pairs = list(constraints.items() if isinstance(constraints, Mapping) else constraints)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise MaxentError("Write constraints as {event: value}, such as {('A', 'B'): 0.3}, or as a list of such pairs.")
    events = [event for event, _ in pairs]
    targets = _finite_numbers([value for _, value in pairs], "The values of constraints")
    features = np.array([_feature_values(event, outcomes) for event in events]).reshape(len(events), len(outcomes))
    excess = features - targets[:, None]
    p = _solve(excess)
    if p is None:
        raise _infeasibility_error(events, targets, excess)
    return dict(zip(outcomes, p.tolist(), strict=True))


def _infeasibility_error(events: list[Event], targets: Floats, excess: Floats) -> MaxentError:
    """Return an error that names the first constraint that cannot hold together with those before it."""
    n = next(n for n in range(len(events)) if _solve(excess[: n + 1]) is None)
    name = getattr(events[n], "__name__", None) or repr(events[n])
    fails_alone = _solve(excess[n : n + 1]) is None
    reason = "no distribution meets it" if fails_alone else "it contradicts those before it"
    return MaxentError(f"Constraint {n + 1}, {name} = {targets[n]:g}, cannot hold: {reason}.")


def _finite_numbers(values: Iterable[SupportsFloat], description: str) -> Floats:
    values = list(values)  # outside the `try`, so that an error in the user's function is shown as it is
    try:
        numbers = np.array([float(value) for value in values])
    except (TypeError, ValueError) as error:
        raise MaxentError(f"{description} must be numbers: {error}.") from None
    if not np.isfinite(numbers).all():
        raise MaxentError(f"{description} must be finite.")
    return numbers


def _feature_values(event: object, outcomes: list[Outcome]) -> Floats:
    """Return the value at each outcome of a constraint's function, or of the indicator of its outcomes."""
    members: list[object]
    if event in outcomes:
        members = [event]
    elif callable(event):
        return _finite_numbers(map(event, outcomes), "The results of a constraint's function")
    elif isinstance(event, Iterable) and not isinstance(event, str):
        members = list(event)
    else:
        members = [event]
    for member in members:
        if member not in outcomes:
            raise MaxentError(f"{member!r} is not one of the outcomes.{did_you_mean(str(member), map(str, outcomes))}")
    return np.array([outcome in members for outcome in outcomes], float)


def _solve(excess: Floats) -> Floats | None:
    """Return p ∝ exp(w·excess) with E_p[excess] = 0, by Newton's method on log Z. Return None if there is none.

    `excess` is each feature less its target, (n_constraints, n_outcomes).
    log Z is at least the entropy of any solution, so if it falls below 0 there is none.
    """
    excess = excess / np.maximum(np.abs(excess).max(axis=1, keepdims=True), 1e-300)
    scores = np.zeros(excess.shape[1])
    for _ in range(_MAX_NEWTON_STEPS):
        log_z = np.logaddexp.reduce(scores)
        p = np.exp(scores - log_z)
        gradient = excess @ p  # how far each constraint is missed
        if np.abs(gradient).max(initial=0) < _ROUNDING or log_z < -1:
            break
        centred = excess - gradient[:, None]
        hessian = (centred * p) @ centred.T
        change = -np.linalg.lstsq(hessian, gradient, rcond=1e-15)[0] @ excess
        while (
            np.logaddexp.reduce(scores + change) > log_z + _SUFFICIENT_DECREASE * (change @ p) + _ROUNDING
            and np.abs(change).max() > _MIN_SCORE_CHANGE
        ):
            change /= 2
        scores += change
    return p if np.abs(gradient).max(initial=0) < _CONSTRAINT_SLACK else None
