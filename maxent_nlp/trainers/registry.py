"""The trainers by name: what each can handle, which to choose, and the one call that runs any of them."""

import importlib
import math
from collections.abc import Iterable
from dataclasses import dataclass

from maxent_nlp.errors import TrainingError, did_you_mean, warn
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.protocol import Objective
from maxent_nlp.runtime import progress
from maxent_nlp.trainers.monitor import Checkpoint, Fit, Monitor

_NO_PRIOR = "l2 = 0"
_L2 = "an L2 penalty"
_L1 = "an L1 penalty"
_TOLERANCE = "a tolerance"
_REAL = "real values"
_NEGATIVE = "negative feature values"
_SIGNS = "weights with a fixed sign"
_DISTRIBUTED = "distributed data"
_SEQUENCES = "a sequence model"
_FLAT = "a classifier or the Markov model"


@dataclass(frozen=True)
class Trainer:
    """All that the rest of the package may know of a trainer."""

    module: str  # holds a function with the trainer's name: (objective, start, monitor) -> Fit
    cannot: tuple[str, ...] = ()
    avoids: tuple[str, ...] = ()  # it is not chosen for these, but may be asked for
    observed_without_prior: bool = False
    weight_bytes: int = 200  # with its working copies, the prior mean and the fits that tuning keeps
    keeps_duals: bool = False  # a few numbers for each example and label
    is_single_threaded: bool = False
    # Tolerances for when nobody is after one exact optimum. None is the trainer's own.
    trial_tolerance: float | None = None  # so loose a fit ranks penalties just as well
    final_tolerances: tuple[float | None, float | None] = None, None  # for a few rows, and for many
    tagging_tolerance: float | None = None

    @property
    def has_penalty(self) -> bool:
        """Without one it runs a set number of passes, and has no optimum to reach."""
        return _L2 not in self.cannot

    @property
    def handles_sequences(self) -> bool:
        return _SEQUENCES not in self.cannot

    def row_bytes(self, n_labels: int) -> int:
        """The cost of one example, apart from its features: up to four sets of float32 duals."""
        return 120 + 16 * n_labels if self.keeps_duals else 0


TRAINERS = {  # in order of preference
    "adagrad": Trainer(
        "adagrad",
        cannot=(_FLAT, _L2, _L1, _TOLERANCE, _SIGNS, _REAL, _DISTRIBUTED),
        avoids=(_NO_PRIOR,),
        weight_bytes=30,
        is_single_threaded=True,
    ),
    "sdca": Trainer(
        "sdca.ascent",
        cannot=(_NO_PRIOR, _L1, _DISTRIBUTED, _SEQUENCES),
        avoids=(_REAL,),  # they may be badly scaled, which only the batch trainers correct for
        weight_bytes=28,
        keeps_duals=True,
        is_single_threaded=True,
        trial_tolerance=5e-2,
        final_tolerances=(1e-4, 2e-2),
        tagging_tolerance=1e-2,
    ),
    "lbfgs": Trainer("lbfgs", tagging_tolerance=1e-2),
    "newton": Trainer("newton", (_L1, _SIGNS, _SEQUENCES)),
    "gd": Trainer("gd"),
    "iis": Trainer("iterative_scaling", (_L1, _NEGATIVE, _SEQUENCES), observed_without_prior=True),
    "gis": Trainer("iterative_scaling", (_L1, _NEGATIVE, _SEQUENCES), observed_without_prior=True),
}


FLAT_TRAINERS = [name for name, trainer in TRAINERS.items() if _FLAT not in trainer.cannot]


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
    """`name` if that trainer can do the job, or the best one for None. `l2=None` leaves the penalty open."""
    needs = {
        _NO_PRIOR: l2 == 0,
        _L2: bool(l2),
        _L1: bool(l1),
        _TOLERANCE: tolerance,
        _REAL: real_valued,
        _NEGATIVE: negative_values,
        _SIGNS: signed,
        _DISTRIBUTED: distributed,
        _SEQUENCES: sequences,
        _FLAT: not sequences,
    }
    best = next(known for known, one in TRAINERS.items() if not any(needs[n] for n in (*one.cannot, *one.avoids)))
    if name is None:
        return best
    if obstacles := [need for need in lookup(name).cannot if needs[need]]:
        problem = "is for taggers that are CRFs" if _FLAT in obstacles else f"cannot handle {' or '.join(obstacles)}"
        raise TrainingError(f"The trainer '{name}' {problem}. Use '{best}'.")
    return name


def default_pairs(name: str, l2: float | None) -> str:
    """Which (feature, label) pairs get a weight when the user does not say: 'all' or 'observed'."""
    return "observed" if lookup(name).observed_without_prior and l2 == 0 else "all"


def warn_if_unfinished(name: str, fits: Iterable[Fit]) -> None:
    unfinished = next((fit for fit in fits if not fit.converged and fit.stopped.startswith("reached the limit")), None)
    if unfinished and lookup(name).has_penalty:
        warn(f"Training did not converge: it {unfinished.stopped}. Raise max_iter (--max-iter), or l2.")


def train(
    objective: Objective,
    name: str,
    *,
    max_iter: int | None = None,
    tol: float | None = None,
    start: Fit | None = None,
    on_iteration: Checkpoint | None = None,
    certify: bool = True,
) -> Fit:
    """Minimise `objective`, from `start` if given, which is left unchanged.

    `tol` bounds the relative duality gap (sdca), the largest weight change (gis, iis) or the scaled gradient.
    `on_iteration` receives a function that, called there and then, makes the Fit so far.
    `certify=False` lets sdca stop on its running estimate of the gap.
    """
    penalty = objective.penalty
    signed, sequences = bool(penalty.layout.listed_signs.any()), not isinstance(objective, FlatObjective)
    choose(name, l2=penalty.l2, l1=penalty.l1, signed=signed, sequences=sequences)
    if max_iter is not None and max_iter < 1:
        raise TrainingError(f"max_iter must be at least 1, not {max_iter}.")
    if tol is not None and not 0 <= tol < math.inf:
        raise TrainingError(f"tol must be a finite number, 0 or more, not {tol}.")
    if start is not None and len(start.weights) != penalty.layout.n_weights:
        raise TrainingError(
            f"Cannot start from {len(start.weights)} weights: the model has {penalty.layout.n_weights}."
        )
    run = getattr(importlib.import_module(f"maxent_nlp.trainers.{TRAINERS[name].module}"), name)
    with progress.bar(f"Training ({name})", max_iter, "iterations") as advance:
        return run(objective, start, Monitor(max_iter, tol, certify, on_iteration, advance))


def lookup(name: str) -> Trainer:
    if name not in TRAINERS:
        hint = did_you_mean(str(name), TRAINERS)
        raise TrainingError(f"There is no trainer '{name}'.{hint} The trainers are {', '.join(TRAINERS)}.")
    return TRAINERS[name]
