"""An older classifier as the prior of a newer one, without its examples.

Its weights are the prior mean, moved by as much as the new counts move the naive Bayes part. Its examples leave each
column a smaller variance, as in a diagonal Laplace approximation: precision = 1 / variance + h · Σ value² / l2.
"""

from dataclasses import dataclass, replace

import numpy as np

from maxent_nlp.features.length_scaling import RULES
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.counts import PairCounts
from maxent_nlp.model.layouts import classifier_layout, template_variances
from maxent_nlp.objective.scores import softmax
from maxent_nlp.runtime.arrays import Bools, Floats
from maxent_nlp.training.budget import require_room
from maxent_nlp.training.problems.priors import Counts, Prior, naive_bayes_means, prior_variances, scaling_for
from maxent_nlp.training.problems.statistics import evidence, merged_counts

# h stands for p(1 - p). It is above the true mean, since features that fire together would all move at once.
_STIFFNESS = 0.3
_STIFFNESS_WITH_REHEARSAL = 0.02  # imagined examples then do most of the holding
_BYTES_PER_WEIGHT = 48
_LEAST_COUNT = 0.05


@dataclass(frozen=True)
class BaseModel:
    """The old model, numbered by the new columns and labels."""

    weights: Floats  # (n_columns, n_labels), without the calibration
    is_old: Bools  # by column
    counts: Counts
    variances: Floats | None  # by column, if its length scaling has kept them
    has_least_length: bool

    @staticmethod
    def of(model: ClassificationModel, spec: FeatureSpec) -> "BaseModel":
        columns, n_labels = model.spec.numbers_in(spec), len(spec.config.labels)
        labels = np.array([*map(spec.config.labels.index, model.spec.config.labels)])
        require_room(spec.n_columns * n_labels, _BYTES_PER_WEIGHT)
        own = _weight_table(model) / np.float32(model.training.get("calibration", 1.0))
        weights = np.zeros((spec.n_columns, n_labels), np.float32)
        weights[columns if len(labels) == n_labels else np.ix_(columns, labels)] = own

        def by_column(values: Floats) -> Floats:
            return np.bincount(columns, values, spec.n_columns)

        label_rows = model.training["examples"] * model.base_rates
        support = np.ones(len(columns)) if model.support is None else model.support
        pairs = None
        if not model.multi_label:
            old = model.counts.unpacked(*own.shape) if model.counts else _guessed_counts(model, own, support)
            pairs = PairCounts(columns[old.columns], labels[old.labels].astype(np.int32), old.counts)
            support = np.bincount(old.columns, old.counts, len(columns))
        counts = Counts(np.bincount(labels, label_rows, n_labels), by_column(support), pairs)
        variances = model.scaling and by_column(model.scaling.length_weights / 2)
        has_least = model.scaling is not None and bool(model.scaling.least.any())
        return BaseModel(weights, by_column(np.ones(len(columns))) > 0, counts, variances, has_least)

    def yes_or_no(self, label: int, n_rows: int) -> "BaseModel":
        """One label of a multi-label model, as a model of two."""
        support, share = self.counts.support, self.counts.label_rows[label] / n_rows
        table = np.outer(support, [1 - share, share]).ravel()
        pairs = PairCounts.of_keys(table.nonzero()[0], table[table > 0], 2)
        counts = Counts(n_rows * np.array([1 - share, share]), support, pairs)
        return replace(self, weights=self.weights[:, [label]] * np.array([0, 1], np.float32), counts=counts)

    def with_new(self, new: Counts) -> Counts:
        """The counts of the old examples and the new together."""
        old, n_labels = self.counts, len(new.label_rows)
        assert old.pairs is not None and new.pairs is not None
        keys, counts = merged_counts([(pairs.keys(n_labels), pairs.counts) for pairs in (old.pairs, new.pairs)])
        return Counts(
            old.label_rows + new.label_rows, old.support + new.support, PairCounts.of_keys(keys, counts, n_labels)
        )

    def prior(self, spec: FeatureSpec, counts: Counts, mean_squares: Floats, l2: float, rehearses: bool) -> Prior:
        """`counts` are those of all the examples; `mean_squares` those of each column's values, before scaling."""
        before, after = _variances(spec, self.counts), _variances(spec, counts)
        old = before if self.variances is None else self.variances
        # Only the change is taken from the counts, which a model keeps rounded or not at all.
        change = np.divide(after, before, out=np.ones_like(after), where=self.is_old & (before > 0))
        variances = np.where(self.is_old, old * change, after * np.minimum(counts.support, 1))
        table = self.weights.copy()
        if (old_part := self._naive_bayes(spec, old)) is not None:
            table -= old_part
        table *= np.sqrt(change).astype(np.float32)[:, None]
        if (new_part := naive_bayes_means(spec, counts, variances)) is not None:
            table += new_part

        scaling, squares = scaling_for(spec, variances, counts), self.counts.support * mean_squares
        if scaling is not None:
            lengths = scaling.mean_squares(counts.support / counts.label_rows.sum())
            squares /= np.where(scaling.groups == RULES, 1, np.maximum(lengths, 1e-12)[scaling.groups])
            scaling = scaling._replace(least=scaling.least * self.has_least_length)
        stiffness = _STIFFNESS_WITH_REHEARSAL if rehearses else _STIFFNESS
        layout = classifier_layout(spec, variances / (1 + variances * stiffness * squares / l2))

        mean = np.zeros(layout.n_weights, np.float32) if layout.mean is None else layout.mean.copy()
        layout.split(mean)[0][:] = table[: layout.n_dense]
        listed = layout.n_dense + np.flatnonzero(self.is_old[layout.n_dense :])
        owners, labels, indices = layout.cells(listed)
        was_there = self.counts.label_rows[labels] > 0
        mean[indices[was_there]] = self.weights[listed[owners], labels][was_there]
        return Prior(replace(layout, mean=mean), scaling)

    def _naive_bayes(self, spec: FeatureSpec, variances: Floats) -> Floats | None:
        """The part of the old weights that came from counting. Labels with no example had none."""
        label_rows, support, pairs = self.counts
        assert pairs is not None
        is_known = label_rows > 0
        own = Counts(label_rows[is_known], support, pairs._replace(labels=(is_known.cumsum() - 1)[pairs.labels]))
        if (part := naive_bayes_means(spec, own, variances)) is None or is_known.all():
            return part
        table = np.zeros_like(self.weights)
        table[:, is_known] = part
        return table


def _variances(spec: FeatureSpec, counts: Counts) -> Floats:
    assert counts.pairs is not None
    return prior_variances(spec, evidence(counts.pairs, counts.support, counts.label_rows), counts.support)


def _weight_table(model: ClassificationModel) -> Floats:
    layout = model.layout
    table = np.zeros((layout.n_columns, layout.n_labels), np.float32)
    table[: layout.n_dense] = layout.split(model.weights)[0]
    owners, labels, indices = layout.cells(np.arange(layout.n_dense, layout.n_columns))
    table[layout.n_dense + owners, labels] = model.weights[indices]
    return table


def _guessed_counts(model: ClassificationModel, table: Floats, support: Floats) -> PairCounts:
    """For a model that has not kept them: each column's support, shared among the labels that its weights favour."""
    variances = template_variances(model.spec) if model.scaling is None else model.scaling.length_weights / 2
    leanings = (table - table.mean(axis=1, keepdims=True)) / np.sqrt(np.maximum(variances, 1e-12))[:, None]
    typical = np.sqrt((support @ leanings**2).sum() / support.sum() / 2) or 1
    counts = (softmax(np.log(model.base_rates) + leanings / typical) * support[:, None]).ravel()
    keys = np.flatnonzero(counts > _LEAST_COUNT)
    return PairCounts.of_keys(keys, counts[keys], table.shape[1])
