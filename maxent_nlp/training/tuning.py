"""Choosing the L2 penalty, the calibration and the balance of precision and recall on held-out examples."""

from dataclasses import dataclass, replace

import numpy as np

from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.store.protocol import Shards
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.training.calibration import best_factor, log_loss
from maxent_nlp.training.problems.protocol import Prediction, Problem

_STEP = 4.0
_MOST_STEPS = 4
_FEW_EXAMPLES = 200
_OVERCONFIDENT = 0.95  # a calibration factor
_NOISE_IN_NATS = 1.0  # over all held-out examples
_USUAL_CURVATURE = 0.012  # the share by which the loss rises one step from its minimum
_PROMISING_GAIN = 0.025  # the loss flattens near its minimum, so after a smaller change another step will not pay


@dataclass(frozen=True)
class Trial:
    l2: float
    fit: Fit
    factor: float  # on the scores; 1 without calibration
    loss: float  # mean log loss, after the factor
    prediction: Prediction
    problem: Problem | None
    outside_bias: float = 0.0

    @property
    def weights(self) -> Floats:
        return self.fit.weights * self.factor

    @property
    def examples(self) -> int:
        return len(self.prediction.targets)


def tune(problem: Problem, held_out: Shards) -> Trial:
    """Walk from the usual penalty in whichever direction lowers the log loss.

    Accuracy plays no part in the choice, which leaves it a fair estimate.
    """
    predict = problem.predictor(held_out)

    def attempt(l2: float, start: Fit | None) -> Trial:
        fit = problem.solve(l2, start, is_trial=True)
        bias = problem.balance(fit.weights, lambda weights: predict(weights, None))
        _, scores, targets, weights = prediction = predict(problem.balanced(fit.weights, bias), None)
        if scores is None or not weights.any():
            return Trial(l2, fit, 1.0, 0.0, prediction, problem, bias)
        factor = best_factor(scores, targets, weights) if problem.calibrates else 1.0
        return Trial(l2, fit, factor, log_loss(scores * factor, targets, weights), prediction, problem)

    if not problem.is_tuned:
        return attempt(problem.l2, None)
    pair = problem.l2, problem.l2 / _STEP
    trials = [*(thread_map if problem.is_light else map)(lambda l2: attempt(l2, None), pair)]
    if trials[0].examples < _FEW_EXAMPLES and _gain(*trials) == 0:
        return trials[0]
    for _ in range(_MOST_STEPS):  # the trials stay in order, from the strongest penalty to the weakest
        strongest, weakest = trials[0], trials[-1]
        # The loss is flat under weak penalties, so their overconfidence is a surer sign that a stronger one will pay.
        if _gain(trials[-2], weakest) > _PROMISING_GAIN:
            trials.append(attempt(weakest.l2 / _STEP, weakest.fit))
        elif _gain(trials[1], strongest) > _PROMISING_GAIN or strongest.factor < _OVERCONFIDENT:
            trials.insert(0, attempt(strongest.l2 * _STEP, strongest.fit))
        else:
            break
        lowest = min(trial.loss for trial in trials)
        for n in range(1, len(trials) - 1):
            if trials[n].loss > lowest:  # it will not be started from again
                trials[n] = replace(trials[n], fit=Fit(np.zeros(0)))
    return _lowest_point(trials)


def _lowest_point(trials: list[Trial]) -> Trial:
    """The best trial, moved towards its better neighbour to the minimum of a parabola in log l2.

    Then a near tie does not make the penalty jump by a whole step.
    """
    n = min(range(len(trials)), key=lambda n: trials[n].loss)
    best = trials[n]
    near, *far = sorted(trials[max(n - 1, 0) : n] + trials[n + 1 : n + 2], key=lambda trial: trial.loss)
    curvature = (near.loss + far[0].loss) / 2 - best.loss if far else _USUAL_CURVATURE * best.loss
    share = max(0.0, 0.5 - (near.loss - best.loss) / (2 * curvature + 1e-12))
    l2, factor = best.l2 * (near.l2 / best.l2) ** share, best.factor * (near.factor / best.factor) ** share
    return replace(best, l2=float(f"{l2:.3g}"), factor=factor)


def _gain(old: Trial, new: Trial) -> float:
    """The share by which the loss fell; 0 for a change that is lost in the noise."""
    change = old.loss - new.loss
    return change / max(old.loss, new.loss) if abs(change) * old.examples > _NOISE_IN_NATS else 0.0
