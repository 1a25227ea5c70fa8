"""The pipeline with its examples and shards in files. Each stage leaves files from which a later run resumes."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import Any

from maxent_nlp import __version__
from maxent_nlp.configuring.sources import templates_for
from maxent_nlp.corpus import Corpus
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.memory import MB, allowed_bytes
from maxent_nlp.store.cluster import Cluster, connect
from maxent_nlp.store.disk import OnDisk
from maxent_nlp.store.in_memory import InMemory
from maxent_nlp.store.spill import spill
from maxent_nlp.store.workspace import corpus_identity, has_saved_work, to_json, work_folder
from maxent_nlp.templates import serialize
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.budget import plan_for
from maxent_nlp.training.checkpoint import Checkpoint
from maxent_nlp.training.corpus_file import CorpusFile
from maxent_nlp.training.options import Options
from maxent_nlp.training.pipeline import Trained, fit, make_task
from maxent_nlp.training.problems.protocol import Job


def fit_from_disk(
    source: CorpusFile, chunks: Iterator[Corpus], file: TemplateFile | None, options: Options, tagging: bool | None
) -> Trained:
    first, is_remote = next(chunks), source.scheduler is not None
    file = templates_for(file, Dataset.of(first, tagging=tagging))
    kernels.expect(kernels.ALWAYS_COMPILED)
    with ExitStack() as stack:
        client = stack.enter_context(connect(source.scheduler)) if is_remote else None
        folder = stack.enter_context(work_folder(_identity(source, file, options)))
        verb, where = (
            "Resuming" if has_saved_work(folder) else "Training",
            "on the cluster" if is_remote else "from disk",
        )
        source.note(f"{verb} {where} within {allowed_bytes() / MB:,.0f} MB, in {folder}")
        data = spill(first, chain([first], chunks), folder)
        source.note(f"{first.name}: {len(data.weights):,} examples, {len(data.classes):,} labels ({first.description})")

        task = make_task(data, file, Job(data.classes, options, InMemory()))
        usual = options.choose_trainer(file, distributed=is_remote, sequences=task.has_sequences)
        trainer, plan = plan_for(
            file, options, usual, int(data.lengths.sum()), 2 if task.n_problems > 1 else len(data.classes)
        )
        if trainer != usual:
            source.note(f"Training with {trainer}, which is slower but keeps nothing in memory for each example")
            options = replace(options, trainer=trainer, sequence_model="memm" if data.kind == "tagging" else None)
        store = Cluster(client, folder, plan) if is_remote else OnDisk(folder, plan)
        dev = source.read_dev(first, data.classes)
        held = None if dev is None else Dataset.like(data, dev)
        trained = fit(replace(data, plan=plan), file, options, held, store=store, run=Checkpoint(folder))
        source.note(f"{trained.model.spec.n_columns:,} features; the memory allowed has room for {plan.most_columns:,}")
        return trained


def _identity(source: CorpusFile, file: TemplateFile, options: Options) -> list[Any] | None:
    """All that the model depends on; None if the input cannot be recognised again."""
    dev: Any = source.dev
    if dev is None or isinstance(dev, Corpus | tuple):
        dev = hashlib.sha256(to_json([[*side] for side in dev or ()])).hexdigest()
    else:
        dev = corpus_identity(dev)
    corpus = [*map(corpus_identity, source.paths)]
    if None in corpus or dev is None:
        return None
    settings = serialize.to_data(file), repr(options), allowed_bytes(), source.scheduler is not None
    return [__version__, corpus, dev, source.reading, *settings]
