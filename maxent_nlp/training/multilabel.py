"""Several labels per text: a yes-or-no problem for each label, all over one featurising."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Bools, Floats
from maxent_nlp.runtime.memory import allowed_bytes
from maxent_nlp.store.in_memory import InMemory
from maxent_nlp.store.shard import Shard
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.tokens import Example
from maxent_nlp.trainers.monitor import Fit, Record
from maxent_nlp.training.fitting import final_tolerance
from maxent_nlp.training.labelling import as_classes, as_lists, class_weights, numbered
from maxent_nlp.training.options import Options
from maxent_nlp.training.preparing import Labelled, Measure, compile_for, featurise, needs_held_out, transform
from maxent_nlp.training.problem import Problem
from maxent_nlp.training.splits import fingerprints, hold_out
from maxent_nlp.training.tuning import tune, usual_l2
from maxent_nlp.training.unused import unused_knowledge

Examples = tuple[list[Example], list[Any], Floats]  # with their labels and weights


def membership(labels: list[Any], classes: list[Any]) -> Bools:
    """Whether each example has each label: (n_examples, n_labels)."""
    lists = as_lists(labels)
    table = np.zeros((len(lists), len(classes)), bool)
    rows = np.arange(len(lists)).repeat([*map(len, lists)])
    table[rows, numbered([label for own in lists for label in own], classes)] = True
    return table


def strata(table: Bools) -> Any:
    """Each example's rarest label, by which a split is stratified; one past the last if it has none."""
    by_rarity = np.argsort(table.sum(axis=0), kind="stable")
    return np.where(table.any(axis=1), by_rarity[table[:, by_rarity].argmax(axis=1)], table.shape[1])


def fit_several(
    file: TemplateFile,
    data: Examples,
    classes: list[Any],
    options: Options,
    class_weight: Any = None,
    dev: Examples | None = None,
    columns: Sequence[str] = (),
    measure: Measure | None = None,
) -> tuple[ClassificationModel, list[Record]]:
    """The model, and its labels' histories end to end. Each label has its own penalty and calibration."""
    options.choose_trainer(file)
    examples, labels, weights = data
    table = membership(labels + (as_classes(dev[1], classes) if dev else []), classes)
    # A target here is a row of `table`, until `binary` makes it a yes or a no.
    rows = Labelled(examples, np.arange(len(examples), dtype=np.int32), weights)
    prints, groups = fingerprints(examples), strata(table[: len(rows)])
    order = np.lexsort((groups, prints))
    order = order[weights[order] > 0]
    is_held = hold_out(prints[order], groups[order]) & (not dev)
    if measure:  # on the same rows whether or not an estimate is asked for
        file = measure(file, rows.take(order[~is_held]).examples)
    is_held &= needs_held_out(file, options)
    training, held = rows.take(order[~is_held]), rows.take(order[is_held])
    extractor = compile_for(file, replace(training, targets=groups[training.targets]), classes, columns)
    spec, shards = featurise(extractor, training.batches() + (held.batches() if len(held) else []))
    n_training = len(training.batches())
    trial_spec, trial_shards, held_shards = spec, shards[:n_training], shards[n_training:]
    if dev:
        held = Labelled(dev[0], np.arange(len(rows), len(table), dtype=np.int32), dev[2])
        held_shards = transform(spec, held) if len(held) else []
    elif len(held) and extractor.counted_values:  # freq(…) must not have seen the held-out examples
        trial_spec, trial_shards = featurise(extractor, training.batches())
        held_shards = transform(trial_spec, held)

    logits = allocate(spec.n_columns, len(classes), options)
    guesses, fits, penalties = [], [], []
    for label, factors in enumerate(answer_weights(class_weight, classes, table[order].sum(axis=0), len(order))):
        l2, factor = options.fixed_l2(file), 1.0
        if held_shards:
            tuning, testing = (binary(part, table[:, label], factors) for part in (trial_shards, held_shards))
            problem = Problem(binary_spec(trial_spec, label), tuning, InMemory(), options)
            trial = tune(problem, testing)
            l2, factor = trial.l2, trial.factor
            guesses.append(problem.scores(problem.scaled(testing), trial.fit.weights)[0].argmax(axis=1) == 1)
        penalties.append(usual_l2(file.settings) if l2 is None else l2)
        problem = Problem(binary_spec(spec, label), binary(shards, table[:, label], factors), InMemory(), options)
        fit = problem.solve(penalties[-1], tol=final_tolerance(problem))
        logits[:, label] = factor * log_odds(problem.layout, fit.weights)
        fits.append(replace(fit, weights=np.zeros(0), state=None))

    summary = describe(fits, len(order), problem.trainer, problem.pairs, float(np.median(penalties)), options.l1)
    if guesses:
        guessed, actual = np.stack(guesses, axis=1), table[held.targets]
        summary["held_out_examples"] = len(held)
        summary["held_out_accuracy"] = float((guessed == actual).all(axis=1).mean())
        summary["held_out_micro_f1"] = float(2 * (guessed & actual).sum() / max(guessed.sum() + actual.sum(), 1))
    model = ClassificationModel(
        spec,
        WeightLayout.dense(*logits.shape),
        logits.ravel(),
        classes,
        np.average(table[order], axis=0, weights=weights[order]).clip(1e-12, 1 - 1e-12),
        problem.masses,
        problem.totals.silent_rows > 0.01 * len(order),
        summary | unused_knowledge(spec, problem.support),
        problem.support,
        multi_label=True,
    )
    return model, [record for fit in fits for record in fit.history]


def describe(fits: list[Fit], n_examples: int, trainer: str, pairs: str, l2: float, l1: float) -> dict[str, Any]:
    """How training went, as told by the fit that fared worst."""
    worst = max(fits, key=lambda fit: (not fit.converged, len(fit.history)))
    return {
        "examples": n_examples,
        "trainer": trainer,
        "pairs": pairs,
        "l2": float(l2),
        "l1": float(l1),
        "iterations": len(worst.history),
        "converged": worst.converged,
        "stopped": worst.stopped,
        "held_out_accuracy": None,
        "held_out_examples": 0,
    }


def answer_weights(class_weight: Any, classes: list[Any], counts: Floats, n_examples: int) -> list[Floats]:
    """For each label, the factors on its no and on its yes."""
    if class_weight == "balanced":
        return [class_weights("balanced", [0, 1], np.array([n_examples - count, count])) for count in counts]
    return [np.array([1, factor]) for factor in class_weights(class_weight, classes, counts)]


def log_odds(layout: WeightLayout, weights: Floats) -> Floats:
    """For each column of a binary model, its weight for yes less its weight for no."""
    owners, answers, indices = layout.cells(np.arange(layout.n_columns))
    return np.bincount(owners, weights[indices] * (2 * answers - 1), layout.n_columns)


def allocate(n_columns: int, n_labels: int, options: Options, bytes_per_weight: int = 12) -> Floats:
    """A table of zero weights, if there is room for it and for the copies that training and saving make."""
    needed, allowed = n_columns * n_labels * bytes_per_weight, options.memory or allowed_bytes()
    if needed > allowed:
        raise TrainingError(
            f"The model would not fit in memory: {n_columns:,} features for {n_labels:,} labels need about "
            f"{needed / 2**20:,.0f} MB, and {allowed / 2**20:,.0f} MB are allowed. "
            "Use a higher min_count, or fewer templates."
        )
    return np.zeros((n_columns, n_labels), np.float32)


def binary(shards: Sequence[Shard], is_yes: Bools, factors: Floats) -> list[Shard]:
    answers = [is_yes[shard.targets].astype(np.int32) for shard in shards]
    return [Shard(s.matrix, own, s.weights * factors[own]) for s, own in zip(shards, answers, strict=True)]


def binary_spec(spec: FeatureSpec, label: int) -> FeatureSpec:
    """The same columns with the labels no and yes. A rule that names y speaks for yes where it holds for `label`."""
    view, file = copy(spec), spec.recipe.file
    # One matrix serves every label in prediction, so length scaling cannot follow one label's evidence.
    settings = (
        replace(file.settings, variance="equal", naive_bayes=False) if file.settings.length_scaling else file.settings
    )
    view.recipe = replace(spec.recipe, labels=("no", "yes"), file=replace(file, settings=settings))
    view.blocks = []
    for block in spec.blocks:
        holds = block.mask is None or np.broadcast_to(block.mask[0, 0], len(spec.recipe.labels))[label]
        view.blocks.append(block if block.is_plain else replace(block, mask=np.array([[[False, holds]]])))
    return view
