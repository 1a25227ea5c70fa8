"""What every trainer shares: its result, its history and the decision to stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from maxent_nlp.errors import TrainingError
from maxent_nlp.runtime.arrays import Floats


@dataclass(frozen=True)
class Record:
    iteration: int  # from 1
    objective: float  # sdca estimates it during the pass; gis and iis give it at the point that they step from
    measure: str  # what the trainer compares with its tolerance
    value: float


@dataclass(frozen=True)
class Fit:
    weights: Floats  # float64, or float32 from sdca on a large problem
    stopped: str = ""  # why, as a phrase
    converged: bool = False
    history: list[Record] = field(default_factory=list)  # of this call alone
    state: Floats | None = None  # sdca: each row's dual distribution, (n_rows, n_labels), in shard order


Checkpoint = Callable[[Callable[[], Fit]], object]
Snapshot = Callable[[], tuple[Floats, Floats | None]]  # the current weights and state


@dataclass
class Monitor:
    """The caller's settings, where None leaves the choice to the trainer, and the run so far."""

    max_iter: int | None = None
    tol: float | None = None
    certify: bool = True
    on_iteration: Checkpoint | None = None
    advance: Callable[[int, int | None], object] = lambda units, total: None
    history: list[Record] = field(default_factory=list)
    stopped: str = ""
    converged: bool = False

    def tolerance(self, default: float) -> float:
        return default if self.tol is None else self.tol

    def done(
        self, objective: float, measure: str, value: float, tol: float, limit: int, snapshot: Snapshot | None
    ) -> bool:
        """Record an iteration and say whether it is the last. `limit` applies when the caller set none.

        `snapshot` is None for a trainer that cannot carry on from a checkpoint.
        """
        if not (math.isfinite(objective) and math.isfinite(value)):
            raise TrainingError("Training overflowed: a feature value or an example weight is too large or not finite.")
        self.history.append(Record(len(self.history) + 1, objective, measure, value))
        if value < tol:
            digits = next(n for n in range(2, 18) if f"{value:.{n}g}" != f"{tol:.{n}g}")  # never "0.01 is under 0.01"
            self.stop(f"{measure} {value:.{digits}g} is under {tol:.{digits}g}", converged=True)
        elif len(self.history) >= (self.max_iter or limit):
            self.stop(f"reached the limit of {len(self.history)} iterations with {measure} {value:.2g}", False)
        self.advance(1, self._expected_iterations(tol, self.max_iter or limit))
        if self.on_iteration is not None and snapshot is not None:
            self.on_iteration(lambda: self.fit(*snapshot()))
        return bool(self.stopped)

    def _expected_iterations(self, tol: float, limit: int) -> int | None:
        """For the time left: how many there will be if the measure keeps falling at its recent rate."""
        recent = [record.value for record in self.history[-6:]]
        if not 0 < tol < recent[-1] < recent[0]:
            return None
        rate = math.log(recent[0] / recent[-1]) / (len(recent) - 1)
        return min(limit, len(self.history) + math.ceil(math.log(recent[-1] / tol) / max(rate, 1e-9)))

    def stop(self, reason: str, converged: bool) -> None:
        self.stopped, self.converged = reason, converged

    def fit(self, weights: Floats, state: Floats | None = None) -> Fit:
        return Fit(weights, self.stopped or "still running", self.converged, list(self.history), state)
