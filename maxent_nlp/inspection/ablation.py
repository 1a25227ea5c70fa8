"""What each template adds: the held-out difference between the model with it and the model without."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from maxent_nlp.errors import TemplateError, TrainingError, did_you_mean
from maxent_nlp.estimators.templates import Templates, TemplateSource
from maxent_nlp.inspection.out_of_fold import Interval, as_corpus, default_source, make_folds
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.templates.messages import listing

_ENOUGH_ROWS = 20_000  # no further fold is fitted once this many are held out
_MOST_FOLDS = 100


@dataclass(frozen=True)
class TemplateGain:
    template: str
    accuracy: Interval  # with it, less without it
    log_likelihood: Interval  # likewise, in nats for each row

    @property
    def verdict(self) -> str:
        return "helps" if self.log_likelihood.low > 0 else "hurts" if self.log_likelihood.high < 0 else "unclear"


@dataclass(frozen=True)
class Ablation:
    unit: str  # texts or tokens
    held_out: int
    accuracy: float  # with every template
    log_loss: float
    gains: list[TemplateGain]  # the greatest gain in likelihood first

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"gains": [asdict(gain) | {"verdict": gain.verdict} for gain in self.gains]}


def ablate(
    texts: Any, labels: Any = None, *, templates: TemplateSource | None = None, folds: int = 5, only: Any = ()
) -> Ablation:
    """Cross-validate without each template in turn, or without each of those named in `only`."""
    if not (isinstance(folds, int) and 2 <= folds <= _MOST_FOLDS):
        raise TrainingError(f"folds must be a whole number from 2 to {_MOST_FOLDS}, not {folds!r}.")
    corpus, only = as_corpus(texts, labels), [only] if isinstance(only, str) else list(only)
    file = Templates.of(default_source(corpus) if templates is None else templates).file
    known = [template.name for template in file.templates]
    if unknown := [name for name in only if name not in known]:
        hint = did_you_mean(unknown[0], known) or f" The templates are: {listing(known)}."
        raise TemplateError(f"There is no template named '{unknown[0]}'.{hint}")
    data = make_folds(corpus, file, folds, is_default=templates is None)
    n_fitted = min(folds, int(data.row_starts.searchsorted(_ENOUGH_ROWS)))
    n_rows = int(data.row_starts[n_fitted])
    targets, groups, weights = data.targets[:n_rows], data.groups[:n_rows], data.weights[:n_rows]

    def outcomes(without: str | None) -> Floats:
        """Whether each row is right, and the log-probability of its label."""
        log_p = data.log_probabilities(n_fitted, without)
        return np.array([log_p.argmax(axis=1) == targets, log_p[np.arange(n_rows), targets]])

    whole, gains = outcomes(None), []
    names = [template.name for template in data.spec.recipe.file.templates if not only or template.name in only]
    with progress.bar("Leaving out", len(names), "templates") as advance:
        for name in names:
            gains.append(TemplateGain(name, *(Interval.of(row, groups, weights) for row in whole - outcomes(name))))
            advance(1)
    gains.sort(key=lambda gain: -gain.log_likelihood.mean)
    accuracy, likelihood = np.average(whole, axis=1, weights=weights).tolist()
    return Ablation("tokens" if data.tagging else "texts", n_rows, accuracy, -likelihood, gains)
