"""An older classifier with many labels as the prior of a newer one, with no table by column and label.

The newer model has weights for the old one's pairs, and for those that the new examples show.
"""

from dataclasses import dataclass, replace

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.counts import PairCounts
from maxent_nlp.model.layouts import classifier_layout
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.training.budget import MANY_LABELS
from maxent_nlp.training.problems.priors import Counts, with_sparse_means
from maxent_nlp.training.starts.old_classifier import OldClassifier, variances_from_counts


def is_sparse(model: ClassificationModel) -> bool:
    """Tell whether a model has many labels, and weights for only some of their pairs."""
    return len(model.classes) >= MANY_LABELS and not model.layout.n_dense


@dataclass(frozen=True)
class OldSparseClassifier(OldClassifier):
    """An OldClassifier whose `weights` has a number for each of `counts.pairs`."""

    @staticmethod
    def of(model: ClassificationModel, spec: FeatureSpec, classes: list[Label]) -> "OldSparseClassifier":
        """Renumber a model. It keeps no counts of pairs, so each column's support is shared among its labels."""
        new_columns = model.spec.column_numbers_in(spec)
        numbers = {label: number for number, label in enumerate(classes)}
        new_labels = np.array([numbers[label] for label in model.classes], np.int32)
        columns, labels, indices = model.layout.cells(np.arange(len(new_columns)))
        weights = model.weights[indices] / np.float32(model.training.get("calibration", 1.0))
        columns, labels = new_columns[columns], new_labels[labels]

        def by_new_column(values: Floats) -> Floats:
            return np.bincount(new_columns, values, spec.n_columns)

        support = by_new_column(np.ones(len(new_columns)) if model.support is None else model.support)
        label_rows = np.bincount(new_labels, model.training["examples"] * model.base_rates, len(classes))
        shares = label_rows[labels]
        counts = support[columns] * shares / np.maximum(np.bincount(columns, shares), 1e-12)[columns]
        order = np.lexsort((labels, columns))
        pairs = PairCounts(columns[order], labels[order], np.minimum(counts, label_rows[labels])[order])
        return OldSparseClassifier(
            weights=weights[order],
            is_old_column=by_new_column(np.ones(len(new_columns))) > 0,
            counts=Counts(label_rows, support, pairs),
            variances=None if model.scaling is None else by_new_column(model.scaling.length_weights / 2),
            has_min_length=model.scaling is not None and bool(model.scaling.min_squared_lengths.any()),
        )

    def label_weights(self, label: int) -> Floats:
        pairs = self._pairs
        is_chosen = pairs.labels == label
        return np.bincount(pairs.columns[is_chosen], self.weights[is_chosen], len(self.is_old_column))

    @property
    def _pairs(self) -> PairCounts:
        assert self.counts.pairs is not None
        return self.counts.pairs

    def _updated_by(self, spec: FeatureSpec, counts: Counts) -> tuple[Floats, Floats]:
        """Return each column's variance, which only a new column takes from the counts, and the weights as they are."""
        counted = variances_from_counts(spec, counts) * np.minimum(counts.support, 1)
        variances = counted if self.variances is None else np.where(self.is_old_column, self.variances, counted)
        return variances, self.weights

    def _lay_out(
        self, spec: FeatureSpec, counts: Counts, variances: Floats, narrowed: Floats, means: Floats
    ) -> WeightLayout:
        assert counts.pairs is not None
        n_labels = len(counts.label_rows)
        layout = classifier_layout(spec, narrowed, counts.pairs.by_column(spec.n_columns))
        columns, labels, indices = layout.cells(np.arange(spec.n_columns))
        keys = columns * n_labels + labels
        is_old = self._pairs._replace(counts=np.ones(len(means))).counts_of(keys, n_labels) > 0
        mean = np.zeros(layout.n_weights, np.float32) if layout.mean is None else layout.mean.copy()
        mean[indices[is_old]] = self._pairs._replace(counts=means).counts_of(keys[is_old], n_labels)

        # The naive Bayes part moves with the counts. A new label had none.
        blank = replace(layout, mean=None)
        old_pairs = counts.pairs._replace(counts=self._pairs.counts_of(counts.pairs.keys(n_labels), n_labels))
        old_part = with_sparse_means(spec, blank, self.counts._replace(pairs=old_pairs), variances)
        if old_part is not None:
            old_part[indices[self.counts.label_rows[labels] == 0]] = 0
            mean -= old_part
        if (new_part := with_sparse_means(spec, blank, counts, variances)) is not None:
            mean += new_part
        return replace(layout, mean=mean)
