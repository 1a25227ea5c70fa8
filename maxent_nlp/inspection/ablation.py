"""What each template adds: the held-out difference between the model with it and the model without."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from maxent_nlp.configuring.sources import TemplateSource, templates_for
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.types import Labels, Texts
from maxent_nlp.encoders.selection import with_encoder
from maxent_nlp.errors import TemplateError, TrainingError, did_you_mean
from maxent_nlp.evaluation.measures import Interval, Ratio, accuracy, headline, row_mean
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.templates.messages import listing
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.cross_validation import OutOfFold

_ENOUGH_ROWS = 20_000  # no further fold is fitted once this many are held out
_MOST_FOLDS = 100


@dataclass(frozen=True)
class TemplateGain:
    template: str
    gain: Interval  # in the leading measure: with it, less without it
    accuracy: Interval  # likewise
    log_likelihood: Interval  # likewise, in nats for each row

    @property
    def verdict(self) -> str:
        return "helps" if self.log_likelihood.low > 0 else "hurts" if self.log_likelihood.high < 0 else "unclear"


@dataclass(frozen=True)
class Ablation:
    unit: str  # texts or tokens
    held_out: int
    measure: str  # the one that leads for this task
    value: float  # with every template
    accuracy: float
    log_loss: float
    gains: list[TemplateGain]  # the greatest gain in likelihood first

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"gains": [asdict(gain) | {"verdict": gain.verdict} for gain in self.gains]}


def ablate(
    texts: Texts,
    labels: Labels | None = None,
    *,
    templates: TemplateSource | None = None,
    folds: int = 5,
    only: str | Iterable[str] = (),
    encoder: str | None = None,
) -> Ablation:
    """Cross-validate without each template in turn, or without each of those named in `only`."""
    if not (isinstance(folds, int) and 2 <= folds <= _MOST_FOLDS):
        raise TrainingError(f"folds must be a whole number from 2 to {_MOST_FOLDS}, not {folds!r}.")
    data, only = Dataset.of(texts, labels), [only] if isinstance(only, str) else list(only)
    file = templates_for(templates, data)
    file = with_encoder(file, data, encoder)
    known = _names(file)
    if unknown := [name for name in only if name not in known]:
        hint = did_you_mean(unknown[0], known) or f" The templates are: {listing(known)}."
        raise TemplateError(f"There is no template named '{unknown[0]}'.{hint}")
    experiment = OutOfFold(data, file, folds)
    row_starts = offsets(experiment.data.lengths)[experiment.fold_starts]
    n_fitted = min(folds, int(row_starts.searchsorted(_ENOUGH_ROWS)))
    held = experiment.data.take(np.arange(experiment.fold_starts[n_fitted]))
    groups = experiment.groups[: len(held)]

    def outcomes(without: int | None) -> tuple[Ratio, Ratio, Ratio]:
        guessed, log_p = experiment.predict(n_fitted, without)
        return (
            headline(held, guessed),
            accuracy(held, guessed),
            row_mean(held, log_p[np.arange(len(log_p)), held.targets]),
        )

    whole, gains = outcomes(None), []
    chosen = [(n, name) for n, name in enumerate(_names(experiment.spec.config.file)) if not only or name in only]
    with progress.bar("Leaving out", len(chosen), "templates") as advance:
        for number, name in chosen:
            pairs = zip(whole, outcomes(number), strict=True)
            gains.append(TemplateGain(name, *(with_it.gain_over(without, groups) for with_it, without in pairs)))
            advance(1)
    gains.sort(key=lambda gain: -gain.log_likelihood.mean)
    unit, (leading, right, likelihood) = "tokens" if data.kind == "tagging" else "texts", whole
    return Ablation(unit, len(held.targets), leading.measure, leading.value, right.value, -likelihood.value, gains)


def _names(file: TemplateFile) -> list[str]:
    """In the order in which `OutOfFold` numbers them."""
    return [template.name for template in (*file.templates, *file.embeddings)] + (
        ["encoder"] if file.embeddings else []
    )
