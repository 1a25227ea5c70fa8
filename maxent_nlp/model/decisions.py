"""From scores to answers: the top labels, and those that are probable enough."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from maxent_nlp.errors import MaxentError
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.runtime.arrays import Floats


def check(k: Any, threshold: Any) -> None:
    if k is not None and not (isinstance(k, Integral) and int(k) >= 1):
        raise MaxentError(f"The number of top labels must be a whole number, 1 or more, not {k!r}.")
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise MaxentError(f"The threshold is a probability, from 0 to 1, not {threshold!r}.")


def ranked(
    model: ClassificationModel, scores: Floats, k: int | None = None, threshold: float | None = None
) -> list[list[tuple[Any, float]]]:
    """For each row, up to k labels with their probabilities, none under `threshold`.

    By default that is the best label or, with several labels per text, all those more likely than not.
    """
    check(k, threshold)
    if threshold is None:
        threshold = 0.5 if model.multi_label and k is None else 0.0
    k = k or (len(model.classes) if model.multi_label else 1)
    best = scores.argmax(axis=1)[:, None] if k == 1 else np.argsort(-scores, axis=1, kind="stable")[:, :k]
    chances, classes = np.take_along_axis(model.probabilities(scores), best, axis=1), model.classes
    return [
        [(classes[label], p) for label, p in zip(labels, row, strict=True) if p >= threshold]
        for labels, row in zip(best.tolist(), chances.tolist(), strict=True)
    ]


def answers(model: ClassificationModel, scores: Floats, threshold: float | None = None) -> list[Any]:
    """For each row its label or None; with several labels per text, a list."""
    rows = ranked(model, scores, None, threshold)
    if model.multi_label:
        return [[label for label, _ in row] for row in rows]
    return [row[0][0] if row else None for row in rows]
