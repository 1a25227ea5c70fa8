"""How to train, as against what features to use."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from maxent_nlp.errors import TrainingError
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.trainers.registry import choose


@dataclass(frozen=True)
class Options:
    """None leaves a choice to the template file, the data or the trainer."""

    trainer: str | None = None
    l2: float | None = None
    l1: float = 0.0
    pairs: str | None = None
    max_iter: int | None = None
    tol: float | None = None
    estimate: bool = False  # measure held-out accuracy even if nothing needs tuning
    class_weight: str | Mapping[Any, float] | None = None
    sequence_model: str | None = None  # crf or memm
    encoder: str | None = None
    teacher: str | None = None  # an encoder that only helps to label a pool

    def __post_init__(self) -> None:
        for name, kind, least in ("l2", Real, 0), ("l1", Real, 0), ("tol", Real, 0), ("max_iter", Integral, 1):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, kind) and least <= value < math.inf):  # type: ignore[operator]
                noun = "whole number" if kind is Integral else "number"
                raise TrainingError(f"{name} must be a {noun}, {least} or more, not {value!r}.")
        if self.pairs not in (None, "all", "observed"):
            raise TrainingError(f"pairs must be 'all' or 'observed', not {self.pairs!r}.")
        if self.sequence_model not in (None, "crf", "memm"):
            raise TrainingError(f"model must be 'crf' or 'memm', not {self.sequence_model!r}.")

    def fixed_l2(self, file: TemplateFile) -> float | None:
        return file.settings.l2 if self.l2 is None else self.l2

    def choose_trainer(self, file: TemplateFile, **needs: bool) -> str:
        """Raises if the trainer asked for cannot do what the options, the templates and `needs` call for."""
        real_valued = any(template.value == "real" for template in file.templates)
        signed = any(template.sign for template in file.templates)
        needs |= {"tolerance": self.tol is not None}
        return choose(self.trainer, l2=self.fixed_l2(file), l1=self.l1, real_valued=real_valued, signed=signed, **needs)
