"""Feature induction: choose greedily on the search rows, then test on rows that had no say in the choice.

A weight w for label k raises a row's log-likelihood by w·[y = k] - log(1 + p_k·(e^w - 1)).
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.evaluation.measures import Interval
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import offsets

PRECISION = 0.5  # of a Gaussian prior on a candidate's weight
LEAST_MERIT = 2.0
_FALSE_DISCOVERY_RATE = 0.05
_MOST_OVERLAP = 0.7  # of a candidate's rows with those of one chosen for its label


@dataclass(frozen=True)
class Rows:
    targets: Ints
    weights: Floats  # at most 1, and a text's duplicates share that
    groups: Ints
    is_held: Bools
    classes: list[Any]


class Candidate(NamedTuple):
    merit: float  # an estimate of its gain, less its cost
    cost: float  # nats that it takes to name it
    name: str
    label: int
    rows: Ints


class Choice(NamedTuple):
    candidate: Candidate
    weight: float
    gain: float


def choose(candidates: list[Candidate], p: Floats, rows: Rows, most: int) -> list[Choice]:
    """Each choice joins the model, which leaves its variants little to gain."""
    chosen: list[Choice] = []
    p, left = p.copy(), [(candidate, candidate.rows[~rows.is_held[candidate.rows]]) for candidate in candidates]
    left = [(candidate, part) for candidate, part in left if len(part)]
    while left and len(chosen) < most:
        sizes, fired = np.array([len(part) for _, part in left]), np.concatenate([part for _, part in left])
        labels = np.array([candidate.label for candidate, _ in left])
        wanted = labels.repeat(sizes)
        weights, gains = fit_weights(p[fired, wanted], rows.targets[fired] == wanted, rows.weights[fired], sizes)
        merits = gains - [candidate.cost for candidate, _ in left]
        if merits[n := int(merits.argmax())] < LEAST_MERIT:
            break
        chosen.append(Choice(left[n][0], float(weights[n]), float(gains[n])))
        _apply(p, left[n][1], labels[n], weights[n])
        covered = np.zeros(len(p))
        covered[left[n][1]] = 1
        overlaps = np.add.reduceat(covered[fired], offsets(sizes)[:-1]) / sizes
        is_variant = (labels == labels[n]) & (overlaps > _MOST_OVERLAP)
        left = [left[k] for k in np.flatnonzero(~is_variant & (merits >= LEAST_MERIT)).tolist()]
    return chosen


def confirm(chosen: list[Choice], p: Floats, rows: Rows) -> list[tuple[Choice, float]]:
    """The choices that hold up, each with its held-out gain; the greatest gain on the search rows first.

    If `p` is already right, a held-out likelihood ratio reaches t with probability at most 1/t. So the bar is
    Bonferroni's, and it falls with each discovery. The interval allows for tokens of a sentence erring together.
    """
    confirmed: list[tuple[Choice, float]] = []
    p = p.copy()
    for choice in chosen:
        label, fired = choice.candidate.label, choice.candidate.rows
        held = fired[rows.is_held[fired]]
        gains, weights = _gains(choice.weight, p[held, label], rows.targets[held] == label), rows.weights[held]
        bar = math.log(len(chosen) / (_FALSE_DISCOVERY_RATE * (len(confirmed) + 1)))
        if gains @ weights >= bar and Interval.of(gains, rows.groups[held], weights).low > 0:
            confirmed.append((choice, float(gains @ weights)))
            _apply(p, held, label, choice.weight)
    return sorted(confirmed, key=lambda pair: -pair[0].gain)


def fit_weights(p: Floats, has_label: Bools, row_weights: Floats, sizes: Ints) -> tuple[Floats, Floats]:
    """The best weight of 0 or more for each run of `sizes` rows, and its gain, by damped Newton steps."""
    firsts, weights = offsets(sizes)[:-1], np.zeros(len(sizes))
    for limit in 2, 2, 1, 1, 0.5:
        raised = p * np.exp(weights).repeat(sizes)
        q = raised / (raised + 1 - p)
        slope = np.add.reduceat(row_weights * (has_label - q), firsts) - PRECISION * weights
        curvature = np.add.reduceat(row_weights * q * (1 - q), firsts) + PRECISION
        weights = np.maximum(weights + np.clip(slope / curvature, -limit, limit), 0)
    return weights, np.add.reduceat(row_weights * _gains(weights.repeat(sizes), p, has_label), firsts)


def _gains(weight: Floats | float, p: Floats, has_label: Bools) -> Floats:
    return weight * has_label - np.log1p(p * np.expm1(weight))


def _apply(p: Floats, fired: Ints, label: int, weight: float) -> None:
    p[fired, label] *= math.exp(weight)
    p[fired] /= p[fired].sum(axis=1, keepdims=True)
