"""How predicted labels compare with the true ones."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.runtime.arrays import Bools, Floats

LabelSet = frozenset[Label]

_MIN_GRADES, _MAX_GRADES = 3, 11  # on a scale; 0 to 10 is the longest in common use
_GRADE = re.compile(r"(\D*?)([-+]?\d+(?:\.\d+)?)(\D*)")  # such as 4, -1, 3.5, `5 stars` or 4星


@dataclass(frozen=True)
class PrecisionRecall:
    """Precision, recall and F1 for one label or type of span, or for all of them together."""

    precision: float
    recall: float
    f1: float
    support: int  # the number of true occurrences

    @staticmethod
    def of(correct: int, predicted: int, actual: int) -> "PrecisionRecall":
        """Compute the ratios from three counts. A ratio whose denominator is 0 is 0."""
        return PrecisionRecall(
            precision=correct / (predicted or 1),
            recall=correct / (actual or 1),
            f1=2 * correct / ((predicted + actual) or 1),
            support=actual,
        )

    def to_cells(self, style: str) -> list[str]:
        """Format the three ratios for a table. With no true occurrence there is no recall, and so no F1."""
        cells = [format(ratio, style) for ratio in (self.precision, self.recall, self.f1)]
        return cells if self.support else [cells[0], "-", "-"]


@dataclass(frozen=True)
class Evaluation:
    """The results on examples that have one label each."""

    examples: int
    accuracy: float
    macro_f1: float  # the mean over the labels that the examples have
    per_label: dict[Label, PrecisionRecall]
    confusion: dict[Label, dict[Label, int]]  # true label → predicted label → count, zeros left out
    unseen_labels: dict[Label, int] = field(default_factory=dict)  # these were not in training, so count as wrong
    statuses: dict[str, int] = field(default_factory=dict, kw_only=True)  # how many of the texts have each status
    mean_error: float | None = field(default=None, kw_only=True)  # |true - predicted|, if the labels may be a scale

    @staticmethod
    def of(pairs: Counter[tuple[Label, Label]], classes: Sequence[Label]) -> "Evaluation":
        """Evaluate from the count of each (true, predicted) pair. `classes` are the model's labels."""
        actual: Counter[Label] = Counter()
        predicted: Counter[Label] = Counter()
        for (true_label, predicted_label), count in pairs.items():
            actual[true_label] += count
            predicted[predicted_label] += count
        known = set(classes)
        unseen = {label: count for label, count in actual.items() if label not in known}
        labels = [label for label in [*classes, *unseen] if actual[label] or predicted[label]]
        per_label = {
            label: PrecisionRecall.of(pairs[label, label], predicted[label], actual[label]) for label in labels
        }
        n_correct = sum(pairs[label, label] for label in labels)
        return Evaluation(
            examples=pairs.total(),
            accuracy=n_correct / (pairs.total() or 1),
            macro_f1=macro_f1(per_label.values()),
            per_label=per_label,
            confusion=_confusion(pairs, labels),
            unseen_labels=unseen,
            mean_error=_mean_error(pairs, [*classes, *unseen]),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain data for JSON."""
        return asdict(self)


@dataclass(frozen=True)
class MultiLabelEvaluation:
    """The results on examples that have a set of labels each."""

    examples: int
    accuracy: float  # the share of examples whose whole set of labels is right
    micro_f1: float
    macro_f1: float  # the mean over the labels that the examples have
    per_label: dict[Label, PrecisionRecall]
    unseen_labels: dict[Label, int] = field(default_factory=dict)  # these were not in training, so count as missed
    statuses: dict[str, int] = field(default_factory=dict, kw_only=True)  # how many of the texts have each status

    @staticmethod
    def of(pairs: Counter[tuple[LabelSet, LabelSet]], classes: Sequence[Label]) -> "MultiLabelEvaluation":
        """Evaluate from the count of each (true, predicted) pair of sets. `classes` are the model's labels."""
        correct: Counter[Label] = Counter()
        predicted: Counter[Label] = Counter()
        actual: Counter[Label] = Counter()
        n_exact = 0
        for (true_set, predicted_set), count in pairs.items():
            correct.update(dict.fromkeys(true_set & predicted_set, count))
            predicted.update(dict.fromkeys(predicted_set, count))
            actual.update(dict.fromkeys(true_set, count))
            if true_set == predicted_set:
                n_exact += count
        unseen = {label: actual[label] for label in sorted(actual.keys() - set(classes), key=str)}
        labels = [label for label in [*classes, *unseen] if actual[label] or predicted[label]]
        per_label = {label: PrecisionRecall.of(correct[label], predicted[label], actual[label]) for label in labels}
        return MultiLabelEvaluation(
            examples=pairs.total(),
            accuracy=n_exact / (pairs.total() or 1),
            micro_f1=PrecisionRecall.of(correct.total(), predicted.total(), actual.total()).f1,
            macro_f1=macro_f1(per_label.values()),
            per_label=per_label,
            unseen_labels=unseen,
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain data for JSON."""
        return asdict(self)


def macro_f1(per_label: Iterable[PrecisionRecall]) -> float:
    """Return the mean F1 of the labels that have examples. Predicting another label still costs those their recall."""
    scores = [metrics.f1 for metrics in per_label if metrics.support]
    return sum(scores) / (len(scores) or 1)


def _mean_error(pairs: Counter[tuple[Label, Label]], labels: list[Label]) -> float | None:
    """Return the mean absolute error, if the labels are a few numbers with the same words round them."""
    matches = {label: match for label in labels if (match := _GRADE.fullmatch(str(label)))}
    wordings = {(match[1], match[3].removesuffix("s")) for match in matches.values()}  # 1 star, 2 stars
    if len(matches) < len(labels) or len(wordings) > 1 or not _MIN_GRADES <= len(labels) <= _MAX_GRADES:
        return None
    grades = {label: float(match[2]) for label, match in matches.items()}
    total = sum(count * abs(grades[true] - grades[predicted]) for (true, predicted), count in pairs.items())
    return total / (pairs.total() or 1)


def _confusion(pairs: Counter[tuple[Label, Label]], labels: list[Label]) -> dict[Label, dict[Label, int]]:
    """Return the counts by true label and then by predicted label, both in the order of `labels`."""
    confusion: dict[Label, dict[Label, int]] = {label: {} for label in labels}
    rank = {label: number for number, label in enumerate(labels)}
    for true_label, predicted_label in sorted(pairs, key=lambda pair: rank[pair[1]]):
        confusion[true_label][predicted_label] = pairs[true_label, predicted_label]
    return confusion


def reliability(confidence: Floats, correct: Bools, n_bins: int = 10) -> tuple[Floats, Floats, Floats]:
    """Sort examples into equal-width bins of confidence. Return each bin's size, mean confidence and accuracy."""
    bins = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    sizes = np.bincount(bins, minlength=n_bins).astype(float)
    divisors = np.maximum(sizes, 1)
    mean_confidence = np.bincount(bins, weights=confidence, minlength=n_bins) / divisors
    accuracy = np.bincount(bins, weights=correct, minlength=n_bins) / divisors
    return sizes, mean_confidence, accuracy


def calibration_error(confidence: Floats, correct: Bools, n_bins: int = 10) -> float:
    """Return the expected calibration error: Σ_bins size · |mean confidence - accuracy| / n_examples."""
    sizes, mean_confidence, accuracy = reliability(confidence, correct, n_bins)
    return float((sizes * np.abs(mean_confidence - accuracy)).sum() / max(len(confidence), 1))
