"""What each template adds: the held-out difference between the model with it and the model without."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.configuring.sources import TemplateSource
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.python_inputs import Labels, Texts
from maxent_nlp.encoders.selection import with_encoder
from maxent_nlp.errors import TemplateError, TrainingError, did_you_mean
from maxent_nlp.evaluation.measures import Interval, Ratio, accuracy, main_measure, row_mean
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.templates.messages import join_names
from maxent_nlp.training.choosing import settle
from maxent_nlp.training.out_of_fold import Omission, OutOfFold, omissions

_ENOUGH_ROWS = 20_000  # no further fold is fitted once this many are held out
_MAX_FOLDS = 100
_MIN_LIKELIHOOD_GAIN = 0.001  # nats; a change of under 0.1% in the probabilities is of no use, however certain


@dataclass(frozen=True)
class TemplateGain:
    """What one template adds to the others."""

    template: str
    gain: Interval  # in the leading measure: with it, less without it
    accuracy: Interval  # likewise
    log_likelihood: Interval  # likewise, in nats for each text or token

    @property
    def verdict(self) -> str:
        """Say in a word or two what the intervals show.

        `helps` and `hurts` are about the leading measure. If that is in doubt, the log-likelihood, which is more
        sensitive, may still show `better probabilities` or `worse probabilities`. Otherwise it is `unclear`.
        """
        if self.gain.low > 0:
            return "helps"
        if self.gain.high < 0:
            return "hurts"
        likelihood = self.log_likelihood
        if likelihood.low <= 0 <= likelihood.high or abs(likelihood.mean) < _MIN_LIKELIHOOD_GAIN:
            return "unclear"
        return "better probabilities" if likelihood.mean > 0 else "worse probabilities"


@dataclass(frozen=True)
class Ablation:
    """The whole model's held-out figures, and the gain of each template."""

    unit: str  # texts or tokens
    held_out: int
    measure: str  # the one that leads for this task
    value: float  # with every template
    accuracy: float
    log_loss: float
    gains: list[TemplateGain]  # the greatest gain in likelihood first

    def to_dict(self) -> dict[str, Any]:
        """Return what `ablate --json` prints."""
        return asdict(self) | {"gains": [asdict(gain) | {"verdict": gain.verdict} for gain in self.gains]}


class _Measures(NamedTuple):
    leading: Ratio
    accuracy: Ratio
    log_likelihood: Ratio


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
    if not (isinstance(folds, int) and 2 <= folds <= _MAX_FOLDS):
        raise TrainingError(f"folds must be a whole number from 2 to {_MAX_FOLDS}, not {folds!r}.")
    data, file = settle(Dataset.of(texts, labels), templates)
    file = with_encoder(file, data, encoder)
    wanted = [only] if isinstance(only, str) else list(only)
    _check_names(wanted, [omission.name for omission in omissions(file)])

    experiment = OutOfFold(data, file, folds)
    is_scored = experiment.can_be_scored()
    fold_row_starts = offsets(experiment.data.lengths * is_scored)[experiment.fold_starts]
    n_fitted = min(folds, int(fold_row_starts.searchsorted(_ENOUGH_ROWS)))
    scored = experiment.data.with_weights(experiment.data.weights * is_scored)
    held_out = scored.take(np.arange(experiment.fold_starts[n_fitted]))
    groups = experiment.groups[: len(held_out)]

    def measure(without: Omission) -> _Measures:
        result = experiment.predict(n_fitted, without)
        log_likelihoods = result.of_answers(result.given_answers).sum(axis=1)
        return _Measures(
            main_measure(held_out, result.predicted),
            accuracy(held_out, result.predicted),
            row_mean(held_out, log_likelihoods),
        )

    whole = measure(Omission())
    chosen = [omission for omission in omissions(experiment.spec.config.file) if not wanted or omission.name in wanted]
    gains = []
    with progress.bar("Leaving out", len(chosen), "templates") as advance:
        for omission in chosen:
            pairs = zip(whole, measure(omission), strict=True)
            intervals = [with_it.gain_over(without_it, groups) for with_it, without_it in pairs]
            gains.append(TemplateGain(omission.name, *intervals))
            advance(1)
    return Ablation(
        unit="tokens" if data.kind == "tagging" else "texts",
        held_out=int(fold_row_starts[n_fitted]),
        measure=whole.leading.measure,
        value=whole.leading.value,
        accuracy=whole.accuracy.value,
        log_loss=-whole.log_likelihood.value,
        gains=sorted(gains, key=lambda gain: -gain.log_likelihood.mean),
    )


def _check_names(wanted: list[str], known: list[str]) -> None:
    for name in wanted:
        if name not in known:
            hint = did_you_mean(name, known) or f" The templates are: {join_names(known)}."
            raise TemplateError(f"There is no template named '{name}'.{hint}")
