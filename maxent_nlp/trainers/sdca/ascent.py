"""Stochastic dual coordinate ascent: raise the entropy side of the duality one example at a time.

The duality gap bounds the distance to the optimum. It is estimated during each pass for free, and measured exactly
only when the estimate says that the fit may be done.
"""

import math

import numpy as np

from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import add_features
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.memory import allowed_bytes, spare_bytes
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.lbfgs import lbfgs
from maxent_nlp.trainers.monitor import Fit, Monitor
from maxent_nlp.trainers.registry import TRAINERS, shortlist_length
from maxent_nlp.trainers.sdca.duals import Duals, dual_residuals
from maxent_nlp.trainers.sdca.proximal import WeakPriorColumns
from maxent_nlp.trainers.sdca.weights import WorkingWeights

_SMALL_PROBLEM = 500_000  # entries × labels, up to which passes cost next to nothing
_SMALL_TOLERANCE, _LARGE_TOLERANCE = 1e-10, 1e-3
_FLOAT32_TOLERANCE = 1e-4  # the tightest that float32 weights and duals serve
_PATIENCE, _MIN_GAP_FALL = 20, 4  # the gap must fall fourfold in 20 passes, or L-BFGS takes over if it has room
_MAX_PASSES = 1000
_MAX_OPEN_SHARDS = 32  # how many shards are in memory at once
_TURNS = 8  # a pass comes back to each open shard this many times
# The rows that a pass skips hold at most this share of the gap to be reached, or this share of the current gap.
_SKIPPED_OF_TARGET, _SKIPPED_OF_CURRENT = 0.1, 0.02


def sdca(objective: FlatObjective, start: Fit | None, monitor: Monitor) -> Fit:
    """Minimise the objective until the duality gap, as a share of the objective, is under the tolerance."""
    ascent = _Ascent(objective, start, monitor)
    estimates = []  # the relative gap that each pass estimated
    correction = 0.25  # the exact gap over the estimate, which sees each row before its step
    while True:
        value, estimated_gap = ascent.run_pass()
        estimates.append(estimated_gap / value)
        measure = "estimated duality gap"
        relative_gap = correction * estimates[-1]
        if relative_gap < ascent.tol and monitor.certify:
            value, exact_gap = ascent.evaluate()
            measure = "duality gap"
            relative_gap = exact_gap / value
            correction = min(1.0, exact_gap / estimated_gap) if estimated_gap > 0 else 1.0
        monitor.record(
            objective=value,
            measure=measure,
            value=max(relative_gap, 0.0),
            tol=ascent.tol,
            default_max_iter=_MAX_PASSES,
            snapshot=ascent.snapshot,
        )
        if monitor.stopped:
            return monitor.result(ascent.weights.to_vector(), ascent.duals.to_state())
        has_slowed = len(estimates) > _PATIENCE and estimates[-1] > estimates[-1 - _PATIENCE] / _MIN_GAP_FALL
        if has_slowed and objective.layout.n_weights * TRAINERS["lbfgs"].weight_bytes < spare_bytes(allowed_bytes()):
            # The square of L-BFGS's scaled gradient is of the order of the gap.
            return _finish_with_lbfgs(objective, ascent, monitor, tol=math.sqrt(ascent.tol * value) / 10)


def _finish_with_lbfgs(objective: FlatObjective, ascent: "_Ascent", monitor: Monitor, tol: float) -> Fit:
    """Hand the fit to L-BFGS. Dual ascent crawls when the prior is very weak or columns are badly scaled."""
    monitor.tol = tol
    weights = lbfgs(objective, Fit(ascent.weights.to_vector()), monitor).weights
    monitor.stopped += ", in lbfgs, which took over when dual ascent slowed"
    return monitor.result(weights, ascent.duals.to_state())


class _ShardSummary:
    """What the ascent needs of the shards before its first pass, read in one visit to each."""

    def __init__(self, objective: FlatObjective, weak_columns: WeakPriorColumns) -> None:
        """Read the shards, and let `weak_columns` copy its part of each."""
        self.n_entries = 0
        self.targets: list[Ints] = []
        self.row_weights: list[Floats] = []
        self.distributions: dict[int, Floats] = {}  # by shard, for those whose targets are distributions
        for index, shard in enumerate(objective.shards):
            weak_columns.add_shard(shard)
            self.n_entries += len(shard.matrix.columns)
            self.targets.append(np.array(shard.targets))
            self.row_weights.append(np.array(shard.weights))
            if shard.distributions is not None:
                self.distributions[index] = shard.distributions


class _Ascent:
    """The duals of every row, the weights that they imply, and passes over them."""

    def __init__(self, objective: FlatObjective, start: Fit | None, monitor: Monitor) -> None:
        layout = objective.layout
        l2 = objective.penalty.l2
        self._shards = objective.shards
        self._weak_columns = WeakPriorColumns(layout, l2)
        summary = _ShardSummary(objective, self._weak_columns)
        self._used_rows = [np.flatnonzero(row_weights > 0) for row_weights in summary.row_weights]
        self._total_weight = sum(float(row_weights.sum()) for row_weights in summary.row_weights) or 1.0

        is_small = summary.n_entries * layout.n_labels <= _SMALL_PROBLEM
        self.tol = monitor.tolerance(_SMALL_TOLERANCE if is_small else _LARGE_TOLERANCE)
        dtype = np.float64 if is_small or self.tol < _FLOAT32_TOLERANCE else np.float32

        shard_starts = offsets(np.array([len(targets) for targets in summary.targets], np.int64))
        targets = np.concatenate(summary.targets)
        length = None if summary.distributions or is_small else shortlist_length(layout.n_labels, self.tol)
        self.duals = Duals.at_targets(targets, layout.n_labels, dtype, length)
        self._shard_duals = self.duals.split(shard_starts)
        self._curvatures: list[Floats] = [np.zeros(len(targets)) for targets in summary.targets]
        if start is None or start.state is None or summary.distributions:  # shrinking needs one label for each row
            for index, distributions in summary.distributions.items():
                self._shard_duals[index].masses[:] = distributions
            self.weights = WorkingWeights(layout, l2, dtype, residual_sums=None)
        else:
            self.duals.load(start.state)
            self.weights = WorkingWeights(layout, l2, dtype, self._residual_sums(layout))
            self._shrink_duals(targets, np.concatenate(summary.row_weights))

        self._weak_columns.update(self._shard_duals, curvatures=None)
        self._first_centre = None if start is None else self._weak_columns.select(start.weights)
        # Before the first pass, the loss of a row is about log(n_labels).
        self._skip_below = _SKIPPED_OF_TARGET * self.tol * math.log(layout.n_labels)
        self._random = np.random.default_rng(0)

    def run_pass(self) -> tuple[float, float]:
        """Visit every row once, in random order. Return estimates of the objective and the gap."""
        self._weak_columns.recentre(self.weights, self._first_centre)
        self._first_centre = None
        sums = np.zeros(2)  # the loss and the gap
        shuffled = self._random.permutation(len(self._used_rows)).tolist()
        n_groups = math.ceil(len(shuffled) / _MAX_OPEN_SHARDS)
        for first in range(n_groups):
            self._sweep_in_turns(shuffled[first::n_groups], sums)
        loss, gap = sums
        self._weak_columns.update(self._shard_duals, self._curvatures)
        self._penalty = self.weights.penalty()
        skipped_gap = max(_SKIPPED_OF_TARGET * self.tol * (loss + self._penalty), _SKIPPED_OF_CURRENT * gap)
        self._skip_below = skipped_gap / self._total_weight
        return self._objective_and_gap(float(loss), float(gap))

    def evaluate(self) -> tuple[float, float]:
        """Return the exact objective and gap after the last pass."""
        sums = np.zeros(2)
        for index, rows in enumerate(self._used_rows):
            sums += self._sweep(index, self._shards[index], rows, skip_below=math.inf)
        return self._objective_and_gap(*sums.tolist())

    def snapshot(self) -> tuple[Floats, Floats]:
        """Return copies of the weights and the duals."""
        return self.weights.to_vector(), self.duals.to_state().copy()

    def _residual_sums(self, layout: WeightLayout) -> Floats:
        """Return Σ_rows weight · (f(x, y) - E_q f(x, ·)), (n_weights,)."""
        sums = np.zeros(layout.n_weights, self.duals.masses.dtype)
        for shard, duals in zip(self._shards, self._shard_duals, strict=False):
            add_features(shard.matrix, layout, dual_residuals(shard, duals.table()), sums)
        return sums

    def _shrink_duals(self, targets: Ints, row_weights: Floats) -> None:
        """Move each dual towards its true label, and the weights with them.

        Under a weaker prior, the old duals would imply far too large weights. The penalty that decides how far is
        taken without prior means and weak-prior columns.
        """
        self._weak_columns.reset(self.weights)
        self.weights.scale(self.duals.shrink(self._shard_duals, targets, row_weights, self.weights.penalty()))

    def _sweep_in_turns(self, group: list[int], sums: Floats) -> None:
        """Open a group of shards, sweep their rows in random order, and add their loss and gap to `sums`.

        The shards take turns: run whole, each would settle the common columns at a level of its own.
        """
        opened = [(index, self._shards[index], self._random.permutation(self._used_rows[index])) for index in group]
        n_turns = _TURNS if len(group) > 1 else 1
        for turn in range(n_turns):
            for index, shard, order in opened:
                rows = order[len(order) * turn // n_turns : len(order) * (turn + 1) // n_turns]
                sums += self._sweep(index, shard, rows, self._skip_below)

    def _sweep(self, index: int, shard: Shard, order: Ints, skip_below: float) -> tuple[float, float]:
        return self.weights.sweep(shard, order, self._shard_duals[index], self._curvatures[index], skip_below)

    def _objective_and_gap(self, loss: float, gap: float) -> tuple[float, float]:
        """Add the penalty to the rows' loss, and the weak-prior columns' share to their gap."""
        value = max(loss + self._penalty, 1e-300)  # the gap is divided by it
        return value, gap + self._weak_columns.gap(self.weights)
