"""The options that say how to train. What features to use is in the templates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.pool import Unlabelled
from maxent_nlp.errors import TrainingError
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.trainers.registry import TRAINERS, choose


@dataclass(frozen=True)
class Options:
    """The user's settings for a fit. None leaves a choice to the template file, the data or the trainer."""

    trainer: str | None = None
    l2: float | None = None
    l1: float = 0.0
    pairs: str | None = None
    max_iter: int | None = None
    tol: float | None = None
    estimate: bool = False  # measure held-out accuracy even if nothing needs tuning
    class_weight: str | Mapping[Label, float] | None = None
    sequence_model: str | None = None  # crf or memm
    encoder: str | None = None

    def __post_init__(self) -> None:
        _check_number("l2", self.l2, minimum=0)
        _check_number("l1", self.l1, minimum=0)
        _check_number("tol", self.tol, minimum=0)
        _check_number("max_iter", self.max_iter, minimum=1, is_whole=True)
        if self.pairs not in (None, "all", "observed"):
            raise TrainingError(f"pairs must be 'all' or 'observed', not {self.pairs!r}.")
        if self.sequence_model not in (None, "crf", "memm"):
            raise TrainingError(f"model must be 'crf' or 'memm', not {self.sequence_model!r}.")

    def final_tolerance(self, trainer: str, has_many_rows: bool) -> float | None:
        """Return the tolerance of the fit that follows tuning. None is the trainer's own."""
        if self.tol is not None or self.l2 is not None:  # whoever sets the penalty has an optimum in mind
            return self.tol
        for_few_rows, for_many_rows = TRAINERS[trainer].final_tolerances
        return for_many_rows if has_many_rows else for_few_rows

    def fixed_l2(self, file: TemplateFile) -> float | None:
        """Return the penalty that the user or the template file has set, or None if it is to be tuned."""
        return file.settings.l2 if self.l2 is None else self.l2

    def choose_trainer(self, file: TemplateFile, **needs: bool) -> str:
        """Name a trainer for these options, templates and `needs`. Raise if the one named cannot serve."""
        return choose(
            self.trainer,
            l2=self.fixed_l2(file),
            l1=self.l1,
            tolerance=self.tol is not None,
            real_valued=any(template.value == "real" for template in file.templates),
            signed=any(template.sign for template in file.templates),
            **needs,
        )


class PoolOptions(NamedTuple):
    """A pool of unlabelled texts to learn from, and how to read and label it."""

    texts: Unlabelled
    teacher: str | None = None  # an encoder that helps to label the pool, and is not part of the model
    encoding: str | None = None  # of the pool's file


def refuse_teacher_without_pool(teacher: object, unlabelled: Unlabelled | None) -> None:
    """Raise if a teacher is given with no pool for it to label."""
    if teacher and unlabelled is None:
        raise TrainingError("A teacher labels a pool. Give the pool too, with --unlabelled (in Python, unlabelled=).")


def _check_number(name: str, value: float | None, minimum: int, is_whole: bool = False) -> None:
    if value is None:
        return
    has_right_type = isinstance(value, Integral if is_whole else Real)
    if not (has_right_type and minimum <= value < math.inf):
        noun = "whole number" if is_whole else "number"
        raise TrainingError(f"{name} must be a {noun}, {minimum} or more, not {value!r}.")
