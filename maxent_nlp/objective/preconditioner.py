"""A fixed, rough inverse Hessian, which makes gradient trainers indifferent to variances and units."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from maxent_nlp.objective.penalty import Penalty
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.parallel import Map
from maxent_nlp.store.shard import Shard
from maxent_nlp.store.shard_groups import column_counts

_TYPICAL_VARIANCE = 0.01  # stands for p(1 - p) near the optimum
_EXTRA_COLUMNS = 32  # how many columns are decorrelated besides those over half as common as the commonest
_MAX_COLUMNS = 512
_ROWS_AT_ONCE = 4096
_LARGE_VALUE = 30  # a column is large if the root mean square of its values is over this
_MIN_SINGULAR_VALUE = 1e-11


class _DiagonalBlock(NamedTuple):
    """A block of the inverse Hessian, common to the labels that have the same columns and priors."""

    weights: Ints  # indices into the weight vector, (n_labels_in_block, size)
    root: Floats  # T, (size, size); the block is TTᵀ


class _CommonColumns(NamedTuple):
    """The commonest columns' Gram matrix, and their cells. All but `factor` have one entry for each cell."""

    factor: Floats  # R, where RᵀR is the Gram matrix
    columns: Ints  # indices into the columns of `factor`
    labels: Ints
    weights: Ints  # indices into the weight vector
    is_usable: Bools  # the weight is neither pinned nor shared
    is_smooth: Bools  # the weight has no sign and no L1 term, so it never stops at zero

    def blocks(self, precision: Floats, is_chosen: Bools) -> list[_DiagonalBlock]:
        """Return the blocks over the chosen cells that are usable."""
        alike_labels: dict[bytes, list[Ints]] = {}  # each label's cells, grouped by their columns and priors
        is_used = self.is_usable & is_chosen
        for label in np.unique(self.labels[is_used]):
            cells = np.flatnonzero(is_used & (self.labels == label))
            key = self.columns[cells].tobytes() + precision[self.weights[cells]].tobytes()
            alike_labels.setdefault(key, []).append(cells)
        blocks = []
        for group in alike_labels.values():
            data_root = _TYPICAL_VARIANCE**0.5 * self.factor[:, self.columns[group[0]]]
            prior_root = np.diag(precision[self.weights[group[0]]] ** 0.5)
            root = _inverse_root(np.vstack([data_root, prior_root]))
            blocks.append(_DiagonalBlock(self.weights[np.array(group)], root))
        return blocks


class Preconditioner:
    """A rough inverse Hessian M⁻¹. It is diagonal, apart from the blocks that `decorrelate` adds."""

    def __init__(self, penalty: Penalty, squares: Floats) -> None:
        """Build the diagonal. `squares` holds Σ f_m(x, y)² over rows and labels, for each weight m."""
        curvature = penalty.precision + _TYPICAL_VARIANCE * squares
        self._penalty = penalty
        self._diagonal = 1 / np.where(curvature > 0, curvature, 1)
        self._diagonal[penalty.pinned] = 0
        self._blocks: list[_DiagonalBlock] = []
        self._common: _CommonColumns | None = None  # kept only if the blocks must follow `set_free_weights`

    def __call__(self, gradient: Floats) -> Floats:
        """Return M⁻¹ · gradient."""
        result = gradient * self._diagonal
        for weights, root in self._blocks:
            whitened = np.einsum("la,ab->lb", gradient[weights], root)
            result[weights] = np.einsum("lb,ab->la", whitened, root)
        return result

    def decorrelate(self, shards: Sequence[Shard], map: Map) -> None:
        """Invert the commonest columns' Gram matrix, label by label.

        A column of 1e6 ± 1 is nearly parallel to the bias, which no diagonal can mend.
        """
        penalty = self._penalty
        layout = penalty.layout
        counts = column_counts(map, shards, layout.n_columns)
        n_common = np.count_nonzero(counts > counts.max(initial=0) / 2)
        columns = np.argsort(-counts, kind="stable")[: min(n_common + _EXTRA_COLUMNS, _MAX_COLUMNS)]
        factor: Floats = np.zeros((0, len(columns)))
        for shard_factor in map(partial(_gram_factor, columns), shards):
            factor = _extend_factor(factor, shard_factor)

        cell_columns, labels, weights = layout.cells(columns)
        shared_weights = layout.first_listed + np.flatnonzero(np.bincount(layout.cell_weights) > 1)
        is_usable = (self._diagonal[weights] > 0) & ~np.isin(weights, shared_weights)
        is_smooth = (penalty.signs[weights] == 0) & (penalty.l1 == 0)
        common = _CommonColumns(factor, cell_columns, labels, weights, is_usable, is_smooth)
        self._blocks = common.blocks(penalty.precision, is_smooth)

        # Weights that may stop at zero do best on their own, unless some column is large enough to need the blocks.
        is_large = np.square(factor).sum(axis=0) > _LARGE_VALUE**2 * counts[columns]
        if is_large.any() and not is_smooth.all():
            self._common = common

    def set_free_weights(self, is_free: Bools) -> None:
        """Say which of the weights that may stop at zero are free to move with the others. Shape (n_weights,)."""
        common = self._common
        if common is not None:
            self._blocks = common.blocks(self._penalty.precision, common.is_smooth | is_free[common.weights])


def _extend_factor(factor: Floats, rows: Floats) -> Floats:
    """Return the triangular factor of `factor` with `rows` stacked under it."""
    return np.asarray(np.linalg.qr(np.vstack([factor, rows]), mode="r"))


def _gram_factor(columns: Ints, shard: Shard) -> Floats:
    """Return R with RᵀR = XᵀCX on these columns, where C holds the rows' weights.

    Forming XᵀCX itself would lose half the digits.
    """
    matrix = shard.matrix
    position = np.full(matrix.n_columns, len(columns))  # other columns land in a spare one
    position[columns] = np.arange(len(columns))
    factor: Floats = np.zeros((0, len(columns)))
    rows = matrix.entry_rows()
    for first in range(0, matrix.n_rows, _ROWS_AT_ONCE):
        stop = min(first + _ROWS_AT_ONCE, matrix.n_rows)
        entries = slice(matrix.starts[first], matrix.starts[stop])
        dense_rows = np.zeros((stop - first, len(columns) + 1))
        dense_rows[rows[entries] - first, position[matrix.columns[entries]]] = matrix.values[entries]
        factor = _extend_factor(factor, dense_rows[:, :-1] * shard.weights[first:stop, None] ** 0.5)
    return factor


def _inverse_root(factor: Floats) -> Floats:
    """Return T with TTᵀ = (FᵀF)⁻¹. Directions that F does not see at all are left at unit scale."""
    norms = np.linalg.norm(factor, axis=0)
    norms[norms == 0] = 1
    _, singular_values, directions = np.linalg.svd(factor / norms, full_matrices=False)
    return directions.T / np.where(singular_values > _MIN_SINGULAR_VALUE, singular_values, 1) / norms[:, None]
