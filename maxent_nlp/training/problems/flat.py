"""The problem of a classifier: independent examples with one label each."""

from dataclasses import replace
from functools import partial

import numpy as np

from maxent_nlp.features.length_scaling import LengthScaling
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import compute_scores
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.memory import MB, allowed_bytes, return_memory_to_os, spare_bytes
from maxent_nlp.store.protocol import Shards
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.trainers.registry import TRAINERS
from maxent_nlp.training.budget import FEW_COLUMNS, LISTED_BYTES, MANY_LABELS, RESIDENT_BYTES_PER_ENTRY, row_bytes
from maxent_nlp.training.problems.protocol import Job, Predict, Problem, ValidationScores
from maxent_nlp.training.problems.statistics import count_totals

_FEW_ROWS = 2_000  # so few are cheap to fit to a tight tolerance
_SMALL_FIT_BYTES = 280 * MB
_NEUTRAL_ODDS = 3.0


class FlatProblem(Problem):
    """Multinomial logistic regression on sparse features, under the prior that the job's start supplies."""

    def __init__(self, spec: FeatureSpec, shards: Shards, job: Job, label: int | None = None) -> None:
        """Choose the trainer and the prior. `label` is given for one yes-or-no problem of a multi-label task."""
        file = spec.config.file
        self._spec, self._job = spec, job
        self.n_labels = len(spec.config.labels)
        self._totals = count_totals(job.store, shards, self.n_labels, file.settings.bias)
        self.trainer = job.options.choose_trainer(
            file, negative_values=self._totals.has_negative_values, distributed=job.store.is_remote
        )
        self.calibrates = file.settings.calibrate
        self.tunes_l2 = job.options.fixed_l2(file) is None
        self.prior = job.start.flat_prior(spec, shards, job, self._totals, self.trainer, label)
        self.default_l2, self.pairs = self.prior.l2, self.prior.pairs
        return_memory_to_os(spec.n_columns > FEW_COLUMNS)
        self._shards = self._scaled(shards)
        if self.prior.rehearsal is not None:
            self._shards = [*self._shards, self.prior.rehearsal]

    @property
    def can_run_concurrently(self) -> bool:
        trainer = TRAINERS[self.trainer]
        layout, spare = self.prior.layout, spare_bytes(allowed_bytes())
        fit_bytes = layout.n_weights * trainer.weight_bytes + len(layout.listed_variance) * LISTED_BYTES
        fit_bytes += int(self._totals.label_rows.sum()) * row_bytes(self.trainer, self._job.options, self.n_labels)
        matrix_bytes = RESIDENT_BYTES_PER_ENTRY * self._totals.entries
        is_small = fit_bytes < min(_SMALL_FIT_BYTES, spare / 2) or fit_bytes + matrix_bytes < spare / 8
        return is_small and trainer.is_single_threaded and self._job.store.is_in_memory

    def solve(self, l2: float, initial: Fit | None = None, is_rough: bool = False) -> Fit:
        options = self._job.options
        objective = FlatObjective(self._shards, self.prior.layout, l2, options.l1, self._job.store.map)
        if initial is not None and not is_rough:
            initial = self._as_start(initial)
        return self._job.run_trainer(
            objective,
            self.trainer,
            max_iter=options.max_iter,
            tol=self._tolerance(is_rough),
            start=initial,
            certify=not is_rough,
        )

    def predictor(self, validation: Shards, with_scores: bool = False, added: Floats | None = None) -> Predict:
        scaled = self._scaled(validation)

        def predict(weights: Floats) -> ValidationScores:
            by_shard = self._job.store.map(partial(_score_shard, self.prior.layout, weights), scaled)
            row_scores, targets, row_weights = map(np.concatenate, zip(*by_shard, strict=True))
            if added is not None:
                row_scores += added
            return ValidationScores(row_scores.argmax(axis=1), row_scores, targets, row_weights)

        return predict

    def model(self, weights: Floats) -> ClassificationModel:
        prior = self.prior
        return ClassificationModel(
            spec=self._spec,
            layout=replace(prior.layout, mean=None),
            weights=weights,
            classes=self._job.classes,
            base_rates=self._base_rates(),
            scaling=prior.scaling,
            bias_covers_featureless=prior.bias_covers_featureless,
            support=prior.support,
            counts=prior.pair_counts,
        )

    def _tolerance(self, is_rough: bool) -> float | None:
        options = self._job.options
        if is_rough:
            return TRAINERS[self.trainer].trial_tolerance or options.tol
        return options.final_tolerance(self.trainer, has_many_rows=self._totals.label_rows.sum() > _FEW_ROWS)

    def _base_rates(self) -> Floats:
        """Return each label's share of the weighted examples, those of an older model included."""
        shares = self.prior.label_rows + self._totals.label_weights - self._totals.label_rows
        if not shares.any():
            shares = _shares_without_examples(self._spec)
        return np.maximum(shares / shares.sum(), 1e-12)

    def _scaled(self, shards: Shards) -> Shards:
        scaling = self.prior.scaling
        return shards if scaling is None else self._job.store.derive(partial(_scale_shard, scaling), shards)

    def _as_start(self, fit: Fit) -> Fit | None:
        """Turn a fit of the first shards into a start for all of them. It may have had weights for other pairs."""
        layout = self.prior.layout
        if not layout.n_sparse and len(fit.weights) == layout.n_weights:
            return fit
        if fit.state is None:
            return None
        return replace(fit, weights=np.zeros(layout.n_weights, np.float32) if layout.mean is None else layout.mean)


def _shares_without_examples(spec: FeatureSpec) -> Floats:
    """Return the odds of each label for a text on which no rule fires. In sentiment, such a text is neutral."""
    is_polar = spec.config.file.settings.polarity
    return np.array([_NEUTRAL_ODDS if is_polar and label == "neutral" else 1.0 for label in spec.config.labels])


def _scale_shard(scaling: LengthScaling, shard: Shard) -> Shard:
    return replace(shard, matrix=scaling(shard.matrix))


def _score_shard(layout: WeightLayout, weights: Floats, shard: Shard) -> tuple[Floats, Ints, Floats]:
    dtype = np.float32 if layout.n_labels >= MANY_LABELS else np.float64  # these outgrow the features themselves
    return compute_scores(shard.matrix, layout, weights).astype(dtype, copy=False), shard.targets, shard.weights
