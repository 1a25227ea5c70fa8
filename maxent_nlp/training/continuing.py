"""Training a saved model further, on new examples, words and labels, without its old examples.

The old weights are the prior mean. A prior alone cannot tell that the old examples did not have a new label, nor that
many small changes add up. So imagined examples, labelled with the old model's probabilities, are trained on as well.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.features.extractor import BIAS, Extractor, batch_bounds
from maxent_nlp.features.scaling import scale_rows, scaling_groups
from maxent_nlp.features.spec import FeatureSpec, fit_transform
from maxent_nlp.features.tally import Tally
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.layouts import classifier_layout, template_variances
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import scores, softmax
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.monitor import Fit, Record
from maxent_nlp.trainers.registry import train
from maxent_nlp.training.labelling import class_weights, numbered, require_one_each
from maxent_nlp.training.multilabel import (
    Examples,
    allocate,
    answer_weights,
    binary_spec,
    describe,
    log_odds,
    membership,
)
from maxent_nlp.training.options import Options
from maxent_nlp.training.rehearsal import imagined_rows, near_misses
from maxent_nlp.training.tuning import usual_l2

_NEAR_MISS_WEIGHT = 2.0  # for each new example
_TOLERANCE = 1e-2  # of the duality gap; the imagined examples are too rough to repay a tighter fit
_LABELS_PER_ROW = 3  # an imagined example is repeated for its likeliest labels, weighted by their probabilities


class _Update:
    """The new examples and the imagined ones, over a vocabulary that has grown. Weights here are uncalibrated."""

    def __init__(
        self, old: ClassificationModel, examples: list[Any], has: Bools, classes: list[Any], options: Options
    ) -> None:
        self.bounds, n_old = batch_bounds(examples), old.training["examples"]
        self.spec, matrices = _grown(old.spec, classes, [examples[b] for b in self.bounds])
        spec, seen, groups = self.spec, Matrix.stack(matrices), scaling_groups(self.spec)
        self.columns, self.old_labels = _new_numbers(old.spec, spec), numbered(old.classes, classes)
        self.factor = old.training.get("calibration", 1.0)
        self.table = allocate(spec.n_columns, len(classes), options, bytes_per_weight=48)
        owners, labels, indices = old.layout.cells(np.arange(old.spec.n_columns))
        self.table[self.columns[owners], self.old_labels[labels]] = old.weights[indices] / self.factor

        self.variances, self.masses = template_variances(spec), None
        if old.masses is not None:  # masses are twice the variances
            self.variances[self.columns] = old.masses / 2
            self.masses = (2 * self.variances).astype(np.float32)
        support = np.zeros(spec.n_columns)
        support[self.columns] = 1 if old.support is None else old.support
        for block, own in spec.spans():
            if block.template is BIAS:
                support[own] = n_old  # exactly, where a saved support is rounded
        self.support = support + np.bincount(seen.columns, minlength=spec.n_columns)

        def scaled(matrix: Matrix) -> Matrix:
            return matrix if self.masses is None else scale_rows(matrix, groups, self.masses)

        rehearsed = []
        if n_old:
            imagined = imagined_rows(self.table[:, self.old_labels], support, old.base_rates, n_old, groups >= 0)
            rehearsed.append((imagined, n_old))
            # For old labels too: a batch that is mostly of one would otherwise claim the common phrasing for it.
            rows, labels = has.nonzero()
            if len(rows):
                misses = near_misses(seen.take(rows), labels, support / n_old, imagined, groups >= 0)
                rehearsed.append((misses, _NEAR_MISS_WEIGHT * min(n_old, len(rows))))
        self.rehearsed = [(scaled(_with_values_like(seen, rows, groups < 0)), weight) for rows, weight in rehearsed]
        self.matrices = [*map(scaled, matrices)]

        file, self.options = spec.recipe.file, options
        self.l2 = (old.training["l2"] or usual_l2(file.settings)) if options.l2 is None else options.l2
        negative = bool(seen.values.min(initial=0) < 0)
        self.trainer = replace(options, l2=self.l2).choose_trainer(file, negative_values=negative)

    def solve(
        self, spec: FeatureSpec, table: Floats, known: Ints, targets: Ints, weights: Floats
    ) -> tuple[WeightLayout, Fit]:
        """`table` has the old weights by column and label, and `known` the labels that the old model had."""
        layout = classifier_layout(spec, self.variances)
        mean = np.zeros(layout.n_weights) if layout.mean is None else layout.mean.copy()
        mean[: layout.first_listed] = table[: layout.n_dense].ravel()
        listed = self.columns[self.columns >= layout.n_dense]
        owners, labels, indices = layout.cells(listed)
        was_there = np.isin(labels, known)
        mean[indices[was_there]] = table[listed[owners], labels][was_there]
        layout = replace(layout, mean=mean)
        shards = [Shard(matrix, targets[b], weights[b]) for matrix, b in zip(self.matrices, self.bounds, strict=True)]
        for rows, weight in self.rehearsed:
            shards.append(_taught(rows, softmax(scores(rows, layout, mean)[:, known]), known, weight))
        options = self.options
        tol = _TOLERANCE if options.tol is None and self.trainer == "sdca" else options.tol
        objective = FlatObjective(shards, layout, self.l2, options.l1)
        return layout, train(objective, self.trainer, max_iter=options.max_iter, tol=tol)


def continue_model(
    old: ClassificationModel, data: Examples, classes: list[Any], options: Options, class_weight: Any = None
) -> tuple[ClassificationModel, list[Record]]:
    """`classes` are the old ones and any new ones, in order."""
    if options.pairs == "observed":
        raise TrainingError("A continued model has a weight for every pair; it cannot take pairs='observed'.")
    (examples, labels, weights), n_old = data, old.training["examples"]
    if not old.multi_label:
        require_one_each(labels)
    has = membership(labels, classes)
    old_counts = np.zeros(len(classes))
    old_counts[numbered(old.classes, classes)] = n_old * old.base_rates
    update = _Update(old, examples, has, classes, options)
    spec, counts, n_rows = update.spec, old_counts + has.sum(axis=0), n_old + len(examples)
    if old.multi_label:
        layout, result, fits = WeightLayout.dense(*update.table.shape), update.table.ravel(), []
        for label, factors in enumerate(answer_weights(class_weight, classes, counts, n_rows)):
            answers, known = has[:, label].astype(np.int32), np.arange(1 + (label in update.old_labels), dtype=np.int32)
            table = update.table[:, [label]] * [0, 1]
            own, fit = update.solve(binary_spec(spec, label), table, known, answers, weights * factors[answers])
            update.table[:, label] = log_odds(own, fit.weights)
            fits.append(replace(fit, weights=np.zeros(0), state=None))
    else:
        targets = numbered(labels, classes)
        weights = weights * class_weights(class_weight, classes, counts)[targets]
        layout, fit = update.solve(spec, update.table, update.old_labels, targets, weights)
        result, fits = fit.weights, [fit]
    summary = describe(fits, n_rows, update.trainer, "all", update.l2, options.l1)
    summary |= {"calibration": update.factor, "updates": old.training.get("updates", 0) + 1}
    rates = (old_counts + np.einsum("n,nk->k", weights, has)) / (n_old + weights.sum())
    model = replace(
        old,
        spec=spec,
        layout=layout,
        weights=result * update.factor,
        classes=classes,
        base_rates=rates.clip(1e-12, 1 - 1e-12),
        masses=update.masses,
        training=summary,
        support=update.support,
        compressed=False,
    )
    return model, [record for fit in fits for record in fit.history]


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
