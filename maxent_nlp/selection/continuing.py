"""Training a saved model further, on new examples, words and labels, without its old examples.

The old weights are the prior mean. A prior alone cannot tell that the old examples did not have a new label, nor that
many small changes add up. So imagined examples, labelled with the old model's probabilities, are trained on as well.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from maxent_nlp.arrays import Bools, Floats, Ints
from maxent_nlp.errors import ModelError, TrainingError
from maxent_nlp.features.extractor import BIAS, Extractor, batch_bounds
from maxent_nlp.features.scaling import scale_rows, scaling_groups
from maxent_nlp.features.spec import FeatureSpec, fit_transform
from maxent_nlp.features.tally import Tally
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.layouts import classifier_layout, template_variances
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.scores import scores, softmax
from maxent_nlp.objective.shard import Shard
from maxent_nlp.selection.labelling import class_weights, numbered, require_one_each
from maxent_nlp.selection.multilabel import Examples, allocate
from maxent_nlp.selection.options import Options
from maxent_nlp.selection.rehearsal import imagined_rows, near_misses
from maxent_nlp.selection.tuning import usual_l2
from maxent_nlp.sparse import Matrix
from maxent_nlp.trainers.monitor import Record
from maxent_nlp.trainers.registry import train

_NEAR_MISS_WEIGHT = 2.0  # for each example of a new label
_LABELS_PER_ROW = 3  # an imagined example is repeated for its likeliest labels, weighted by their probabilities


def continue_model(
    old: ClassificationModel, data: Examples, classes: list[Any], options: Options, class_weight: Any = None
) -> tuple[ClassificationModel, list[Record]]:
    """`classes` are the old ones and any new ones, in order."""
    if old.multi_label:
        raise ModelError("A model with several labels per text cannot be continued. Train it on all the examples.")
    if options.pairs == "observed":
        raise TrainingError("A continued model has a weight for every pair; it cannot take pairs='observed'.")
    examples, labels, weights = data
    require_one_each(labels)
    targets, bounds = numbered(labels, classes), batch_bounds(examples)
    spec, matrices = _grown(old.spec, classes, [examples[b] for b in bounds])
    columns, old_labels = _new_numbers(old.spec, spec), numbered(old.classes, classes)
    n_old, factor = old.training["examples"], old.training["calibration"]
    table = allocate(spec.n_columns, len(classes), options, bytes_per_weight=48)
    owners, cell_labels, indices = old.layout.cells(np.arange(old.spec.n_columns))
    table[columns[owners], old_labels[cell_labels]] = old.weights[indices] / factor

    variances, masses, groups = template_variances(spec), None, scaling_groups(spec)
    if old.masses is not None:  # masses are twice the variances
        variances[columns] = old.masses / 2
        masses = (2 * variances).astype(np.float32)
    layout = classifier_layout(spec, variances)
    mean = np.zeros(layout.n_weights) if layout.mean is None else layout.mean.copy()
    mean[: layout.first_listed] = table[: layout.n_dense].ravel()
    listed = columns[columns >= layout.n_dense]
    owners, cell_labels, indices = layout.cells(listed)
    was_there = np.isin(cell_labels, old_labels)
    mean[indices[was_there]] = table[listed[owners], cell_labels][was_there]
    layout = replace(layout, mean=mean)

    seen = Matrix.stack(matrices)
    support, old_support = np.bincount(seen.columns, minlength=spec.n_columns) * 1.0, np.zeros(spec.n_columns)
    old_support[columns] = 1 if old.support is None else old.support
    for block, own in spec.spans():
        if block.template is BIAS:
            old_support[own] = n_old  # exactly, where a saved support is rounded
    counts = np.bincount(targets, minlength=len(classes)) * 1.0
    counts[old_labels] += n_old * old.base_rates
    weights = weights * class_weights(class_weight, classes, counts)[targets]

    def scaled(matrix: Matrix) -> Matrix:
        return matrix if masses is None else scale_rows(matrix, groups, masses)

    shards = [Shard(scaled(matrix), targets[b], weights[b]) for matrix, b in zip(matrices, bounds, strict=True)]
    if n_old:
        imagined = imagined_rows(table[:, old_labels], old_support, old.base_rates, n_old, groups >= 0)
        rehearsed = [(imagined, float(n_old))]
        if len(novel := np.flatnonzero(~np.isin(targets, old_labels))):
            misses = near_misses(seen.take(novel), old_support / n_old, imagined, groups >= 0)
            rehearsed.append((misses, _NEAR_MISS_WEIGHT * min(n_old, len(novel))))
        for rows, total_weight in rehearsed:
            rows = scaled(_with_values_like(seen, rows, groups < 0))
            shards.append(_taught(rows, softmax(scores(rows, layout, mean)[:, old_labels]), old_labels, total_weight))

    file = spec.recipe.file
    l2 = (old.training["l2"] or usual_l2(file.settings)) if options.l2 is None else options.l2
    trainer = replace(options, l2=l2).choose_trainer(file, negative_values=bool(seen.values.min(initial=0) < 0))
    fit = train(FlatObjective(shards, layout, l2, options.l1), trainer, max_iter=options.max_iter, tol=options.tol)
    summary = {
        "examples": n_old + len(examples),
        "trainer": trainer,
        "pairs": "all",
        "l2": float(l2),
        "l1": float(options.l1),
        "calibration": factor,
        "iterations": len(fit.history),
        "converged": fit.converged,
        "stopped": fit.stopped,
        "held_out_accuracy": None,
        "held_out_examples": 0,
        "updates": old.training.get("updates", 0) + 1,
    }
    label_weights = np.bincount(targets, weights, len(classes))
    label_weights[old_labels] += n_old * old.base_rates
    base_rates = np.maximum(label_weights / label_weights.sum(), 1e-12)
    support += old_support
    model = ClassificationModel(
        spec, layout, fit.weights * factor, classes, base_rates, masses, old.knows_silence, summary, support
    )
    return model, fit.history


def _grown(old: FeatureSpec, classes: list[Any], batches: list[Any]) -> tuple[FeatureSpec, list[Matrix]]:
    """Every old column stays, and every old trie node keeps its number."""
    extractor = Extractor(replace(old.recipe, labels=tuple(map(str, classes))), old.tokenize)
    before, after = ([(b.template, b.condition, b.is_plain) for b in own] for own in (old.blocks, extractor.blocks))
    if before != after:
        raise TrainingError("The new labels change what the rules about y mean. Train on all the examples instead.")
    enough = [max(block.template.min_count, 1) for block in extractor.family_blocks]
    supports = [is_column * count for is_column, count in zip(old.vocabulary.is_column, enough, strict=True)]
    return fit_transform(extractor, batches, Tally.of(old.vocabulary, supports))


def _new_numbers(old: FeatureSpec, new: FeatureSpec) -> Ints:
    numbers = np.zeros(old.n_columns, np.int64)
    numbers[old.rule_columns] = new.rule_columns
    for before, after in zip(old.node_columns, new.node_columns, strict=True):
        numbers[before[before >= 0]] = after[: len(before)][before >= 0]
    return numbers


def _with_values_like(seen: Matrix, rows: Matrix, is_rule: Bools) -> Matrix:
    """A rule that counts or measures takes values that it has in the new examples."""
    values, random = rows.values.astype(seen.values.dtype), np.random.default_rng(0)
    for column in np.unique(seen.columns[is_rule[seen.columns] & (seen.values != 1)]):
        entries = np.flatnonzero(rows.columns == column)
        values[entries] = random.choice(seen.values[seen.columns == column], len(entries))
    return replace(rows, values=values)


def _taught(rows: Matrix, probabilities: Floats, labels: Ints, total_weight: float) -> Shard:
    likeliest = np.argsort(-probabilities, axis=1)[:, :_LABELS_PER_ROW]
    if probabilities.shape[1] > _LABELS_PER_ROW:  # the last is drawn from all the rest, and carries their weight
        rest = probabilities.copy()
        np.put_along_axis(rest, likeliest[:, :-1], 0, axis=1)
        reach = rest.cumsum(axis=1)
        likeliest[:, -1] = (reach >= reach[:, -1:] * np.random.default_rng(0).random((len(rest), 1))).argmax(axis=1)
    shares = np.take_along_axis(probabilities, likeliest, axis=1)
    shares[:, -1] = np.maximum(1 - shares[:, :-1].sum(axis=1), 0)
    repeated = rows.take(np.arange(rows.n_rows).repeat(likeliest.shape[1]))
    return Shard(repeated, labels[likeliest.ravel()], shares.ravel() * total_weight / rows.n_rows)
