"""The flat likelihood over dense real features, by matrix products."""

import numpy as np

from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.penalty import Penalty
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.runtime.arrays import Floats

_ROWS_AT_ONCE = 2_048  # so that a stretch is still in the processor's cache for its second product


class DenseObjective:
    """The summed loss of a model on dense rows: -Σ_n Σ_y targets[n, y] · log softmax(x_n W)[y].

    A row's weight is in its targets.
    """

    def __init__(self, vectors: Floats, targets: Floats, l2: float) -> None:
        self._vectors, self._targets = vectors, targets
        self.penalty = Penalty(WeightLayout.dense(vectors.shape[1], targets.shape[1]), l2)

    def loss_gradient(self, weights: Floats) -> tuple[float, Floats]:
        """Return the penalised loss and its gradient. The weights are a flat (n_columns, n_labels) table."""
        table = np.ascontiguousarray(weights.reshape(self._vectors.shape[1], -1).T, self._vectors.dtype)
        loss, gradient = 0.0, np.zeros(table.shape)
        for start in range(0, len(self._vectors), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            scores = table @ self._vectors[rows].T  # with labels first, which is faster to reduce over
            targets = self._targets[rows].T
            scores -= scores.max(axis=0)
            row_weights = targets.sum(axis=0)
            exponentials = np.exp(scores)
            totals = exponentials.sum(axis=0)
            loss += float((row_weights * np.log(totals)).sum(dtype=float) - (targets * scores).sum(dtype=float))
            gradient += (exponentials * (row_weights / totals) - targets) @ self._vectors[rows]
        return self.penalty.apply(weights, loss, gradient.T.ravel())

    def preconditioner(self) -> Preconditioner:
        """Return a diagonal preconditioner, which is nearly exact for principal components."""
        squares = np.einsum("nd,nd,n->d", self._vectors, self._vectors, self._targets.sum(axis=1)).astype(float)
        return Preconditioner(self.penalty, squares.repeat(self._targets.shape[1]) / self._targets.shape[1])
