"""A model's answer about one text, as one value with a status. Every output renders it, so none can drop a part."""

from collections.abc import Sequence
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

Ranking = list[tuple[Label, float]]


class Status(StrEnum):
    """Says whether a prediction is an answer and, if not, why."""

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


def predictions(
    model: ClassificationModel,
    examples: Sequence[Example],
    top: int | None = None,
    threshold: float | None = None,
    with_probabilities: bool = True,
) -> list[Prediction]:
    """Predict each example. Listing every label's probability is slow for many labels, so it can be left out."""
    scores, is_unknown = model.scores(examples)
    table = model.probabilities(scores)
    rankings = _ranked(model, scores, table, top, threshold)
    chosen = _ranked(model, scores, table, None, threshold) if top and model.multi_label else rankings
    labels = chosen_labels(model, chosen)
    statuses, best = evidence_statuses(examples, is_unknown), table.max(axis=1).tolist()
    by_label = [dict(zip(model.classes, row, strict=True)) for row in table.tolist()] if with_probabilities else []
    results = [*map(Prediction._make, zip(labels, best, statuses, by_label or repeat({}), rankings, strict=False))]
    # With several labels per text, "none" is an answer too, if each is ruled out as firmly as the threshold asks.
    doubtful = 1 - (threshold or 0.5) if model.multi_label else 0
    for n, (status, ranking) in enumerate(zip(statuses, rankings, strict=True)):
        if status is Status.OK and not ranking and best[n] > doubtful:
            results[n] = results[n]._replace(status=Status.UNSURE)
        elif status is not Status.OK and not is_answerable(model, status):
            results[n] = results[n]._replace(label=[] if model.multi_label else None, probability=None, top=[])
    return results


def evidence_statuses(examples: Sequence[Example], is_unknown: Bools) -> list[Status]:
    """Return each example's status before any threshold, given those in which no known feature fired."""
    statuses = [Status.OK] * len(examples)
    has_rows = bool(examples) and isinstance(examples[0], dict)  # a blank cell can be a feature
    for n in range(len(examples)) if has_rows else np.flatnonzero(is_unknown).tolist():
        statuses[n] = Status.EMPTY if is_blank(examples[n]) else Status.UNKNOWN if is_unknown[n] else Status.OK
    return statuses


def is_answerable(model: ClassificationModel, status: Status) -> bool:
    """Tell whether an example with this evidence may get a label."""
    return status is Status.OK or (status is Status.UNKNOWN and model.calls_unknown_neutral)


def check_limits(top: Any, threshold: Any) -> None:
    """Refuse a number of top labels or a threshold that is out of range."""
    if top is not None and not (isinstance(top, Integral) and int(top) >= 1):
        raise MaxentError(f"The number of top labels must be a whole number, 1 or more, not {top!r}.")
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise MaxentError(f"The threshold is a probability, from 0 to 1, not {threshold!r}.")


def ranked(
    model: ClassificationModel, scores: Floats, top: int | None = None, threshold: float | None = None
) -> list[Ranking]:
    """Return, for each row, up to `top` labels with their probabilities, none under `threshold`.

    By default that is the best label or, with several labels per text, all those more likely than not.
    """
    return _ranked(model, scores, model.probabilities(scores), top, threshold)


def _ranked(
    model: ClassificationModel, scores: Floats, probabilities: Floats, top: int | None, threshold: float | None
) -> list[Ranking]:
    check_limits(top, threshold)
    if threshold is None:
        threshold = 0.5 if model.multi_label and top is None else 0.0
    top = top or (len(model.classes) if model.multi_label else 1)
    best = scores.argmax(axis=1)[:, None] if top == 1 else np.argsort(-scores, axis=1, kind="stable")[:, :top]
    chances, classes = np.take_along_axis(probabilities, best, axis=1), model.classes
    return [
        [(classes[label], p) for label, p in zip(labels, row, strict=True) if p >= threshold]
        for labels, row in zip(best.tolist(), chances.tolist(), strict=True)
    ]


def chosen_labels(model: ClassificationModel, rankings: list[Ranking]) -> list[Any]:
    """Return the first label of each ranking or None; with several labels per text, all of them."""
    if model.multi_label:
        return [[label for label, _ in ranking] for ranking in rankings]
    return [ranking[0][0] if ranking else None for ranking in rankings]
