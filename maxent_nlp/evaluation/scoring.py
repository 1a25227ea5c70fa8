"""A model, or its guesses, against a Dataset: for every task."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.configuring.polarity import with_polar_labels
from maxent_nlp.corpus.types import Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.types import Labelled
from maxent_nlp.errors import CorpusError
from maxent_nlp.evaluation.labels import Evaluation, MultiLabelEvaluation
from maxent_nlp.evaluation.tags import evaluate_tags, with_unseen_spans
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model
from maxent_nlp.model.predictions import Status, evidence_statuses, is_answerable
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime.arrays import Array, Bools, Floats
from maxent_nlp.templates.messages import listing
from maxent_nlp.text.examples import content_of

AnyEvaluation = Evaluation | MultiLabelEvaluation


class Scored(NamedTuple):
    """A classifier's best labels for some examples, and how much each of them rests on."""

    guessed: Array
    confidence: Floats
    statuses: list[Status]
    is_answered: Bools  # whether `predict` would give a label at all

    @staticmethod
    def of(model: ClassificationModel, data: Dataset) -> "Scored":
        """Score the examples once."""
        scores, is_unknown = model.scores(data.examples)
        statuses = evidence_statuses(data.examples, is_unknown)
        answerable = {status: is_answerable(model, status) for status in Status}
        is_answered = np.fromiter(map(answerable.get, statuses), bool, len(statuses))
        return Scored(model.best(scores), model.probabilities(scores).max(axis=1), statuses, is_answered)


def status_counts(statuses: Counter[Status]) -> dict[str, int]:
    """Return the counts by name, in their usual order."""
    return {status.value: statuses[status] for status in Status if statuses[status]}


def scoring_set(model: Model, labelled: Labelled) -> Dataset:
    """Examples to score a model on. One of sentiment rules alone is matched to the examples' own labels."""
    if needs_whole_corpus(model) and (own := Dataset.like(model, labelled)).kind == "multiclass":
        if len(own.classes) == len(model.classes):
            return own
        data = replace(Dataset.of(own.examples, own.labels(), own.weights), lines=own.lines)
        return with_polar_labels(data, model.spec.config.file, model.classes)
    return Dataset.like(model, labelled)


def needs_whole_corpus(model: Model) -> bool:
    """Whether what a label means is worked out from all the labels, so that they cannot come in parts."""
    return isinstance(model, ClassificationModel) and model.is_sentiment_rules


def evaluate(model: Model, parts: Iterable[Dataset]) -> AnyEvaluation:
    """Each part is numbered like the model. A classifier has one in memory at a time."""
    if isinstance(model, TaggingModel):
        words: list[Sequence[str]] = []
        actual, predicted = [], []
        for data in parts:
            words += map(content_of, data.examples)
            actual += data.labels()
            predicted += data.labels(model.predict(data.examples))
        result = evaluate_tags(words, actual, predicted, model.classes, model.words)
        return with_unseen_spans(result, words, actual, predicted, model.whole_words) if model.whole_words else result
    pairs: Counter[tuple[Any, Any]] = Counter()
    statuses: Counter[Status] = Counter()
    for data in parts:
        scored = Scored.of(model, data)
        pairs.update(zip(data.labels(), data.labels(scored.guessed), strict=True))
        statuses.update(scored.statuses)
    evaluation = (MultiLabelEvaluation if model.multi_label else Evaluation).of(pairs, model.classes)
    return replace(evaluation, statuses=status_counts(statuses))


def evaluate_predictions(data: Dataset, guessed: Array, known_words: Container[str] = ()) -> AnyEvaluation:
    actual, predicted = data.labels(), data.labels(guessed)
    if data.kind == "tagging":
        return evaluate_tags(map(content_of, data.examples), actual, predicted, data.classes, known_words)
    pairs = Counter(zip(actual, predicted, strict=True))
    return (MultiLabelEvaluation if data.kind == "multi-label" else Evaluation).of(pairs, data.classes)


def require_shared_labels(data: Dataset, classes: Sequence[Label]) -> None:
    """Refuse a corpus on which a model with these classes could only score 0%."""
    if not len(data.targets):
        raise CorpusError("There are no labelled examples.")
    if not data.label_counts()[: len(classes)].any():
        theirs, own = (listing([*map(str, labels)], 5) for labels in (data.classes[len(classes) :], classes))
        raise CorpusError(f"None of the corpus's labels ({theirs}) is one of the model's ({own}).")
