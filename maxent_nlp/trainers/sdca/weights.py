"""The weights in the form that the dual ascent kernels work on."""

from typing import Any

import numpy as np

from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.penalty import dot
from maxent_nlp.objective.scores import sparse_arrays
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import ALWAYS_COMPILED
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.sdca.passes import binary_pass, multiclass_pass, weighted_squares


class WorkingWeights:
    """Weights and their steps (variance / l2). With two labels, a dense column keeps only w[j, 1] - w[j, 0]."""

    def __init__(self, layout: WeightLayout, l2: float, dtype: Any, pull: Floats | None) -> None:
        """Start at mean + step · pull, where `pull` is Σ weight · (f(x, y) - E_q f) and None is all zeros."""
        self.layout, self.dtype, self._binary = layout, dtype, layout.n_labels == 2
        steps = (layout.dense_variance / l2).astype(dtype)
        self.listed_steps = layout.listed_variance.astype(np.float64) / l2
        self.listed = np.zeros(len(self.listed_steps))
        self._dense_precision, self._listed_precision = _reciprocal(steps), _reciprocal(self.listed_steps)
        self._table = np.zeros((layout.n_dense, layout.n_labels), dtype)
        if self._binary:
            self._table[:, 1] = 2 * steps
        self._steps = steps
        self._dense = self._table[:, :1] if self._binary else self._table
        if pull is not None:
            dense, listed = layout.split(pull)
            np.multiply(self._reduced(dense), steps[:, None], out=self._dense)
            self.listed += listed * self.listed_steps
        self._dense_mean, self._reduced_mean = None, np.zeros(0, dtype)
        self._listed_mean: Floats = np.zeros(len(self.listed))
        if layout.mean is not None:
            dense, self._listed_mean = layout.split(layout.mean)
            self.listed += self._listed_mean
            if dense.any():
                self._dense_mean, self._reduced_mean = dense, self._reduced(dense).astype(dtype, copy=False)
                self._dense += self._reduced_mean
        self._sums = np.zeros(len(self.listed))
        self._shared = bool(np.bincount(layout.cell_weights).max(initial=0) > 1)

    def sweep(self, shard: Shard, order: Ints, duals: Floats, curvatures: Floats, skip: float) -> tuple[float, float]:
        """Step through the rows in `order`; return their loss and gap."""
        matrix, layout, n_labels = shard.matrix, self.layout, self.layout.n_labels
        steps = len(order) * (len(matrix.columns) // max(1, matrix.n_rows) + 20) * (2 if self._binary else 2 * n_labels)
        work = ALWAYS_COMPILED if self.dtype == np.float32 else steps
        soft = np.zeros(0) if shard.distributions is None else shard.distributions.ravel()
        arguments = (
            *sparse_arrays(matrix, layout),
            *(shard.targets, soft, shard.weights, order, duals, curvatures, skip),
            *(self.listed, self.listed_steps, layout.listed_signs, self._sums),
        )
        if self._binary:
            return binary_pass(*arguments, self._table.ravel(), work=work)
        longest = int((matrix.starts[1:] - matrix.starts[:-1]).max(initial=0)) + 3
        # Unsigned indices spare the kernel numba's test for negative ones.
        by_entry = np.empty(longest, np.uint32), np.empty(longest, self.dtype), np.empty(longest, np.int64)
        by_label = np.empty(n_labels, np.int64), np.empty(n_labels, self.dtype), *np.empty((4, n_labels))
        return multiclass_pass(*arguments, self._table, self._steps, self._shared, *by_entry, *by_label, work=work)

    def penalty(self) -> float:
        table, means = self._table, self._reduced_mean.ravel()
        dense = weighted_squares(table, self._dense.shape[1], means, self._dense_precision, work=2 * self._dense.size)
        listed = dot((self._clipped() - self._listed_mean) ** 2, self._listed_precision)
        return (dense / (2 if self._binary else 1) + listed) / 2

    def scale(self, factor: float) -> None:
        """Multiply every weight's distance from its mean."""
        if self._dense_mean is not None:
            self._dense -= self._reduced_mean
        self._dense *= factor
        if self._dense_mean is not None:
            self._dense += self._reduced_mean
        self.listed += (1 - factor) * (self._listed_mean - self.listed)

    def vector(self) -> Floats:
        """All the weights, in the layout's order."""
        result = np.empty(self.layout.n_weights, self.dtype)
        dense, listed = self.layout.split(result)
        self._expand(slice(None), dense)
        listed[:] = self._clipped()
        return result

    def read(self, columns: Ints, listed: Ints) -> Floats:
        """The weights of these dense columns, then these listed weights."""
        dense = np.empty((len(columns), self.layout.n_labels))
        self._expand(columns, dense)
        return np.concatenate([dense.ravel(), self._clipped(listed)])

    def write(self, columns: Ints, listed: Ints, weights: Floats, steps: Floats) -> None:
        """Set weights and their steps, both in the order of `read`."""
        n_labels = self.layout.n_labels
        first = len(columns) * n_labels
        self._dense[columns] = self._reduced(weights[:first].reshape(-1, n_labels))
        self._steps[columns] = steps[:first:n_labels]
        if self._binary:
            self._table[columns, 1] = 2 * self._steps[columns]
        self.listed[listed], self.listed_steps[listed] = weights[first:], steps[first:]

    def _reduced(self, dense: Floats) -> Floats:
        return dense[:, 1:] - dense[:, :1] if self._binary else dense

    def _expand(self, columns: Ints | slice, out: Floats) -> None:
        if not self._binary:
            out[:] = self._dense[columns]
            return
        for label, share in enumerate((-0.5, 0.5)):
            np.multiply(self._table[columns, 0], share, out=out[:, label])
        if self._dense_mean is not None:
            middle = (self._dense_mean[columns, 0] + self._dense_mean[columns, 1]) / 2
            out[:, 0] += middle
            out[:, 1] += middle

    def _clipped(self, which: Ints | slice = slice(None)) -> Floats:
        return np.where(self.listed[which] * self.layout.listed_signs[which] < 0, 0, self.listed[which])


def _reciprocal(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)
