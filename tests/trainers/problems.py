"""Small training problems, and a dense reference that shares no code with the objective."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import logsumexp

from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import compute_scores, softmax
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.store.shard import Shard


def matrix_of(x):
    return Matrix.from_scipy(csr_matrix(x))


def shards_of(x, y, weights=None, parts=2):
    matrix, weights = matrix_of(x), np.ones(len(y)) if weights is None else weights
    pieces = np.array_split(np.arange(len(y)), parts)
    return [Shard(matrix.take(rows), np.asarray(y, np.int32)[rows], weights[rows]) for rows in pieces]


def probabilities(x, layout, fit):
    return softmax(compute_scores(matrix_of(x), layout, fit.weights))


def indicators(seed, n_labels, n_rows=60, n_columns=12, density=0.3):
    """Noisy labels, so that the classes overlap."""
    rng = np.random.default_rng(seed)
    x = (rng.random((n_rows, n_columns)) < density).astype(float)
    y = (x @ rng.normal(size=(n_columns, n_labels)) + 2 * rng.gumbel(size=(n_rows, n_labels))).argmax(axis=1)
    return x, y


def mixed_layout(seed, n_labels, n_columns=12, signed=False):
    """Dense columns, then five listed ones: with shared, pinned and weakly penalised weights, and prior means."""
    rng = np.random.default_rng(seed)
    n_dense, last = n_columns - 5, n_labels - 1
    layout = WeightLayout(
        n_labels,
        np.r_[0.0, rng.uniform(0.3, 2, n_dense - 1)],
        offsets(np.array([2, 1, 2, 0, 2])),
        np.array([0, 1, last, 0, last, 0, 1], np.int32),
        np.array([0, 1, 2, 2, 3, 4, 5], np.int32),
        np.array([100, 100, 3, 0, 1, 1000.0]),
        np.array([1, -1, 1, 0, -1, 1] if signed else [0] * 6, np.int8),
    )
    return replace(layout, mean=rng.normal(size=layout.n_weights) / 2 * (np.arange(layout.n_weights) % 3 == 0))


def feature_tensor(x, layout):
    """f[row, label, weight], spelled out."""
    f = np.zeros((len(x), layout.n_labels, layout.n_weights))
    for j in range(layout.n_dense):
        for k in range(layout.n_labels):
            f[:, k, j * layout.n_labels + k] = x[:, j]
    for j in range(layout.n_columns - layout.n_dense):
        for cell in range(layout.cell_starts[j], layout.cell_starts[j + 1]):
            f[:, layout.cell_labels[cell], layout.first_listed + layout.cell_weights[cell]] += x[:, layout.n_dense + j]
    return f


def reference_loss(f, y, row_weights, layout, l2, w):
    z = f @ w
    variance = np.r_[np.repeat(layout.dense_variance, layout.n_labels), layout.listed_variance]
    offset = (w if layout.mean is None else w - layout.mean)[variance > 0]
    return row_weights @ (logsumexp(z, axis=1) - z[np.arange(len(y)), y]) + l2 / 2 * offset**2 @ (
        1 / variance[variance > 0]
    )


def text_like(seed, n_labels, n_rows, n_words=4000, per_row=100):
    """Zipfian indicators in rows of norm 1, then a bias and two rules with 10,000 times the variance."""
    rng = np.random.default_rng(seed)
    words = (n_words ** rng.random((n_rows, per_row))).astype(int)
    x = np.zeros((n_rows, n_words + 3), np.float32)
    x[np.arange(n_rows)[:, None], words] = 1
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    y = (x @ rng.normal(0, 4, (n_words + 3, n_labels)) + rng.gumbel(size=(n_rows, n_labels))).argmax(axis=1)
    x[:, -3:] = np.c_[np.ones(n_rows), rng.random(n_rows) < 0.1 + 0.2 * (y == 1), (rng.random(n_rows) < 0.1) & (y == 0)]
    n = n_labels + 2
    cells = offsets(np.array([n_labels, 1, 1])), np.r_[:n_labels, 1, 0].astype(np.int32), np.arange(n, dtype=np.int32)
    return csr_matrix(x), y, WeightLayout(n_labels, np.ones(n_words), *cells, np.full(n, 1e4), np.zeros(n, np.int8))


def observed_layout(shards, n_labels):
    """A weight for each (column, label) pair that the shards show."""
    seen = sum(abs(s.matrix.to_scipy()).T @ csr_matrix(np.eye(n_labels)[s.targets]) for s in shards).tocsr()
    seen.sort_indices()
    return WeightLayout.listed(seen.indptr.astype(np.int64), seen.indices.astype(np.int32), n_labels)
