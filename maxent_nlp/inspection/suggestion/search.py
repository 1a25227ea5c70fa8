"""Feature induction: choose greedily on the search rows, then test on held-out rows, which played no part in that.

A weight w for label k raises a row's log-likelihood by w·[y = k] - log(1 + p_k·(e^w - 1)). That is its gain, in nats.
Unless a docstring says otherwise, `p` is the current model's probabilities, with shape (n_rows, n_labels).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.evaluation.measures import Interval
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import offsets

PRIOR_PRECISION = 0.5  # 1 / variance, of a Gaussian prior on a candidate's weight
MIN_NET_GAIN = 2.0  # nats by which a candidate's gain must exceed its cost
_FALSE_DISCOVERY_RATE = 0.05
_MAX_OVERLAP = 0.7  # the share of a candidate's rows that one already chosen for its label may cover
_NEWTON_STEP_LIMITS = 2, 2, 1, 1, 0.5  # the most that a weight may change in each step


@dataclass(frozen=True)
class LabelledRows:
    """The labelled rows: texts or, in tagging, tokens. Those that are not held out are the search rows."""

    targets: Ints
    weights: Floats  # at most 1, and a text's duplicates share that
    groups: Ints  # the rows of one text, and of its duplicates, have the same number
    is_held_out: Bools
    classes: list[Label]

    def search_weights(self) -> Floats:
        """Return the rows' weights, with 0 for those that are held out."""
        return self.weights * ~self.is_held_out


class Candidate(NamedTuple):
    """A condition or a word that may speak for a label."""

    net_gain: float  # an estimate of its gain, minus its cost
    cost: float  # nats that it takes to name it
    name: str
    label: int
    rows: Ints  # on which it fires


class Choice(NamedTuple):
    """A chosen candidate, with its fitted weight and its gain on the search rows."""

    candidate: Candidate
    weight: float
    gain: float


def choose_greedily(candidates: list[Candidate], p: Floats, rows: LabelledRows, max_choices: int) -> list[Choice]:
    """Choose the candidate with the greatest net gain on the search rows, again and again.

    Each choice joins the model, which leaves its variants little to gain.
    """
    p = p.copy()
    search_rows = [candidate.rows[~rows.is_held_out[candidate.rows]] for candidate in candidates]
    all_labels = np.array([candidate.label for candidate in candidates])
    all_costs = np.array([candidate.cost for candidate in candidates])
    remaining = np.flatnonzero([len(fired) for fired in search_rows])  # indices into `candidates`
    choices: list[Choice] = []
    while len(remaining) and len(choices) < max_choices:
        # The rows of all the remaining candidates are put end to end, so that one call fits them all.
        runs = [search_rows[n] for n in remaining]
        sizes = np.array([len(run) for run in runs])
        fired = np.concatenate(runs)
        labels = all_labels[remaining]
        row_labels = labels.repeat(sizes)
        has_label = rows.targets[fired] == row_labels
        weights, gains = fit_weights(p[fired, row_labels], has_label, rows.weights[fired], sizes)
        net_gains = gains - all_costs[remaining]
        best = int(net_gains.argmax())
        if net_gains[best] < MIN_NET_GAIN:
            break
        choices.append(Choice(candidates[remaining[best]], float(weights[best]), float(gains[best])))
        _add_weight(p, runs[best], labels[best], weights[best])

        covered = np.zeros(len(p))
        covered[runs[best]] = 1
        overlaps = np.add.reduceat(covered[fired], offsets(sizes)[:-1]) / sizes
        is_variant = (labels == labels[best]) & (overlaps > _MAX_OVERLAP)  # true of the choice itself too
        remaining = remaining[~is_variant & (net_gains >= MIN_NET_GAIN)]
    return choices


def confirm_on_held_out(choices: list[Choice], p: Floats, rows: LabelledRows) -> list[tuple[Choice, float]]:
    """Return the choices that hold up, each with its held-out gain. The greatest gain on the search rows is first.

    If `p` is already right, a held-out likelihood ratio reaches t with probability at most 1/t. So the threshold is
    Bonferroni's, and it falls with each discovery. The interval allows for tokens of a sentence erring together.
    """
    p = p.copy()
    confirmed: list[tuple[Choice, float]] = []
    for choice in choices:
        label, fired = choice.candidate.label, choice.candidate.rows
        held_out = fired[rows.is_held_out[fired]]
        weights = rows.weights[held_out]
        gains = _row_gains(choice.weight, p[held_out, label], rows.targets[held_out] == label)
        total_gain = float(gains @ weights)
        threshold = math.log(len(choices) / (_FALSE_DISCOVERY_RATE * (len(confirmed) + 1)))
        if total_gain >= threshold and Interval.of(gains, rows.groups[held_out], weights).low > 0:
            confirmed.append((choice, total_gain))
            _add_weight(p, held_out, label, choice.weight)
    return sorted(confirmed, key=lambda pair: -pair[0].gain)


def fit_weights(p: Floats, has_label: Bools, row_weights: Floats, sizes: Ints) -> tuple[Floats, Floats]:
    """Return each candidate's best weight of 0 or more, and its gain, by damped Newton steps.

    The first three arrays hold a run of `sizes[k]` rows for candidate k. `p` is the probability of its label.
    """
    starts = offsets(sizes)[:-1]
    weights = np.zeros(len(sizes))
    for limit in _NEWTON_STEP_LIMITS:
        raised = p * np.exp(weights).repeat(sizes)
        q = raised / (raised + 1 - p)  # the label's probability with the weight added
        slope = np.add.reduceat(row_weights * (has_label - q), starts) - PRIOR_PRECISION * weights
        curvature = np.add.reduceat(row_weights * q * (1 - q), starts) + PRIOR_PRECISION
        weights = np.maximum(weights + np.clip(slope / curvature, -limit, limit), 0)
    gains = np.add.reduceat(row_weights * _row_gains(weights.repeat(sizes), p, has_label), starts)
    return weights, gains


def _row_gains(weight: Floats | float, p: Floats, has_label: Bools) -> Floats:
    """Return each row's gain from a weight for a label. `p` is the probability of that label."""
    return weight * has_label - np.log1p(p * np.expm1(weight))


def _add_weight(p: Floats, fired: Ints, label: int, weight: float) -> None:
    """Update `p` in place, as if the model had this weight for the label on the rows `fired`."""
    p[fired, label] *= math.exp(weight)
    p[fired] /= p[fired].sum(axis=1, keepdims=True)
