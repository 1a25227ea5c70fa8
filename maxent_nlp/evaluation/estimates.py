"""What to expect on new text: the main measure on held-out examples, with its interval, baseline and weakest label."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.evaluation.labels import PrecisionRecall
from maxent_nlp.evaluation.measures import main_measure
from maxent_nlp.evaluation.scoring import AnyEvaluation, evaluate_predictions
from maxent_nlp.evaluation.tags import TaggingEvaluation
from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.text.examples import content_of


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

    @staticmethod
    def of(held_out: Dataset, predicted: Array, groups: Ints, training: Dataset) -> "Estimate":
        """Measure the predictions for the held-out examples.

        Examples with the same number in `groups` count as one observation. `training`, or a sample, gives the baseline.
        """
        ratio = main_measure(held_out, predicted)
        low, high = ratio.interval(groups)
        baseline_method, baseline_predictions = _baseline(training, held_out)
        worst_label, worst_recall, worst_support = _worst_label(evaluate_predictions(held_out, predicted))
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
    """Return a way to predict without a model, as a phrase, and its predictions for the held-out examples."""
    commonest = int(training.label_counts().argmax())
    if training.kind == "tagging":
        words = chain.from_iterable(map(content_of, training.examples))
        pairs = Counter(zip(words, training.targets.tolist(), strict=True))
        usual_tags = {word: tag for (word, tag), _ in reversed(pairs.most_common())}  # the commonest is written last
        tags = [usual_tags.get(word, commonest) for example in held_out.examples for word in content_of(example)]
        return "giving each word its commonest tag", np.array(tags, int)
    predictions = np.full(len(held_out), commonest)
    if training.kind == "multi-label":
        predictions = predictions[:, None] == np.arange(len(training.classes))
    return f"always answering {training.classes[commonest]!r}", predictions
