"""An older classifier as the prior of a newer one, without its examples.

Its weights are the prior mean, moved by as much as the new counts move the naive Bayes part. Its examples leave each
column a smaller variance, as in a diagonal Laplace approximation: precision = 1 / variance + h · Σ value² / l2.
"""

from dataclasses import dataclass, replace

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.features.length_scaling import RULES, LengthScaling
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.counts import PairCounts
from maxent_nlp.model.layouts import classifier_layout, template_variances
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import softmax
from maxent_nlp.runtime.arrays import Bools, Floats
from maxent_nlp.training.budget import require_room
from maxent_nlp.training.problems.priors import (
    Counts,
    naive_bayes_means,
    prior_variances,
    scaling_for,
    with_dense_means,
)
from maxent_nlp.training.problems.statistics import evidence, merge_counts

# h stands for p(1 - p) on the old examples, which is small for a label that they hardly had. Features that fire
# together would all move at once, and it is anchors or rehearsal that hold those.
_MIN_STIFFNESS, _MAX_STIFFNESS = 0.02, 0.15
_BYTES_PER_WEIGHT = 48
_MIN_ESTIMATED_COUNT = 0.05


@dataclass(frozen=True)
class OldClassifier:
    """An older model's weights and counts, numbered by the newer one's columns and labels."""

    weights: Floats  # (n_columns, n_labels), without the calibration
    is_old_column: Bools
    counts: Counts
    variances: Floats | None  # by column, if its length scaling has kept them
    has_min_length: bool  # whether its length scaling has a floor; those of format 1 have none

    @staticmethod
    def of(model: ClassificationModel, spec: FeatureSpec, classes: list[Label]) -> "OldClassifier":
        """Renumber a model by a spec whose vocabulary grew from its own, and by classes that include its own."""
        n_labels = len(classes)
        new_columns = model.spec.column_numbers_in(spec)
        new_labels = np.array([classes.index(label) for label in model.classes])
        require_room(spec.n_columns * n_labels, _BYTES_PER_WEIGHT)
        old_weights = _weight_table(model) / np.float32(model.training.get("calibration", 1.0))
        weights = np.zeros((spec.n_columns, n_labels), np.float32)
        weights[new_columns if len(new_labels) == n_labels else np.ix_(new_columns, new_labels)] = old_weights

        def by_new_column(values: Floats) -> Floats:
            return np.bincount(new_columns, values, spec.n_columns)

        support = np.ones(len(new_columns)) if model.support is None else model.support
        pairs = None
        if not model.multi_label:
            old_pairs = _pair_counts(model, old_weights, support)
            support = np.bincount(old_pairs.columns, old_pairs.counts, len(new_columns))
            pair_labels = new_labels[old_pairs.labels].astype(np.int32)
            pairs = PairCounts(new_columns[old_pairs.columns], pair_labels, old_pairs.counts)
        label_rows = np.bincount(new_labels, model.training["examples"] * model.base_rates, n_labels)
        return OldClassifier(
            weights=weights,
            is_old_column=by_new_column(np.ones(len(new_columns))) > 0,
            counts=Counts(label_rows, by_new_column(support), pairs),
            variances=None if model.scaling is None else by_new_column(model.scaling.length_weights / 2),
            has_min_length=model.scaling is not None and bool(model.scaling.min_squared_lengths.any()),
        )

    def yes_or_no(self, label: int, n_rows: int) -> "OldClassifier":
        """Return one label of a multi-label model as a model with the two labels no and yes."""
        yes_share = self.counts.label_rows[label] / n_rows
        shares = np.array([1 - yes_share, yes_share])
        table = np.outer(self.counts.support, shares).ravel()
        pairs = PairCounts.of_keys(table.nonzero()[0], table[table > 0], 2)
        weights = np.outer(self.label_weights(label), [0, 1]).astype(np.float32)
        counts = Counts(n_rows * shares, self.counts.support, pairs)
        return OldClassifier(weights, self.is_old_column, counts, self.variances, self.has_min_length)

    def label_weights(self, label: int) -> Floats:
        """Return one label's weight for each column."""
        return self.weights[:, label]

    def counts_with(self, new: Counts) -> Counts:
        """Return the counts of the old examples and the new together."""
        old, n_labels = self.counts, len(new.label_rows)
        assert old.pairs is not None and new.pairs is not None
        keys, counts = merge_counts([(pairs.keys(n_labels), pairs.counts) for pairs in (old.pairs, new.pairs)])
        pairs = PairCounts.of_keys(keys, counts, n_labels)
        return Counts(old.label_rows + new.label_rows, old.support + new.support, pairs)

    def as_prior(
        self, spec: FeatureSpec, counts: Counts, mean_squares: Floats, l2: float, familiarity: float
    ) -> tuple[WeightLayout, LengthScaling | None]:
        """Lay out the newer model's weights with their prior means and variances, and return its length scaling too.

        `counts` are those of all the examples. `mean_squares` are those of each column's values, before scaling.
        `familiarity`, from 0 to 1, says how well the old examples knew the labels of the new ones.
        """
        variances, means = self._updated_by(spec, counts)
        scaling = scaling_for(spec, variances, counts)
        summed_squares = self.counts.support * mean_squares  # Σ value² over the old examples
        if scaling is not None:
            squared_lengths = np.maximum(scaling.mean_squares(counts.support / counts.label_rows.sum()), 1e-12)
            summed_squares /= np.where(scaling.groups == RULES, 1, squared_lengths[scaling.groups])
            scaling = scaling._replace(min_squared_lengths=scaling.min_squared_lengths * self.has_min_length)
        stiffness = _MIN_STIFFNESS + familiarity * (_MAX_STIFFNESS - _MIN_STIFFNESS)
        narrowed = variances / (1 + variances * stiffness * summed_squares / l2)
        return self._lay_out(spec, counts, variances, narrowed, means), scaling

    def _lay_out(
        self, spec: FeatureSpec, counts: Counts, variances: Floats, narrowed: Floats, means: Floats
    ) -> WeightLayout:
        """Return the layout with the `narrowed` variances. `variances` and `means` are from `_updated_by`."""
        layout = classifier_layout(spec, narrowed)
        return replace(layout, mean=self._mean_weights(layout, means))

    def _updated_by(self, spec: FeatureSpec, counts: Counts) -> tuple[Floats, Floats]:
        """Return each column's variance, and the weights by column and label, as the new counts move them."""
        counted_before = variances_from_counts(spec, self.counts)
        counted_after = variances_from_counts(spec, counts)
        old_variances = counted_before if self.variances is None else self.variances
        # Only the change is taken from the counts, which a model keeps rounded or not at all.
        has_change = self.is_old_column & (counted_before > 0)
        change = np.divide(counted_after, counted_before, out=np.ones_like(counted_after), where=has_change)
        variances = np.where(self.is_old_column, old_variances * change, counted_after * np.minimum(counts.support, 1))

        table = self.weights.copy()
        if (old_part := self._naive_bayes_part(spec, old_variances)) is not None:
            table -= old_part
        table *= np.sqrt(change).astype(np.float32)[:, None]
        if (new_part := naive_bayes_means(spec, counts, variances)) is not None:
            table += new_part
        return variances, table

    def _mean_weights(self, layout: WeightLayout, table: Floats) -> Floats:
        """Return the prior mean of each weight: from `table` for a dense column, and the old weight for any other."""
        means = with_dense_means(layout, table)
        listed_columns = layout.n_dense + np.flatnonzero(self.is_old_column[layout.n_dense :])
        owners, labels, indices = layout.cells(listed_columns)
        is_old_label = self.counts.label_rows[labels] > 0
        means[indices[is_old_label]] = self.weights[listed_columns[owners], labels][is_old_label]
        return means

    def _naive_bayes_part(self, spec: FeatureSpec, variances: Floats) -> Floats | None:
        """Return the part of the old weights that came from counting. A label with no example had none."""
        label_rows, support, pairs = self.counts
        assert pairs is not None
        is_old_label = label_rows > 0
        old_numbers = is_old_label.cumsum() - 1
        counts = Counts(label_rows[is_old_label], support, pairs._replace(labels=old_numbers[pairs.labels]))
        part = naive_bayes_means(spec, counts, variances)
        if part is None or is_old_label.all():
            return part
        table = np.zeros_like(self.weights)
        table[:, is_old_label] = part
        return table


def variances_from_counts(spec: FeatureSpec, counts: Counts) -> Floats:
    """Return the prior variance that a fit to examples with these counts would give each column."""
    assert counts.pairs is not None
    return prior_variances(spec, evidence(counts.pairs, counts.support, counts.label_rows), counts.support)


def _weight_table(model: ClassificationModel) -> Floats:
    """Return the model's weights by column and label, with 0 for a pair that has none."""
    layout = model.layout
    table = np.zeros((layout.n_columns, layout.n_labels), np.float32)
    table[: layout.n_dense] = layout.split(model.weights)[0]
    owners, labels, indices = layout.cells(np.arange(layout.n_dense, layout.n_columns))
    table[layout.n_dense + owners, labels] = model.weights[indices]
    return table


def _pair_counts(model: ClassificationModel, weights: Floats, support: Floats) -> PairCounts:
    """Return the counts that the model has kept, or else estimate them.

    The estimate shares each column's support among the labels that its weights favour.
    """
    if model.counts is not None:
        return model.counts.unpacked(*weights.shape)
    variances = template_variances(model.spec) if model.scaling is None else model.scaling.length_weights / 2
    leanings = (weights - weights.mean(axis=1, keepdims=True)) / np.sqrt(np.maximum(variances, 1e-12))[:, None]
    typical_leaning = np.sqrt((support @ leanings**2).sum() / support.sum() / 2) or 1
    label_shares = softmax(np.log(model.base_rates) + leanings / typical_leaning)
    counts = (label_shares * support[:, None]).ravel()
    keys = np.flatnonzero(counts > _MIN_ESTIMATED_COUNT)
    return PairCounts.of_keys(keys, counts[keys], weights.shape[1])
