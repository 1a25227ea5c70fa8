"""Iterative scaling. Each iteration finds, for every weight separately, the change δ that solves

    Σ_x,y p(y | x) f(x, y) exp(δ f#(x, y)) + precision · (w + δ - mean) = Σ_data f(x, y)

where f#(x, y) is the total of all features. IIS takes f# as it is; GIS replaces it with its largest value, C.
A level is one value of f#, so GIS has a single level.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.objective.flat import FlatObjective, posterior
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.penalty import Penalty, dot
from maxent_nlp.objective.scores import compute_scores, sparse_arrays
from maxent_nlp.runtime.arrays import Array, Floats
from maxent_nlp.runtime.kernels import kernel
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.monitor import Fit, Monitor, weights_snapshot

_SCORE_TOLERANCE = 1e-6  # the default tolerance on a weight is this over C
_MIN_COUNT = 1e-9  # stands for a count of 0, whose weight would be -∞
_MAX_TOTAL = 1e5  # the largest C that is accepted
_MIN_LEVELS, _MAX_LEVELS = 4, 64
_LEVEL_CELLS = 1 << 17  # weights × levels, past which IIS uses fewer levels
_MAX_NEWTON_STEPS = 50
_MAX_EXPONENT = 200  # keeps exp from overflowing
_TINY = 1e-300  # keeps a divisor from being 0

# From weights to the negative log-likelihood and the model's expected counts, (n_levels, n_weights).
_ExpectedCounts = Callable[[Floats], tuple[float, Floats]]


def gis(objective: FlatObjective, start: Fit | None, monitor: Monitor) -> Fit:
    """Minimise the objective by generalised iterative scaling."""

    def expected_counts(weights: Floats) -> tuple[float, Floats]:
        loss, expected = objective.model_counts(weights)
        return loss, expected[None]

    top_level = _levels(objective, max_levels=2)[-1:]
    return _iterate(objective, start, monitor, top_level, expected_counts)


def iis(objective: FlatObjective, start: Fit | None, monitor: Monitor) -> Fit:
    """Minimise the objective by improved iterative scaling.

    Expected counts are gathered by level of f#, so that Newton's method needs no further pass over the data.
    """
    layout = objective.layout
    affordable_levels = _LEVEL_CELLS // max(1, layout.n_weights)
    levels = _levels(objective, max_levels=min(_MAX_LEVELS, max(_MIN_LEVELS, affordable_levels)))

    def expected_counts(weights: Floats) -> tuple[float, Floats]:
        loss = 0.0
        expected = np.zeros((len(levels), layout.n_weights))
        count_shard = partial(_counts_by_level, layout, levels, weights)
        for shard_loss, shard_counts in objective.map(count_shard, objective.shards):
            loss += shard_loss
            expected += shard_counts
        return loss, expected

    return _iterate(objective, start, monitor, levels, expected_counts)


def _iterate(
    objective: FlatObjective, start: Fit | None, monitor: Monitor, levels: Floats, expected_counts: _ExpectedCounts
) -> Fit:
    """Take scaling steps until no weight changes by as much as the tolerance.

    With no prior this is the textbook iteration. With one, each step starts from Nesterov's extrapolation of the last.
    """
    penalty = objective.penalty
    tol = monitor.tolerance(_SCORE_TOLERANCE / levels[-1])
    _, observed = objective.empirical_counts()
    weights = origin = penalty.feasible_weights(None if start is None else start.weights)
    streak = 0  # steps since the momentum was last restarted
    while not monitor.stopped:
        loss, expected = expected_counts(origin)
        previous = weights
        weights = penalty.feasible_weights(origin + _solve_deltas(penalty, origin, observed, expected, levels))
        change = weights - origin
        monitor.record(
            objective=loss + dot(penalty.precision, penalty.minus_mean(origin) ** 2) / 2,
            measure="largest weight change",
            value=float(np.abs(change).max(initial=0)),
            tol=tol,
            default_max_iter=10_000,
            snapshot=weights_snapshot(weights),
        )
        keeps_momentum = penalty.l2 > 0 and dot(change, weights - previous) > 0
        streak = streak + 1 if keeps_momentum else 0
        origin = weights + streak / (streak + 3) * (weights - previous)
    return monitor.result(weights)


def _solve_deltas(penalty: Penalty, weights: Floats, observed: Floats, expected: Floats, levels: Floats) -> Floats:
    """Return δ for every weight, by Newton's method. `expected` is (n_levels, n_weights), and may be changed."""
    if not penalty.l2:
        expected[-1] += np.maximum(_MIN_COUNT - expected.sum(axis=0), 0)
        observed = np.maximum(observed, _MIN_COUNT)
        if len(levels) == 1:  # the textbook's closed form for GIS
            return np.log(observed / expected[0]) / levels[0]
    target = observed - penalty.precision * penalty.minus_mean(weights)
    delta = np.zeros(len(weights))
    terms = expected  # expected · exp(δ · level)
    for _ in range(_MAX_NEWTON_STEPS):
        total = terms.sum(axis=0)
        slope = np.einsum("l,lm->m", levels, terms)
        step = (target - penalty.precision * delta - total) / (slope + penalty.precision + _TINY)
        step[penalty.pinned] = 0
        growth = step * slope / (total + _TINY)  # how much the step adds to log(total)
        # Newton's method overshoots an exponential from below; a logarithmic step does not.
        far = np.flatnonzero(growth > 0.1)
        step[far] *= np.log1p(growth[far]) / growth[far]
        delta += step
        if np.abs(growth).max(initial=0) < 1e-2:  # the remaining error is of the order of its square
            break
        terms = expected * np.exp(np.minimum(levels[:, None] * delta, _MAX_EXPONENT))
    return delta


def _levels(objective: FlatObjective, max_levels: int) -> Floats:
    """Return the positive values of f# in ascending order or, if there are too many, a geometric grid over them."""
    totals: Floats = np.zeros(0)
    has_all_totals = True
    for shard_totals in objective.map(partial(_distinct_totals, objective.layout), objective.shards):
        totals = np.union1d(totals, shard_totals)
        if len(totals) > max_levels:
            totals = totals[[0, -1]]  # the grid needs only the ends
            has_all_totals = False
    if not len(totals):
        return np.ones(1)
    if totals[-1] > _MAX_TOTAL:
        raise TrainingError(
            f"An example's features add up to {totals[-1]:.3g}, and iterative scaling takes steps of one over that. "
            "Use the trainer 'lbfgs'."
        )
    return totals if has_all_totals else np.geomspace(totals[0], totals[-1], max_levels)


def _feature_totals(layout: WeightLayout, shard: Shard) -> Floats:
    """Return f#(x, y), (n_rows, n_labels)."""
    return compute_scores(shard.matrix, layout, np.ones(layout.n_weights))


def _distinct_totals(layout: WeightLayout, shard: Shard) -> Floats:
    """Return the positive values of f# on the rows that have weight. Refuse negative features in those rows."""
    is_used_row = shard.weights > 0
    is_used_entry = is_used_row.repeat(np.diff(shard.matrix.starts))
    if (shard.matrix.values[is_used_entry] < 0).any():
        raise TrainingError("Iterative scaling cannot handle negative feature values. Use the trainer 'lbfgs'.")
    totals = _feature_totals(layout, shard)[is_used_row]
    return np.unique(totals[totals > 0])


def _counts_by_level(layout: WeightLayout, levels: Floats, weights: Floats, shard: Shard) -> tuple[float, Floats]:
    """Return a shard's negative log-likelihood, and its expected counts, (n_levels, n_weights).

    A total between two levels is shared between them. exp is convex, so the step still lowers the objective.
    """
    loss, amounts = posterior(layout, shard, weights)
    position = np.interp(_feature_totals(layout, shard), levels, np.arange(len(levels)))
    lower_levels = position.astype(np.int64)
    upper_amounts = amounts * (position - lower_levels)
    lower_amounts = amounts - upper_amounts
    counts = np.zeros((len(levels) + 1, layout.n_weights))  # the spare last row takes the zeros above the top level
    _scatter_levels(
        *sparse_arrays(shard.matrix, layout), layout.n_dense, lower_levels, lower_amounts, upper_amounts, counts,
    )  # fmt: skip
    return loss, counts[:-1]


@kernel
def _scatter_levels(
    starts: Array, columns: Array, values: Array, cell_starts: Array, cell_labels: Array, cell_weights: Array,
    n_dense: int, lower_levels: Array, lower_amounts: Array, upper_amounts: Array, counts: Array,
) -> None:  # fmt: skip
    """Add amount · f(x, y) to counts[level, weight], at each (row, label)'s lower level and at the one above it."""
    n_rows, n_labels = lower_levels.shape
    for row in range(n_rows):
        for entry in range(starts[row], starts[row + 1]):
            j, x = columns[entry], values[entry] * 1.0
            is_dense = j < n_dense
            first = 0 if is_dense else cell_starts[j - n_dense]
            stop = n_labels if is_dense else cell_starts[j - n_dense + 1]
            for cell in range(first, stop):
                k = cell if is_dense else cell_labels[cell]
                m = j * n_labels + k if is_dense else n_dense * n_labels + cell_weights[cell]
                counts[lower_levels[row, k], m] += x * lower_amounts[row, k]
                counts[lower_levels[row, k] + 1, m] += x * upper_amounts[row, k]
