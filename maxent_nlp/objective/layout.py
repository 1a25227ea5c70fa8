"""Which (column, label) pairs have a weight, and what is believed about each before training."""

from dataclasses import dataclass

import numpy as np

from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.sparse import ranges


@dataclass(frozen=True)
class WeightLayout:
    """A weight vector is the dense block, row by row, followed by the listed weights.

    Column j < n_dense has a weight for every label k, at j * n_labels + k. A later column j has the cells
    cell_starts[j - n_dense] : cell_starts[j - n_dense + 1], each naming a label and a listed weight. Cells may share a
    weight, within a column or across columns.

    The prior on weight m is Gaussian: penalty = l2/2 · Σ (w_m - mean_m)² / variance_m. Variance 0 pins it to its mean.
    """

    n_labels: int
    dense_variance: Floats  # (n_dense,), common to a column's labels
    cell_starts: Ints  # int64, (n_columns - n_dense + 1,)
    cell_labels: Ints  # int32
    cell_weights: Ints  # int32, counted from the first listed weight
    listed_variance: Floats  # (n_listed,)
    listed_signs: Ints  # int8, (n_listed,): 1 keeps the weight ≥ 0, -1 keeps it ≤ 0, 0 leaves it free
    mean: Floats | None = None  # (n_weights,); None is all zeros
    n_dense_rules: int = 0  # the last dense columns, if they are rules among families: few, common and weighty

    @staticmethod
    def dense(n_columns: int, n_labels: int) -> "WeightLayout":
        """A weight of variance 1 for every pair."""
        none = np.zeros(0, np.int32)
        return WeightLayout(
            n_labels, np.ones(n_columns), np.zeros(1, np.int64), none, none, np.zeros(0), np.zeros(0, np.int8)
        )

    @staticmethod
    def listed(cell_starts: Ints, cell_labels: Ints, n_labels: int) -> "WeightLayout":
        """A weight of variance 1 for each of these cells, and no other."""
        n = len(cell_labels)
        own = np.arange(n, dtype=np.int32)
        return WeightLayout(n_labels, np.zeros(0), cell_starts, cell_labels, own, np.ones(n), np.zeros(n, np.int8))

    @property
    def n_dense(self) -> int:
        return len(self.dense_variance)

    @property
    def n_columns(self) -> int:
        return self.n_dense + len(self.cell_starts) - 1

    @property
    def first_listed(self) -> int:
        return self.n_dense * self.n_labels

    @property
    def n_weights(self) -> int:
        return self.first_listed + len(self.listed_variance)

    def split(self, weights: Floats) -> tuple[Floats, Floats]:
        """Views of the dense block, (n_dense, n_labels), and of the listed weights."""
        first = self.first_listed
        return weights[:first].reshape(-1, self.n_labels), weights[first:]

    def variances(self) -> Floats:
        """The prior variance of every weight."""
        return np.concatenate([self.dense_variance.repeat(self.n_labels), self.listed_variance], dtype=np.float64)

    def cells(self, columns: Ints) -> tuple[Ints, Ints, Ints]:
        """For every cell of these columns, dense ones included: its position in `columns`, label and weight index."""
        dense, listed = np.flatnonzero(columns < self.n_dense), np.flatnonzero(columns >= self.n_dense)
        local = columns[listed] - self.n_dense
        begins, cells = ranges(self.cell_starts[local], self.cell_starts[local + 1])
        owners, labels = dense.repeat(self.n_labels), np.tile(np.arange(self.n_labels), len(dense))
        dense_weights = columns[owners].astype(np.int64) * self.n_labels + labels
        return (
            np.concatenate([owners, listed.repeat(np.diff(begins))]),
            np.concatenate([labels, self.cell_labels[cells]]),
            np.concatenate([dense_weights, self.cell_weights[cells].astype(np.int64) + self.first_listed]),
        )
