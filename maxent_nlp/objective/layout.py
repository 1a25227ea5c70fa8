"""Which (column, label) pairs have a weight, and what is believed about each before training."""

from dataclasses import dataclass

from maxent_nlp.arrays import Floats, Ints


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
