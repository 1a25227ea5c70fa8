"""The stage that fits the templates' weights, and the one that turns each solution into a model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from maxent_nlp.encoders.head import EncoderHead
from maxent_nlp.model.files import Model
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.parallel import run_both
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.training.budget import FEW_COLUMNS
from maxent_nlp.training.featurising import Features, FeatureSplit
from maxent_nlp.training.problems.protocol import Hyperparameters, Problem, ValidationScores
from maxent_nlp.training.tasks.base import Task
from maxent_nlp.training.tuning import Trial, tune


class Validated(NamedTuple):
    """A trial, with the problem that it solved if an encoder is still to be stacked on it."""

    trial: Trial
    problem: Problem | None  # it holds a scaled copy of the features, so it is not kept without need


@dataclass(frozen=True)
class Solution:
    """The fitted weights of one of a task's problems, on their way to becoming a model."""

    task: Task
    number: int
    problem: Problem
    fit: Fit  # its weights have neither the calibration nor the outside bias yet
    hyperparameters: Hyperparameters
    validated: Validated | None  # None without validation examples
    validation: ValidationScores | None  # by weights that never saw those rows; with the encoder, once it is stacked
    encoder_head: EncoderHead | None = None
    encoder_call_rate: float = 1.0  # the share of validation texts for which the encoder is run


class FinishedProblem(NamedTuple):
    """The model and report of one problem. It is what remains of a `Solution` once the large arrays are freed."""

    model: Model  # as `Task.trim_model` leaves it
    fit: Fit  # without its weights
    report: TrainingReport
    predicted: Ints | None  # for the validation rows


def solve_problems(task: Task, features: Features) -> Iterator[Solution]:
    """Yield the solution of each of the task's problems, working each out only when it is asked for."""
    for number in range(task.n_problems):
        yield solve(task, features, number)


def solve(task: Task, features: Features, number: int) -> Solution:
    """Choose one problem's hyperparameters on the validation examples, and then fit its weights to all the examples."""
    split = features.split
    if split is None:
        return _solve_under_default_l2(task, features, number, None)
    if task.tunes_l2:
        return _solve_after_tuning(task, features, number, split)
    if split.is_dev and not task.needs_validation:  # the final fit never sees dev examples, so it needs no trial
        return solve_for_validation(task, split, number)
    return _solve_under_default_l2(task, features, number, split)


def run_trials(task: Task, split: FeatureSplit, number: int) -> Validated:
    """Tune one problem on the training side of a split."""
    problem = task.problem(split.spec, split.training, number)
    trial = tune(problem, problem.predictor(task.labelled(split.validation, number)))
    return Validated(trial, problem if task.file.embeddings else None)


def solve_for_validation(
    task: Task,
    split: FeatureSplit,
    number: int,
    hyperparameters: Hyperparameters | None = None,
    *,
    is_rough: bool = False,
    with_scores: bool = False,
) -> Solution:
    """Fit one problem to the training side alone, with no tuning, and predict the validation side."""
    problem = task.problem(split.spec, split.training, number)
    hyperparameters = hyperparameters or task.job.start.final_hyperparameters(Hyperparameters(problem.default_l2))
    fit = problem.solve(hyperparameters.l2, is_rough=is_rough)
    shards = task.labelled(split.validation, number)
    validation = problem.predictor(shards, with_scores)(fit.weights)
    if hyperparameters.outside_bias:  # it improves the tags, but would miscalibrate the scores
        biased = problem.predictor(shards)(problem.with_outside_bias(fit.weights, hyperparameters.outside_bias))
        validation = validation._replace(predicted=biased.predicted)
    validated = Validated(Trial(hyperparameters, fit, validation), problem)
    return Solution(task, number, problem, fit, hyperparameters, validated, validation)


def finish(solution: Solution) -> FinishedProblem:
    """Put the calibration and the outside bias into a solution's weights, and make its model."""
    problem, fit, head = solution.problem, solution.fit, solution.encoder_head
    l2, calibration, outside_bias = solution.task.job.start.final_hyperparameters(solution.hyperparameters)
    weights = problem.with_outside_bias(fit.weights * fit.weights.dtype.type(calibration), outside_bias)
    model = replace(problem.model(weights), encoder_head=head)

    report = TrainingReport(trainer=problem.trainer, pairs=problem.pairs, l1=float(solution.task.job.options.l1))
    if head is not None:
        report |= {"encoder": head.encoder.short_name, "asked": solution.encoder_call_rate}
    report |= {"l2": float(l2), "calibration": calibration}
    if outside_bias:
        report["outside_bias"] = outside_bias
    return FinishedProblem(
        model=solution.task.trim_model(model, solution.number),
        fit=replace(fit, weights=np.zeros(0), state=None),
        report=report,
        predicted=None if solution.validation is None else solution.validation.predicted,
    )


def _solve_after_tuning(task: Task, features: Features, number: int, split: FeatureSplit) -> Solution:
    validated = run_trials(task, split, number)
    trial = validated.trial
    problem = task.problem(features.spec, features.shards, number)
    initial = trial.fit if split.has_final_columns else None
    fit, _ = run_both(
        lambda: problem.solve(trial.hyperparameters.l2, initial),
        lambda: _prepare_for_prediction(features),
        problem.can_run_concurrently,
    )
    return Solution(task, number, problem, fit, trial.hyperparameters, validated, trial.validation)


def _solve_under_default_l2(task: Task, features: Features, number: int, split: FeatureSplit | None) -> Solution:
    """Solve a problem whose penalty is settled, so that the final fit need not wait for the trial.

    Running the two side by side saves over 5%, as benchmarks/optimisations.py measures.
    """
    problem = task.problem(features.spec, features.shards, number)

    def validate() -> Validated | None:
        _prepare_for_prediction(features)
        return None if split is None else run_trials(task, split, number)

    fit, validated = run_both(lambda: problem.solve(problem.default_l2), validate, problem.can_run_concurrently)
    if validated is None:
        return Solution(task, number, problem, fit, Hyperparameters(problem.default_l2), None, None)
    trial = validated.trial
    return Solution(task, number, problem, fit, trial.hyperparameters, validated, trial.validation)


def _prepare_for_prediction(features: Features) -> None:
    """Build the tables that the first prediction would wait for. The final fit leaves a core free for this."""
    if features.spec.n_columns <= FEW_COLUMNS:
        _ = features.spec.machine
