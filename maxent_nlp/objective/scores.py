"""The linear map from weights to label scores, its transpose, and the softmax.

Kernels widen a float32 with `* 1.0`, since numba's `float()` leaves it as it is.
"""

import numpy as np

from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Array, Floats
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.prefetching import prefetch
from maxent_nlp.runtime.sparse import Matrix

_PREFETCH_DISTANCE = 24  # entries


def compute_scores(matrix: Matrix, layout: WeightLayout, weights: Floats) -> Floats:
    """Return w·f(x, y) for every row and label: float64, (n_rows, n_labels)."""
    out = np.zeros((len(matrix.starts) - 1, layout.n_labels))
    gather(*sparse_arrays(matrix, layout), *layout.split(weights), out)
    return out


def add_features(matrix: Matrix, layout: WeightLayout, amounts: Floats, out: Floats) -> Floats:
    """Add Σ_rows Σ_y amounts[row, y] · f(x, y) to `out`, (n_weights,), and return it."""
    _scatter(*sparse_arrays(matrix, layout), *layout.split(out), layout.n_sparse, amounts)
    return out


def softmax(scores: Floats) -> Floats:
    """Turn scores into probabilities along the last axis."""
    result = np.exp(scores - np.maximum.reduce(scores, axis=-1, keepdims=True))
    result /= np.add.reduce(result, axis=-1, keepdims=True)
    return result


def log_softmax(scores: Floats) -> Floats:
    """Turn scores into log probabilities along the last axis."""
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def sparse_arrays(matrix: Matrix, layout: WeightLayout) -> tuple[Array, ...]:
    """Return the six arguments with which a kernel walks a matrix's cells."""
    return matrix.starts, matrix.columns, matrix.values, layout.cell_starts, layout.cell_labels, layout.cell_weights


@kernel
def gather(
    starts: Array, columns: Array, values: Array, cell_starts: Array, cell_labels: Array, cell_weights: Array,
    dense: Array, listed: Array, out: Array,
) -> None:  # fmt: skip
    """Add w·f(x, y) to out[row, y]. `dense` and `listed` are the weights, from `WeightLayout.split`."""
    n_dense, n_labels = dense.shape
    last = len(columns) - 1
    for row in range(len(starts) - 1):
        score_0 = score_1 = 0.0  # two labels are summed in registers
        for entry in range(starts[row] & INDEX, starts[row + 1]):
            j, x = columns[entry] & INDEX, values[entry] * 1.0
            ahead = columns[min(entry + _PREFETCH_DISTANCE, last) & INDEX] * n_labels
            prefetch(dense, ahead)
            prefetch(dense, ahead + n_labels - 1)
            if j >= n_dense:
                for cell in range(cell_starts[j - n_dense] & INDEX, cell_starts[j - n_dense + 1]):
                    out[row, cell_labels[cell] & INDEX] += x * listed[cell_weights[cell] & INDEX]
            elif n_labels == 2:
                score_0 += x * dense[j, 0]
                score_1 += x * dense[j, 1]
            else:
                for k in range(n_labels):
                    out[row, k] += x * dense[j, k]
        if n_labels == 2:
            out[row, 0] += score_0
            out[row, 1] += score_1


@kernel
def _scatter(
    starts: Array, columns: Array, values: Array, cell_starts: Array, cell_labels: Array, cell_weights: Array,
    dense: Array, listed: Array, n_sparse: int, amounts: Array,
) -> None:  # fmt: skip
    """Add Σ amounts[row, y] · f(x, y) to `dense` and `listed`. This is the transpose of `gather`."""
    n_dense, n_labels = dense.shape
    for row in range(len(starts) - 1):
        for entry in range(starts[row] & INDEX, starts[row + 1]):
            j, x = columns[entry] & INDEX, values[entry] * 1.0
            if j < n_sparse and cell_starts[j + 1] - cell_starts[j] == n_labels:  # in order, so at vector speed
                first = cell_starts[j] & INDEX
                for k in range(n_labels):
                    listed[first + k] += x * amounts[row, k]
            elif j >= n_dense:
                for cell in range(cell_starts[j - n_dense] & INDEX, cell_starts[j - n_dense + 1]):
                    listed[cell_weights[cell] & INDEX] += x * amounts[row, cell_labels[cell] & INDEX]
            elif n_labels == 2:
                dense[j, 0] += x * amounts[row, 0]
                dense[j, 1] += x * amounts[row, 1]
            else:
                for k in range(n_labels):
                    dense[j, k] += x * amounts[row, k]


def confidence(scores: Floats, multi_label: bool) -> Floats:
    """Return the probability of each row's answer. With several labels, it is that of the closest yes or no."""
    if multi_label:
        return 1 / (1 + np.exp(-np.abs(scores).min(axis=1)))
    return 1 / np.exp(scores - scores.max(axis=1, keepdims=True)).sum(axis=1)
