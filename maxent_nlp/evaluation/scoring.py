"""Evaluating a model, or predictions that were already made, on a Dataset of any task."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.configuring.polarity import with_polar_labels
from maxent_nlp.corpus.types import Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.python_inputs import Labelled
from maxent_nlp.data.sampling import without_hard
from maxent_nlp.errors import CorpusError
from maxent_nlp.evaluation.labels import Evaluation, MultiLabelEvaluation
from maxent_nlp.evaluation.tags import TaggingEvaluation, evaluate_tags, with_unseen_spans
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model
from maxent_nlp.model.predictions import Status, evidence_statuses, is_answerable
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime.arrays import Array, Bools, Floats
from maxent_nlp.templates.messages import join_names
from maxent_nlp.text.examples import content_of

AnyEvaluation = Evaluation | MultiLabelEvaluation  # a TaggingEvaluation is an Evaluation

_LABELS_IN_MESSAGE = 5


class ScoredExamples(NamedTuple):
    """A classifier's best labels for some examples, and how much evidence each of them rests on."""

    predicted: Array  # in the form of the Dataset's targets
    probabilities: Floats  # (n_examples, n_labels)
    statuses: list[Status]
    is_answered: Bools  # whether `predict` would give a label at all

    @staticmethod
    def of(model: ClassificationModel, data: Dataset) -> "ScoredExamples":
        """Score the examples once."""
        scores, is_unknown = model.scores(data.examples)
        statuses = evidence_statuses(data.examples, is_unknown)
        answerable = {status: is_answerable(model, status) for status in Status}
        is_answered = np.fromiter(map(answerable.get, statuses), bool, len(statuses))
        return ScoredExamples(model.predict_from_scores(scores), model.probabilities(scores), statuses, is_answered)


def status_counts(statuses: Counter[Status]) -> dict[str, int]:
    """Return the counts by name, in their usual order."""
    return {status.value: statuses[status] for status in Status if statuses[status]}


def evaluation_dataset(model: Model, labelled: Labelled) -> Dataset:
    """Return the examples as a Dataset whose labels are numbered like the model's.

    A model of sentiment rules alone has never seen the examples' labels, such as 1 to 5 stars. So those are read as
    negative, neutral and positive.
    """
    data = Dataset.like(model, labelled)
    has_unseen_labels = len(data.classes) != len(model.classes)
    if needs_whole_corpus(model) and data.kind == "multiclass" and has_unseen_labels:
        renumbered = replace(Dataset.of(data.examples, data.labels(), data.weights), lines=data.lines)
        return replace(with_polar_labels(renumbered, model.spec.config.file, model.classes), origin=data.origin)
    return data


def needs_whole_corpus(model: Model) -> bool:
    """Tell whether a label's meaning is worked out from all the labels, so that the corpus cannot come in parts."""
    return isinstance(model, ClassificationModel) and model.is_sentiment_rules


def evaluate(model: Model, parts: Iterable[Dataset]) -> AnyEvaluation:
    """Evaluate the model on a corpus that comes in parts, whose labels are numbered like the model's."""
    parts = map(without_hard, parts)
    if isinstance(model, TaggingModel):
        return _evaluate_tagger(model, parts)
    return _evaluate_classifier(model, parts)


def _evaluate_tagger(model: TaggingModel, parts: Iterable[Dataset]) -> TaggingEvaluation:
    words: list[Sequence[str]] = []
    actual = []
    predicted = []
    for data in parts:
        words += map(content_of, data.examples)
        actual += data.labels()
        predicted += data.labels(model.predict(data.examples))
    evaluation = evaluate_tags(words, actual, predicted, model.classes, model.words)
    if model.whole_words:  # it is a segmenter
        return with_unseen_spans(evaluation, words, actual, predicted, model.whole_words)
    return evaluation


def _evaluate_classifier(model: ClassificationModel, parts: Iterable[Dataset]) -> AnyEvaluation:
    """Count the outcomes part by part, so that only one part is in memory at a time."""
    pairs: Counter[tuple[Any, Any]] = Counter()  # (true, predicted): two labels, or two sets of labels
    statuses: Counter[Status] = Counter()
    for data in parts:
        scored = ScoredExamples.of(model, data)
        pairs.update(zip(data.labels(), data.labels(scored.predicted), strict=True))
        statuses.update(scored.statuses)
    evaluation_type = MultiLabelEvaluation if model.multi_label else Evaluation
    return replace(evaluation_type.of(pairs, model.classes), statuses=status_counts(statuses))


def evaluate_predictions(data: Dataset, predicted: Array, model: Model | None = None) -> AnyEvaluation:
    """Evaluate predictions that have the form of the data's targets.

    Given the model that made them, the result also tells which labels, and which words, it was not trained on.
    """
    true_labels = data.labels()
    predicted_labels = data.labels(predicted)
    classes = data.classes if model is None else model.classes
    if data.kind == "tagging":
        known_words = model.words if isinstance(model, TaggingModel) else ()
        return evaluate_tags(map(content_of, data.examples), true_labels, predicted_labels, classes, known_words)
    evaluation_type = MultiLabelEvaluation if data.kind == "multi-label" else Evaluation
    return evaluation_type.of(Counter(zip(true_labels, predicted_labels, strict=True)), classes)


def require_shared_labels(data: Dataset, classes: Sequence[Label]) -> None:
    """Refuse a corpus on which a model with these classes could only score 0%."""
    if not len(data.targets):
        raise CorpusError("There are no labelled examples.")
    if not data.label_counts()[: len(classes)].any():
        corpus_labels = join_names([str(label) for label in data.classes[len(classes) :]], _LABELS_IN_MESSAGE)
        model_labels = join_names([str(label) for label in classes], _LABELS_IN_MESSAGE)
        raise CorpusError(f"None of the corpus's labels ({corpus_labels}) is one of the model's ({model_labels}).")
