"""Independent examples with one label each, made into an objective."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from maxent_nlp.features.length_scaling import Scaling
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.counts import PackedCounts
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import scores
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.memory import COLUMN_BYTES, allowed_bytes, release_freed, spare_bytes
from maxent_nlp.store.protocol import Shards
from maxent_nlp.store.shard import Shard
from maxent_nlp.templates.schema import Settings
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.trainers.registry import TRAINERS, default_pairs
from maxent_nlp.training.budget import LISTED_BYTES, require_room
from maxent_nlp.training.problems.pair_selection import Survey, survey
from maxent_nlp.training.problems.priors import Counts, Prior
from maxent_nlp.training.problems.protocol import Job, Predict, Prediction
from maxent_nlp.training.problems.statistics import pair_counts, totals
from maxent_nlp.training.warm_start.classifier_prior import BaseModel
from maxent_nlp.training.warm_start.rehearsal import needs_rehearsal, rehearsal

MOST_WEIGHTS_FOR_ALL_PAIRS = (
    250_000_000  # a gigabyte. Past this, only observed pairs get weights unless the caller insists
)
FEW_COLUMNS = 500_000  # with more, what one stage frees is worth handing back before the next
_RESIDENT_BYTES_PER_ENTRY = 16  # a column, a value and its scaled copy, with their slack
_FEW_ROWS = 2_000
_NEUTRAL_ODDS = 3.0
_OFTEN_FEATURELESS = 0.01  # of the rows


def usual_l2(settings: Settings, label_rows: Floats) -> float:
    """A few examples cannot be tuned on, and do best under a strong prior; many labels, under a weak one."""
    if not settings.length_scaling:
        return 1.0
    return min(2.0, max(1 / 4 if len(label_rows) < 6 else 1 / 16, 200 / max(float(label_rows.sum()), 1)))


class FlatProblem:
    def __init__(self, spec: FeatureSpec, shards: Shards, job: Job, base: BaseModel | None = None) -> None:
        self._spec, self._job, self.n_labels = spec, job, len(spec.config.labels)
        file, store, options = spec.config.file, job.store, job.options
        self._totals = totals(store, shards, len(spec.config.labels), file.settings.bias)
        negative = self._totals.has_negative_values
        self.trainer = options.choose_trainer(file, negative_values=negative, distributed=store.is_remote)
        self.calibrates, self.is_tuned = file.settings.calibrate, options.fixed_l2(file) is None
        counts, self.prior, rehearsed = self._learned_prior(shards) if base is None else self._continued(shards, base)
        self._label_rows, self._support = counts.label_rows, counts.support
        self._counts = counts.pairs and PackedCounts.of(counts.pairs, spec.n_columns, len(counts.label_rows))
        del counts
        release_freed(spec.n_columns > FEW_COLUMNS)
        self._shards = [*self._scaled(shards), rehearsed] if rehearsed else self._scaled(shards)

    @property
    def is_light(self) -> bool:
        layout = self.prior.layout
        trainer, size = TRAINERS[self.trainer], layout.n_weights + self._totals.label_rows.sum() * layout.n_labels
        needed = size * trainer.weight_bytes + _RESIDENT_BYTES_PER_ENTRY * self._totals.entries
        is_small = size < 1e7 or needed < spare_bytes(allowed_bytes()) / 8
        return is_small and trainer.is_single_threaded and self._job.store.is_in_memory

    def solve(self, l2: float, start: Fit | None = None, is_trial: bool = False) -> Fit:
        options, trainer, tol = self._job.options, TRAINERS[self.trainer], self._job.options.tol
        if is_trial:
            tol = trainer.trial_tolerance or tol
        elif tol is None and options.l2 is None:  # whoever sets the penalty has an optimum in mind
            tol = trainer.final_tolerances[int(self._totals.label_rows.sum() > _FEW_ROWS)]
        objective = FlatObjective(self._shards, self.prior.layout, l2, options.l1, self._job.store.map)
        start = start if is_trial or start is None else self._extended(start)
        return self._job.run(
            objective, self.trainer, max_iter=options.max_iter, tol=tol, start=start, certify=not is_trial
        )

    def predictor(self, held_out: Shards, with_scores: bool = False) -> Predict:
        scaled = self._scaled(held_out)

        def predict(weights: Floats, added: Floats | None) -> Prediction:
            parts = self._job.store.map(partial(_scores, self.prior.layout, weights), scaled)
            row_scores, targets, row_weights = map(np.concatenate, zip(*parts, strict=True))
            row_scores += 0 if added is None else added
            return Prediction(row_scores.argmax(axis=1), row_scores, targets, row_weights)

        return predict

    def balance(self, weights: Floats, predict: Callable[[Floats], Prediction]) -> float:
        return 0.0

    def balanced(self, weights: Floats, outside_bias: float) -> Floats:
        return weights

    def model(self, weights: Floats) -> ClassificationModel:
        totals = self._totals
        shares = self._label_rows + totals.label_weights - totals.label_rows  # an old model's examples, and the weights
        shares = shares if shares.any() else _shares_without_examples(self._spec)
        covers_featureless = totals.featureless_rows > _OFTEN_FEATURELESS * totals.label_rows.sum()
        if isinstance(old := self._job.base, ClassificationModel):
            covers_featureless = old.bias_covers_featureless
        return ClassificationModel(
            self._spec,
            replace(self.prior.layout, mean=None),
            weights,
            self._job.classes,
            np.maximum(shares / shares.sum(), 1e-12),
            self.prior.scaling,
            bool(covers_featureless),
            support=self._support,
            counts=self._counts,
        )

    def _learned_prior(self, shards: Shards) -> tuple[Counts, Prior, None]:
        spec, totals, options = self._spec, self._totals, self._job.options
        fixed_l2 = options.fixed_l2(spec.config.file)
        self.l2 = usual_l2(spec.config.file.settings, totals.label_rows) if fixed_l2 is None else fixed_l2
        self.pairs, found = self._choose_pairs(shards)
        pairs = found.pairs if self.pairs == "all" else None
        if self.pairs == "all" and (pairs is None or totals.uneven_rows):
            # Rows count by their weight within their label, so class weights change nothing.
            pairs = pair_counts(self._job.store, shards, spec.n_columns, len(totals.label_rows), by_weight=True)
            per_weight = totals.label_rows / np.maximum(totals.label_weights, 1e-300)
            pairs = pairs._replace(counts=pairs.counts * per_weight[pairs.labels])
        counts = Counts(totals.label_rows, found.support, pairs)
        return counts, Prior.of(spec, counts, found.evidence, found.cells, bool(options.l1)), None

    def _continued(self, shards: Shards, base: BaseModel) -> tuple[Counts, Prior, Shard | None]:
        """A new example counts as much as an old one, or less if its weight is under 1."""
        spec, job, old_rows = self._spec, self._job, base.counts.label_rows
        assert job.base is not None
        capped = [replace(shard, weights=np.minimum(shard.weights, 1)) for shard in shards]
        pairs = pair_counts(job.store, capped, spec.n_columns, len(old_rows), by_weight=True)
        new_rows = totals(job.store, capped, len(old_rows), False).label_weights
        counts = base.with_new(Counts(new_rows, np.bincount(pairs.columns, pairs.counts, spec.n_columns), pairs))

        settings, self.pairs = spec.config.file.settings, "all"
        l2 = job.options.fixed_l2(spec.config.file)
        if l2 is None:
            usual = usual_l2(settings, old_rows)
            l2 = (job.base.training["l2"] or usual) * usual_l2(settings, counts.label_rows) / usual
        self.l2 = l2
        means, mean_squares = _value_moments(shards, spec.n_columns)
        rehearses = needs_rehearsal(old_rows, new_rows)
        prior = base.prior(spec, counts, mean_squares, l2 or 1.0, rehearses)
        is_family = spec.columns_where(lambda block: block.family)
        return counts, prior, rehearsal(base.counts, prior, is_family, means) if rehearses else None

    def _choose_pairs(self, shards: Shards) -> tuple[str, Survey]:
        """'all' if they fit in memory, else 'observed', else those 'selected' as furthest above chance."""
        spec, store, options, label_rows = self._spec, self._job.store, self._job.options, self._totals.label_rows
        trainer, n_labels, spare = TRAINERS[self.trainer], len(label_rows), spare_bytes(allowed_bytes())
        fixed = spec.n_columns * COLUMN_BYTES + int(label_rows.sum()) * trainer.row_bytes(n_labels)
        if store.is_in_memory:
            fixed += _RESIDENT_BYTES_PER_ENTRY * self._totals.entries
        room, listed_bytes = max(spare - fixed, spare // 8), trainer.weight_bytes + LISTED_BYTES
        is_large = spec.n_columns * n_labels > min(MOST_WEIGHTS_FOR_ALL_PAIRS, room // trainer.weight_bytes)
        is_large &= listed_bytes < n_labels * trainer.weight_bytes  # else no saving
        usual = "observed" if is_large else default_pairs(self.trainer, options.fixed_l2(spec.config.file))
        is_family = spec.columns_where(lambda block: block.family)
        if (options.pairs or usual) == "all":
            require_room(spec.n_columns * n_labels, trainer.weight_bytes, fixed, has_all_pairs=True)
            return "all", survey(store, shards, label_rows, is_family, room, None)
        found = survey(store, shards, label_rows, is_family, room, math.inf if options.pairs else room // listed_bytes)
        require_room(len(found.cells[1]) if found.cells else 0, listed_bytes, fixed)
        return "selected" if found.is_thinned else "observed", found

    def _scaled(self, shards: Shards) -> Shards:
        scaling = self.prior.scaling
        return shards if scaling is None else self._job.store.derive(partial(_scale, scaling), shards)

    def _extended(self, trial: Fit) -> Fit | None:
        """A start from a fit of the first shards: its duals, followed by duals that pull on no weight."""
        layout = self.prior.layout
        if (state := trial.state) is None:
            return trial if len(trial.weights) == layout.n_weights and self.pairs == "all" else None
        targets = np.concatenate([shard.targets for shard in self._shards])
        duals = np.zeros((len(targets), state.shape[1]), state.dtype)
        duals[: len(state)] = state
        duals[np.arange(len(state), len(targets)), targets[len(state) :]] = 1
        weights = trial.weights if self.pairs == "all" and len(trial.weights) == layout.n_weights else layout.mean
        return replace(
            trial, weights=np.zeros(layout.n_weights, np.float32) if weights is None else weights, state=duals
        )


def _shares_without_examples(spec: FeatureSpec) -> Floats:
    """They answer for a text on which no rule fires. In sentiment, that is neutral."""
    is_polar = spec.config.file.settings.polarity
    return np.array([_NEUTRAL_ODDS if is_polar and label == "neutral" else 1.0 for label in spec.config.labels])


def _scale(scaling: Scaling, shard: Shard) -> Shard:
    return replace(shard, matrix=scaling(shard.matrix))


def _scores(layout: WeightLayout, weights: Floats, shard: Shard) -> tuple[Floats, Ints, Floats]:
    return scores(shard.matrix, layout, weights), shard.targets, shard.weights


def _value_moments(shards: Shards, n_columns: int) -> tuple[Floats, Floats]:
    """Each column's mean value and mean square where it fires; 1 where it never does."""
    matrices = [shard.matrix for shard in shards]
    columns, values = np.concatenate([m.columns for m in matrices]), np.concatenate([m.values for m in matrices])
    times, first, second = (np.bincount(columns, values.astype(float) ** power, n_columns) for power in range(3))
    return np.where(times > 0, first / times.clip(1), 1), np.where(times > 0, second / times.clip(1), 1)
