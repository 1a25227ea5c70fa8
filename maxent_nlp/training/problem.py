"""Featurised examples made into an objective. Every statistic comes from the shards given here, and from no others."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.features.scaling import scale_rows, scaling_groups
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.layouts import classifier_layout, template_variances
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import scores
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.memory import (
    COLUMN_BYTES,
    MB,
    allowed_bytes,
    release_freed,
    row_bytes,
    spare_bytes,
    weight_bytes,
)
from maxent_nlp.store.in_memory import InMemory, Store
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.trainers.registry import default_pairs, train
from maxent_nlp.training.options import Options
from maxent_nlp.training.pairing import Survey, survey
from maxent_nlp.training.statistics import naive_bayes, totals

MOST_WEIGHTS_FOR_ALL_PAIRS = 60_000_000  # past this, only observed pairs get weights unless the caller insists
_RESIDENT_BYTES_PER_ENTRY = 16  # a column, a value and its scaled copy, with their slack
_LEAST_EVIDENCE = 1e-3
_NAIVE_BAYES_SHARE = 0.16  # of a naive Bayes weight that goes into the prior mean, at a variance of 1
_TOO_FEW_TO_COUNT = 300  # rows, whose counts would drown the rules; the share grows from 0 past this
FEW_COLUMNS = 500_000  # with more, what one stage frees is worth handing back before the next

Train = Callable[..., Fit]  # called as `trainers.registry.train` is


class Problem:
    def __init__(
        self, spec: FeatureSpec, shards: Sequence[Shard], store: Store, options: Options, run: Train = train
    ) -> None:
        self.spec, self.store, self.options, self._run = spec, store, options, run
        file, n_labels = spec.recipe.file, len(spec.recipe.labels)
        self.totals = totals(store, shards, n_labels, file.settings.bias)
        negative = self.totals.has_negative_values
        self.trainer = options.choose_trainer(file, negative_values=negative, distributed=store.is_remote)
        groups = scaling_groups(spec)
        self.pairs, found = self._choose_pairs(shards, is_family=groups >= 0)
        self.support = found.support
        variances = self._variances(found.evidence, is_family=groups >= 0)
        self.layout = classifier_layout(spec, variances, found.cells)
        # Words and characters each make up half of an example's squared length, as the prior measures it.
        self.masses = (2 * variances).astype(np.float32) if file.settings.length_scaling else None
        self._scaled = partial(_scaled, groups, self.masses)
        del found
        # Unscaled, naive Bayes would outshout the fit on long texts; and an L1 penalty asks for weights of zero.
        leans = file.settings.naive_bayes and file.settings.length_scaling and self.pairs == "all" and not options.l1
        if leans and self.totals.label_rows.sum() > _TOO_FEW_TO_COUNT:
            self.layout = replace(self.layout, mean=self._means(shards, is_family=groups >= 0))
        release_freed(spec.n_columns > FEW_COLUMNS)
        self.shards = shards if self.masses is None else store.derive(self._scaled, shards)

    @property
    def is_light(self) -> bool:
        """Whether two fits can run side by side, with time to gain and memory to spare."""
        is_single_threaded = self.trainer == "sdca" and isinstance(self.store, InMemory)
        return is_single_threaded and self.layout.n_weights + self.totals.label_rows.sum() * self.layout.n_labels < 1e7

    def solve(self, l2: float, **how: Any) -> Fit:
        """`how` overrides the options that go to `trainers.registry.train`."""
        objective = FlatObjective(self.shards, self.layout, l2, self.options.l1, self.store.map)
        how = {"max_iter": self.options.max_iter, "tol": self.options.tol} | how
        return self._run(objective, self.trainer, **how)

    def scaled(self, others: Sequence[Shard]) -> Sequence[Shard]:
        """Other examples' shards, scaled as these are."""
        return others if self.masses is None else self.store.derive(self._scaled, others)

    def scores(self, scaled: Sequence[Shard], weights: Floats) -> tuple[Floats, Ints, Floats]:
        """Each row's scores, target and weight."""
        parts = self.store.map(partial(_scores, self.layout, weights), scaled)
        row_scores, targets, row_weights = map(np.concatenate, zip(*parts, strict=True))
        return row_scores, targets, row_weights

    def _variances(self, evidence: Floats, is_family: Any) -> Floats:
        spec, settings = self.spec, self.spec.recipe.file.settings
        variances, support = template_variances(spec), self.support
        if settings.variance == "evidence" and support.any():
            factors = evidence + _LEAST_EVIDENCE
            typical = (factors * support)[is_family].sum() / max(support[is_family].sum(), 1)
            variances[is_family] *= factors[is_family] / (typical or 1)
        for block, columns in spec.spans():
            if block.family:  # the vocabulary may have been counted over held-out examples too
                variances[columns] *= support[columns] >= block.template.min_count
        return variances

    def _means(self, shards: Sequence[Shard], is_family: Any) -> Floats:
        """Prior means in which a family's weights lean towards naive Bayes.

        Otherwise a rare feature learns nothing from examples that commoner features already explain.
        """
        layout, n_rows = self.layout, self.totals.label_rows.sum()
        table = naive_bayes(self.store, shards, self.spec.n_columns, self.totals)[: layout.n_dense]
        share = _NAIVE_BAYES_SHARE * (1 - _TOO_FEW_TO_COUNT / n_rows)
        shares = share * np.sqrt(layout.dense_variance) * is_family[: layout.n_dense]
        means = np.zeros(layout.n_weights, np.float32) if layout.mean is None else layout.mean.copy()
        np.multiply(table, shares.astype(np.float32)[:, None], out=layout.split(means)[0])
        return means

    def _choose_pairs(self, shards: Sequence[Shard], is_family: Any) -> tuple[str, Survey]:
        """'all' if they fit in memory, else 'observed', else those 'selected' as furthest above chance."""
        options, n_columns, label_rows = self.options, self.spec.n_columns, self.totals.label_rows
        n_labels, allowed = len(label_rows), options.memory or allowed_bytes()
        fixed = n_columns * COLUMN_BYTES + int(label_rows.sum()) * row_bytes(self.trainer, n_labels)
        if isinstance(self.store, InMemory):
            fixed += _RESIDENT_BYTES_PER_ENTRY * self.totals.entries
        room = max(spare_bytes(allowed) - fixed, spare_bytes(allowed) // 8)

        def check(n_weights: int, listed: bool) -> None:
            if (needed := fixed + n_weights * weight_bytes(self.trainer, listed)) > allowed:
                raise TrainingError(
                    f"The model would not fit in memory: {n_weights:,} weights for {n_labels:,} labels need about "
                    f"{needed / MB:,.0f} MB to train, and {allowed / MB:,.0f} MB are allowed. "
                    f"Use {'' if listed else '--pairs observed, '}a higher min_count, or fewer templates."
                )

        is_large = n_columns * n_labels > min(MOST_WEIGHTS_FOR_ALL_PAIRS, room // weight_bytes(self.trainer, False))
        is_large &= weight_bytes(self.trainer, True) < n_labels * weight_bytes(self.trainer, False)  # else no saving
        usual = default_pairs(self.trainer, options.fixed_l2(self.spec.recipe.file))
        if (options.pairs or ("observed" if is_large else usual)) == "all":
            check(n_columns * n_labels, listed=False)
            return "all", survey(self.store, shards, label_rows, is_family, room, None)
        most_pairs = math.inf if options.pairs else room // weight_bytes(self.trainer, True)
        found = survey(self.store, shards, label_rows, is_family, room, most_pairs)
        check(len(found.cells[1]) if found.cells else 0, listed=True)
        return "selected" if found.is_thinned else "observed", found


def _scaled(groups: Ints, masses: Any, shard: Shard) -> Shard:
    return replace(shard, matrix=scale_rows(shard.matrix, groups, masses))


def _scores(layout: WeightLayout, weights: Floats, shard: Shard) -> tuple[Floats, Ints, Floats]:
    return scores(shard.matrix, layout, weights), shard.targets, shard.weights
