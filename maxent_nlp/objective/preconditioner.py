"""A fixed, rough inverse Hessian, which makes gradient trainers indifferent to variances and units."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from maxent_nlp.objective.penalty import Penalty
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.parallel import Map
from maxent_nlp.store.blocks import column_counts
from maxent_nlp.store.shard import Shard

_TYPICAL_SPREAD = 0.01  # stands for p(1 - p) near the optimum
_EXTRA_COLUMNS = 32
_MOST_COLUMNS = 512
_ROWS_AT_ONCE = 4096
_LARGE_VALUE = 30


class Preconditioner:
    """Call it on a gradient. It is diagonal, apart from the blocks that `decorrelate` adds."""

    def __init__(self, penalty: Penalty, squares: Floats) -> None:
        """`squares` holds Σ f_m(x, y)² over rows and labels, for each weight m."""
        curvature = penalty.precision + _TYPICAL_SPREAD * squares
        self._penalty = penalty
        self._diagonal = 1 / np.where(curvature > 0, curvature, 1)
        self._diagonal[penalty.pinned] = 0
        self._blocks: list[tuple[Ints, Floats]] = []
        self._refocus: Callable[[Bools], None] | None = None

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
        counts = column_counts(map, shards, layout.n_columns)
        n_common = np.count_nonzero(counts > counts.max(initial=0) / 2)
        columns = np.argsort(-counts, kind="stable")[: min(n_common + _EXTRA_COLUMNS, _MOST_COLUMNS)]
        factor: Floats = np.zeros((0, len(columns)))
        for part in map(partial(_gram_factor, columns), shards):
            factor = _extend(factor, part)

        owners, labels, weights = layout.cells(columns)
        shared = layout.first_listed + np.flatnonzero(np.bincount(layout.cell_weights) > 1)
        usable = (self._diagonal[weights] > 0) & ~np.isin(weights, shared)
        smooth = (penalty.signs[weights] == 0) & (not penalty.l1)

        def build(chosen: Bools) -> None:
            self._blocks = _blocks(factor, penalty.precision, owners[chosen], labels[chosen], weights[chosen])

        build(usable & smooth)
        # Weights that may stop at zero do best on their own, unless some column is large enough to need the blocks.
        large = np.square(factor).sum(axis=0) > _LARGE_VALUE**2 * counts[columns]
        if large.any() and not smooth.all():
            self._refocus = lambda moving: build(usable & (smooth | moving[weights]))

    def focus(self, moving: Bools) -> None:
        """Say which of the weights that may stop at zero are free to move with the others."""
        if self._refocus is not None:
            self._refocus(moving)


def _blocks(factor: Floats, precision: Floats, columns: Ints, labels: Ints, weights: Ints) -> list[tuple[Ints, Floats]]:
    """Each block's weights, (n_labels, size), and inverse root. Labels with the same columns and priors share one."""
    alike: dict[bytes, list[Ints]] = {}
    for label in np.unique(labels):
        cells = np.flatnonzero(labels == label)
        alike.setdefault(columns[cells].tobytes() + precision[weights[cells]].tobytes(), []).append(cells)
    result = []
    for group in alike.values():
        data = _TYPICAL_SPREAD**0.5 * factor[:, columns[group[0]]]
        prior = np.diag(precision[weights[group[0]]] ** 0.5)
        result.append((weights[np.array(group)], _inverse_root(np.vstack([data, prior]))))
    return result


def _extend(factor: Floats, rows: Floats) -> Floats:
    """The triangular factor of the two, stacked."""
    return np.asarray(np.linalg.qr(np.vstack([factor, rows]), mode="r"))


def _gram_factor(columns: Ints, shard: Shard) -> Floats:
    """R with RᵀR = XᵀCX on these columns. Forming XᵀCX itself would lose half the digits."""
    matrix = shard.matrix
    position = np.full(matrix.n_columns, len(columns))  # other columns land in a spare one
    position[columns] = np.arange(len(columns))
    factor: Floats = np.zeros((0, len(columns)))
    rows = matrix.entry_rows()
    for first in range(0, matrix.n_rows, _ROWS_AT_ONCE):
        last = min(first + _ROWS_AT_ONCE, matrix.n_rows)
        entries = slice(matrix.starts[first], matrix.starts[last])
        block = np.zeros((last - first, len(columns) + 1))
        block[rows[entries] - first, position[matrix.columns[entries]]] = matrix.values[entries]
        factor = _extend(factor, block[:, :-1] * shard.weights[first:last, None] ** 0.5)
    return factor


def _inverse_root(factor: Floats) -> Floats:
    """T with TTᵀ = (FᵀF)⁻¹. Directions that F does not see at all are left at unit scale."""
    norms = np.linalg.norm(factor, axis=0)
    norms[norms == 0] = 1
    _, singular, directions = np.linalg.svd(factor / norms, full_matrices=False)
    return directions.T / np.where(singular > 1e-11, singular, 1) / norms[:, None]
