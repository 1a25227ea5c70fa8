"""Featurised examples made into an objective. Every statistic comes from the shards given here, and from no others."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from maxent_nlp.arrays import Floats, Ints
from maxent_nlp.errors import TrainingError
from maxent_nlp.features.scaling import scale_rows, scaling_groups
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.memory import allowed_bytes
from maxent_nlp.model.layouts import classifier_layout, template_variances
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import scores
from maxent_nlp.objective.shard import Shard
from maxent_nlp.selection.options import Options
from maxent_nlp.selection.statistics import PairCounts, evidence, pair_counts, totals
from maxent_nlp.selection.stores import Store
from maxent_nlp.sparse import offsets
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.trainers.registry import default_pairs, train

MOST_WEIGHTS_FOR_ALL_PAIRS = 60_000_000  # past this, only observed pairs get weights unless the caller insists
_BYTES_PER_WEIGHT = {"sdca": 16}  # the trainer's working copies included
_BATCH_BYTES_PER_WEIGHT = 120
_LEAST_EVIDENCE = 1e-3


class Problem:
    def __init__(self, spec: FeatureSpec, shards: Sequence[Shard], store: Store, options: Options) -> None:
        self.spec, self.store, self.options = spec, store, options
        file, n_labels = spec.recipe.file, len(spec.recipe.labels)
        self.totals = totals(store, shards, n_labels, file.settings.bias)
        negative = self.totals.has_negative_values
        self.trainer = options.choose_trainer(file, negative_values=negative, distributed=store.is_remote)
        is_large = spec.n_columns * n_labels > MOST_WEIGHTS_FOR_ALL_PAIRS
        self.pairs = options.pairs or ("observed" if is_large else default_pairs(self.trainer, options.fixed_l2(file)))
        counts = pair_counts(store, shards, spec.n_columns, n_labels)
        self._check_memory(len(counts.labels) if self.pairs == "observed" else spec.n_columns * n_labels)
        self.support = np.bincount(counts.columns, counts.counts, spec.n_columns)  # rows that hold each column
        groups = scaling_groups(spec)
        variances = self._variances(counts, is_family=groups >= 0)
        observed = offsets(np.bincount(counts.columns, minlength=spec.n_columns)), counts.labels
        self.layout = classifier_layout(spec, variances, observed if self.pairs == "observed" else None)
        # Words and characters each make up half of an example's squared length, as the prior measures it.
        self.masses = (2 * variances).astype(np.float32) if file.settings.length_scaling else None
        self._scaled = partial(_scaled, groups, self.masses)
        self.shards = shards if self.masses is None else store.derive(self._scaled, shards)

    def solve(self, l2: float, **how: Any) -> Fit:
        """`how` overrides the options that go to `trainers.registry.train`."""
        objective = FlatObjective(self.shards, self.layout, l2, self.options.l1, self.store.map)
        how = {"max_iter": self.options.max_iter, "tol": self.options.tol} | how
        return train(objective, self.trainer, **how)

    def scaled(self, others: Sequence[Shard]) -> Sequence[Shard]:
        """Other examples' shards, scaled as these are."""
        return others if self.masses is None else self.store.derive(self._scaled, others)

    def scores(self, scaled: Sequence[Shard], weights: Floats) -> tuple[Floats, Ints, Floats]:
        """Each row's scores, target and weight."""
        parts = self.store.map(partial(_scores, self.layout, weights), scaled)
        row_scores, targets, row_weights = map(np.concatenate, zip(*parts, strict=True))
        return row_scores, targets, row_weights

    def _variances(self, counts: PairCounts, is_family: Any) -> Floats:
        spec, settings = self.spec, self.spec.recipe.file.settings
        variances, support = template_variances(spec), self.support
        if settings.variance == "evidence" and len(counts.labels):
            factors = evidence(counts, support, self.totals.label_rows) + _LEAST_EVIDENCE
            typical = (factors * support)[is_family].sum() / max(support[is_family].sum(), 1)
            variances[is_family] *= factors[is_family] / (typical or 1)
        for block, columns in spec.spans():
            if block.family:  # the vocabulary may have been counted over held-out examples too
                variances[columns] *= support[columns] >= block.template.min_count
        return variances

    def _check_memory(self, n_weights: int) -> None:
        n_rows, n_labels = int(self.totals.label_rows.sum()), len(self.totals.label_rows)
        needed = n_weights * _BYTES_PER_WEIGHT.get(self.trainer, _BATCH_BYTES_PER_WEIGHT)
        needed += 4 * n_rows * n_labels * (self.trainer == "sdca")
        if needed > (allowed := self.options.memory or allowed_bytes()):
            raise TrainingError(
                f"The model would not fit in memory: {n_weights:,} weights for {n_labels:,} labels need about "
                f"{needed / 2**20:,.0f} MB to train, and {allowed / 2**20:,.0f} MB are allowed. "
                "Use --pairs observed, a higher min_count, or fewer templates."
            )


def _scaled(groups: Ints, masses: Any, shard: Shard) -> Shard:
    return replace(shard, matrix=scale_rows(shard.matrix, groups, masses))


def _scores(layout: WeightLayout, weights: Floats, shard: Shard) -> tuple[Floats, Ints, Floats]:
    return scores(shard.matrix, layout, weights), shard.targets, shard.weights
