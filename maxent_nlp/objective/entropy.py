"""Entropy, and the distribution of greatest entropy under constraints, with no inputs to condition on."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from maxent_nlp.errors import MaxentError, did_you_mean
from maxent_nlp.runtime.arrays import Floats

_SLACK = 1e-9  # how far a constraint may be missed, relative to the range of its function


def entropy(p: Iterable[float] | Mapping[Any, float], base: float = math.e) -> float:
    """-Σ p log p of probabilities, or of a mapping's values; in nats unless `base` is given."""
    values = _numbers(p.values() if isinstance(p, Mapping) else p, "Probabilities")
    if (values < 0).any() or abs(values.sum() - 1) > 1e-6:
        raise MaxentError(f"Probabilities must be 0 or more and add up to 1; these add up to {values.sum():g}.")
    if not base > 1:
        raise MaxentError(f"The base of the logarithm must be above 1, not {base}.")
    values = values[values > 0]
    return abs(float((values * np.log(values)).sum())) / math.log(base)


def maximum_entropy(
    outcomes: Iterable[Hashable], constraints: Mapping[Any, float] | Iterable[tuple[Any, float]] = ()
) -> dict[Any, float]:
    """The probability of each outcome, as even as the constraints allow.

    A constraint pairs an outcome, or several, with a probability, or a function with its expectation:

        maximum_entropy("ABCDE", {("A", "B"): 3 / 10})
        maximum_entropy(range(1, 7), {lambda face: face: 4.5, 1: 0.05})
    """
    names = list(outcomes)
    if not names or len(set(names)) < len(names):
        raise MaxentError("Give at least one outcome, and each only once.")
    pairs = list(constraints.items() if isinstance(constraints, Mapping) else constraints)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise MaxentError("Write constraints as {event: value}, such as {('A', 'B'): 0.3}, or as a list of such pairs.")
    targets = _numbers([value for _, value in pairs], "The values of constraints")
    excess = np.array([_feature(event, names) for event, _ in pairs]).reshape(len(pairs), len(names)) - targets[:, None]
    p = _solve(excess)
    if p is None:
        n = next(n for n in range(len(pairs)) if _solve(excess[: n + 1]) is None)
        event = getattr(pairs[n][0], "__name__", None) or repr(pairs[n][0])
        why = "no distribution meets it" if _solve(excess[n : n + 1]) is None else "it contradicts those before it"
        raise MaxentError(f"Constraint {n + 1}, {event} = {targets[n]:g}, cannot hold: {why}.")
    return dict(zip(names, p.tolist(), strict=True))


def _numbers(values: Iterable[Any], what: str) -> Floats:
    listed = list(values)
    try:
        result = np.array([float(value) for value in listed])
    except (TypeError, ValueError) as error:
        raise MaxentError(f"{what} must be numbers: {error}.") from None
    if not np.isfinite(result).all():
        raise MaxentError(f"{what} must be finite.")
    return result


def _feature(event: Any, names: list[Hashable]) -> Floats:
    if event in names:
        members = [event]
    elif callable(event):
        return _numbers(map(event, names), "The results of a constraint's function")
    else:
        members = list(event) if isinstance(event, Iterable) and not isinstance(event, str) else [event]
    for member in members:
        if member not in names:
            raise MaxentError(f"{member!r} is not one of the outcomes.{did_you_mean(str(member), map(str, names))}")
    return np.array([name in members for name in names], float)


def _solve(excess: Floats) -> Floats | None:
    """p ∝ exp(w·excess) with E_p[excess] = 0, by Newton's method on log Z; None if there is none.

    `excess` is (n_constraints, n_outcomes). log Z is at least the entropy of any solution, so below 0 there is none.
    """
    excess = excess / np.maximum(np.abs(excess).max(axis=1, keepdims=True), 1e-300)
    scores = np.zeros(excess.shape[1])
    for _ in range(200):
        log_z = np.logaddexp.reduce(scores)
        p = np.exp(scores - log_z)
        missed = excess @ p
        if np.abs(missed).max(initial=0) < 1e-14 or log_z < -1:
            break
        centred = excess - missed[:, None]
        change = -np.linalg.lstsq((centred * p) @ centred.T, missed, rcond=1e-15)[0] @ excess
        while np.logaddexp.reduce(scores + change) > log_z + 0.1 * (change @ p) + 1e-14 and np.abs(change).max() > 1e-9:
            change /= 2
        scores += change
    return p if np.abs(missed).max(initial=0) < _SLACK else None
