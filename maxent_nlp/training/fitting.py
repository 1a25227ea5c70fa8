"""From shards to a classification model: tune on held-out examples, then fit on everything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.runtime.memory import release_freed
from maxent_nlp.runtime.parallel import meanwhile
from maxent_nlp.store.in_memory import Store
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.monitor import Fit, Record
from maxent_nlp.trainers.registry import train
from maxent_nlp.training.options import Options
from maxent_nlp.training.problem import FEW_COLUMNS, Problem, Train
from maxent_nlp.training.tuning import Trial, tune, usual_l2
from maxent_nlp.training.unused import unused_knowledge

_COMMON_SILENCE = 0.01
_FEW_ROWS = 2_000
_ENOUGH_GAP, _ENOUGH_GAP_FOR_FEW_ROWS = 2e-2, 1e-4


class Split(NamedTuple):
    """If `spec` is the whole set's, then `training` is its first shards, and the final fit starts from theirs."""

    spec: FeatureSpec
    training: Sequence[Shard]
    held_out: Sequence[Shard]


@dataclass(frozen=True)
class TrainingSet:
    spec: FeatureSpec
    shards: Sequence[Shard]  # unscaled; their rows are in no order that depends on the label
    store: Store
    classes: list[Any]
    split: Split | None = None


def fit_model(data: TrainingSet, options: Options, run: Train = train) -> tuple[ClassificationModel, list[Record]]:
    """The model, and the history of its final fit. Every fit, those of tuning too, goes through `run`."""
    file, split = data.spec.recipe.file, data.split
    trial = split and tune(Problem(split.spec, split.training, data.store, options, run), split.held_out)
    release_freed(data.spec.n_columns > FEW_COLUMNS)
    problem = Problem(data.spec, data.shards, data.store, options, run)
    fixed_l2 = options.fixed_l2(file)
    l2 = trial.l2 if trial else usual_l2(file.settings, problem.totals.label_rows) if fixed_l2 is None else fixed_l2
    # With a given penalty the model must not depend on whether an estimate was asked for.
    is_warm = trial and split and split.spec is data.spec and fixed_l2 is None
    start = _warm_start(trial, problem) if trial and is_warm else None
    with meanwhile(data.spec.build_tables if data.spec.n_columns <= FEW_COLUMNS else None):
        fit = problem.solve(l2, start=start, tol=final_tolerance(problem))
    label_weights, n_rows = problem.totals.label_weights, int(problem.totals.label_rows.sum())
    training = {
        "examples": n_rows,
        "trainer": problem.trainer,
        "pairs": problem.pairs,
        "l2": float(l2),
        "l1": float(options.l1),
        "calibration": trial.factor if trial else 1.0,
        "iterations": len(fit.history),
        "converged": fit.converged,
        "stopped": fit.stopped,
        "held_out_accuracy": trial.accuracy if trial else None,
        "held_out_examples": trial.examples if trial else 0,
    } | unused_knowledge(data.spec, problem.support)
    weights = fit.weights * fit.weights.dtype.type(trial.factor) if trial and trial.factor != 1 else fit.weights
    base_rates = (
        np.maximum(label_weights / label_weights.sum(), 1e-12)
        if n_rows
        else np.ones_like(label_weights) / len(label_weights)
    )
    knows_silence = problem.totals.silent_rows > _COMMON_SILENCE * n_rows
    model = ClassificationModel(
        data.spec,
        replace(problem.layout, mean=None),
        weights,
        data.classes,
        base_rates,
        problem.masses,
        knows_silence,
        training,
        support=problem.support,
    )
    return model, fit.history


def final_tolerance(problem: Problem) -> float | None:
    """Whoever sets the penalty has an optimum in mind. Otherwise it is enough that accuracy has stopped moving."""
    options = problem.options
    if options.tol is not None or options.l2 is not None or problem.trainer != "sdca":
        return options.tol
    return _ENOUGH_GAP if problem.totals.label_rows.sum() > _FEW_ROWS else _ENOUGH_GAP_FOR_FEW_ROWS


def _warm_start(trial: Trial, problem: Problem) -> Fit | None:
    """The trial's duals, followed for the held-out rows by duals that pull on no weight."""
    if (state := trial.fit.state) is None:
        return trial.fit if len(trial.fit.weights) == problem.layout.n_weights and problem.pairs == "all" else None
    targets = np.concatenate([shard.targets for shard in problem.shards])
    duals = np.zeros((len(targets), state.shape[1]), state.dtype)
    duals[: len(state)] = state
    duals[np.arange(len(state), len(targets)), targets[len(state) :]] = 1
    weights = trial.fit.weights if problem.pairs == "all" else problem.layout.mean
    return replace(
        trial.fit, weights=np.zeros(problem.layout.n_weights, np.float32) if weights is None else weights, state=duals
    )
