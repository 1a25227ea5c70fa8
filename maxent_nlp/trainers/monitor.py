"""What every trainer shares: its result, its history and the decision to stop.

A trainer calls `monitor.record` after each iteration until `monitor.stopped` is set, and then returns
`monitor.result(weights)`. It may also end the run for a reason of its own, with `monitor.stop`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from maxent_nlp.errors import TrainingError
from maxent_nlp.runtime.arrays import Array, Floats

_RECENT_ITERATIONS = 6  # the time left is estimated from these
_FLOAT64_DIGITS = 17


@dataclass(frozen=True)
class Record:
    """One iteration of a trainer's history."""

    iteration: int  # from 1
    objective: float  # sdca estimates it during the pass; gis and iis give it at the point that they step from
    measure: str  # the name of what the trainer compares with its tolerance, such as "duality gap"
    value: float  # the value of that measure


@dataclass(frozen=True)
class Fit:
    """A trainer's result: the weights, and how the run went. A later run can warm start from it."""

    weights: Floats  # (n_weights,); float64, or float32 from adagrad and from sdca on a large problem
    stopped: str = ""  # why the trainer stopped, as a phrase
    converged: bool = False
    history: list[Record] = field(default_factory=list)  # this run's iterations, without those before a warm start
    # What else a warm start needs. For sdca: each row's dual in shard order, from `Duals.to_state`.
    state: Array | None = None


# Returns the current `weights` and `state` of a Fit. It is a function so that they are built only for a checkpoint.
Snapshot = Callable[[], tuple[Floats, Floats | None]]
# Runs after each iteration, and receives a function that makes the Fit so far.
IterationCallback = Callable[[Callable[[], Fit]], object]


def weights_snapshot(weights: Floats) -> Snapshot:
    """Return the snapshot for a trainer that can resume from its weights alone. They are not copied."""
    return lambda: (weights, None)


@dataclass
class Monitor:
    """The caller's settings for one run of a trainer, and the run so far."""

    max_iter: int | None = None  # None leaves the choice to the trainer
    tol: float | None = None  # None leaves the choice to the trainer
    certify: bool = True  # whether a trainer that estimates its measure must compute it exactly before it stops
    on_iteration: IterationCallback | None = None
    advance_bar: Callable[[int, int | None], object] = lambda units, total: None  # moves the progress bar

    history: list[Record] = field(default_factory=list)
    stopped: str = ""  # why the run is over; empty while it goes on
    converged: bool = False

    def tolerance(self, default: float) -> float:
        """Return the caller's tolerance, or the trainer's `default` if the caller set none."""
        return default if self.tol is None else self.tol

    def record(
        self,
        *,
        objective: float,
        measure: str,
        value: float,
        tol: float,
        default_max_iter: int,
        snapshot: Snapshot | None,
    ) -> None:
        """Add an iteration to the history, and set `stopped` if it is the last.

        The run converges when `value`, which messages call `measure`, is under `tol`. Otherwise it ends after the
        caller's `max_iter` iterations, or after `default_max_iter` if the caller set none.
        `snapshot` is None for a trainer that cannot resume from a checkpoint.
        """
        if not (math.isfinite(objective) and math.isfinite(value)):
            raise TrainingError("Training overflowed: a feature value or an example weight is too large or not finite.")
        iteration = len(self.history) + 1
        max_iter = self.max_iter or default_max_iter
        self.history.append(Record(iteration, objective, measure, value))
        if value < tol:
            digits = _digits_to_tell_apart(value, tol)  # never "0.01 is under 0.01"
            self.stop(f"{measure} {value:.{digits}g} is under {tol:.{digits}g}", converged=True)
        elif iteration >= max_iter:
            self.stop(f"reached the limit of {iteration} iterations with {measure} {value:.2g}", converged=False)
        self.advance_bar(1, self._expected_iterations(tol, max_iter))
        if self.on_iteration is not None and snapshot is not None:
            self.on_iteration(lambda: self.result(*snapshot()))

    def stop(self, reason: str, converged: bool) -> None:
        """End the run, for a reason that the user will read."""
        self.stopped = reason
        self.converged = converged

    def result(self, weights: Floats, state: Floats | None = None) -> Fit:
        """Return the Fit with these weights and the run so far."""
        return Fit(weights, self.stopped or "still running", self.converged, list(self.history), state)

    def _expected_iterations(self, tol: float, max_iter: int) -> int | None:
        """Return how many iterations there will be in all, if the measure keeps falling at its recent rate."""
        recent = [record.value for record in self.history[-_RECENT_ITERATIONS:]]
        if not 0 < tol < recent[-1] < recent[0]:
            return None
        rate = math.log(recent[0] / recent[-1]) / (len(recent) - 1)
        remaining = math.ceil(math.log(recent[-1] / tol) / max(rate, 1e-9))
        return min(max_iter, len(self.history) + remaining)


def _digits_to_tell_apart(a: float, b: float) -> int:
    return next(n for n in range(2, _FLOAT64_DIGITS + 1) if f"{a:.{n}g}" != f"{b:.{n}g}")
