"""What to expect on new text: the leading measure on held-out examples, with its interval, baseline and weak spot."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.evaluation.measures import headline
from maxent_nlp.evaluation.scoring import evaluate_predictions
from maxent_nlp.evaluation.tags import TaggingEvaluation
from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.text.examples import content_of


@dataclass(frozen=True)
class Estimate:
    measure: str
    value: float
    low: float  # the 95% interval
    high: float
    examples: int  # texts or sentences
    baseline: float
    baseline_method: str
    worst_label: Label | None  # the label, or the type of span, with the least recall
    worst_recall: float
    worst_support: int  # held out

    @staticmethod
    def of(held: Dataset, guessed: Array, groups: Ints, training: Dataset) -> "Estimate":
        """Examples of one of the `groups` count as one observation. `training`, or a sample, gives the baseline."""
        ratio, figures = headline(held, guessed), evaluate_predictions(held, guessed)
        method, simple_guesses = _baseline(training, held)
        by_label = (
            figures.per_span_type if isinstance(figures, TaggingEvaluation) and figures.spans else figures.per_label
        )
        present = {label: scores for label, scores in by_label.items() if scores.support}
        worst = min(present, key=lambda label: (present[label].recall, -present[label].support), default=None)
        recall, support = (0.0, 0) if worst is None else (present[worst].recall, present[worst].support)
        baseline = headline(held, simple_guesses).value
        return Estimate(
            ratio.measure, ratio.value, *ratio.interval(groups), len(held), baseline, method, worst, recall, support
        )


def _baseline(training: Dataset, held: Dataset) -> tuple[str, Array]:
    """What needs no model."""
    commonest = int(training.label_counts().argmax())
    if training.kind == "tagging":
        words = chain.from_iterable(map(content_of, training.examples))
        pairs = Counter(zip(words, training.targets.tolist(), strict=True))
        usual = {word: tag for (word, tag), _ in reversed(pairs.most_common())}
        guessed = [usual.get(word, commonest) for example in held.examples for word in content_of(example)]
        return "giving each word its commonest tag", np.array(guessed, int)
    guesses = np.full(len(held), commonest)
    if training.kind == "multi-label":
        guesses = guesses[:, None] == np.arange(len(training.classes))
    return f"always answering {training.classes[commonest]!r}", guesses
