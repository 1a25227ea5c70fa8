"""A fixed, rough inverse Hessian, which makes gradient trainers indifferent to variances and units."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from maxent_nlp.arrays import Floats, Ints
from maxent_nlp.objective.penalty import Penalty
from maxent_nlp.objective.shard import Shard
from maxent_nlp.parallel import Map

_TYPICAL_SPREAD = 0.01  # stands for p(1 - p) near the optimum
_EXTRA_COLUMNS = 32
_MOST_COLUMNS = 512
_ROWS_AT_ONCE = 4096


class Preconditioner:
    """Call it on a gradient. It is diagonal, apart from the blocks that `decorrelate` adds."""

    def __init__(self, penalty: Penalty, squares: Floats) -> None:
        """`squares` holds Σ f_m(x, y)² over rows and labels, for each weight m."""
        curvature = penalty.precision + _TYPICAL_SPREAD * squares
        self._penalty = penalty
        self._diagonal = 1 / np.where(curvature > 0, curvature, 1)
        self._diagonal[penalty.pinned] = 0
        self._blocks: list[tuple[Ints, Floats]] = []

    def __call__(self, gradient: Floats) -> Floats:
        result = gradient * self._diagonal
        for weights, root in self._blocks:
            result[weights] = np.einsum("lb,ab->la", np.einsum("la,ab->lb", gradient[weights], root), root)
        return result

    def decorrelate(self, shards: Sequence[Shard], map: Map) -> None:
        """Invert the commonest columns' Gram matrix, label by label.

        A column of 1e6 ± 1 is nearly parallel to the bias, which no diagonal can mend.
        """
        penalty, layout = self._penalty, self._penalty.layout
        if penalty.l1:  # a weight that may stop at zero has to move on its own
            return
        counts = sum(map(partial(_column_counts, layout.n_columns), shards), np.zeros(layout.n_columns))
        n_common = np.count_nonzero(counts > counts.max(initial=0) / 2)
        columns = np.argsort(-counts, kind="stable")[: min(n_common + _EXTRA_COLUMNS, _MOST_COLUMNS)]
        factor: Floats = np.zeros((0, len(columns)))
        for part in map(partial(_gram_factor, columns), shards):
            factor = np.linalg.qr(np.vstack([factor, part]), mode="r")

        owners, labels, weights = layout.cells(columns)
        shared = layout.first_listed + np.flatnonzero(np.bincount(layout.cell_weights) > 1)
        usable = (penalty.signs[weights] == 0) & (self._diagonal[weights] > 0) & ~np.isin(weights, shared)
        alike: dict[bytes, list[Ints]] = {}  # labels with the same columns and priors share one block
        for label in np.unique(labels[usable]):
            cells = np.flatnonzero(usable & (labels == label))
            alike.setdefault(owners[cells].tobytes() + penalty.precision[weights[cells]].tobytes(), []).append(cells)
        for group in alike.values():
            data = _TYPICAL_SPREAD**0.5 * factor[:, owners[group[0]]]
            prior = np.diag(penalty.precision[weights[group[0]]] ** 0.5)
            self._blocks.append((weights[np.array(group)], _inverse_root(np.vstack([data, prior]))))


def _column_counts(n_columns: int, shard: Shard) -> Ints:
    used = (shard.weights > 0).repeat(np.diff(shard.matrix.starts))
    return np.bincount(shard.matrix.columns[used], minlength=n_columns)


def _gram_factor(columns: Ints, shard: Shard) -> Floats:
    """R with RᵀR = XᵀCX on these columns. Forming XᵀCX itself would lose half the digits."""
    matrix = shard.matrix
    position = np.full(matrix.n_columns, len(columns))  # other columns land in a spare one
    position[columns] = np.arange(len(columns))
    factor, rows = np.zeros((0, len(columns))), matrix.entry_rows()
    for first in range(0, matrix.n_rows, _ROWS_AT_ONCE):
        last = min(first + _ROWS_AT_ONCE, matrix.n_rows)
        entries = slice(matrix.starts[first], matrix.starts[last])
        block = np.zeros((last - first, len(columns) + 1))
        block[rows[entries] - first, position[matrix.columns[entries]]] = matrix.values[entries]
        factor = np.linalg.qr(np.vstack([factor, block[:, :-1] * shard.weights[first:last, None] ** 0.5]), mode="r")
    return factor


def _inverse_root(factor: Floats) -> Floats:
    """T with TTᵀ = (FᵀF)⁻¹. Directions that F does not see at all are left at unit scale."""
    norms = np.linalg.norm(factor, axis=0)
    norms[norms == 0] = 1
    _, singular, directions = np.linalg.svd(factor / norms, full_matrices=False)
    return directions.T / np.where(singular > 1e-11, singular, 1) / norms[:, None]
