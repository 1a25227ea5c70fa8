"""Abstaining below a confidence threshold: how many texts are still answered, and how many of those rightly."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.sampling import without_hard
from maxent_nlp.errors import MaxentError
from maxent_nlp.evaluation.scoring import ScoredExamples
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model
from maxent_nlp.model.predictions import check_limits
from maxent_nlp.runtime.arrays import Bools, Floats, Ints

_DIGITS = 4  # a threshold is printed with this many, and must mean the same when it is typed back


class CurvePoint(NamedTuple):
    """What one threshold gave on some examples. It is no promise for others."""

    threshold: float
    precision: float | None  # the share of the answers that are right; None if there are no answers
    answered: float  # the share of the texts that are answered
    examples: int  # the number of texts that are answered


class Coverage(NamedTuple):
    """A threshold that was given or chosen, with the figures of a CurvePoint."""

    threshold: float
    precision: float | None
    answered: float
    examples: int
    # If no threshold can promise the wanted precision, the threshold is 1, and the last two fields say what would do.
    reached: bool = True
    best_precision: float | None = None  # the most that these examples can promise
    examples_needed: int | None = None  # roughly, if more of them would help


class Outcomes(NamedTuple):
    """For each text: the model's confidence, whether its best label is right, and whether it is answered at all."""

    confidence: Floats
    is_right: Bools
    is_answered: Bools

    def at(self, threshold: float) -> CurvePoint:
        """Score the answers that `predict` would give with this threshold."""
        answers = self.is_right[self.is_answered & (self.confidence.astype(float) >= threshold)]
        precision = float(answers.mean()) if len(answers) else None
        return CurvePoint(threshold, precision, len(answers) / len(self.is_right), len(answers))

    def curve(self) -> list[CurvePoint]:
        """Return what each threshold gives, from the highest to the lowest."""
        if not self.is_answered.any():
            return [self.at(0.0)]
        columns = (column.tolist() for column in self._counts())
        return [
            CurvePoint(threshold, (n_answers - n_errors) / n_answers, n_answers / len(self.is_right), n_answers)
            for threshold, n_answers, n_errors in zip(*columns, strict=True)
        ]

    def safe_threshold(self, precision: float) -> float | None:
        """Return the lowest threshold that will keep this precision on new text at least nine times in ten."""
        from maxent_nlp.evaluation.thresholds import can_promise  # scipy is slow to load

        thresholds, n_answers, n_errors = self._counts()
        passing = thresholds[can_promise(precision, n_answers, n_errors)]
        return float(passing.min()) if len(passing) else None

    def for_precision(self, precision: float) -> Coverage:
        """Return the coverage at the safe threshold or, if there is none, what it would take to find one."""
        from maxent_nlp.evaluation.thresholds import best_promise, growth_needed

        if not self.is_answered.any():
            return Coverage(*self.at(1.0), reached=False)
        if (threshold := self.safe_threshold(precision)) is not None:
            return Coverage(*self.at(threshold))
        _, n_answers, n_errors = self._counts()
        growth = growth_needed(precision, n_answers, n_errors)
        return Coverage(
            *self.at(1.0),
            reached=False,
            best_precision=best_promise(precision, n_answers, n_errors),
            examples_needed=None if growth is None else _rounded_up(growth * len(self.is_right)),
        )

    def _counts(self) -> tuple[Floats, Ints, Ints]:
        """Return the thresholds that differ in effect, from high to low, and the answers and errors at each."""
        printable = np.arange(10**_DIGITS + 1) / 10**_DIGITS
        levels = printable.searchsorted(self.confidence[self.is_answered], "right") - 1
        negated_levels, ranks = np.unique(-levels, return_inverse=True)  # negated, so that the highest comes first
        n_errors = np.bincount(ranks, ~self.is_right[self.is_answered]).astype(int)
        return printable[-negated_levels], np.bincount(ranks).cumsum(), n_errors.cumsum()


def measure_coverage(
    model: Model, parts: Iterable[Dataset], precision: float | None, threshold: float | None
) -> Coverage:
    """Return the coverage at `threshold`, or at the lowest threshold that can promise `precision` on new text."""
    if not isinstance(model, ClassificationModel) or model.multi_label:
        raise MaxentError("--precision and --threshold need a classifier with one label for each text.")
    if (precision is None) == (threshold is None):
        raise MaxentError("Give either a precision or a threshold.")
    if precision is not None and not 0 < precision <= 1:
        raise MaxentError(f"The precision is a share, above 0 and up to 1, not {precision!r}.")
    check_limits(None, threshold)
    outcomes = _outcomes(model, map(without_hard, parts))
    if threshold is not None:
        return Coverage(*outcomes.at(threshold))
    assert precision is not None
    return outcomes.for_precision(precision)


def _outcomes(model: ClassificationModel, parts: Iterable[Dataset]) -> Outcomes:
    by_part = []
    for data in parts:
        scored = ScoredExamples.of(model, data)
        by_part.append((scored.probabilities.max(axis=1), scored.predicted == data.targets, scored.is_answered))
    return Outcomes(*(np.concatenate(arrays) for arrays in zip(*by_part, strict=True)))


def _rounded_up(count: float) -> int:
    """Round a rough count up to two significant digits."""
    step: int = 10 ** max(math.floor(math.log10(count)) - 1, 0)
    return math.ceil(count / step) * step
