"""The weights in the form that the dual ascent kernels work on."""

from collections.abc import Callable

import numpy as np

from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.penalty import dot
from maxent_nlp.objective.scores import sparse_arrays
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.kernels import Kernel
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.sdca.duals import Duals
from maxent_nlp.trainers.sdca.passes import PADDING, binary_pass, multiclass_pass, shortlist_pass, weighted_squares


class WorkingWeights:
    """The weights and their steps (variance / l2).

    The kernels read the dense weights from a table of shape (n_dense, n_labels). With two labels, row j of that table
    is instead the difference w[j, 1] - w[j, 0] and, beside it, the step of that difference.
    Listed weights are stored unclipped, and read as 0 when they are on the wrong side of their sign.
    """

    def __init__(self, layout: WeightLayout, l2: float, dtype: type[np.floating], residual_sums: Floats | None) -> None:
        """Start at mean + step · residual_sums. None is all zeros. `dtype` is that of the plain weights."""
        self._layout = layout
        self._dtype = dtype
        self._is_binary = layout.n_labels == 2
        self._has_shared_weights = bool(np.bincount(layout.cell_weights).max(initial=0) > 1)

        self._dense_steps = (layout.dense_variance / l2).astype(dtype)
        self._dense_precision = _reciprocal(self._dense_steps)
        self._table: Floats = np.zeros((layout.n_dense, layout.n_labels), dtype)
        self._dense = self._table[:, :1] if self._is_binary else self._table  # the weights, without any steps
        if self._is_binary:
            self._table[:, 1] = 2 * self._dense_steps

        self._listed_steps = layout.listed_variance.astype(np.float64) / l2
        self._listed_precision = _reciprocal(self._listed_steps)
        self._listed: Floats = np.zeros(len(self._listed_steps), dtype if layout.n_sparse else np.float64)
        self._listed_sums = np.zeros(len(self._listed))  # scratch, which the kernels leave zeroed

        if residual_sums is not None:
            dense_sums, listed_sums = layout.split(residual_sums)
            np.multiply(self._reduce(dense_sums), self._dense_steps[:, None], out=self._dense)
            self._listed += listed_sums * self._listed_steps

        self._dense_mean: Floats | None = None  # None is all zeros
        self._reduced_mean: Floats = np.zeros(0, dtype)  # `_dense_mean` in the form of `_dense`
        self._listed_mean: Floats = np.zeros(len(self._listed))
        if layout.mean is not None:
            dense_mean, self._listed_mean = layout.split(layout.mean)
            self._listed += self._listed_mean
            if dense_mean.any():
                self._dense_mean = dense_mean
                self._reduced_mean = self._reduce(dense_mean).astype(dtype, copy=False)
                self._dense += self._reduced_mean

    def sweep(
        self, shard: Shard, order: Ints, duals: Duals, curvatures: Floats, skip_below: float
    ) -> tuple[float, float]:
        """Take a step at each row in `order`, and return the rows' loss and gap. See `passes.py`."""
        soft_targets = np.zeros(0) if shard.distributions is None else shard.distributions.ravel()
        cells = sparse_arrays(shard.matrix, self._layout)
        rows = shard.targets, soft_targets, shard.weights, order, duals.masses, curvatures, skip_below
        listed = self._listed, self._listed_steps, self._layout.listed_signs, self._listed_sums
        if self._is_binary:
            return self._route(binary_pass)(*cells, *rows, *listed, self._table.ravel())
        plain = self._table, self._dense_steps, self._layout.n_sparse, self._has_shared_weights
        arguments = *cells, *rows, *listed, *plain, *self._multiclass_scratch(shard)
        if duals.shortlists is None:
            return self._route(multiclass_pass)(*arguments)
        length = duals.shortlists.shape[1]
        scratch = np.empty(length, np.int32), np.empty(length), np.empty(length)
        return shortlist_pass.compiled(*arguments, duals.shortlists, *scratch)

    def penalty(self) -> float:
        """Return ½ Σ (w - mean)² / step, with each weight's true step."""
        width = self._dense.shape[1]
        means = self._reduced_mean.ravel()
        dense = weighted_squares(self._table, width, means, self._dense_precision)
        if self._is_binary:
            dense /= 2  # a difference d stands for the two weights ±d/2
        listed = dot((self._clipped_listed() - self._listed_mean) ** 2, self._listed_precision)
        return (dense + listed) / 2

    def scale(self, factor: float) -> None:
        """Multiply every weight's distance from its mean."""
        if self._dense_mean is not None:
            self._dense -= self._reduced_mean
        self._dense *= factor
        if self._dense_mean is not None:
            self._dense += self._reduced_mean
        self._listed += (1 - factor) * (self._listed_mean - self._listed)

    def to_vector(self) -> Floats:
        """Return a copy of all the weights, in the layout's order."""
        vector: Floats = np.empty(self._layout.n_weights, self._dtype)
        dense, listed = self._layout.split(vector)
        self._expand(slice(None), out=dense)
        listed[:] = self._clipped_listed()
        return vector

    def read(self, columns: Ints, listed: Ints) -> Floats:
        """Return the weights of these dense columns, followed by these listed weights."""
        dense = np.empty((len(columns), self._layout.n_labels))
        self._expand(columns, out=dense)
        return np.concatenate([dense.ravel(), self._clipped_listed(listed)])

    def write(self, columns: Ints, listed: Ints, weights: Floats, steps: Floats) -> None:
        """Set weights and their steps, both in the order of `read`."""
        n_labels = self._layout.n_labels
        first_listed = len(columns) * n_labels
        self._dense[columns] = self._reduce(weights[:first_listed].reshape(-1, n_labels))
        self._dense_steps[columns] = steps[:first_listed:n_labels]
        if self._is_binary:
            self._table[columns, 1] = 2 * self._dense_steps[columns]
        self._listed[listed] = weights[first_listed:]
        self._listed_steps[listed] = steps[first_listed:]

    def _route(self, sweep: Kernel) -> Callable[..., tuple[float, float]]:
        """Return how to call a pass. With float32 weights it is compiled: the interpreter would give other bits."""
        return sweep.compiled if self._dtype == np.float32 else sweep

    def _multiclass_scratch(self, shard: Shard) -> tuple[Array, ...]:
        """Allocate the last nine arguments of `multiclass_pass`."""
        starts = shard.matrix.starts
        length = int((starts[1:] - starts[:-1]).max(initial=0)) + PADDING
        n_labels = self._layout.n_labels
        row_columns = np.empty(length, np.uint32)  # unsigned indices spare the kernel numba's test for negative ones
        row_values = np.empty(length, self._dtype)
        listed_entries = np.empty(length, np.int64)
        moved_labels = np.empty(n_labels, np.int64)
        by_label = np.empty(n_labels, self._dtype)
        z, a, t, q = np.empty((4, n_labels))
        return row_columns, row_values, listed_entries, moved_labels, by_label, z, a, t, q

    def _reduce(self, dense: Floats) -> Floats:
        """Return dense weights, (n_columns, n_labels), as they are stored: with two labels, as their difference."""
        return dense[:, 1:] - dense[:, :1] if self._is_binary else dense

    def _expand(self, columns: Ints | slice, out: Floats) -> None:
        """Write the weights of these dense columns to `out`, (n_columns, n_labels). This undoes `_reduce`."""
        if not self._is_binary:
            out[:] = self._dense[columns]
            return
        for label, share in enumerate((-0.5, 0.5)):
            np.multiply(self._table[columns, 0], share, out=out[:, label])
        if self._dense_mean is not None:
            middle = (self._dense_mean[columns, 0] + self._dense_mean[columns, 1]) / 2
            out[:, 0] += middle
            out[:, 1] += middle

    def _clipped_listed(self, indices: Ints | slice = slice(None)) -> Floats:
        weights = self._listed[indices]
        return np.where(weights * self._layout.listed_signs[indices] < 0, 0, weights)


def _reciprocal(values: Floats) -> Floats:
    """Return 1 / value, and 0 for a value of 0."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)
