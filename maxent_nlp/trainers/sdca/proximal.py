"""Proximal-point steps for columns with a weak prior, such as rules and the bias.

Such a column ties all its rows' duals together, so that none can move alone. During a pass it therefore has a smaller
step s' than its true s = variance / l2, and the rest of its prior is centred on its weight z from the pass before:

    w = mean + s' · residual_sum + (1 - s'/s) · (z - mean)

The fixed point of this is the true w = mean + s · residual_sum.
"""

from dataclasses import replace

import numpy as np

from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import add_features
from maxent_nlp.runtime.arrays import Bools, Floats
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.sdca.duals import Duals, dual_residuals
from maxent_nlp.trainers.sdca.weights import WorkingWeights

_WEAK_RATIO = 30  # a prior is weak if its variance is over this many times the typical one
_MEDIAN_SAMPLE = 1000  # the typical variance is the median of at most this many
_STEP_FACTOR = 1.5  # s' is this many times the balanced step, which took the fewest passes on text


class WeakPriorColumns:
    """The columns with a weak prior, with a small copy of the data and the layout that holds only them."""

    def __init__(self, layout: WeightLayout, l2: float) -> None:
        is_weak_dense, is_weak_listed = _find_weak_priors(layout)
        self._dense = np.flatnonzero(is_weak_dense)
        self._listed = np.flatnonzero(is_weak_listed)
        cells = np.flatnonzero(is_weak_listed[layout.cell_weights])
        cell_columns = np.searchsorted(layout.cell_starts, cells, "right") - 1
        listed_columns, cell_counts = np.unique(cell_columns, return_counts=True)
        self._columns = np.concatenate([self._dense, listed_columns + layout.n_dense])  # ascending

        self._full_layout = layout
        self._layout = WeightLayout(
            n_labels=layout.n_labels,
            dense_variance=layout.dense_variance[self._dense],
            cell_starts=offsets(cell_counts),
            cell_labels=layout.cell_labels[cells],
            cell_weights=np.searchsorted(self._listed, layout.cell_weights[cells]).astype(np.int32),
            listed_variance=layout.listed_variance[self._listed],
            listed_signs=layout.listed_signs[self._listed],
        )
        self._cell_columns, _, self._cell_weights = self._layout.cells(np.arange(len(self._columns)))
        self._shards: list[Shard] = []

        # Each of these has a number for each weight of the small layout.
        self._mean = np.zeros(self._layout.n_weights) if layout.mean is None else self.select(layout.mean)
        self._residual_sums = np.zeros(self._layout.n_weights)
        self._true_steps = self._layout.variances() / l2  # s
        self._steps = self._true_steps  # s'
        self._one_row_steps = self._true_steps  # 1 / the curvature of the prior and one typical row

    def select(self, weights: Floats) -> Floats:
        """Return these columns' part of a whole weight vector."""
        dense, listed = self._full_layout.split(weights)
        return np.concatenate([dense[self._dense].ravel(), listed[self._listed]], dtype=np.float64)

    def add_shard(self, shard: Shard) -> None:
        """Keep a copy of these columns of the next shard."""
        if not len(self._columns):
            return
        matrix = shard.matrix
        first_column = int(self._columns[0])
        new_numbers = np.full(matrix.n_columns - first_column, -1, np.int32)  # -1 for a column that is not kept
        new_numbers[self._columns - first_column] = np.arange(len(self._columns))
        candidates = np.flatnonzero(matrix.columns >= first_column)
        columns = new_numbers[matrix.columns[candidates] - first_column]
        is_kept = columns >= 0
        entries = candidates[is_kept]
        starts = np.searchsorted(entries, matrix.starts)
        small_matrix = Matrix(starts, columns[is_kept], matrix.values[entries], len(self._columns))
        self._shards.append(replace(shard, matrix=small_matrix))

    def update(self, duals: list[Duals], curvatures: list[Floats] | None) -> None:
        """Recompute the residual sums, and choose s' for the next pass. `curvatures` is None before the first pass.

        With n rows that each respond to the weight with stiffness h, a pass closes all but 1 / (1 + s'·n·h) of the
        weight's distance, and slows the rows by 1 + s'·h. The two balance at s' = 1 / (h √n).
        """
        layout = self._layout
        self._residual_sums, h_sums, h_squared_sums = np.zeros((3, layout.n_weights))  # the last two are n·h and n·h²
        for index, shard in enumerate(self._shards):
            q = duals[index].table()
            add_features(shard.matrix, layout, dual_residuals(shard, q), self._residual_sums)
            if curvatures is None:
                stiffness = np.full(q.shape, 1 / (2 * layout.n_labels))
            else:
                stiffness = (q * (1 - q)).astype(np.float64)
                stiffness /= 1 + curvatures[index][:, None] * stiffness
            stiffness *= shard.weights[:, None]
            squares = np.square(shard.matrix.values)
            add_features(replace(shard.matrix, values=squares), layout, stiffness, h_sums)
            add_features(replace(shard.matrix, values=squares * squares), layout, stiffness**2, h_squared_sums)
        typical_h = h_squared_sums / (h_sums + 1e-300)
        self._one_row_steps = 1 / (typical_h + 1 / self._true_steps)
        # A column's labels get one step, or their sum, which only the prior sees, would drift.
        balanced_inverse = self._max_over_column(np.sqrt(h_squared_sums))
        self._steps = 1 / np.maximum(balanced_inverse / _STEP_FACTOR, 1 / self._true_steps)

    def gap(self, working: WorkingWeights) -> float:
        """Estimate what these weights could still gain under their true prior: slope² / (2 · curvature).

        The strict duality gap takes the prior's curvature alone, and so stays large long after the fit is done.
        This adds the curvature of just one typical row of the column: cautious, though no longer a proof.
        """
        weights = working.read(self._dense, self._listed)
        ideal = weights + self._one_row_steps * self._slope(weights)
        allowed = ideal.copy()
        _, listed = self._layout.split(allowed)
        listed[listed * self._layout.listed_signs < 0] = 0
        gains = (weights - allowed) * (weights + allowed - 2 * ideal)  # (weights - ideal)² - (allowed - ideal)²
        return float((gains / self._one_row_steps).sum()) / 2

    def recentre(self, working: WorkingWeights, centre: Floats | None = None) -> None:
        """Centre the next pass on `centre`, by default the current weights."""
        if centre is None:
            centre = working.read(self._dense, self._listed)
        working.write(self._dense, self._listed, centre + self._steps * self._slope(centre), self._steps)

    def reset(self, working: WorkingWeights) -> None:
        """Put these weights at their prior mean."""
        working.write(self._dense, self._listed, self._mean, self._steps)

    def _slope(self, weights: Floats) -> Floats:
        """Return minus the objective's gradient, with the duals standing for the model's probabilities."""
        return self._residual_sums - (weights - self._mean) / self._true_steps

    def _max_over_column(self, values: Floats) -> Floats:
        """Return, for each weight, the largest of `values` among the weights that share a column with it."""
        by_column = np.zeros(len(self._columns))
        np.maximum.at(by_column, self._cell_columns, values[self._cell_weights])
        by_weight = np.zeros(self._layout.n_weights)
        np.maximum.at(by_weight, self._cell_weights, by_column[self._cell_columns])
        return by_weight


def _find_weak_priors(layout: WeightLayout) -> tuple[Bools, Bools]:
    """Tell which dense columns, and which listed weights, take proximal steps.

    They are those of high variance and, unless pinned, the plain rules. So are all listed weights, if they are few.
    """
    threshold = _weak_variance(layout.dense_variance if layout.n_dense else layout.listed_variance)
    is_weak_dense = layout.dense_variance > threshold
    has_few_listed = layout.n_columns - layout.n_dense <= layout.n_dense
    is_weak_listed = layout.listed_variance > (0 if has_few_listed else threshold)
    if layout.n_sparse:
        rules = slice(layout.cell_starts[layout.n_sparse - layout.n_plain_rules], None)
        is_weak_listed[rules] = layout.listed_variance[rules] > 0
    else:
        rules = slice(layout.n_dense - layout.n_plain_rules, None)
        is_weak_dense[rules] = layout.dense_variance[rules] > 0
    return is_weak_dense, is_weak_listed


def _weak_variance(variances: Floats) -> float:
    """Return the variance above which a prior counts as weak."""
    sample = variances[:: 1 + len(variances) // _MEDIAN_SAMPLE]
    positive = np.sort(sample[sample > 0])
    return _WEAK_RATIO * positive[len(positive) // 2] if len(positive) else 0
