"""Iterative scaling. Each iteration finds, for every weight separately, the change δ that solves

    Σ_x,y p(y | x) f(x, y) exp(δ f#(x, y)) + precision · (w + δ - mean) = Σ_data f(x, y)

where f#(x, y) is the total of all features. IIS takes f# as it is; GIS replaces it with its largest value, C.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.objective.flat import FlatObjective, posterior
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.penalty import Penalty, dot
from maxent_nlp.objective.scores import scores, sparse_arrays
from maxent_nlp.runtime.arrays import Array, Floats
from maxent_nlp.runtime.kernels import kernel
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.monitor import Fit, Monitor

_SCORE_TOLERANCE = 1e-6  # the default tolerance on a weight is this over C
_LEAST_COUNT = 1e-9  # stands for a count of 0, whose weight would be -∞
_LARGEST_TOTAL = 1e5
_LEVEL_CELLS = 1 << 17  # weights × levels, past which IIS uses fewer levels


def gis(objective: FlatObjective, start: Fit | None, monitor: Monitor) -> Fit:
    def counts(weights: Floats) -> tuple[float, Floats]:
        loss, expected = objective.model_counts(weights)
        return loss, expected[None]

    return _scale(objective, start, monitor, _levels(objective, 2)[-1:], counts)


def iis(objective: FlatObjective, start: Fit | None, monitor: Monitor) -> Fit:
    """Expected counts are gathered by level of f#, so that Newton's method needs no further pass over the data."""
    layout = objective.layout
    levels = _levels(objective, min(64, max(4, _LEVEL_CELLS // max(1, layout.n_weights))))

    def counts(weights: Floats) -> tuple[float, Floats]:
        loss, expected = 0.0, np.zeros((len(levels), layout.n_weights))
        for part_loss, part in objective.map(partial(_counts_by_level, layout, levels, weights), objective.shards):
            loss += part_loss
            expected += part
        return loss, expected

    return _scale(objective, start, monitor, levels, counts)


def _scale(
    objective: FlatObjective,
    start: Fit | None,
    monitor: Monitor,
    levels: Floats,
    counts: Callable[[Floats], tuple[float, Floats]],
) -> Fit:
    """With no prior, the textbook iteration. With one, each step starts from Nesterov's extrapolation of the last."""
    penalty, tol = objective.penalty, monitor.tolerance(_SCORE_TOLERANCE / levels[-1])
    observed = objective.empirical_counts()[1]
    weights = origin = penalty.feasible(start.weights if start else None)
    run = 0
    while not monitor.stopped:
        loss, expected = counts(origin)
        previous, weights = weights, penalty.feasible(origin + _solve(penalty, origin, observed, expected, levels))
        change = weights - origin
        loss += dot(penalty.precision, penalty.offset(origin) ** 2) / 2
        largest = float(np.abs(change).max(initial=0))
        monitor.done(loss, "largest weight change", largest, tol, 10_000, lambda now=weights: (now, None))  # type: ignore[misc]
        run = run + 1 if penalty.l2 and dot(change, weights - previous) > 0 else 0
        origin = weights + run / (run + 3) * (weights - previous)
    return monitor.fit(weights)


def _solve(penalty: Penalty, weights: Floats, observed: Floats, expected: Floats, levels: Floats) -> Floats:
    """δ for every weight, from `expected`, (n_levels, n_weights)."""
    if not penalty.l2:
        absent = np.maximum(_LEAST_COUNT - expected.sum(axis=0), 0)
        expected[-1] += absent
        observed = np.maximum(observed, _LEAST_COUNT)
        if len(levels) == 1:
            return np.log(observed / expected[0]) / levels[0]
    target = observed - penalty.precision * penalty.offset(weights)
    delta, terms = np.zeros(len(weights)), expected
    for _ in range(50):
        total, slope = terms.sum(axis=0), np.einsum("l,lm->m", levels, terms)
        step = (target - penalty.precision * delta - total) / (slope + penalty.precision + 1e-300)
        step[penalty.pinned] = 0
        growth = step * slope / (total + 1e-300)  # of the logarithm of the sum
        # Newton's method overshoots an exponential from below; a logarithmic step does not.
        far = np.flatnonzero(growth > 0.1)
        step[far] *= np.log1p(growth[far]) / growth[far]
        delta += step
        if np.abs(growth).max(initial=0) < 1e-2:  # the remaining error is of the order of its square
            break
        terms = expected * np.exp(np.minimum(levels[:, None] * delta, 200))
    return delta


def _levels(objective: FlatObjective, most: int) -> Floats:
    """The positive values of f# in ascending order or, if there are too many, a geometric grid over them."""
    found: Floats = np.zeros(0)
    exact = True
    for part in objective.map(partial(_distinct_totals, objective.layout), objective.shards):
        found = np.union1d(found, part)
        if len(found) > most:
            found, exact = found[[0, -1]], False
    if not len(found):
        return np.ones(1)
    if found[-1] > _LARGEST_TOTAL:
        raise TrainingError(
            f"An example's features add up to {found[-1]:.3g}, and iterative scaling takes steps of one over that. "
            "Use the trainer 'lbfgs'."
        )
    return found if exact else np.geomspace(found[0], found[-1], most)


def _totals(layout: WeightLayout, shard: Shard) -> Floats:
    return scores(shard.matrix, layout, np.ones(layout.n_weights))


def _distinct_totals(layout: WeightLayout, shard: Shard) -> Floats:
    used = shard.weights > 0
    if (shard.matrix.values[used.repeat(np.diff(shard.matrix.starts))] < 0).any():
        raise TrainingError("Iterative scaling cannot handle negative feature values. Use the trainer 'lbfgs'.")
    totals = _totals(layout, shard)[used]
    return np.unique(totals[totals > 0])


def _counts_by_level(layout: WeightLayout, levels: Floats, weights: Floats, shard: Shard) -> tuple[float, Floats]:
    """A total between two levels is shared between them. exp is convex, so the step still lowers the objective."""
    loss, amounts = posterior(layout, shard, weights)
    position = np.interp(_totals(layout, shard), levels, np.arange(len(levels)))
    lower = position.astype(np.int64)
    upper_amounts = amounts * (position - lower)
    out = np.zeros((len(levels) + 1, layout.n_weights))
    arguments = layout.n_dense, lower, amounts - upper_amounts, upper_amounts, out
    _scatter_levels(
        *sparse_arrays(shard.matrix, layout), *arguments, work=2 * len(shard.matrix.columns) * layout.n_labels
    )
    return loss, out[:-1]


@kernel
def _scatter_levels(
    starts: Array, columns: Array, values: Array, cell_starts: Array, cell_labels: Array, cell_weights: Array,
    n_dense: int, lower: Array, lower_amounts: Array, upper_amounts: Array, out: Array,
) -> None:  # fmt: skip
    n_rows, n_labels = lower.shape
    for row in range(n_rows):
        for entry in range(starts[row], starts[row + 1]):
            j, x = columns[entry], values[entry] * 1.0
            dense = j < n_dense
            first, last = (0, n_labels) if dense else (cell_starts[j - n_dense], cell_starts[j - n_dense + 1])
            for cell in range(first, last):
                k = cell if dense else cell_labels[cell]
                m = j * n_labels + k if dense else n_dense * n_labels + cell_weights[cell]
                out[lower[row, k], m] += x * lower_amounts[row, k]
                out[lower[row, k] + 1, m] += x * upper_amounts[row, k]
