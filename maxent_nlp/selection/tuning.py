"""Choosing the L2 penalty and the calibration on held-out examples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from maxent_nlp.objective.shard import Shard
from maxent_nlp.selection.calibration import best_factor, log_loss
from maxent_nlp.selection.problem import Problem
from maxent_nlp.templates.schema import Settings
from maxent_nlp.trainers.monitor import Fit

_STEP = 4.0
_MOST_STEPS = 4
_LEAST_GAIN_IN_NATS = 1.0  # over all held-out examples; less is noise
_LEAST_RELATIVE_GAIN = 0.004
_TOLERANCE = 2e-2  # of the duality gap; a looser fit ranks penalties just as well


@dataclass(frozen=True)
class Trial:
    l2: float
    fit: Fit
    factor: float  # on the scores; 1 without calibration
    loss: float  # mean log loss, after the factor
    accuracy: float
    examples: int


def usual_l2(settings: Settings, n_rows: float = math.inf) -> float:
    """A few examples cannot be tuned on, and do best under a strong prior."""
    return min(2.0, max(0.25, 200 / max(n_rows, 1))) if settings.length_scaling else 1.0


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
    first = best = attempt(usual_l2(file.settings, problem.totals.label_rows.sum()), None)
    for step in 1 / _STEP, _STEP:
        for _ in range(_MOST_STEPS):
            trial = attempt(best.l2 * step, best.fit)
            gain = best.loss - trial.loss
            if gain < max(_LEAST_GAIN_IN_NATS / best.examples, _LEAST_RELATIVE_GAIN * best.loss):
                break
            best = trial
        if best is not first or gain > 0:
            break
    return best
