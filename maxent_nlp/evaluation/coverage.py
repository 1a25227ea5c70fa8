"""Abstaining below a confidence threshold: how many texts are still answered, and how many of those rightly."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import MaxentError
from maxent_nlp.evaluation.scoring import ScoredExamples
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model
from maxent_nlp.model.predictions import check_limits
from maxent_nlp.runtime.arrays import Bools, Floats

_DIGITS = 4  # a threshold is printed with this many, and must mean the same when it is typed back


class Coverage(NamedTuple):
    """The result of answering only the texts whose confidence reaches a threshold."""

    threshold: float
    precision: float | None  # the share of the answers that are right; None if there are no answers
    answered: float  # the share of the texts that are answered
    examples: int  # the number of texts that are answered


def coverage_curve(confidence: Floats, is_right: Bools, is_answered: Bools) -> list[Coverage]:
    """Return the coverage at each threshold, from the highest to the lowest. The arrays have an entry for each text."""
    if not is_answered.any():
        return [Coverage(threshold=0.0, precision=None, answered=0.0, examples=0)]
    rounded = np.floor(confidence[is_answered] * 10**_DIGITS)
    negated_levels, ranks = np.unique(-rounded, return_inverse=True)  # negated, so that the highest comes first
    thresholds = [-level / 10**_DIGITS for level in negated_levels.tolist()]
    answered_counts = np.bincount(ranks).cumsum().tolist()
    right_counts = np.bincount(ranks, is_right[is_answered]).cumsum().tolist()
    return [
        Coverage(threshold, n_right / n_answered, n_answered / len(confidence), n_answered)
        for threshold, n_answered, n_right in zip(thresholds, answered_counts, right_counts, strict=True)
    ]


def measure_coverage(
    model: Model, parts: Iterable[Dataset], precision: float | None, threshold: float | None
) -> Coverage:
    """Return the coverage at `threshold`, or at the lowest threshold whose answers reach `precision`.

    If no threshold reaches `precision`, return the one that comes nearest.
    """
    if not isinstance(model, ClassificationModel) or model.multi_label:
        raise MaxentError("--precision and --threshold need a classifier with one label for each text.")
    if (precision is None) == (threshold is None):
        raise MaxentError("Give either a precision or a threshold.")
    if precision is not None and not 0 < precision <= 1:
        raise MaxentError(f"The precision is a share, above 0 and up to 1, not {precision!r}.")
    check_limits(None, threshold)
    confidence, is_right, is_answered = _outcomes(model, parts)
    if threshold is not None:
        answers = is_right[is_answered & (confidence >= threshold)]
        share_right = float(answers.mean()) if len(answers) else None
        return Coverage(threshold, share_right, len(answers) / len(is_right), len(answers))
    return max(
        coverage_curve(confidence, is_right, is_answered),
        key=lambda point: (min(point.precision or 0, precision or 0), point.examples),
    )


def _outcomes(model: ClassificationModel, parts: Iterable[Dataset]) -> tuple[Floats, Bools, Bools]:
    """Return each text's confidence, whether its best label is right, and whether it would be answered at all."""
    by_part = []
    for data in parts:
        scored = ScoredExamples.of(model, data)
        by_part.append((scored.probabilities.max(axis=1), scored.predicted == data.targets, scored.is_answered))
    confidence, is_right, is_answered = (np.concatenate(arrays) for arrays in zip(*by_part, strict=True))
    return confidence, is_right, is_answered
