"""Which (column, label) pairs have a weight, and what is believed about each before training."""

from dataclasses import dataclass

import numpy as np

from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.sparse import concatenate_ranges


@dataclass(frozen=True)
class WeightLayout:
    """The place and the prior of every weight. A cell is a (column, label) pair that has a weight.

    A weight vector is the dense block, row by row, followed by the listed weights.

    Column j < n_dense has a weight for every label k, at j * n_labels + k. A later column j has the cells
    cell_starts[j - n_dense] : cell_starts[j - n_dense + 1], each naming a label and a listed weight. Cells may share a
    weight, within a column or across columns.

    The prior on weight m is Gaussian: penalty = l2/2 · Σ (w_m - mean_m)² / variance_m. Variance 0 pins it to its mean.
    """

    n_labels: int
    dense_variance: Floats  # (n_dense,), common to a column's labels
    cell_starts: Ints  # int64, (n_columns - n_dense + 1,)
    cell_labels: Ints  # int32, (n_cells,)
    cell_weights: Ints  # int32, (n_cells,), counted from the first listed weight
    listed_variance: Floats  # (n_listed,)
    listed_signs: Ints  # int8, (n_listed,): 1 keeps the weight ≥ 0, -1 keeps it ≤ 0, 0 leaves it free
    mean: Floats | None = None  # (n_weights,); None is all zeros
    # How many of the first listed columns are sparse: their labels ascend, and cell c has weight c to itself, with its
    # column's variance and no sign. A layout has dense columns or sparse ones, and both kinds are called plain.
    n_sparse: int = 0
    # How many of the last plain columns are rules in a model that also has families. Those are few, common and weighty.
    n_plain_rules: int = 0

    @staticmethod
    def dense(n_columns: int, n_labels: int) -> "WeightLayout":
        """Return a layout with a weight of variance 1 for every (column, label) pair."""
        no_cells = np.zeros(0, np.int32)
        return WeightLayout(
            n_labels=n_labels,
            dense_variance=np.ones(n_columns),
            cell_starts=np.zeros(1, np.int64),
            cell_labels=no_cells,
            cell_weights=no_cells,
            listed_variance=np.zeros(0),
            listed_signs=np.zeros(0, np.int8),
        )

    @staticmethod
    def listed(cell_starts: Ints, cell_labels: Ints, n_labels: int) -> "WeightLayout":
        """Return a layout with a weight of variance 1 for each of these cells, and no other."""
        n_cells = len(cell_labels)
        return WeightLayout(
            n_labels=n_labels,
            dense_variance=np.zeros(0),
            cell_starts=cell_starts,
            cell_labels=cell_labels,
            cell_weights=np.arange(n_cells, dtype=np.int32),
            listed_variance=np.ones(n_cells),
            listed_signs=np.zeros(n_cells, np.int8),
        )

    @property
    def n_dense(self) -> int:
        """The number of leading columns that have a weight for every label."""
        return len(self.dense_variance)

    @property
    def n_columns(self) -> int:
        return self.n_dense + len(self.cell_starts) - 1

    @property
    def first_listed(self) -> int:
        """The index of the first listed weight in a weight vector."""
        return self.n_dense * self.n_labels

    @property
    def n_weights(self) -> int:
        return self.first_listed + len(self.listed_variance)

    def split(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return views of the dense block, (n_dense, n_labels), and of the listed weights."""
        first = self.first_listed
        return weights[:first].reshape(-1, self.n_labels), weights[first:]

    def variances(self) -> Floats:
        """Return the prior variance of every weight, (n_weights,)."""
        return np.concatenate([self.dense_variance.repeat(self.n_labels), self.listed_variance], dtype=np.float64)

    def cells(self, columns: Ints) -> tuple[Ints, Ints, Ints]:
        """List the cells of these columns, dense ones included, as three arrays.

        They hold the position in `columns` of each cell's column, its label, and its index in a weight vector.
        """
        dense = np.flatnonzero(columns < self.n_dense)
        listed = np.flatnonzero(columns >= self.n_dense)
        dense_positions = dense.repeat(self.n_labels)
        dense_labels = np.tile(np.arange(self.n_labels), len(dense))
        dense_weights = columns[dense_positions].astype(np.int64) * self.n_labels + dense_labels
        listed_columns = columns[listed] - self.n_dense
        starts, cells = concatenate_ranges(self.cell_starts[listed_columns], self.cell_starts[listed_columns + 1])
        return (
            np.concatenate([dense_positions, listed.repeat(np.diff(starts))]),
            np.concatenate([dense_labels, self.cell_labels[cells]]),
            np.concatenate([dense_weights, self.cell_weights[cells].astype(np.int64) + self.first_listed]),
        )
