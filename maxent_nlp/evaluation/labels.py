"""How predicted labels compare with the true ones."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.runtime.arrays import Bools, Floats

LabelSet = frozenset[Label]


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


@dataclass(frozen=True)
class Evaluation:
    """The results on examples that have one label each."""

    examples: int
    accuracy: float
    macro_f1: float  # the mean over the labels that occur or are predicted
    per_label: dict[Label, PrecisionRecall]
    confusion: dict[Label, dict[Label, int]]  # true label → predicted label → count, zeros left out
    unseen_labels: dict[Label, int] = field(default_factory=dict)  # these were not in training, so count as wrong
    statuses: dict[str, int] = field(default_factory=dict, kw_only=True)  # how many of the texts have each status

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
            macro_f1=_macro_f1(per_label.values()),
            per_label=per_label,
            confusion=_confusion(pairs, labels),
            unseen_labels=unseen,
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
    macro_f1: float  # the mean over the labels that occur or are predicted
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
            macro_f1=_macro_f1(per_label.values()),
            per_label=per_label,
            unseen_labels=unseen,
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain data for JSON."""
        return asdict(self)


def _macro_f1(per_label: Collection[PrecisionRecall]) -> float:
    return sum(metrics.f1 for metrics in per_label) / (len(per_label) or 1)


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
