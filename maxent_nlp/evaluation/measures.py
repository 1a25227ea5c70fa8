"""Each task's main measure, as a ratio of sums over examples; and intervals for it and for its differences.

A prediction has the form of a Dataset's targets: a label's number for each row or, with several labels for a text,
a boolean table of shape (n_examples, n_labels).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.text.span_tags import find_spans, marks_spans, marks_words

_Z = 1.96  # standard errors on each side of a 95% interval
_MIN_WIDTH = 1e-9  # an interval narrower than this means that the examples do not vary at all


@dataclass(frozen=True)
class Interval:
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float

    @staticmethod
    def of(differences: Floats, groups: Ints, weights: Floats) -> "Interval":
        """Return the weighted mean, with an interval from its cluster-robust standard error.

        Rows of one group (a sentence's tokens, a text's duplicates) count as one observation.
        """
        mean = float(np.average(differences, weights=weights))
        residuals = _group_sums(groups, weights * (differences - mean))
        n_groups = len(residuals)
        variance_of_sum = (residuals**2).sum() * n_groups / max(n_groups - 1, 1)
        margin = float(_Z * np.sqrt(variance_of_sum) / weights.sum())
        return Interval(mean, mean - margin, mean + margin)

    @property
    def standard_error(self) -> float:
        return (self.high - self.mean) / _Z

    def to_text(self, scale: float, digits: int) -> str:
        """Return a text such as "+1.20 [-0.30, +2.70]", with each number times `scale`."""
        mean, low, high = (f"{scale * value:+.{digits}f}" for value in (self.mean, self.low, self.high))
        return f"{mean} [{low}, {high}]"


class Ratio(NamedTuple):
    """A measure of the form Σ numerators / Σ denominators. Each example has one of each, already times its weight."""

    measure: str  # its name
    numerators: Floats
    denominators: Floats

    @property
    def value(self) -> float:
        return float(self.numerators.sum() / (self.denominators.sum() or 1))

    def influences(self) -> Floats:
        """Return a number for each example, by the delta method. Their mean is the value, and varies as it would."""
        return self.value + (self.numerators - self.value * self.denominators) / (self.denominators.mean() or 1)

    def interval(self, groups: Ints) -> tuple[float, float]:
        """Return Wilson's 95% interval, for the number of independent trials that would vary as these groups do."""
        p = self.value
        normal = Interval.of(self.influences(), groups, np.ones(len(groups)))
        if normal.high - normal.low > _MIN_WIDTH:
            n = p * (1 - p) / normal.standard_error**2
        else:  # Kish's effective sample size
            sizes = _group_sums(groups, self.denominators)
            n = sizes.sum() ** 2 / ((sizes**2).sum() or 1)
        centre = p * n + _Z**2 / 2
        margin = _Z * math.sqrt(p * (1 - p) * n + _Z**2 / 4)
        return max((centre - margin) / (n + _Z**2), 0.0), min((centre + margin) / (n + _Z**2), 1.0)

    def gain_over(self, other: "Ratio", groups: Ints) -> Interval:
        """Return this value less the other's, with a paired interval. Both must be measured on the same examples."""
        return Interval.of(self.influences() - other.influences(), groups, np.ones(len(groups)))


def main_measure(data: Dataset, predicted: Array) -> Ratio:
    """Return the main measure for the data's task.

    That is F1 where most rows are empty, since accuracy would reward finding nothing. Otherwise it is accuracy.
    """
    if data.kind == "multi-label":
        return _micro_f1(data, predicted)
    if data.kind == "tagging" and marks_spans(data.classes):
        return _span_f1(data, predicted)
    return accuracy(data, predicted)


def accuracy(data: Dataset, predicted: Array) -> Ratio:
    """Return the share of rows that are right. With several labels for a text, all of them must be right."""
    return row_mean(data, are_right(data, predicted), "accuracy")


def are_right(data: Dataset, predicted: Array) -> Bools:
    """Tell whether each row's prediction is right."""
    if data.kind == "multi-label":
        return (pad_unseen_labels(predicted, data) == data.target_table()).all(axis=1)
    return predicted == data.targets


def row_mean(data: Dataset, values: Array, measure: str = "mean") -> Ratio:
    """Return the weighted mean of one value for each row. A row is a text or, when tagging, a token."""
    row_examples = np.arange(len(data)).repeat(data.lengths)
    sums = np.bincount(row_examples, weights=values, minlength=len(data))
    return Ratio(measure, data.weights * sums, data.weights * data.lengths)


def _micro_f1(data: Dataset, predicted: Bools) -> Ratio:
    actual = data.target_table()
    predicted = pad_unseen_labels(predicted, data)
    return _f1("micro F1", data, (actual & predicted).sum(axis=1), actual.sum(axis=1) + predicted.sum(axis=1))


def _span_f1(data: Dataset, predicted: Ints) -> Ratio:
    n_correct = []
    n_spans = []
    for true_tags, predicted_tags in zip(data.labels(), data.labels(predicted), strict=True):
        true_spans = set(find_spans(true_tags))
        predicted_spans = set(find_spans(predicted_tags))
        n_correct.append(len(true_spans & predicted_spans))
        n_spans.append(len(true_spans) + len(predicted_spans))
    is_untyped = all(len(str(tag)) == 1 for tag in data.classes)
    measure = "word F1" if is_untyped and marks_words(data.classes) else "span F1"
    return _f1(measure, data, np.array(n_correct), np.array(n_spans))


def _f1(measure: str, data: Dataset, n_correct: Ints, n_true_and_predicted: Ints) -> Ratio:
    """Return F1 = 2 · correct / (true + predicted), from each example's counts."""
    return Ratio(measure, 2 * data.weights * n_correct, data.weights * n_true_and_predicted)


def pad_unseen_labels(table: Array, data: Dataset) -> Array:
    """Return the table with a column of zeros for each of the data's labels that the model does not have."""
    n_unseen = len(data.classes) - table.shape[1]
    return np.pad(table, ((0, 0), (0, n_unseen)))


def _group_sums(groups: Ints, values: Floats) -> Floats:
    _, numbers = np.unique(groups, return_inverse=True)
    return np.bincount(numbers, weights=values)
