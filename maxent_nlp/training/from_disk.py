"""Training with the examples and shards in files. Each stage leaves files from which a later run resumes."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain

from maxent_nlp import __version__
from maxent_nlp.configuring.sources import templates_for
from maxent_nlp.corpus import Corpus
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.runtime.jobs import job_of
from maxent_nlp.runtime.memory import MB, allowed_bytes
from maxent_nlp.store.cluster import ClusterStore, connect
from maxent_nlp.store.disk import DiskStore
from maxent_nlp.store.spill import spill
from maxent_nlp.store.workspace import corpus_identity, has_saved_work, to_json, work_folder
from maxent_nlp.templates import serialize
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.budget import CorpusSize, plan_for
from maxent_nlp.training.checkpoint import Checkpoint
from maxent_nlp.training.choosing import SAMPLE_EXAMPLES, choose_preset, has_choice_of_presets
from maxent_nlp.training.corpus_file import CorpusFile
from maxent_nlp.training.options import Options
from maxent_nlp.training.pipeline import Trained, fit
from maxent_nlp.training.tasks import make_task


def fit_from_disk(
    source: CorpusFile, chunks: Iterator[Corpus], file: TemplateFile | None, options: Options, tagging: bool | None
) -> Trained:
    """Train on a corpus that comes in chunks, on this machine or on the source's cluster."""
    first = next(chunks)
    first_data = Dataset.of(first, tagging=tagging)
    chooses_preset = file is None and has_choice_of_presets(first_data)
    file = templates_for(file, first_data)
    is_remote = source.scheduler is not None
    # The job has no kind, so that no process compiles ahead, outside the memory budget.
    with job_of(math.inf), ExitStack() as stack:
        client = None if source.scheduler is None else stack.enter_context(connect(source.scheduler))
        folder = stack.enter_context(work_folder(_identity(source, None if chooses_preset else file, options)))
        verb = "Resuming" if has_saved_work(folder) else "Training"
        place = "on the cluster" if is_remote else "from disk"
        source.note(f"{verb} {place} within {allowed_bytes() / MB:,.0f} MB, in {folder}")
        data = spill(first, chain([first], chunks), folder)
        source.note(f"{first.name}: {len(data.weights):,} examples, {len(data.classes):,} labels ({first.description})")
        if chooses_preset:
            file = choose_preset(data.sample(SAMPLE_EXAMPLES))

        task = make_task(data, file, options)
        trainer = options.choose_trainer(file, distributed=is_remote, sequences=task.has_sequences)
        size = CorpusSize(len(data.weights), task.n_rows, data.n_characters, len(data.classes), task.n_problems)
        plan = plan_for(file, options, trainer, size)

        store = DiskStore(folder, plan) if client is None else ClusterStore(client, folder, plan)
        dev = source.read_dev(first, data.classes)
        dev_data = None if dev is None else Dataset.like(data, dev)
        trained = fit(replace(data, plan=plan), file, options, dev_data, store=store, run_trainer=Checkpoint(folder))
        source.note(f"{trained.model.spec.n_columns:,} features; the memory allowed has room for {plan.max_columns:,}")
        return trained


def _identity(source: CorpusFile, file: TemplateFile | None, options: Options) -> list[object] | None:
    """Return all that the model depends on, or None if the input could not be recognised again, as a pipe cannot."""
    dev_identity: object
    if source.dev is None or isinstance(source.dev, Corpus | tuple):
        columns = [list(column) for column in source.dev or ()]
        dev_identity = hashlib.sha256(to_json(columns)).hexdigest()
    else:
        dev_identity = corpus_identity(source.dev)
    corpus_identities = [corpus_identity(path) for path in source.paths]
    if None in corpus_identities or dev_identity is None:
        return None
    settings = file and serialize.to_data(file), repr(options), allowed_bytes(), source.scheduler is not None
    return [__version__, corpus_identities, dev_identity, source.reading, *settings]
