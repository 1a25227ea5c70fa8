"""The trainers by name: what each can handle, which to choose, and the one call that runs any of them."""

import importlib
import math
from dataclasses import dataclass

from maxent_nlp.errors import TrainingError, did_you_mean
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.protocol import Objective
from maxent_nlp.runtime import progress
from maxent_nlp.trainers.monitor import Checkpoint, Fit, Monitor

_NO_PRIOR = "l2 = 0"
_L1 = "an L1 penalty"
_NEGATIVE = "negative feature values"
_SIGNS = "weights with a fixed sign"
_DISTRIBUTED = "distributed data"
_SEQUENCES = "a sequence model"


@dataclass(frozen=True)
class Trainer:
    module: str  # holds a function with the trainer's name: (objective, start, monitor) -> Fit
    cannot: tuple[str, ...] = ()
    observed_without_prior: bool = False


TRAINERS = {  # in order of preference
    "sdca": Trainer("sdca.ascent", (_NO_PRIOR, _L1, _DISTRIBUTED, _SEQUENCES)),
    "lbfgs": Trainer("lbfgs"),
    "newton": Trainer("newton", (_L1, _SIGNS, _SEQUENCES)),
    "gd": Trainer("gd"),
    "iis": Trainer("scaling", (_L1, _NEGATIVE, _SEQUENCES), observed_without_prior=True),
    "gis": Trainer("scaling", (_L1, _NEGATIVE, _SEQUENCES), observed_without_prior=True),
}


def choose(
    name: str | None,
    *,
    l2: float | None,
    l1: float = 0.0,
    real_valued: bool = False,
    negative_values: bool = False,
    signed: bool = False,
    distributed: bool = False,
    sequences: bool = False,
) -> str:
    """`name` if that trainer can do the job, or the best one for None. `l2=None` is positive, yet to be tuned."""
    needs = {
        _NO_PRIOR: l2 == 0,
        _L1: bool(l1),
        _NEGATIVE: negative_values,
        _SIGNS: signed,
        _DISTRIBUTED: distributed,
        _SEQUENCES: sequences,
    }
    able = [known for known, trainer in TRAINERS.items() if not any(needs[need] for need in trainer.cannot)]
    # Real values may be badly scaled, which only the batch trainers correct for.
    best = next(known for known in able if not (real_valued and known == "sdca"))
    if name is None:
        return best
    if name not in able:
        obstacles = " or ".join(need for need in _lookup(name).cannot if needs[need])
        raise TrainingError(f"The trainer '{name}' cannot handle {obstacles}. Use '{best}'.")
    return name


def default_pairs(name: str, l2: float | None) -> str:
    """Which (feature, label) pairs get a weight when the user does not say: 'all' or 'observed'."""
    return "observed" if _lookup(name).observed_without_prior and l2 == 0 else "all"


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


def _lookup(name: str) -> Trainer:
    if name == "adagrad":
        raise TrainingError(f"The trainer 'adagrad' is for taggers. A classifier's are {', '.join(TRAINERS)}.")
    if name not in TRAINERS:
        hint = did_you_mean(str(name), TRAINERS)
        raise TrainingError(f"There is no trainer '{name}'.{hint} The trainers are {', '.join(TRAINERS)}.")
    return TRAINERS[name]
