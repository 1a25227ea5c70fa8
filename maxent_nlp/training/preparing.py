"""From examples in memory to a training set: ordered, split and featurised."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxent_nlp.compiling.polarity import label_roles
from maxent_nlp.compiling.pos_source import annotator_for, with_fitting_source
from maxent_nlp.corpus.python_inputs import column_names
from maxent_nlp.features.extractor import Extractor, Recipe, batch_bounds
from maxent_nlp.features.spec import FeatureSpec, fit_transform
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.store.in_memory import InMemory
from maxent_nlp.store.packing import Packed, PackedShards
from maxent_nlp.store.shard import Shard
from maxent_nlp.templates.binding import bind
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.tokens import Example
from maxent_nlp.training.fitting import Split, TrainingSet
from maxent_nlp.training.labelling import as_classes, numbered, require_one_each, unpack
from maxent_nlp.training.options import Options
from maxent_nlp.training.splits import fingerprints, hold_out

Measure = Callable[[TemplateFile, Sequence[Example]], TemplateFile]  # suits templates to the training side


@dataclass(frozen=True)
class Labelled:
    examples: Sequence[Example]
    targets: Ints  # int32, into the classes
    weights: Floats

    def __len__(self) -> int:
        return len(self.examples)

    def take(self, chosen: Ints) -> "Labelled":
        return Labelled([self.examples[n] for n in chosen.tolist()], self.targets[chosen], self.weights[chosen])

    def batches(self) -> "list[Labelled]":
        return [Labelled(self.examples[b], self.targets[b], self.weights[b]) for b in batch_bounds(self.examples)]

    def shard(self, matrix: Matrix) -> Shard:
        return Shard(matrix, self.targets, self.weights)


def labelled_dev(dev: Any, classes: list[Any], class_weights: Floats) -> Labelled:
    """From a Corpus or (texts, labels)."""
    examples, labels, _ = unpack(*dev)
    require_one_each(labels)
    targets = numbered(as_classes(labels, classes), classes)
    return Labelled(examples, targets, class_weights[targets])


def needs_held_out(file: TemplateFile, options: Options) -> bool:
    return options.fixed_l2(file) is None or file.settings.calibrate or options.estimate


def compile_for(file: TemplateFile, sample: Labelled, classes: Sequence[Any], columns: Sequence[str] = ()) -> Extractor:
    """Bind the templates to these labels and columns. `columns` are further ones that the corpus is known to have."""
    labels = tuple(map(str, classes))
    fields, token_columns = column_names(list(sample.examples[:1]))
    roles = label_roles(file, sample.examples, sample.targets, labels) if file.settings.polarity else {}
    fields = list(dict.fromkeys([*columns, *fields])) if len(sample) else file.fields()
    bound = bind(file, labels, task="classify", fields=fields, token_columns=token_columns, roles=roles)
    bound = with_fitting_source(bound, sample.examples)
    return Extractor(Recipe(bound, labels, False, tuple(token_columns), annotator_for(bound)))


def prepare(
    file: TemplateFile,
    data: Labelled,
    classes: list[Any],
    options: Options,
    dev: Labelled | None = None,
    columns: Sequence[str] = (),
    measure: Measure | None = None,
) -> TrainingSet:
    """`dev` takes the place of a held-out part, and is not trained on."""
    options.choose_trainer(file)
    kernels.expect_examples(len(data))
    prints = fingerprints(data.examples)
    order = np.lexsort((data.targets, prints))  # a shuffle that is the same however the corpus was sorted
    order = order[data.weights[order] > 0]
    is_held = hold_out(prints[order], data.targets[order]) if dev is None and len(order) else np.zeros(len(order), bool)
    if is_held.all():
        is_held[:] = False
    training, held = data.take(order[~is_held]), data.take(order[is_held])
    extractor = compile_for(measure(file, training.examples) if measure else file, training, classes, columns)
    training_batches = training.batches()
    shards: Sequence[Shard]
    spec, shards = featurise(extractor, training_batches + (held.batches() if len(held) else []))
    if file.settings.length_scaling:
        shards = PackedShards([*map(Packed.of, shards)], spec.n_columns)
    split = None
    if dev is not None and len(dev):
        split = Split(spec, shards, transform(spec, dev))
    elif len(held) and needs_held_out(file, options):
        split = Split(spec, shards[: len(training_batches)], shards[len(training_batches) :])
        if extractor.counted_values:  # freq(…) must not have seen the held-out examples
            own_spec, own_shards = featurise(extractor, training_batches)
            split = Split(own_spec, own_shards, transform(own_spec, held))
    return TrainingSet(spec, shards, InMemory(), classes, split)


def featurise(extractor: Extractor, batches: list[Labelled]) -> tuple[FeatureSpec, list[Shard]]:
    spec, matrices = fit_transform(extractor, [batch.examples for batch in batches])
    return spec, [batch.shard(matrix) for batch, matrix in zip(batches, matrices, strict=True)]


def transform(spec: FeatureSpec, data: Labelled) -> list[Shard]:
    return list(thread_map(lambda batch: batch.shard(spec.transform(spec.tokenize(batch.examples))), data.batches()))
