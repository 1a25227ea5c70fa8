"""Answering only when sure: how many texts a threshold on the probability answers, and how many of them rightly."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import MaxentError
from maxent_nlp.model import decisions
from maxent_nlp.model.files import Model
from maxent_nlp.runtime.arrays import Bools, Floats

_DIGITS = 4  # a threshold is printed with this many, and must mean the same when it is typed back


class Coverage(NamedTuple):
    threshold: float
    precision: float | None  # of the answers; None if there are none
    answered: float  # the share of the texts
    examples: int  # that are answered


def coverage_curve(confidence: Floats, is_right: Bools) -> list[Coverage]:
    """From the highest threshold to the lowest."""
    steps, numbers = np.unique(-np.floor(confidence * 10**_DIGITS), return_inverse=True)
    answered, right = np.bincount(numbers).cumsum().tolist(), np.bincount(numbers, is_right).cumsum().tolist()
    return [
        Coverage(-step / 10**_DIGITS, n_right / n, n / len(confidence), n)
        for step, n, n_right in zip(steps.tolist(), answered, right, strict=True)
    ]


def coverage(model: Model, parts: Iterable[Dataset], precision: float | None, threshold: float | None) -> Coverage:
    """At `threshold`; or at the lowest one whose answers reach `precision`, and otherwise at the best there is."""
    if model.kind != "multiclass":
        raise MaxentError("--precision and --threshold need a classifier with one label for each text.")
    if (precision is None) == (threshold is None):
        raise MaxentError("Give either a precision or a threshold.")
    if precision is not None and not 0 < precision <= 1:
        raise MaxentError(f"The precision is a share, above 0 and up to 1, not {precision!r}.")
    decisions.check(None, threshold)
    found = [
        (p.max(axis=1), p.argmax(axis=1) == data.targets)
        for data in parts
        for p in [model.row_probabilities(data.examples)]
    ]
    confidence, is_right = map(np.concatenate, zip(*found, strict=True))
    if threshold is not None:
        own = is_right[confidence >= threshold]
        return Coverage(threshold, float(own.mean()) if len(own) else None, len(own) / len(is_right), len(own))
    return max(
        coverage_curve(confidence, is_right),
        key=lambda point: (min(point.precision or 0, precision or 0), point.examples),
    )
