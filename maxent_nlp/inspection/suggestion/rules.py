"""The rules that would add most to a model, given its out-of-fold probabilities."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxent_nlp.inspection.suggestion.candidates import Pattern
from maxent_nlp.inspection.suggestion.search import LEAST_MERIT, PRECISION, Candidate, Rows, choose, confirm
from maxent_nlp.objective.scores import softmax
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.templates.render import quote

_SHORTLIST = 200


@dataclass(frozen=True)
class SuggestedRule:
    condition: str
    label: Any
    gain: float  # nats on the search rows, over the model and the rules chosen before it
    held_out_gain: float
    weight: float
    support: int  # rows on which it fires
    precision: float  # the share of those that have the label
    expected: float  # the share that the current model expects

    @property
    def feature(self) -> str:
        return f"{self.condition} and y = {quote(str(self.label))}"


def find_rules(patterns: Iterable[Pattern], p: Floats, rows: Rows, most: int) -> list[SuggestedRule]:
    rules = []
    for choice, held_out_gain in confirm(choose(_shortlist(patterns, p, rows), p, rows, most), p, rows):
        _, _, condition, label, fired = choice.candidate
        shares = float(np.mean(rows.targets[fired] == label)), float(p[fired, label].mean())
        figures = choice.gain, held_out_gain, choice.weight, len(fired), *shares
        rules.append(SuggestedRule(condition, rows.classes[label], *figures))
    return rules


def recalibrated(log_p: Floats, rows: Rows) -> Floats:
    """Probabilities with their confidence and base rates refitted, or rules would gain by mending just those."""
    observed = np.bincount(rows.targets, rows.weights, log_p.shape[1]) + 1e-9
    offset = np.log(observed)
    margins = np.maximum(log_p, -12) - offset
    margins -= margins[np.arange(len(margins)), rows.targets][:, None]
    factor = 0.0
    for _ in range(10):  # Newton's method on the factor, which converges from below; iterative scaling on the offsets
        p = softmax(offset + factor * margins)
        mean = (p * margins).sum(axis=1)
        curvature = rows.weights @ ((p * margins**2).sum(axis=1) - mean**2)
        factor = max(factor - float(np.clip(rows.weights @ mean / (curvature + 1), -0.5, 0.5)), 0)
        offset += np.log(observed / (rows.weights @ softmax(offset + factor * margins)))
    return softmax(offset + factor * margins)


def _shortlist(patterns: Iterable[Pattern], p: Floats, rows: Rows) -> list[Candidate]:
    """The best by one Newton step, residual² / 2·variance, less the nats it takes to name one of their pattern."""
    weights = rows.weights * ~rows.is_held
    labels = [k for k, label in enumerate(rows.classes) if str(label).isprintable()]  # a rule is one line
    residuals = np.array([weights * ((rows.targets == k) - p[:, k]) for k in labels], np.float32)
    variances = np.array([weights * p[:, k] * (1 - p[:, k]) for k in labels], np.float32)
    best: list[Candidate] = []
    for pattern in patterns:
        firsts = np.flatnonzero(np.diff(pattern.members, prepend=-1))
        cost = math.log(len(firsts)) / 2 + 0.1 * sum(len(term.shifts) for term in pattern.terms)
        for label, residual, variance in zip(labels, residuals, variances, strict=True):
            slope, curvature = (np.add.reduceat(values.take(pattern.rows), firsts) for values in (residual, variance))
            merits = np.maximum(slope, 0) ** 2 / (2 * (curvature + PRECISION)) - cost
            bar = best[-1].merit if len(best) == _SHORTLIST else LEAST_MERIT
            passed = np.flatnonzero(merits > bar)
            for n in passed[np.argsort(-merits[passed], kind="stable")[: _SHORTLIST // 10]].tolist():
                best.append(Candidate(float(merits[n]), cost, pattern.source(n), label, pattern.rows_of(n).copy()))
            best = sorted(best, key=lambda candidate: -candidate.merit)[:_SHORTLIST]
    return best
