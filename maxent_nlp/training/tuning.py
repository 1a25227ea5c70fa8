"""Choosing a problem's hyperparameters on validation examples: the L2 penalty, the calibration and the outside bias."""

from dataclasses import dataclass, replace

import numpy as np

from maxent_nlp.data.batches import score_blocks
from maxent_nlp.objective.scores import log_softmax
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.training.problems.protocol import Hyperparameters, Predict, Tunable, ValidationScores

_STEP = 4.0  # the factor between one penalty and the next
_MAX_STEPS = 4
_FEW_ROWS = 200
_OVERCONFIDENT = 0.95  # a calibration factor under this shows overfitting
_NOISE_IN_NATS = 1.0  # over all validation rows
_USUAL_CURVATURE = 0.012  # the share by which the loss rises one step from its minimum
_PROMISING_GAIN = 0.025  # the loss flattens near its minimum, so after a smaller change another step will not pay
# The strength of a gamma prior on the calibration, whose mode is 1, so that a few right answers do not make it certain.
_CALIBRATION_PRECISION = 2.0


@dataclass(frozen=True)
class Trial:
    """A fit that never saw the validation rows, and how it does on them."""

    hyperparameters: Hyperparameters
    fit: Fit
    validation: ValidationScores  # with the outside bias. A tuned trial drops the scores, which may be large
    loss: float = 0.0  # the mean log loss after the calibration, where it is needed to compare trials

    @property
    def calibrated_weights(self) -> Floats:
        return self.fit.weights * self.hyperparameters.calibration


def tune(problem: Tunable, predict: Predict) -> Trial:
    """Walk from the usual penalty in whichever direction lowers the validation log loss, and return the best trial.

    Accuracy plays no part in the choice of the penalty, which leaves it a fair estimate.
    """
    if not problem.tunes_l2:
        return _try_penalty(problem, predict, problem.default_l2)
    trials = _first_two_trials(problem, predict)  # they stay in order, from the strongest penalty to the weakest
    if len(trials[0].validation.targets) < _FEW_ROWS and _gain(trials[0], trials[1]) == 0:
        return trials[0]
    for _ in range(_MAX_STEPS):
        strongest, weakest = trials[0], trials[-1]
        # The loss is flat under weak penalties, so their overconfidence is a surer sign that a stronger one will pay.
        is_overconfident = strongest.hyperparameters.calibration < _OVERCONFIDENT
        stronger_may_pay = _gain(trials[1], strongest) > _PROMISING_GAIN or is_overconfident
        if _gain(trials[-2], weakest) > _PROMISING_GAIN:
            trials.append(_try_penalty(problem, predict, weakest.hyperparameters.l2 / _STEP, weakest.fit))
        elif stronger_may_pay and strongest.hyperparameters.l2 < problem.strongest_l2:
            trials.insert(0, _try_penalty(problem, predict, strongest.hyperparameters.l2 * _STEP, strongest.fit))
        else:
            break
        _free_unneeded_weights(trials)
    return _interpolated_best(trials)


def best_calibration(scores: Floats, targets: Ints, row_weights: Floats) -> float:
    """Return the factor on the scores that gives the least log loss. This is temperature scaling.

    The loss is convex in the factor, so Newton's method finds it.
    """
    row_weights = row_weights / row_weights.mean()
    factor = 1.0
    for _ in range(30):
        moments = [_margin_moments(scores[rows], targets[rows], factor) for rows in score_blocks(*scores.shape)]
        mean_margins, margin_variances = np.concatenate(moments, axis=1)
        slope = (row_weights * mean_margins).sum() + _CALIBRATION_PRECISION * (1 - 1 / factor)
        curvature = (row_weights * margin_variances).sum() + _CALIBRATION_PRECISION / factor**2
        step = float(np.clip(slope / curvature, -factor, factor / 2))
        factor -= step
        if abs(step) < 0.01 * factor:
            break
    return factor


def _margin_moments(scores: Floats, targets: Ints, factor: float) -> tuple[Floats, Floats]:
    """Return each row's mean and variance of a label's lead over the true one, under the scaled probabilities."""
    margins = scores - scores[np.arange(len(targets)), targets][:, None]
    p = np.exp(log_softmax(factor * margins))
    means = (p * margins).sum(axis=1)
    return means, (p * margins**2).sum(axis=1) - means**2


def _log_likelihoods(scores: Floats, targets: Ints) -> Floats:
    return log_softmax(scores)[np.arange(len(targets)), targets]


def _first_two_trials(problem: Tunable, predict: Predict) -> list[Trial]:
    usual_l2, weaker_l2 = problem.default_l2, problem.default_l2 / _STEP
    if problem.resumes_first_trial:
        first = _try_penalty(problem, predict, usual_l2)
        return [first, _try_penalty(problem, predict, weaker_l2, first.fit)]
    map_trials = thread_map if problem.can_run_concurrently else map
    return list(map_trials(lambda l2: _try_penalty(problem, predict, l2), (usual_l2, weaker_l2)))


def _try_penalty(problem: Tunable, predict: Predict, l2: float, initial: Fit | None = None) -> Trial:
    """Fit roughly under this penalty, and choose the other hyperparameters for that fit."""
    fit = problem.solve(l2, initial, is_rough=True)
    outside_bias = problem.tune_outside_bias(fit.weights, predict)
    validation = predict(problem.with_outside_bias(fit.weights, outside_bias))
    _, scores, targets, row_weights = validation
    if scores is None or not row_weights.any():
        return Trial(Hyperparameters(l2, outside_bias=outside_bias), fit, validation)
    calibration = best_calibration(scores, targets, row_weights) if problem.calibrates else 1.0
    log_likelihoods = np.concatenate(
        [_log_likelihoods(scores[rows] * calibration, targets[rows]) for rows in score_blocks(*scores.shape)]
    )
    loss = float(-(row_weights * log_likelihoods).sum() / row_weights.sum())
    return Trial(Hyperparameters(l2, calibration, outside_bias), fit, validation._replace(scores=None), loss)


def _gain(old: Trial, new: Trial) -> float:
    """Return the share by which the loss fell, or 0 for a change that is lost in the noise."""
    change = old.loss - new.loss
    if abs(change) * len(old.validation.targets) <= _NOISE_IN_NATS:
        return 0.0
    return change / max(old.loss, new.loss)


def _free_unneeded_weights(trials: list[Trial]) -> None:
    """Drop the weights of the trials that no fit will start from: all but the best and the two at the ends."""
    lowest_loss = min(trial.loss for trial in trials)
    for number in range(1, len(trials) - 1):
        if trials[number].loss > lowest_loss:
            trials[number] = replace(trials[number], fit=Fit(np.zeros(0)))


def _interpolated_best(trials: list[Trial]) -> Trial:
    """Return the best trial, moved towards its better neighbour to the minimum of a parabola in log l2.

    Then a near tie does not make the penalty jump by a whole step.
    """
    number = min(range(len(trials)), key=lambda n: trials[n].loss)
    best = trials[number]
    neighbours = trials[max(number - 1, 0) : number] + trials[number + 1 : number + 2]
    better, *worse = sorted(neighbours, key=lambda trial: trial.loss)
    curvature = (better.loss + worse[0].loss) / 2 - best.loss if worse else _USUAL_CURVATURE * best.loss
    share = max(0.0, 0.5 - (better.loss - best.loss) / (2 * curvature + 1e-12))  # of the way to the neighbour
    here, there = best.hyperparameters, better.hyperparameters
    l2 = here.l2 * (there.l2 / here.l2) ** share
    calibration = here.calibration * (there.calibration / here.calibration) ** share
    return replace(best, hyperparameters=here._replace(l2=float(f"{l2:.3g}"), calibration=calibration))
