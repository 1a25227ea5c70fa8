"""The one way from examples to a model, for every task and store."""

from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.encoders.selection import with_encoder
from maxent_nlp.errors import CorpusError, TrainingError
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
from maxent_nlp.training.options import Options
from maxent_nlp.training.problems.flat import FEW_COLUMNS
from maxent_nlp.training.problems.protocol import Job, Problem, Train
from maxent_nlp.training.splits import TrainValidationSplit, hold_out
from maxent_nlp.training.stacking import Vectors, vectors_for
from maxent_nlp.training.tasks import TASKS, Task
from maxent_nlp.training.tuning import Trial, tune
from maxent_nlp.training.unused_templates import unused_knowledge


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
    pseudo: Dataset | None = None,
    run: Train = train,
) -> Trained:
    """`dev` takes the place of a held-out part, and is not trained on. `base` is a model to continue.

    `pseudo` has examples that a model has labelled: they are trained on, and never held out.
    """
    job = Job(data.classes, options, store or InMemory(), base, run)
    if options.teacher:
        raise TrainingError("A teacher labels a pool. Give the pool too, with --unlabelled (in Python, unlabelled=).")
    task = make_task(data, file, job, pseudo)
    if dev is not None and len(dev.classes) > len(data.classes) and data.kind != "tagging":
        raise CorpusError(f"The dev examples have the label {dev.classes[-1]!r}, which no training example has.")
    wants_trial = task.needs_held_out or (options.estimate and base is None)
    # A table's buckets must be the same whether or not an estimate is asked for, and so must the order of the rows.
    sides = hold_out(task.data, 0 if base else task.held_out_share, dev)
    if pseudo is not None:
        sides = sides._replace(training=hold_out(Dataset.join([sides.training.head(), pseudo]), 0).training)
    features = Featurised(task.file, [sides.training] if sides.is_dev else [sides.training, sides.held_out], job)
    split = None
    if len(sides.held_out) and (sides.is_dev or wants_trial):
        split = features.with_dev(sides.held_out) if sides.is_dev else features.holding_out(1)
    vectors = vectors_for(task.file, sides.training, sides.held_out, sides.is_dev)
    solutions = [_solve(task, number, features, split, vectors) for number in range(task.n_problems)]
    model = task.model(features.spec, [solution.model for solution in solutions])
    report = task.report() | _how_it_went(solutions) | _estimate(task, sides, solutions)
    report["examples"] += len(pseudo.targets) if pseudo else 0
    if model.support is not None:
        report |= unused_knowledge(model.spec, model.support)
    del features, split
    release_freed(model.spec.n_columns > FEW_COLUMNS)
    warn_if_unfinished(report["trainer"], [solution.fit for solution in solutions])
    return Trained(replace(model, training=report), [record for one in solutions for record in one.fit.history])


def make_task(data: Data, file: TemplateFile, job: Job, pseudo: Dataset | None = None) -> Task:
    """Unless the user has set the penalty, only the ratios of the example weights matter."""
    kernels.expect_examples(len(data.weights) + len(pseudo or ()))
    is_preset = any(template.built_in for template in file.templates)
    if job.base is None and job.options.l2 is None and (file.settings.l2 is None or is_preset) and data.weights.any():
        data = data.with_weights(data.weights / data.weights[data.weights > 0].mean())
    return TASKS[data.kind](data, with_encoder(file, pseudo or data.head(), job.options.encoder), job)


def _solve(task: Task, number: int, features: Featurised, split: Split | None, vectors: Vectors | None) -> Solution:
    """Tune on the held-out part, fit on everything, and add the encoder if there is one."""
    problem, final, trial = _fit_templates(task, number, features, split)
    held = task.labelled(split.held_out, number) if split else []
    report = TrainingReport(trainer=problem.trainer, pairs=problem.pairs, l1=float(task.job.options.l1))
    l2, factor, bias = (trial.l2, trial.factor, trial.outside_bias) if trial else (problem.l2, 1.0, 0.0)
    if base := task.job.base:
        factor, bias = base.training.get("calibration", 1.0), base.training.get("outside_bias", 0.0)
    prediction = trial.prediction if trial else problem.predictor(held)(final.weights, None) if split else None
    blend = None
    if vectors:
        shards = task.labelled(split.training if split else features.shards, number), held
        blend = vectors.blend(
            task.job.store, shards, (trial and trial.problem) or problem, trial.weights if trial else None
        )
        prediction, bias, report["encoder"], report["asked"] = (
            blend.prediction,
            blend.outside_bias,
            blend.vectors.encoder.name,
            blend.asked,
        )
        factor *= blend.vectors.template_share[0] if task.data.kind == "tagging" else 1.0
    model = problem.model(problem.balanced(final.weights * final.weights.dtype.type(factor), bias))
    report |= {"l2": float(l2), "calibration": factor}
    if bias:
        report["outside_bias"] = bias
    kept = task.keep(replace(model, encoder_head=blend.vectors) if blend else model, number)
    return Solution(kept, replace(final, weights=np.zeros(0), state=None), report, prediction and prediction.guessed)


def _fit_templates(
    task: Task, number: int, features: Featurised, split: Split | None
) -> tuple[Problem, Fit, Trial | None]:
    def try_out(split: Split) -> Trial:
        trial = tune(task.problem(split.spec, split.training, number), task.labelled(split.held_out, number))
        return trial if task.file.embeddings else replace(trial, problem=None)  # which holds a copy of the features

    is_open = split is not None and (split.training is not features.shards or task.needs_held_out)
    trial = try_out(split) if split and task.is_tuned else None
    problem = task.problem(features.spec, features.shards, number)
    start = trial.fit if split and trial and split.spec is features.spec else None

    def meanwhile() -> Trial | None:
        """What the final fit does not wait for."""
        if features.spec.n_columns <= FEW_COLUMNS:
            _ = features.spec.machine
        return trial or (try_out(split) if split and is_open else None)

    return problem, *both(lambda: problem.solve(trial.l2 if trial else problem.l2, start), meanwhile, problem.is_light)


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


def _estimate(task: Task, sides: TrainValidationSplit, solutions: list[Solution]) -> TrainingReport:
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
