"""Answering only when sure: how many texts a threshold on the probability answers, and how many of them rightly."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import MaxentError
from maxent_nlp.evaluation.scoring import Scored
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model
from maxent_nlp.model.predictions import check_limits
from maxent_nlp.runtime.arrays import Bools, Floats

_DIGITS = 4  # a threshold is printed with this many, and must mean the same when it is typed back


class Coverage(NamedTuple):
    threshold: float
    precision: float | None  # of the answers; None if there are none
    answered: float  # the share of the texts
    examples: int  # that are answered


def coverage_curve(confidence: Floats, is_right: Bools, is_answered: Bools) -> list[Coverage]:
    """Return the coverage at each threshold, from the highest to the lowest."""
    n_texts, confidence, is_right = len(confidence), confidence[is_answered], is_right[is_answered]
    steps, numbers = np.unique(-np.floor(confidence * 10**_DIGITS), return_inverse=True)
    answered, right = np.bincount(numbers).cumsum().tolist(), np.bincount(numbers, is_right).cumsum().tolist()
    return [
        Coverage(-step / 10**_DIGITS, n_right / n, n / n_texts, n)
        for step, n, n_right in zip(steps.tolist(), answered, right, strict=True)
    ] or [Coverage(0.0, None, 0.0, 0)]


def coverage(model: Model, parts: Iterable[Dataset], precision: float | None, threshold: float | None) -> Coverage:
    """At `threshold`; or at the lowest one whose answers reach `precision`, and otherwise at the best there is."""
    if not isinstance(model, ClassificationModel) or model.multi_label:
        raise MaxentError("--precision and --threshold need a classifier with one label for each text.")
    if (precision is None) == (threshold is None):
        raise MaxentError("Give either a precision or a threshold.")
    if precision is not None and not 0 < precision <= 1:
        raise MaxentError(f"The precision is a share, above 0 and up to 1, not {precision!r}.")
    check_limits(None, threshold)
    scored = ((Scored.of(model, data), data.targets) for data in parts)
    columns = [(part.confidence, part.guessed == targets, part.is_answered) for part, targets in scored]
    confidence, is_right, is_answered = map(np.concatenate, zip(*columns, strict=True))
    if threshold is not None:
        own = is_right[is_answered & (confidence >= threshold)]
        return Coverage(threshold, float(own.mean()) if len(own) else None, len(own) / len(is_right), len(own))
    return max(
        coverage_curve(confidence, is_right, is_answered),
        key=lambda point: (min(point.precision or 0, precision or 0), point.examples),
    )
