"""How predicted labels compare with the true ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from maxent_nlp.runtime.arrays import Bools, Floats


@dataclass(frozen=True)
class Scores:
    precision: float
    recall: float
    f1: float
    support: int

    @staticmethod
    def of(correct: int, predicted: int, actual: int) -> "Scores":
        """A ratio with nothing below the line is 0."""
        return Scores(
            correct / (predicted or 1), correct / (actual or 1), 2 * correct / (predicted + actual or 1), actual
        )


@dataclass(frozen=True)
class Evaluation:
    examples: int
    accuracy: float
    macro_f1: float  # over the labels that occur or are predicted
    per_label: dict[Any, Scores]
    confusion: dict[Any, dict[Any, int]]  # true label → predicted label → count, zeros left out
    unseen_labels: dict[Any, int] = field(default_factory=dict)  # not in training, so counted as wrong
    statuses: dict[str, int] = field(default_factory=dict, kw_only=True)  # how many of the texts have each

    @staticmethod
    def of(pairs: Counter[tuple[Any, Any]], classes: Sequence[Any]) -> "Evaluation":
        """From the count of each (true, predicted) pair."""
        actual: Counter[Any] = Counter()
        predicted: Counter[Any] = Counter()
        for (true, guess), count in pairs.items():
            actual[true] += count
            predicted[guess] += count
        known = set(classes)
        unseen = {label: count for label, count in actual.items() if label not in known}
        labels = [label for label in [*classes, *unseen] if actual[label] or predicted[label]]
        per_label = {label: Scores.of(pairs[label, label], predicted[label], actual[label]) for label in labels}
        confusion: dict[Any, dict[Any, int]] = {label: {} for label in labels}
        rank = {label: number for number, label in enumerate(labels)}
        for true, guess in sorted(pairs, key=lambda pair: rank[pair[1]]):
            confusion[true][guess] = pairs[true, guess]
        total = sum(pairs.values())
        accuracy = sum(pairs[label, label] for label in labels) / (total or 1)
        macro_f1 = sum(scores.f1 for scores in per_label.values()) / (len(labels) or 1)
        return Evaluation(total, accuracy, macro_f1, per_label, confusion, unseen)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class MultiLabelEvaluation:
    examples: int
    accuracy: float  # the share of examples whose whole set of labels is right
    micro_f1: float
    macro_f1: float  # over the labels that occur or are predicted
    per_label: dict[Any, Scores]
    unseen_labels: dict[Any, int] = field(default_factory=dict)
    statuses: dict[str, int] = field(default_factory=dict, kw_only=True)  # how many of the texts have each

    @staticmethod
    def of(pairs: Counter[tuple[Any, Any]], classes: Sequence[Any]) -> "MultiLabelEvaluation":
        """From the count of each (true, predicted) pair of frozen sets."""
        counts: list[Counter[Any]] = [Counter(), Counter(), Counter()]  # correct, predicted, actual
        for (true, guess), count in pairs.items():
            for counter, labels in zip(counts, (true & guess, guess, true), strict=True):
                counter.update(dict.fromkeys(labels, count))
        unseen = {label: counts[2][label] for label in sorted(counts[2].keys() - set(classes), key=str)}
        present = [label for label in [*classes, *unseen] if counts[1][label] or counts[2][label]]
        per_label = {label: Scores.of(*(counter[label] for counter in counts)) for label in present}
        accuracy = sum(count for (true, guess), count in pairs.items() if true == guess) / (pairs.total() or 1)
        micro_f1 = Scores.of(*(counter.total() for counter in counts)).f1
        macro_f1 = sum(scores.f1 for scores in per_label.values()) / (len(present) or 1)
        return MultiLabelEvaluation(pairs.total(), accuracy, micro_f1, macro_f1, per_label, unseen)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def reliability(confidence: Floats, correct: Bools, n_bins: int = 10) -> tuple[Floats, Floats, Floats]:
    """For equal-width bins of confidence: the number of examples, their mean confidence and their accuracy."""
    bins = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    sizes, *sums = (np.bincount(bins, values, n_bins).astype(float) for values in (None, confidence, correct))
    return sizes, sums[0] / np.maximum(sizes, 1), sums[1] / np.maximum(sizes, 1)


def calibration_error(confidence: Floats, correct: Bools, n_bins: int = 10) -> float:
    """The expected gap between the confidence in the top label and its accuracy."""
    sizes, mean_confidence, accuracy = reliability(confidence, correct, n_bins)
    return float((sizes * np.abs(mean_confidence - accuracy)).sum() / max(len(confidence), 1))
