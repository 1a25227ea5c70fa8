"""Choosing the L2 penalty and the calibration on held-out examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from maxent_nlp.arrays import Floats
from maxent_nlp.objective.shard import Shard
from maxent_nlp.parallel import thread_map
from maxent_nlp.selection.calibration import best_factor, log_loss
from maxent_nlp.selection.problem import Problem
from maxent_nlp.templates.schema import Settings
from maxent_nlp.trainers.monitor import Fit

_STEP = 4.0
_MOST_STEPS = 4
_NOISE_IN_NATS = 1.0  # over all held-out examples
_LEAST_GAIN = 0.004
_PROMISING_GAIN = 0.025  # the loss flattens near its minimum, so after a smaller change another step will not pay
_TOLERANCE = 5e-2  # of the duality gap; so loose a fit ranks penalties just as well


@dataclass(frozen=True)
class Trial:
    l2: float
    fit: Fit
    factor: float  # on the scores; 1 without calibration
    loss: float  # mean log loss, after the factor
    accuracy: float
    examples: int


def usual_l2(settings: Settings, label_rows: Floats | None = None) -> float:
    """A few examples cannot be tuned on, and do best under a strong prior; many labels, under a weak one."""
    if not settings.length_scaling:
        return 1.0
    if label_rows is None:
        return 0.25
    return min(2.0, max(1 / 4 if len(label_rows) < 6 else 1 / 16, 200 / max(float(label_rows.sum()), 1)))


def tune(problem: Problem, held_out: Sequence[Shard]) -> Trial:
    """Walk from the usual penalty in whichever direction lowers the log loss.

    Accuracy plays no part in the choice, which leaves it a fair estimate.
    """
    file, options = problem.spec.recipe.file, problem.options
    scaled = problem.scaled(held_out)

    def attempt(l2: float, start: Fit | None) -> Trial:
        tol = _TOLERANCE if problem.trainer == "sdca" else options.tol
        fit = problem.solve(l2, start=start, tol=tol, certify=False)
        scores, targets, weights = problem.scores(scaled, fit.weights)
        factor = best_factor(scores, targets, weights) if file.settings.calibrate else 1.0
        accuracy = float(np.mean(scores.argmax(axis=1) == targets))
        return Trial(l2, fit, factor, log_loss(scores * factor, targets, weights), accuracy, len(targets))

    if (l2 := options.fixed_l2(file)) is not None:
        return attempt(l2, None)
    usual = usual_l2(file.settings, problem.totals.label_rows)
    pair = usual, usual / _STEP
    best, weaker = (thread_map if problem.is_light else map)(lambda l2: attempt(l2, None), pair)
    step, gain = 1 / _STEP, _gain(best, weaker)
    if gain > _LEAST_GAIN:
        best = weaker
    elif gain < 0:
        step, gain = _STEP, -gain
    for _ in range(_MOST_STEPS):
        if gain < _PROMISING_GAIN:
            break
        trial = attempt(best.l2 * step, best.fit)
        if (gain := _gain(best, trial)) > _LEAST_GAIN:
            best = trial
    return best


def _gain(old: Trial, new: Trial) -> float:
    """The share by which the loss fell; 0 for a change that is lost in the noise."""
    change = old.loss - new.loss
    return change / max(old.loss, new.loss) if abs(change) * old.examples > _NOISE_IN_NATS else 0.0
