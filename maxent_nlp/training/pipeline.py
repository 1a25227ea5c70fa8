"""The one way from examples to a model, for every task and store."""

from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

from maxent_nlp.corpus.dataset import Dataset
from maxent_nlp.errors import CorpusError
from maxent_nlp.evaluation.estimates import Estimate
from maxent_nlp.evaluation.measures import accuracy
from maxent_nlp.model.files import Model
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.memory import release_freed
from maxent_nlp.runtime.parallel import both
from maxent_nlp.store.in_memory import InMemory
from maxent_nlp.store.protocol import Data, Store
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.trainers.monitor import Fit, Record
from maxent_nlp.trainers.registry import train, warn_if_unfinished
from maxent_nlp.training.featurising import Featurised, Split
from maxent_nlp.training.flat_problem import FEW_COLUMNS
from maxent_nlp.training.options import Options
from maxent_nlp.training.problem import Job, Problem, Train
from maxent_nlp.training.splits import Sides, hold_out
from maxent_nlp.training.tasks import TASKS, Task
from maxent_nlp.training.tuning import Trial, tune
from maxent_nlp.training.unused import unused_knowledge


class Trained(NamedTuple):
    model: Model
    history: list[Record]  # of the final fits, end to end


class Solution(NamedTuple):
    """Of one of a task's problems."""

    model: Model
    fit: Fit  # without its weights
    settings: TrainingReport
    guessed: Array | None  # for the held-out rows, by a model that never saw them


def fit(
    data: Data,
    file: TemplateFile,
    options: Options,
    dev: Dataset | None = None,
    *,
    store: Store | None = None,
    base: Model | None = None,
    run: Train = train,
) -> Trained:
    """`dev` takes the place of a held-out part, and is not trained on. `base` is a model to continue."""
    job = Job(data.classes, options, store or InMemory(), base, run)
    task = make_task(data, file, job)
    if dev is not None and len(dev.classes) > len(data.classes) and data.kind != "tagging":
        raise CorpusError(f"The dev examples have the label {dev.classes[-1]!r}, which no training example has.")
    wants_trial = task.needs_held_out or (options.estimate and base is None)
    # A table's buckets must be the same whether or not an estimate is asked for, and so must the order of the rows.
    sides = hold_out(task.data, 0 if base else task.held_out_share, dev)
    features = Featurised(file, [sides.training] if sides.is_dev else [sides.training, sides.held_out], job)
    split = None
    if len(sides.held_out) and (sides.is_dev or wants_trial):
        split = features.with_dev(sides.held_out) if sides.is_dev else features.holding_out(1)
    solutions = [_solve(task, number, features, split) for number in range(task.n_problems)]

    model = task.model(features.spec, [solution.model for solution in solutions])
    report = task.report() | _how_it_went(solutions) | _estimate(task, sides, solutions)
    if model.support is not None:
        report |= unused_knowledge(model.spec, model.support)
    del features, split
    release_freed(model.spec.n_columns > FEW_COLUMNS)
    warn_if_unfinished(report["trainer"], [solution.fit for solution in solutions])
    return Trained(replace(model, training=report), [record for one in solutions for record in one.fit.history])


def make_task(data: Data, file: TemplateFile, job: Job) -> Task:
    """Unless the user has set the penalty, only the ratios of the example weights matter."""
    kernels.expect_examples(len(data.weights))
    is_preset = any(template.built_in for template in file.templates)
    if job.base is None and job.options.l2 is None and (file.settings.l2 is None or is_preset) and data.weights.any():
        data = data.with_weights(data.weights / data.weights[data.weights > 0].mean())
    return TASKS[data.kind](data, file, job)


def _solve(task: Task, number: int, features: Featurised, split: Split | None) -> Solution:
    """Tune on the held-out part, then fit on everything."""

    def try_out(split: Split) -> Trial:
        return tune(task.problem(split.spec, split.training, number), task.labelled(split.held_out, number))

    def whole() -> Problem:
        return task.problem(features.spec, features.shards, number)

    trial: Trial | None = None
    if split is None or (split.training is features.shards and not task.needs_held_out):
        problem = whole()
        final, l2 = problem.solve(problem.l2), problem.l2
    elif task.is_tuned:
        trial, problem = try_out(split), whole()
        final, l2 = problem.solve(trial.l2, trial.fit if split.spec is features.spec else None), trial.l2
    else:  # neither fit needs the other
        problem = whole()
        (final, trial), l2 = (
            both(lambda: problem.solve(problem.l2), lambda: try_out(split), problem.is_light),
            problem.l2,
        )
    guessed = trial.prediction.guessed if trial else None
    if split and not trial:
        guessed = problem.predictor(task.labelled(split.held_out, number))(final.weights).guessed
    factor = task.job.base.training.get("calibration", 1.0) if task.job.base else trial.factor if trial else 1.0
    model = task.keep(problem.model(final.weights * final.weights.dtype.type(factor)), number)
    settings = TrainingReport(trainer=problem.trainer, pairs=problem.pairs, l2=float(l2), calibration=factor)
    settings["l1"] = float(task.job.options.l1)
    return Solution(model, replace(final, weights=np.zeros(0), state=None), settings, guessed)


def _how_it_went(solutions: list[Solution]) -> TrainingReport:
    """As told by the fit that fared worst. Of several penalties and calibrations, the median."""
    worst = max(solutions, key=lambda one: (not one.fit.converged, len(one.fit.history)))
    return worst.settings | {
        "l2": float(np.median([one.settings["l2"] for one in solutions])),
        "calibration": float(np.median([one.settings["calibration"] for one in solutions])),
        "iterations": len(worst.fit.history),
        "converged": worst.fit.converged,
        "stopped": worst.fit.stopped,
    }


def _estimate(task: Task, sides: Sides, solutions: list[Solution]) -> TrainingReport:
    by_problem = [one.guessed for one in solutions if one.guessed is not None]
    if not by_problem:
        return {"estimate": None, "held_out_accuracy": None, "held_out_examples": 0}
    held, guessed = sides.held_out, task.guesses(by_problem)
    estimate = Estimate.of(held, guessed, sides.groups, sides.training.head())
    report = TrainingReport(
        estimate=asdict(estimate), held_out_accuracy=accuracy(held, guessed).value, held_out_examples=len(held.targets)
    )
    if held.kind == "multi-label":
        report["held_out_micro_f1"] = estimate.value
    return report
