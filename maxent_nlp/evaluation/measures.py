"""The measure that leads for each task, as a ratio of sums over examples; and intervals for it and its differences."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.text.span_tags import find_spans, marks_spans, marks_words

_Z = 1.96


@dataclass(frozen=True)
class Interval:
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float

    @staticmethod
    def of(differences: Floats, groups: Ints, weights: Floats) -> "Interval":
        """Rows of one group (a sentence's tokens, a text's duplicates) count as one observation."""
        mean = float(np.average(differences, weights=weights))
        sums = np.bincount(np.unique(groups, return_inverse=True)[1], weights * (differences - mean))
        margin = float(_Z * np.sqrt((sums**2).sum() * len(sums) / max(len(sums) - 1, 1)) / weights.sum())
        return Interval(mean, mean - margin, mean + margin)

    def shown(self, scale: float, digits: int) -> str:
        mean, low, high = (f"{scale * value:+.{digits}f}" for value in (self.mean, self.low, self.high))
        return f"{mean} [{low}, {high}]"


class Ratio(NamedTuple):
    """Σ numerators / Σ denominators. Each example has one of each, already times its weight."""

    measure: str
    numerators: Floats
    denominators: Floats

    @property
    def value(self) -> float:
        return float(self.numerators.sum() / (self.denominators.sum() or 1))

    def influences(self) -> Floats:
        """Numbers whose mean is the value, and which vary between examples as it would: the delta method."""
        return self.value + (self.numerators - self.value * self.denominators) / (self.denominators.mean() or 1)

    def interval(self, groups: Ints) -> tuple[float, float]:
        """Wilson's 95% interval, for the number of independent trials that would vary as much as these groups do."""
        p, sizes = self.value, np.bincount(np.unique(groups, return_inverse=True)[1], self.denominators)
        n = sizes.sum() ** 2 / ((sizes**2).sum() or 1)
        spread = Interval.of(self.influences(), groups, np.ones(len(groups)))
        if spread.high - spread.low > 1e-9:
            n = p * (1 - p) / ((spread.high - spread.mean) / _Z) ** 2
        centre, margin = p * n + _Z**2 / 2, _Z * math.sqrt(p * (1 - p) * n + _Z**2 / 4)
        return max((centre - margin) / (n + _Z**2), 0.0), min((centre + margin) / (n + _Z**2), 1.0)

    def gain_over(self, other: "Ratio", groups: Ints) -> Interval:
        """The paired difference on the same examples."""
        return Interval.of(self.influences() - other.influences(), groups, np.ones(len(groups)))


def accuracy(data: Dataset, guessed: Array) -> Ratio:
    """Over rows. With several labels a text, all of them must be right."""
    if data.kind == "multi-label":
        is_right = (_widened(guessed, data) == data.target_table()).all(axis=1)
    else:
        is_right = guessed == data.targets
    return row_mean(data, is_right, "accuracy")


def row_mean(data: Dataset, values: Array, measure: str = "mean") -> Ratio:
    sums = np.bincount(np.arange(len(data)).repeat(data.lengths), values, len(data))
    return Ratio(measure, data.weights * sums, data.weights * data.lengths)


def headline(data: Dataset, guessed: Array) -> Ratio:
    """F1 where most rows are empty, so that accuracy would reward finding nothing. Otherwise accuracy."""
    if data.kind == "multi-label":
        actual, guessed = data.target_table(), _widened(guessed, data)
        measure, correct, found = "micro F1", (actual & guessed).sum(axis=1), actual.sum(axis=1) + guessed.sum(axis=1)
    elif data.kind == "tagging" and marks_spans(data.classes):
        pairs = [
            (set(find_spans(a)), set(find_spans(b))) for a, b in zip(data.labels(), data.labels(guessed), strict=True)
        ]
        correct, found = np.array([(len(a & b), len(a) + len(b)) for a, b in pairs]).reshape(-1, 2).T
        is_untyped = all(len(str(tag)) == 1 for tag in data.classes)
        measure = "word F1" if is_untyped and marks_words(data.classes) else "span F1"
    else:
        return accuracy(data, guessed)
    return Ratio(measure, 2 * data.weights * correct, data.weights * found)


def _widened(guessed: Array, data: Dataset) -> Array:
    """With a column for each label that the model does not have."""
    return np.pad(guessed, ((0, 0), (0, len(data.classes) - guessed.shape[1])))
