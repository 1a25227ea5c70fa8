"""The tasks of giving each text one label, or any number of labels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import cast

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.labels import as_classes, check_trainable
from maxent_nlp.data.python_inputs import as_weights
from maxent_nlp.encoders.head import EncoderHead
from maxent_nlp.errors import CorpusError, TrainingError
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.store.protocol import Shards
from maxent_nlp.store.shard import Shard
from maxent_nlp.training.budget import JOINED_BYTES_PER_WEIGHT, MANY_LABELS, require_room
from maxent_nlp.training.problems.flat import FlatProblem
from maxent_nlp.training.tasks.base import Task

# Past either of these, labels that each occur once are texts or ids.
_LONGEST_LABEL = 60
_MAX_SINGLE_LABELS = 1_000
_MAX_LISTED_SHARE = 0.25  # of a multi-label model's weights; a table of them all is smaller than a longer list


class ClassificationTask(Task):
    """What the two tasks of a classifier share."""

    held_out_share = 0.2

    @cached_property
    def label_counts(self) -> Floats:
        """The examples of each label, with those of an older model, since class weights balance them all."""
        return self.data.label_counts() + self.job.start.label_counts(self.job.classes)

    @property
    def tunes_l2(self) -> bool:
        return self.job.options.fixed_l2(self.file) is None and not self.job.start.is_warm

    def check(self) -> None:
        options = self.job.options
        if options.sequence_model:
            raise TrainingError("--model chooses a kind of tagger, and this corpus has a label for each text.")
        options.choose_trainer(self.file, distributed=self.job.store.is_remote)
        check_trainable(self._counts_to_check(), self.data.origin.name)

    def report(self) -> TrainingReport:
        counts = zip(self.job.classes, self.label_counts.tolist(), strict=True)
        label_counts = {str(label): round(count) for label, count in counts}
        return TrainingReport(examples=self.n_rows, label_counts=label_counts) | super().report()

    def _counts_to_check(self) -> Counter[Label]:
        """Return the labels' counts, raised to 2 where one example of a label, or none, is allowed.

        Reading a file has already refused one example a label where it had to guess the labels' column.
        """
        classes = self.job.classes
        counts = dict(zip(classes, self.data.label_counts().tolist(), strict=True))
        if self.data.has_given_classes:
            return Counter({label: max(count, 2) for label, count in counts.items()})
        are_names = len(classes) <= _MAX_SINGLE_LABELS and all(len(str(label)) <= _LONGEST_LABEL for label in classes)
        min_count = 2 if are_names else 1
        return Counter({label: max(count, min_count) for label, count in counts.items() if count})


class MulticlassTask(ClassificationTask):
    """One problem: choosing exactly one label for each example."""

    def labelled(self, shards: Shards, number: int) -> Shards:
        if self.job.options.class_weight is None:
            return shards
        factors = _class_weights(self.job.options.class_weight, self.job.classes, self.label_counts)
        return self.job.store.derive(partial(_weight_by_class, factors), shards)

    def problem(self, spec: FeatureSpec, shards: Shards, number: int) -> FlatProblem:
        return FlatProblem(spec, self.labelled(shards, number), self.job)


class MultiLabelTask(ClassificationTask):
    """A yes-or-no problem for each label, each with its own penalty and calibration."""

    @property
    def n_problems(self) -> int:
        return len(self.job.classes)

    def labelled(self, shards: Shards, number: int) -> Shards:
        class_weight = self.job.options.class_weight
        if class_weight == "balanced":
            n_yes = self.label_counts[number]
            factors = _class_weights(class_weight, [0, 1], np.array([self.n_rows - n_yes, n_yes]))
        else:
            yes_factor = _class_weights(class_weight, self.job.classes, self.label_counts)[number]
            factors = np.array([1, yes_factor])
        return self.job.store.derive(partial(_yes_or_no_shard, number, factors), shards)

    def problem(self, spec: FeatureSpec, shards: Shards, number: int) -> FlatProblem:
        problem = FlatProblem(_yes_or_no_spec(spec, number), self.labelled(shards, number), self.job, label=number)
        if problem.pairs == "all" or self.n_problems < MANY_LABELS:
            require_room(spec.n_columns * self.n_problems, JOINED_BYTES_PER_WEIGHT)
        return problem

    def trim_model(self, model: Model, number: int) -> ClassificationModel:
        """Keep each column's weight for yes less its weight for no. The labels share the first one's statistics.

        The layout has a single row, across which the columns run. With many labels it may list only nonzero weights.
        """
        assert isinstance(model, ClassificationModel)
        n_columns = model.layout.n_columns
        columns, answers, indices = model.layout.cells(np.arange(n_columns))
        log_odds = np.bincount(columns, model.weights[indices] * (2 * answers - 1), n_columns)
        if self.n_problems >= MANY_LABELS and np.count_nonzero(log_odds) < _MAX_LISTED_SHARE * n_columns:
            kept = np.flatnonzero(log_odds).astype(np.int32)
            layout, log_odds = WeightLayout.listed(np.array([0, len(kept)]), kept, n_columns), log_odds[kept]
        else:
            layout = WeightLayout.dense(1, n_columns)
        trimmed = replace(model, weights=log_odds.astype(np.float32), layout=layout, counts=None)
        return trimmed if number == 0 else replace(trimmed, scaling=None, support=None)

    def join_models(self, spec: FeatureSpec, models: list[Model]) -> ClassificationModel:
        first = models[0]
        assert isinstance(first, ClassificationModel)
        heads = [model.encoder_head for model in models if model.encoder_head is not None]
        layout, weights = _joined_weights(spec.n_columns, cast(list[ClassificationModel], models))
        return replace(
            first,
            spec=spec,
            layout=layout,
            weights=weights,
            base_rates=(self.label_counts / self.n_rows).clip(1e-12, 1 - 1e-12),
            multi_label=True,
            encoder_head=EncoderHead.of_yes_or_no_heads(heads) if heads else None,
        )

    def join_predictions(self, by_problem: list[Ints]) -> Bools:
        return np.stack(by_problem, axis=1) == 1


def _joined_weights(n_columns: int, models: list[ClassificationModel]) -> tuple[WeightLayout, Floats]:
    """Return the layout and the weights of a multi-label model, given each label's trimmed one."""
    n_weights = [len(model.weights) for model in models]
    columns_by_label = (model.layout.cells(np.zeros(1, int))[1] for model in models)
    if sum(n_weights) >= _MAX_LISTED_SHARE * n_columns * len(models):
        table = np.zeros((n_columns, len(models)), np.float32)
        for label, columns in enumerate(columns_by_label):
            table[columns, label] = models[label].weights
        return WeightLayout.dense(*table.shape), table.ravel()
    columns = np.concatenate(list(columns_by_label))
    order = columns.argsort(kind="stable")
    labels = np.arange(len(models), dtype=np.int32).repeat(n_weights)[order]
    layout = WeightLayout.listed(offsets(np.bincount(columns, minlength=n_columns)), labels, len(models))
    return layout, np.concatenate([model.weights for model in models])[order]


def _class_weights(class_weight: object, classes: list[Label], counts: Floats) -> Floats:
    """Return the factor on the weight of each label's examples, of which there are `counts`."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return counts.sum() / (len(classes) * counts.clip(1)) if counts.any() else np.ones(len(classes))
    given = {} if class_weight is None else class_weight
    if not isinstance(given, Mapping) or not set(as_classes(given, classes)) <= set(classes):
        raise CorpusError(f"class_weight must be 'balanced', or a mapping from some of {classes} to numbers.")
    by_class = dict(zip(as_classes(given, classes), given.values(), strict=True))
    factors = as_weights([by_class.get(label, 1.0) for label in classes], len(classes), "class")
    if np.count_nonzero(factors) < 2:
        raise CorpusError("class_weight leaves only one label, and training needs at least two labels.")
    return factors


def _weight_by_class(factors: Floats, shard: Shard) -> Shard:
    return replace(shard, weights=shard.weights * factors[shard.targets])


def _yes_or_no_shard(label: int, factors: Floats, shard: Shard) -> Shard:
    assert shard.distributions is not None
    answers = shard.distributions[:, label].astype(np.int32)
    return Shard(shard.matrix, answers, shard.weights * factors[answers])


def _yes_or_no_spec(spec: FeatureSpec, label: int) -> FeatureSpec:
    """Return the same columns with the labels no and yes. A rule about y speaks for yes if it holds for `label`."""
    file = spec.config.file
    if file.settings.length_scaling:
        # One matrix serves every label in prediction, so length scaling cannot follow one label's evidence.
        file = replace(file, settings=replace(file.settings, variance="equal", naive_bayes=False))
    blocks = []
    for block in spec.blocks:
        holds = block.mask is None or np.broadcast_to(block.mask[0, 0], len(spec.config.labels))[label]
        blocks.append(block if block.is_plain else replace(block, mask=np.array([[[False, holds]]])))
    return spec.with_blocks(blocks, replace(spec.config, labels=("no", "yes"), file=file))
