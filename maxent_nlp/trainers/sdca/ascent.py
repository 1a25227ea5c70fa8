"""Stochastic dual coordinate ascent: raise the entropy side of the duality one example at a time.

The duality gap bounds the distance to the optimum. It is estimated during each pass for free, and measured exactly
only when the estimate says that the fit may be done.
"""

import math
from typing import Any

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.penalty import dot
from maxent_nlp.objective.scores import add_features
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.lbfgs import lbfgs
from maxent_nlp.trainers.monitor import Fit, Monitor
from maxent_nlp.trainers.sdca.proximal import LooseColumns, dual_residuals
from maxent_nlp.trainers.sdca.weights import WorkingWeights

_SMALL = 500_000  # entries × labels, up to which passes cost next to nothing
_SMALL_TOLERANCE, _LARGE_TOLERANCE = 1e-10, 1e-3
_FLOAT32_TOLERANCE = 1e-4  # the tightest that float32 weights and duals serve
_PATIENCE = 20  # passes in which the gap must fall fourfold, or L-BFGS takes over
_MOST_PASSES = 1000
_OPEN_SHARDS, _TURNS = 32, 8


def sdca(objective: FlatObjective, start: Fit | None, monitor: Monitor) -> Fit:
    ascent = _Ascent(objective, start, monitor)
    tol, gaps = ascent.tol, []
    lag = 0.25  # the exact gap over the estimate, which sees each row before its step
    while True:
        total, gap = ascent.step()
        gaps.append(gap / total)
        measure, value = "estimated duality gap", lag * gaps[-1]
        if value < tol and monitor.certify:
            total, exact = ascent.evaluate()
            measure, value, lag = "duality gap", exact / total, min(1.0, exact / gap) if gap > 0 else 1.0
        if monitor.done(total, measure, max(value, 0.0), tol, _MOST_PASSES, ascent.snapshot):
            return monitor.fit(ascent.working.vector(), ascent.state)
        if len(gaps) > _PATIENCE and gaps[-1] > gaps[-1 - _PATIENCE] / 4:
            return _finish_with_lbfgs(objective, ascent, monitor, math.sqrt(tol * total) / 10)


def _finish_with_lbfgs(objective: FlatObjective, ascent: "_Ascent", monitor: Monitor, tol: float) -> Fit:
    """Dual ascent crawls when the prior is very weak or columns are badly scaled."""
    monitor.tol = tol
    weights = lbfgs(objective, Fit(ascent.working.vector()), monitor).weights
    monitor.stopped += ", in lbfgs, which took over when dual ascent slowed"
    return monitor.fit(weights, ascent.state)


class _Ascent:
    """The duals of every row, the weights that they imply, and passes over them."""

    def __init__(self, objective: FlatObjective, start: Fit | None, monitor: Monitor) -> None:
        self._shards, layout, l2 = objective.shards, objective.layout, objective.penalty.l2
        self._loose = LooseColumns(layout, l2)
        self._rows: list[Ints] = []
        targets, row_weights, entries, soft = [], [], 0, {}
        for index, shard in enumerate(self._shards):
            self._loose.collect(shard)
            if shard.distributions is not None:
                soft[index] = shard.distributions
            self._rows.append(np.flatnonzero(shard.weights > 0))
            targets.append(np.array(shard.targets))
            entries += len(shard.matrix.columns)
            row_weights.append(np.array(shard.weights))
        self._total_weight = sum(float(part.sum()) for part in row_weights) or 1.0
        small = entries * layout.n_labels <= _SMALL
        self.tol = monitor.tolerance(_SMALL_TOLERANCE if small else _LARGE_TOLERANCE)
        dtype: Any = np.float64 if small or self.tol < _FLOAT32_TOLERANCE else np.float32
        kernels.expect(10 * entries * layout.n_labels)

        bounds = offsets(np.array([len(part) for part in targets], np.int64))
        self.state: Floats = np.zeros((bounds[-1], layout.n_labels), dtype)
        self._duals = np.split(self.state, bounds[1:-1])
        self._curvatures: list[Floats] = [np.zeros(len(part)) for part in targets]
        pull = None
        if start is None or start.state is None or soft:  # `_shrink` needs a single label for each row
            for duals, labels in zip(self._duals, targets, strict=False):
                duals[np.arange(len(labels)), labels] = 1
            for index, distributions in soft.items():
                self._duals[index][:] = distributions
        elif start.state.shape != self.state.shape:
            raise TrainingError("A warm start needs the same rows and labels as the fit that it starts from.")
        else:
            self.state[:] = start.state
            self.state /= self.state.sum(axis=1, keepdims=True)  # float32 duals sum to 1 only roughly
            pull = np.zeros(layout.n_weights, dtype)
            for shard, duals in zip(self._shards, self._duals, strict=False):
                add_features(shard.matrix, layout, dual_residuals(shard, duals), pull)
        self.working = WorkingWeights(layout, l2, dtype, pull)
        if pull is not None:
            self._shrink(np.concatenate(targets), np.concatenate(row_weights))
        self._loose.measure(self._duals, None)
        self._centre = None if start is None else self._loose.select(start.weights)
        self._skip = 0.1 * self.tol * math.log(layout.n_labels)
        self._random = np.random.default_rng(0)

    def _shrink(self, targets: Ints, row_weights: Floats) -> None:
        """Under a weaker prior, old duals imply far too large weights: move them to onehot(y) + t · (q - onehot(y)).

        t maximises the dual Σ H(q) - t² · penalty, here taken without prior means and loose columns.
        """
        self._loose.reset(self.working)
        own = np.arange(len(targets)), targets
        self.state[own] = 0
        wrong = self.state.sum(axis=1, dtype=np.float64)
        spread = -dot(row_weights, np.concatenate([np.einsum("ik,ik->i", q, np.log(q + 1e-30)) for q in self._duals]))
        t = np.geomspace(1, 0.01, 25)
        rests = (np.maximum(1 - share * wrong, 1e-30) for share in t)
        entropy = t * (spread - dot(row_weights, wrong) * np.log(t))
        entropy -= [dot(row_weights, rest * np.log(rest)) for rest in rests]
        best = float(t[np.argmax(entropy - t * t * self.working.penalty())])
        self.state *= best
        self.state[own] = np.maximum(1 - best * wrong, 0)
        self.working.scale(best)

    def step(self) -> tuple[float, float]:
        """One pass in random order. Returns estimates of the objective and the gap."""
        self._loose.recentre(self.working, self._centre)
        self._centre = None
        sums = np.zeros(2)
        # Shards take turns: run whole, each would settle the common columns at a level of its own.
        shuffled = self._random.permutation(len(self._rows)).tolist()
        n_groups = -(-len(shuffled) // _OPEN_SHARDS)
        for group in (shuffled[first::n_groups] for first in range(n_groups)):
            opened = [(index, self._shards[index], self._random.permutation(self._rows[index])) for index in group]
            turns = _TURNS if len(group) > 1 else 1
            for turn in range(turns):
                for index, shard, order in opened:
                    part = order[len(order) * turn // turns : len(order) * (turn + 1) // turns]
                    sums += self._sweep(index, shard, part, self._skip)
            del opened  # or two groups would be in memory at once
        self._loose.measure(self._duals, self._curvatures)
        self._penalty = self.working.penalty()
        # Rows left alone hold a small share of the gap: of this one, or of the one to be reached.
        self._skip = max(0.1 * self.tol * (sums[0] + self._penalty), 0.02 * sums[1]) / self._total_weight
        return self._totals(*sums.tolist())

    def evaluate(self) -> tuple[float, float]:
        """The exact objective and gap."""
        sums = np.zeros(2)
        for index, rows in enumerate(self._rows):
            sums += self._sweep(index, self._shards[index], rows, math.inf)
        return self._totals(*sums.tolist())

    def snapshot(self) -> tuple[Floats, Floats]:
        return self.working.vector(), self.state.copy()

    def _sweep(self, index: int, shard: Shard, order: Ints, skip: float) -> tuple[float, float]:
        return self.working.sweep(shard, order, self._duals[index], self._curvatures[index], skip)

    def _totals(self, loss: float, gap: float) -> tuple[float, float]:
        return max(loss + self._penalty, 1e-300), gap + self._loose.gap(self.working)
