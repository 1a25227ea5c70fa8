"""The stages of a run whose corpus is never in memory whole. Each leaves files from which a later run resumes."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from maxent_nlp import __version__
from maxent_nlp.compiling.defaults import measured_on
from maxent_nlp.corpus import Corpus, check_trainable
from maxent_nlp.corpus.decoding import source_name
from maxent_nlp.corpus.python_inputs import sorted_classes
from maxent_nlp.errors import CorpusError
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.memory import MB, allowed_bytes
from maxent_nlp.store.disk import OnDisk
from maxent_nlp.store.parts import PartStore, build_spec
from maxent_nlp.store.spill import read_part, shuffled_parts, spill, write_parts
from maxent_nlp.store.workspace import corpus_identity, has_saved_work, to_json, work_folder
from maxent_nlp.templates import serialize
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.budget import Plan
from maxent_nlp.training.fitting import Split, TrainingSet, fit_model
from maxent_nlp.training.journal import Journal
from maxent_nlp.training.labelling import class_weights
from maxent_nlp.training.preparing import Labelled, compile_for, labelled_dev, needs_held_out

if TYPE_CHECKING:
    from maxent_nlp.estimators.classifier import Classifier


@dataclass(frozen=True)
class Job:
    classifier: "Classifier"
    file: TemplateFile
    path: Any
    reading: dict[str, Any]
    read_dev: Callable[[Collection[str]], Any]  # given the labels
    dev: Any  # as the caller gave it
    note: Callable[[str], object]

    def identity(self, remote: bool) -> Any:
        """All that the model depends on; None if the input cannot be recognised again."""
        in_memory = self.dev is None or isinstance(self.dev, Corpus | tuple)
        dev = _digest([list(side) for side in self.dev or ()]) if in_memory else corpus_identity(self.dev)
        if (corpus := corpus_identity(self.path)) is None or dev is None:
            return None
        settings = {name: repr(value) for name, value in self.classifier.get_params().items() if name != "templates"}
        return [__version__, corpus, dev, self.reading, serialize.to_data(self.file), settings, allowed_bytes(), remote]


def fit_streamed(job: Job, chunks: Iterable[Corpus], cluster: PartStore | None) -> None:
    classifier, options, budget, remote = job.classifier, job.classifier.options(), allowed_bytes(), cluster is not None
    kernels.expect(kernels.ALWAYS_COMPILED)
    with work_folder(job.identity(remote)) as folder:
        verb = "Resuming" if has_saved_work(folder) else "Training"
        job.note(f"{verb} {'on the cluster' if remote else 'from disk'} within {budget / MB:,.0f} MB, in {folder}")
        census, name = spill(chunks, folder), source_name(job.path)
        job.note(f"{name}: {census.n_rows:,} examples, {len(census.labels):,} labels ({census.description})")
        check_trainable(Counter(census.labels).elements(), name)
        classes = sorted_classes(census.labels)
        plan = Plan.of(job.file, options, budget, census.n_rows, len(classes), remote)
        sizes = [census.labels[label] for label in classes]
        factors = class_weights(classifier.class_weight, classes, np.array(sizes))
        dev = job.read_dev(classes)
        dev = None if dev is None else labelled_dev(dev, classes, factors)
        hold_out = dev is None and needs_held_out(job.file, options)
        training, held = shuffled_parts(folder, census, classes, factors, plan, hold_out)
        if not training:
            raise CorpusError(f"{name}: every example has a weight of 0.")
        dev_rows = zip(repeat(0), dev.targets.tolist(), dev.weights.tolist(), dev.examples) if dev else ()
        dev_parts = [path for path, _ in write_parts(dev_rows, folder / "dev", plan)]
        extractor = _compiled(job, _sample(training[0]), classes, census.columns)
        store = cluster or OnDisk(plan.most_tasks)
        data = _training_set(extractor, training, held, dev_parts, store, plan, classes)
        job.note(f"{data.spec.n_columns:,} features; the memory allowed has room for {plan.most_columns:,}")
        if plan.trainer != options.choose_trainer(job.file, distributed=remote):
            job.note(f"Training with {plan.trainer}, which is slower but keeps nothing in memory for each example")
            options = replace(options, trainer=plan.trainer)
        classifier.adopt(*fit_model(data, options, run=Journal(folder)))


def _compiled(job: Job, sample: Labelled, classes: list[Any], columns: list[str]) -> Extractor:
    file = measured_on(job.file, sample.examples) if job.classifier.templates is None else job.file
    return compile_for(file, sample, classes, columns)


def _training_set(
    extractor: Extractor,
    training: list[Path],
    held: list[Path],
    dev: list[Path],
    store: PartStore,
    plan: Plan,
    classes: list[Any],
) -> TrainingSet:
    def featurised(name: str, counted: list[Path], *sides: list[Path]) -> list[Any]:
        spec = build_spec(extractor, counted, store, plan, counted[0].with_name(f"{name}.spec"))
        return [spec, *(store.featurise(spec, side, name) for side in sides)]

    spec, training_shards, held_shards, dev_shards = featurised("whole", training + held, training, held, dev)
    split = Split(spec, training_shards, held_shards if held else dev_shards) if held or dev else None
    if held and extractor.counted_values:  # freq(…) must not have seen the held-out examples
        split = Split(*featurised("tuning", training, training, held))
    return TrainingSet(spec, training_shards + held_shards, store, classes, split)


def _sample(part: Path) -> Labelled:
    batches = read_part(part.read_bytes())
    return Labelled(
        [example for batch in batches for example in batch.examples],
        np.concatenate([batch.targets for batch in batches]),
        np.concatenate([batch.weights for batch in batches]),
    )


def _digest(data: Any) -> str:
    return hashlib.sha256(to_json(data)).hexdigest()
