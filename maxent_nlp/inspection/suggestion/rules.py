"""The rules that would add most to a model, given its out-of-fold probabilities."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.inspection.suggestion.candidates import Pattern
from maxent_nlp.inspection.suggestion.search import (
    MIN_NET_GAIN,
    PRIOR_PRECISION,
    Candidate,
    LabelledRows,
    choose_greedily,
    confirm_on_held_out,
)
from maxent_nlp.objective.scores import softmax
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.templates.render import quote

_SHORTLIST_SIZE = 200
_MAX_PER_PATTERN = 20  # candidates that one pattern may add to the shortlist for one label
_COST_PER_POSITION = 0.1  # nats for each position that a pattern tests, so that a plainer one wins a tie

_CALIBRATION_STEPS = 10
_MAX_FACTOR_STEP = 0.5
_MIN_LOG_PROBABILITY = -12
_MIN_LABEL_WEIGHT = 1e-9  # keeps the logarithm finite for a label that no row has


@dataclass(frozen=True)
class SuggestedRule:
    """A condition that speaks for a label, with the evidence for it."""

    condition: str
    label: Label
    gain: float  # nats on the search rows, over the model and the rules chosen before it
    held_out_gain: float
    weight: float
    support: int  # rows on which it fires
    precision: float  # the share of those that have the label
    expected: float  # the share that the current model expects

    @property
    def feature(self) -> str:
        """The rule in the template language."""
        return f"{self.condition} and y = {quote(str(self.label))}"


def find_rules(patterns: Iterable[Pattern], p: Floats, rows: LabelledRows, max_rules: int) -> list[SuggestedRule]:
    """Return the rules that add most on the search rows and also help on the held-out rows, the best first.

    `p` is the model's out-of-fold probabilities, with shape (n_rows, n_labels).
    """
    choices = choose_greedily(_shortlist(patterns, p, rows), p, rows, max_rules)
    rules = []
    for choice, held_out_gain in confirm_on_held_out(choices, p, rows):
        label, fired = choice.candidate.label, choice.candidate.rows
        rule = SuggestedRule(
            condition=choice.candidate.name,
            label=rows.classes[label],
            gain=choice.gain,
            held_out_gain=held_out_gain,
            weight=choice.weight,
            support=len(fired),
            precision=float(np.mean(rows.targets[fired] == label)),
            expected=float(p[fired, label].mean()),
        )
        rules.append(rule)
    return rules


def recalibrated(log_p: Floats, rows: LabelledRows) -> Floats:
    """Return probabilities whose confidence and base rates are refitted. Otherwise a rule could gain by mending those.

    The result is softmax(offset + factor · margins), with one offset for each label and one factor for all. The factor
    takes Newton steps, which converge from below. The offsets take steps of iterative scaling.
    """
    observed = np.bincount(rows.targets, rows.weights, minlength=log_p.shape[1]) + _MIN_LABEL_WEIGHT
    offset = np.log(observed)
    margins = np.maximum(log_p, _MIN_LOG_PROBABILITY) - offset
    margins -= margins[np.arange(len(margins)), rows.targets][:, None]  # 0 at each row's true label
    factor = 0.0
    for _ in range(_CALIBRATION_STEPS):
        p = softmax(offset + factor * margins)
        mean = (p * margins).sum(axis=1)
        slope = rows.weights @ mean
        curvature = rows.weights @ ((p * margins**2).sum(axis=1) - mean**2)
        step = float(np.clip(slope / (curvature + 1), -_MAX_FACTOR_STEP, _MAX_FACTOR_STEP))
        factor = max(factor - step, 0)
        expected = rows.weights @ softmax(offset + factor * margins)
        offset += np.log(observed / expected)
    return softmax(offset + factor * margins)


def _shortlist(patterns: Iterable[Pattern], p: Floats, rows: LabelledRows) -> list[Candidate]:
    """Return the candidates with the greatest estimated net gain, the best first.

    The gain is that of one Newton step, residual² / (2 · variance). The cost is the nats that it takes to name one
    condition among all those of its pattern.
    """
    weights = rows.search_weights()
    labels = [k for k, label in enumerate(rows.classes) if str(label).isprintable()]  # a rule must fit on one line
    residuals = np.array([weights * ((rows.targets == k) - p[:, k]) for k in labels], np.float32)
    variances = np.array([weights * p[:, k] * (1 - p[:, k]) for k in labels], np.float32)
    shortlist: list[Candidate] = []
    for pattern in patterns:
        starts = np.flatnonzero(np.diff(pattern.conditions, prepend=-1))  # of each condition's rows
        n_positions = sum(len(term.shifts) for term in pattern.terms)
        cost = math.log(len(starts)) / 2 + _COST_PER_POSITION * n_positions
        for label, residual, variance in zip(labels, residuals, variances, strict=True):
            slope = np.add.reduceat(residual.take(pattern.rows), starts)
            curvature = np.add.reduceat(variance.take(pattern.rows), starts)
            net_gains = np.maximum(slope, 0) ** 2 / (2 * (curvature + PRIOR_PRECISION)) - cost
            threshold = shortlist[-1].net_gain if len(shortlist) == _SHORTLIST_SIZE else MIN_NET_GAIN
            passed = np.flatnonzero(net_gains > threshold)
            best = passed[np.argsort(-net_gains[passed], kind="stable")[:_MAX_PER_PATTERN]]
            for n in best.tolist():
                fired = pattern.rows_of(n).copy()  # a view would keep the whole pattern in memory
                shortlist.append(Candidate(float(net_gains[n]), cost, pattern.source(n), label, fired))
            shortlist = sorted(shortlist, key=lambda candidate: -candidate.net_gain)[:_SHORTLIST_SIZE]
    return shortlist
