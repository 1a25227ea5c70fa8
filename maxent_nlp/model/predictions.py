"""A model's answer about one text, as one value with a status. Every output renders it, so none can drop a part."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from itertools import repeat
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.errors import MaxentError
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.runtime.arrays import Bools, Floats
from maxent_nlp.text.examples import Example, is_blank

Ranking = list[tuple[Label, float]]  # labels with their probabilities, the most probable first
_MULTI_LABEL_THRESHOLD = 0.5  # the default: a text gets each label that is more likely than not


class Status(StrEnum):
    """A word that says whether a prediction is an answer and, if not, why."""

    OK = "ok"
    EMPTY = "empty"  # the text is blank
    UNKNOWN = "unknown"  # no known feature fired
    UNSURE = "unsure"  # no label reaches the threshold

    def __repr__(self) -> str:
        return repr(self.value)


class Prediction(NamedTuple):
    """What a model says about one text. Unless it has something to say, `label` is None or an empty list."""

    label: Any  # a list for several labels per text, or for a sentence's tags
    probability: float | None  # of the likeliest label, or of a sentence's least probable tag; None with no evidence
    status: Status
    probabilities: dict[Label, float] | list[float]  # by label, or a tagger's by token
    top: Ranking  # the labels that are given, the most probable first


def predict_examples(
    model: ClassificationModel,
    examples: Sequence[Example],
    top: int | None = None,
    threshold: float | None = None,
    with_probabilities: bool = True,
) -> list[Prediction]:
    """Predict each example. Listing every label's probability is slow for many labels, so it can be left out."""
    results = []
    for block in model.blocks(model.rows(examples)):
        results += _predict_block(model, block, top, threshold, with_probabilities)
    return results


def _predict_block(
    model: ClassificationModel,
    examples: Sequence[Example],
    top: int | None,
    threshold: float | None,
    with_probabilities: bool,
) -> list[Prediction]:
    scores, is_unknown = model.scores(examples)
    probabilities = model.probabilities(scores)
    rankings = _rank(model, scores, probabilities, top, threshold)
    if top and model.multi_label:  # `top` limits the ranking, but not the labels that a text gets
        labels = chosen_labels(model, _rank(model, scores, probabilities, top=None, threshold=threshold))
    else:
        labels = chosen_labels(model, rankings)
    statuses = evidence_statuses(examples, is_unknown)
    highest = probabilities.max(axis=1).tolist()
    by_label: Iterable[dict[Label, float]] = repeat({})
    if with_probabilities:
        by_label = [dict(zip(model.classes, row, strict=True)) for row in probabilities.tolist()]
    results = list(map(Prediction._make, zip(labels, highest, statuses, by_label, rankings, strict=False)))
    _mark_abstentions(model, results, threshold)
    return results


def _mark_abstentions(model: ClassificationModel, results: list[Prediction], threshold: float | None) -> None:
    """Mark as UNSURE the results in which no label reached the threshold, and clear those that lack evidence."""
    # With several labels per text, "none" is an answer too, if each is ruled out as firmly as the threshold asks.
    ruled_out = 1 - (threshold or _MULTI_LABEL_THRESHOLD) if model.multi_label else 0
    for n, result in enumerate(results):
        if result.status is Status.OK:
            if not result.top and result.probability is not None and result.probability > ruled_out:
                results[n] = result._replace(status=Status.UNSURE)
        elif not is_answerable(model, result.status):
            results[n] = result._replace(label=[] if model.multi_label else None, probability=None, top=[])


def evidence_statuses(examples: Sequence[Example], is_unknown: Bools) -> list[Status]:
    """Return each example's status before any threshold, given those in which no known feature fired."""
    statuses = [Status.OK] * len(examples)
    # A blank text has no known feature. But a blank cell of a table can be a feature, so check all of a table's rows.
    is_table = bool(examples) and isinstance(examples[0], dict)
    to_check = range(len(examples)) if is_table else np.flatnonzero(is_unknown).tolist()
    for n in to_check:
        if is_blank(examples[n]):
            statuses[n] = Status.EMPTY
        elif is_unknown[n]:
            statuses[n] = Status.UNKNOWN
    return statuses


def is_answerable(model: ClassificationModel, status: Status) -> bool:
    """Tell whether an example with this evidence may get a label."""
    return status is Status.OK or (status is Status.UNKNOWN and model.calls_unknown_neutral)


def check_limits(top: object, threshold: object) -> None:
    """Refuse a number of top labels or a threshold that is out of range."""
    if top is not None and not (isinstance(top, Integral) and int(top) >= 1):
        raise MaxentError(f"The number of top labels must be a whole number, 1 or more, not {top!r}.")
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise MaxentError(f"The threshold is a probability, from 0 to 1, not {threshold!r}.")


def rank_labels(
    model: ClassificationModel, scores: Floats, top: int | None = None, threshold: float | None = None
) -> list[Ranking]:
    """Return, for each row, up to `top` labels with their probabilities, none under `threshold`.

    By default that is the best label or, with several labels per text, all those more likely than not.
    """
    return _rank(model, scores, model.probabilities(scores), top, threshold)


def _rank(
    model: ClassificationModel, scores: Floats, probabilities: Floats, top: int | None, threshold: float | None
) -> list[Ranking]:
    check_limits(top, threshold)
    if threshold is None:
        threshold = _MULTI_LABEL_THRESHOLD if model.multi_label and top is None else 0.0
    top = top or (len(model.classes) if model.multi_label else 1)
    best = scores.argmax(axis=1)[:, None] if top == 1 else np.argsort(-scores, axis=1, kind="stable")[:, :top]
    best_probabilities = np.take_along_axis(probabilities, best, axis=1)
    classes = model.classes
    return [
        [(classes[label], p) for label, p in zip(labels, row, strict=True) if p >= threshold]
        for labels, row in zip(best.tolist(), best_probabilities.tolist(), strict=True)
    ]


def chosen_labels(model: ClassificationModel, rankings: list[Ranking]) -> list[Any]:
    """Return the first label of each ranking or None; with several labels per text, all of them."""
    if model.multi_label:
        return [[label for label, _ in ranking] for ranking in rankings]
    return [ranking[0][0] if ranking else None for ranking in rankings]
