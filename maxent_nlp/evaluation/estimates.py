"""What to expect on new text: the main measure on held-out examples, with its interval, baseline and weakest label."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.evaluation.labels import Evaluation, PrecisionRecall
from maxent_nlp.evaluation.measures import main_measure
from maxent_nlp.evaluation.scoring import AnyEvaluation, evaluate_predictions
from maxent_nlp.evaluation.tags import TaggingEvaluation
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.templates.messages import join_names
from maxent_nlp.text.examples import content_of

_LABELS_NAMED = 5


@dataclass(frozen=True)
class Estimate:
    """A model's quality on held-out examples."""

    measure: str  # such as "accuracy" or "span F1"
    value: float
    low: float  # the ends of the 95% interval
    high: float
    examples: int  # the number of held-out texts or sentences
    baseline: float  # the same measure, for predictions that need no model
    baseline_method: str  # how those predictions are made, as a phrase
    worst_label: Label | None  # the label, or the type of span, with the least recall
    worst_recall: float
    worst_support: int  # how often the worst label occurs in the held-out examples
    mean_error: float | None = None  # if the labels may be a scale

    @staticmethod
    def of(held_out: Dataset, predicted: Array, groups: Ints, training: Dataset) -> "Estimate":
        """Measure the predictions for the held-out examples.

        Examples with the same number in `groups` count as one observation. `training` may be a sample.
        """
        ratio = main_measure(held_out, predicted)
        low, high = ratio.interval(groups)
        baseline_method, baseline_predictions = _baseline(training, held_out)
        evaluation = evaluate_predictions(held_out, predicted)
        worst_label, worst_recall, worst_support = _worst_label(evaluation)
        return Estimate(
            measure=ratio.measure,
            value=ratio.value,
            low=low,
            high=high,
            examples=len(held_out),
            baseline=main_measure(held_out, baseline_predictions).value,
            baseline_method=baseline_method,
            worst_label=worst_label,
            worst_recall=worst_recall,
            worst_support=worst_support,
            mean_error=evaluation.mean_error if isinstance(evaluation, Evaluation) else None,
        )


def _worst_label(evaluation: AnyEvaluation) -> tuple[Label | None, float, int]:
    """Return the label or span type with the least recall, its recall and its support. A tie goes to the commonest."""
    by_label: Iterable[tuple[Label, PrecisionRecall]]
    if isinstance(evaluation, TaggingEvaluation) and evaluation.spans:
        by_label = evaluation.per_span_type.items()
    else:
        by_label = evaluation.per_label.items()
    present = [(label, metrics) for label, metrics in by_label if metrics.support]
    if not present:
        return None, 0.0, 0
    label, metrics = min(present, key=lambda item: (item[1].recall, -item[1].support))
    return label, metrics.recall, metrics.support


def _baseline(training: Dataset, held_out: Dataset) -> tuple[str, Array]:
    """Return a way to predict without a model, as a phrase, and its predictions for the held-out examples.

    A classifier is to beat the best fixed answer for those examples, whose labels' shares may not be training's.
    """
    if training.kind == "tagging":
        return "giving each word its commonest tag", _usual_tags(training, held_out)
    if training.kind == "multi-label":
        best = _best_fixed_labels(held_out.weights @ held_out.target_table(), held_out.weights.sum())
        names = join_names([repr(held_out.classes[label]) for label in best], _LABELS_NAMED)
        is_given = np.isin(np.arange(len(held_out.classes)), best)
        return f"always answering {names}", np.tile(is_given, (len(held_out), 1))
    counts = np.bincount(held_out.targets, held_out.weights, len(training.classes))
    commonest = int(np.lexsort((-training.label_counts(), -counts))[0])  # training breaks a tie
    return f"always answering {training.classes[commonest]!r}", np.full(len(held_out), commonest)


def _best_fixed_labels(counts: Floats, n_examples: float) -> Ints:
    """Return the labels that have the highest micro F1 if every text is given them. They are the k commonest."""
    order = np.argsort(-counts, kind="stable")
    f1_by_k = 2 * counts[order].cumsum() / (counts.sum() + n_examples * np.arange(1, len(counts) + 1))
    return order[: f1_by_k.argmax() + 1]


def _usual_tags(training: Dataset, held_out: Dataset) -> Ints:
    commonest = int(training.label_counts().argmax())
    words = chain.from_iterable(map(content_of, training.examples))
    pairs = Counter(zip(words, training.targets.tolist(), strict=True))
    usual_tags = {word: tag for (word, tag), _ in reversed(pairs.most_common())}  # the commonest is written last
    tags = [usual_tags.get(word, commonest) for example in held_out.examples for word in content_of(example)]
    return np.array(tags, int)
