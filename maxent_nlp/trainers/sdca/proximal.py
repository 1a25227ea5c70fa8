"""Proximal-point steps for weakly penalised columns, such as rules and the bias.

Such a column ties all its rows' duals together, so that none can move alone. During a pass it therefore has a smaller
step s' than its true s = variance / l2, and the rest of its prior is centred on its weight z from the pass before:

    w = mean + s' · pull + (1 - s'/s) · (z - mean),    whose fixed point is the true w = mean + s · pull.
"""

from dataclasses import replace

import numpy as np

from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import add_features
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.sdca.weights import WorkingWeights

_LOOSE_RATIO = 30  # times the typical variance
_REACH = 1.5  # times the balanced step; took the fewest passes on text


def dual_residuals(shard: Shard, duals: Floats) -> Floats:
    """weight · (target - q), (n_rows, n_labels): the amounts whose features add up to the pull."""
    return shard.add_targets(duals * -shard.weights[:, None], shard.weights)


class LooseColumns:
    """The weakly penalised columns, with their own small copy of the data and layout."""

    def __init__(self, layout: WeightLayout, l2: float) -> None:
        variances = layout.dense_variance if layout.n_dense else layout.listed_variance
        sample = variances[:: 1 + len(variances) // 1000]
        threshold = _LOOSE_RATIO * np.sort(sample[sample > 0])[np.count_nonzero(sample) // 2] if sample.any() else 0
        few_listed = layout.n_columns - layout.n_dense <= layout.n_dense
        loose = layout.listed_variance > (0 if few_listed else threshold)
        is_loose = layout.dense_variance > threshold
        rules = slice(layout.n_dense - layout.n_dense_rules, None)
        is_loose[rules] = layout.dense_variance[rules] > 0
        self._dense, self._listed = np.flatnonzero(is_loose), np.flatnonzero(loose)

        cells = np.flatnonzero(loose[layout.cell_weights])
        columns, lengths = np.unique(np.searchsorted(layout.cell_starts, cells, "right") - 1, return_counts=True)
        self._columns = np.concatenate([self._dense, columns + layout.n_dense])
        self._layout = WeightLayout(
            layout.n_labels,
            layout.dense_variance[self._dense],
            offsets(lengths),
            layout.cell_labels[cells],
            np.searchsorted(self._listed, layout.cell_weights[cells]).astype(np.int32),
            layout.listed_variance[self._listed],
            layout.listed_signs[self._listed],
        )
        self._whole = layout
        self._owners, _, self._cell_weights = self._layout.cells(np.arange(len(self._columns)))
        self._true_steps = self._layout.variances() / l2
        self._mean = np.zeros(self._layout.n_weights) if layout.mean is None else self.select(layout.mean)
        self._shards: list[Shard] = []
        self._pull = np.zeros(self._layout.n_weights)
        self._steps = self._one_row_steps = self._true_steps

    def select(self, weights: Floats) -> Floats:
        """These columns' part of a whole weight vector."""
        dense, listed = self._whole.split(weights)
        return np.concatenate([dense[self._dense].ravel(), listed[self._listed]], dtype=np.float64)

    def collect(self, shard: Shard) -> None:
        """Keep these columns of the next shard."""
        if not len(self._columns):
            return
        matrix = shard.matrix
        entries = np.flatnonzero(matrix.columns >= int(self._columns[0]))
        position = np.full(matrix.n_columns - self._columns[0], -1, np.int32)
        position[self._columns - self._columns[0]] = np.arange(len(self._columns))
        columns = position[matrix.columns[entries] - self._columns[0]]
        entries, columns = entries[columns >= 0], columns[columns >= 0]
        part = Matrix(np.searchsorted(entries, matrix.starts), columns, matrix.values[entries], len(self._columns))
        self._shards.append(replace(shard, matrix=part))

    def measure(self, duals: list[Floats], curvatures: list[Floats] | None) -> None:
        """Recompute the pull, and choose s' for the next pass. `curvatures` is None before the first.

        With n rows that each respond to the weight with stiffness h, a pass closes all but 1 / (1 + s'·n·h) of the
        weight's distance, and slows the rows by 1 + s'·h. The two balance at s' = 1 / (h √n).
        """
        layout = self._layout
        self._pull, first, second = np.zeros((3, layout.n_weights))  # then n·h and n·h²
        for index, shard in enumerate(self._shards):
            q, squares = duals[index], np.square(shard.matrix.values)
            add_features(shard.matrix, layout, dual_residuals(shard, q), self._pull)
            if curvatures is None:
                stiffness = np.full(q.shape, 1 / (2 * layout.n_labels))
            else:
                stiffness = (q * (1 - q)).astype(np.float64)
                stiffness /= 1 + curvatures[index][:, None] * stiffness
            stiffness *= shard.weights[:, None]
            add_features(replace(shard.matrix, values=squares), layout, stiffness, first)
            add_features(replace(shard.matrix, values=squares * squares), layout, stiffness**2, second)
        self._one_row_steps = 1 / (second / (first + 1e-300) + 1 / self._true_steps)
        # A column's labels get one step, or their sum, which only the prior sees, would drift.
        by_column, by_weight = np.zeros(len(self._columns)), np.zeros(layout.n_weights)
        np.maximum.at(by_column, self._owners, np.sqrt(second)[self._cell_weights])
        np.maximum.at(by_weight, self._cell_weights, by_column[self._owners])
        self._steps = 1 / np.maximum(by_weight / _REACH, 1 / self._true_steps)

    def gap(self, working: WorkingWeights) -> float:
        """What these weights could still gain under their true prior: slope² / (2 · curvature).

        The strict duality gap takes the prior's curvature alone, and so stays large long after the fit is done.
        This adds the curvature of just one typical row of the column: cautious, though no longer a proof.
        """
        weights = working.read(self._dense, self._listed)
        ideal = weights + self._one_row_steps * self._slope(weights)
        allowed = ideal.copy()
        listed = self._layout.split(allowed)[1]
        listed[listed * self._layout.listed_signs < 0] = 0
        return float(((weights - allowed) * (weights + allowed - 2 * ideal) / self._one_row_steps).sum()) / 2

    def recentre(self, working: WorkingWeights, centre: Floats | None = None) -> None:
        """Centre the next pass on `centre`, by default the current weights."""
        if centre is None:
            centre = working.read(self._dense, self._listed)
        working.write(self._dense, self._listed, centre + self._steps * self._slope(centre), self._steps)

    def reset(self, working: WorkingWeights) -> None:
        """Put these weights at their prior mean."""
        working.write(self._dense, self._listed, self._mean, self._steps)

    def _slope(self, weights: Floats) -> Floats:
        return self._pull - (weights - self._mean) / self._true_steps
