"""The one way from examples to a model, for every task and store. Each stage has a module of its own."""

from dataclasses import replace
from typing import NamedTuple

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.model.files import Model
from maxent_nlp.runtime.jobs import Wait, current_policy
from maxent_nlp.runtime.kernels import require_numba
from maxent_nlp.runtime.memory import return_memory_to_os
from maxent_nlp.store.protocol import Store, TrainingData
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.trainers.monitor import Record
from maxent_nlp.trainers.registry import train, warn_if_unfinished
from maxent_nlp.training.budget import FEW_COLUMNS
from maxent_nlp.training.featurising import featurise
from maxent_nlp.training.options import Options
from maxent_nlp.training.problems.protocol import RunTrainer, Start
from maxent_nlp.training.reporting import training_report
from maxent_nlp.training.solving import finish, solve_problems
from maxent_nlp.training.splits import TrainValidationSplit, split_data
from maxent_nlp.training.stacking import stack_encoder
from maxent_nlp.training.starts.cold import COLD_START
from maxent_nlp.training.tasks import IN_MEMORY, make_task
from maxent_nlp.training.tasks.base import Task


class Trained(NamedTuple):
    """A trained model, with the trainer's record of each iteration."""

    model: Model
    history: list[Record]  # of the final fits, end to end


def fit(
    data: TrainingData,
    file: TemplateFile,
    options: Options,
    dev: Dataset | None = None,
    *,
    start: Start = COLD_START,
    store: Store = IN_MEMORY,
    run_trainer: RunTrainer = train,
) -> Trained:
    """Train a model on these examples with these templates.

    `dev` is used for validation in place of a held-out part of `data`, and is not trained on.
    `start` may be a `WarmStart` from an older model. `store` keeps the feature matrices: in memory, on disk or on a
    cluster. `run_trainer` may be a `Checkpoint`, which lets an interrupted fit resume.
    """
    with data.head().training_job():
        if current_policy().waits_for >= Wait.COMPILING:
            require_numba()
        task = make_task(data, file, options, start, store, run_trainer)
        split = split_data(task, dev)
        return fit_split(task, split)


def fit_split(task: Task, split: TrainValidationSplit) -> Trained:
    """Train on examples that are split already: find features, tune and solve, add the encoder, and report.

    The solutions pass through the stages one at a time, so that only one problem's matrices are in memory.
    """
    features = featurise(task, split)
    solutions = solve_problems(task, features)
    solutions = stack_encoder(task, split, features, solutions)
    results = list(map(finish, solutions))
    model = task.join_models(features.spec, [result.model for result in results])
    report = training_report(task, split, model, results)
    del features, solutions  # or a large job's matrices would stay resident after the fit
    return_memory_to_os(model.spec.n_columns > FEW_COLUMNS)
    warn_if_unfinished(report["trainer"], [result.fit for result in results])
    return Trained(replace(model, training=report), [record for result in results for record in result.fit.history])
