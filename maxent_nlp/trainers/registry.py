"""The trainers by name: what each can handle, which to choose, and the one call that runs any of them.

To add a trainer, write a function `(objective, start, monitor) -> Fit` in a module of its own, and give it an entry in
`TRAINERS`. A gradient method needs only a direction, since `descend` has the line search, L1, signs and stopping:

    def steepest(objective: Objective, start: Fit | None, monitor: Monitor) -> Fit:
        def direction(point: Point, previous: Point | None, precondition: Preconditioner) -> Floats:
            return -precondition(point.subgradient)

        return descend(objective, start, monitor, direction, default_max_iter=20_000)

    "steepest": Trainer(function="maxent_nlp.trainers.steepest.steepest", tagging_tolerance=1e-2),

`objective` is what to minimise (see `objective/protocol.py`). `start` is an earlier result to warm start from, and must
be left unchanged. `monitor` holds the user's limits and decides when to stop. A trainer with a loop of its own calls
`monitor.record` after each iteration until `monitor.stopped`, and returns `monitor.result`, as `descend` does. It lists
what it cannot handle under `cannot`.
"""

import importlib
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum

from maxent_nlp.errors import TrainingError, did_you_mean, warn
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.protocol import Objective
from maxent_nlp.runtime import progress
from maxent_nlp.trainers.monitor import Fit, IterationCallback, Monitor

TrainerFunction = Callable[[Objective, Fit | None, Monitor], Fit]

# With many labels and a loose tolerance, a row's dual covers only its true label and its likeliest rivals.
_SHORTLIST_LENGTH = 128
_MAX_LABELS_IN_FULL = 256
_MIN_SHORTLIST_TOLERANCE = 1e-2


class Need(Enum):
    """Something that a job may require of its trainer. Each value completes "The trainer cannot handle ..."."""

    NO_PRIOR = "l2 = 0"
    L2 = "an L2 penalty"
    L1 = "an L1 penalty"
    TOLERANCE = "a tolerance"
    REAL_VALUES = "real values"
    NEGATIVE_VALUES = "negative feature values"
    SIGNS = "weights with a fixed sign"
    DISTRIBUTED = "distributed data"  # the shards are on other machines, and reached only through `objective.map`
    SEQUENCES = "a sequence model"  # a CRF, whose objective is a `ChainObjective`
    FLAT = "a classifier or the Markov model"  # independent rows, whose objective is a `FlatObjective`


@dataclass(frozen=True, kw_only=True)
class Trainer:
    """All that the rest of the package may know of a trainer. The defaults suit one that follows the full gradient."""

    # The dotted path of its `TrainerFunction`. The module is imported only when the trainer runs.
    function: str
    # A job with any of these needs is refused, with the name of a trainer that would work.
    cannot: tuple[Need, ...] = ()
    # It is never the default for a job with any of these needs, but the user may still name it.
    avoids: tuple[Need, ...] = ()
    # Whether, at l2 = 0, only the (feature, label) pairs seen in training get a weight by default.
    observed_without_prior: bool = False

    # Memory for each weight, with its working copies, the prior mean and the fits that tuning keeps.
    weight_bytes: int = 200
    # Whether it keeps dual variables, which take a few numbers for each example and label.
    keeps_duals: bool = False
    # Whether it uses only one core, so that it pays to run several fits at once.
    is_single_threaded: bool = False

    # Looser tolerances, for fits that need not reach one exact optimum. None keeps the trainer's default.
    trial_tolerance: float | None = None  # while tuning l2, where a loose fit ranks the penalties just as well
    final_tolerances: tuple[float | None, float | None] = (None, None)  # after tuning: (for few rows, for many rows)
    tagging_tolerance: float | None = None  # for a tagger whose l2 was not set

    @property
    def has_penalty(self) -> bool:
        """Tell whether it uses an L2 penalty. If not, it runs a set number of passes and has no optimum to reach."""
        return Need.L2 not in self.cannot

    @property
    def handles_sequences(self) -> bool:
        """Tell whether it can train a CRF."""
        return Need.SEQUENCES not in self.cannot

    def row_bytes(self, n_labels: int) -> int:
        """Return the memory for one example, apart from its features: up to four sets of float32 duals."""
        return 120 + 16 * n_labels if self.keeps_duals else 0


# The keys are the names that users give. The default for a job is the first trainer that neither refuses nor avoids it.
TRAINERS = {
    "adagrad": Trainer(
        function="maxent_nlp.trainers.adagrad.adagrad",
        cannot=(Need.FLAT, Need.L2, Need.L1, Need.TOLERANCE, Need.SIGNS, Need.REAL_VALUES, Need.DISTRIBUTED),
        avoids=(Need.NO_PRIOR,),
        weight_bytes=30,
        is_single_threaded=True,
    ),
    "sdca": Trainer(
        function="maxent_nlp.trainers.sdca.ascent.sdca",
        cannot=(Need.NO_PRIOR, Need.L1, Need.DISTRIBUTED, Need.SEQUENCES),
        avoids=(Need.REAL_VALUES,),  # they may be badly scaled, which only the batch trainers correct for
        weight_bytes=28,
        keeps_duals=True,
        is_single_threaded=True,
        trial_tolerance=5e-2,
        final_tolerances=(1e-4, 2e-2),
        tagging_tolerance=1e-2,
    ),
    "lbfgs": Trainer(function="maxent_nlp.trainers.lbfgs.lbfgs", tagging_tolerance=1e-2),
    "newton": Trainer(function="maxent_nlp.trainers.newton.newton", cannot=(Need.L1, Need.SIGNS, Need.SEQUENCES)),
    "gd": Trainer(function="maxent_nlp.trainers.gd.gd"),
    "iis": Trainer(
        function="maxent_nlp.trainers.iterative_scaling.iis",
        cannot=(Need.L1, Need.NEGATIVE_VALUES, Need.SEQUENCES),
        observed_without_prior=True,
    ),
    "gis": Trainer(
        function="maxent_nlp.trainers.iterative_scaling.gis",
        cannot=(Need.L1, Need.NEGATIVE_VALUES, Need.SEQUENCES),
        observed_without_prior=True,
    ),
}

FLAT_TRAINERS = [name for name, trainer in TRAINERS.items() if Need.FLAT not in trainer.cannot]


def shortlist_length(n_labels: int, tol: float | None) -> int | None:
    """Return how many labels each row's dual covers in a fit to this tolerance, or None if it covers all."""
    is_loose = tol is not None and tol >= _MIN_SHORTLIST_TOLERANCE
    return _SHORTLIST_LENGTH if is_loose and n_labels > _MAX_LABELS_IN_FULL else None


def lookup(name: str) -> Trainer:
    """Return the trainer with this name, or raise an error that lists the names."""
    if name not in TRAINERS:
        hint = did_you_mean(str(name), TRAINERS)
        raise TrainingError(f"There is no trainer '{name}'.{hint} The trainers are {', '.join(TRAINERS)}.")
    return TRAINERS[name]


def choose(
    name: str | None,
    *,
    l2: float | None,
    l1: float = 0.0,
    tolerance: bool = False,
    real_valued: bool = False,
    negative_values: bool = False,
    signed: bool = False,
    distributed: bool = False,
    sequences: bool = False,
) -> str:
    """Return `name` if that trainer can do the job, and raise if it cannot. For None, return the job's default.

    The keywords describe the job, with one flag for each `Need`. `l2=None` leaves the penalty open.
    """
    is_needed = {
        Need.NO_PRIOR: l2 == 0,
        Need.L2: bool(l2),
        Need.L1: bool(l1),
        Need.TOLERANCE: tolerance,
        Need.REAL_VALUES: real_valued,
        Need.NEGATIVE_VALUES: negative_values,
        Need.SIGNS: signed,
        Need.DISTRIBUTED: distributed,
        Need.SEQUENCES: sequences,
        Need.FLAT: not sequences,
    }
    needs = {need for need in Need if is_needed[need]}
    default = next(key for key, trainer in TRAINERS.items() if needs.isdisjoint(trainer.cannot + trainer.avoids))
    if name is None:
        return default
    unmet = [need for need in lookup(name).cannot if need in needs]
    if Need.FLAT in unmet:
        raise TrainingError(f"The trainer '{name}' is for taggers that are CRFs. Use '{default}'.")
    if unmet:
        reasons = " or ".join(need.value for need in unmet)
        raise TrainingError(f"The trainer '{name}' cannot handle {reasons}. Use '{default}'.")
    return name


def default_pairs(name: str, l2: float | None) -> str:
    """Return which (feature, label) pairs get a weight when the user does not say: 'all' or 'observed'."""
    return "observed" if lookup(name).observed_without_prior and l2 == 0 else "all"


def train(
    objective: Objective,
    name: str,
    *,
    max_iter: int | None = None,
    tol: float | None = None,
    start: Fit | None = None,
    on_iteration: IterationCallback | None = None,
    certify: bool = True,
) -> Fit:
    """Minimise `objective` with the named trainer. Warm start from `start` if given, which is left unchanged.

    `tol` bounds the relative duality gap (sdca), the largest weight change (gis, iis) or the scaled gradient.
    `on_iteration` receives a function that makes the Fit so far, and must call it before returning or not at all.
    `certify=False` lets sdca stop on its running estimate of the gap.
    """
    penalty = objective.penalty
    layout = penalty.layout
    has_signs = bool(layout.listed_signs.any())
    choose(name, l2=penalty.l2, l1=penalty.l1, signed=has_signs, sequences=not isinstance(objective, FlatObjective))
    if max_iter is not None and max_iter < 1:
        raise TrainingError(f"max_iter must be at least 1, not {max_iter}.")
    if tol is not None and not 0 <= tol < math.inf:
        raise TrainingError(f"tol must be a finite number, 0 or more, not {tol}.")
    if start is not None and len(start.weights) != layout.n_weights:
        raise TrainingError(f"Cannot start from {len(start.weights)} weights: the model has {layout.n_weights}.")
    minimise = _import_function(TRAINERS[name].function)
    with progress.bar(f"Training ({name})", max_iter, "iterations") as advance:
        monitor = Monitor(max_iter=max_iter, tol=tol, certify=certify, on_iteration=on_iteration, advance_bar=advance)
        return minimise(objective, start, monitor)


def warn_if_unfinished(name: str, fits: Iterable[Fit]) -> None:
    """Warn once if any of the named trainer's fits reached the iteration limit short of its optimum."""
    unfinished = next((fit for fit in fits if not fit.converged and fit.stopped.startswith("reached the limit")), None)
    if unfinished and lookup(name).has_penalty:
        warn(f"Training did not converge: it {unfinished.stopped}. Raise max_iter (--max-iter), or l2.")


def _import_function(path: str) -> TrainerFunction:
    module, _, function = path.rpartition(".")
    return getattr(importlib.import_module(module), function)
