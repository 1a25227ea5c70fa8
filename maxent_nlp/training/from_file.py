"""Fitting a classifier on a file: in memory if the corpus fits, else from disk, or on a Dask cluster."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from typing import TYPE_CHECKING, Any

from maxent_nlp.compiling.defaults import default_templates
from maxent_nlp.corpus import Corpus, check_trainable, read_corpus
from maxent_nlp.corpus.decoding import source_name
from maxent_nlp.corpus.labels import count_labels
from maxent_nlp.corpus.reader import join_parts, read_parts
from maxent_nlp.errors import CorpusError, TrainingError
from maxent_nlp.estimators.templates import Templates
from maxent_nlp.runtime.memory import MB, allowed_bytes, is_surely_small, limited_to, spare_bytes
from maxent_nlp.store.spill import length_of
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.budget import LEAST_BUDGET, entries_per_character, in_memory_bytes

if TYPE_CHECKING:
    from maxent_nlp.estimators.classifier import Classifier

_IN_MEMORY_SHARE = 0.7  # of the spare memory; the rest is for the weights


def fit_file(
    classifier: "Classifier", path: Any, *, memory: Any = None, scheduler: Any = None, dev: Any = None, **reading: Any
) -> "Classifier":
    """`memory` is bytes or text such as '2G'; `scheduler` an address or a Dask client; `dev` a file or a Corpus."""
    reading = {"fields": _template_file(classifier).fields()} | reading
    with limited_to(memory):
        corpus = read_or_fit(classifier, path, reading, scheduler, dev)
        if corpus is not None:
            if corpus.task == "tag":
                raise CorpusError(f"{source_name(path)} has a label for each token. Train a Tagger on it.")
            check_trainable(corpus.labels, source_name(path))
            classifier.fit(corpus, dev=_read_dev(dev, reading, count_labels(corpus.labels)))
    return classifier


def read_or_fit(
    classifier: "Classifier",
    path: Any,
    reading: dict[str, Any],
    scheduler: Any = None,
    dev: Any = None,
    note: Callable[[str], object] = lambda message: None,
) -> Corpus | None:
    """The corpus, if it is best trained on in memory. Otherwise fit the classifier. The input is read only once."""
    if scheduler is None and is_surely_small(path):
        return read_corpus(path, **reading)
    chunks = read_parts(path, **reading)
    first = next(chunks)
    file, budget = _template_file(classifier, first.texts), allowed_bytes()
    classifier.options().choose_trainer(file, distributed=scheduler is not None)
    head, is_whole = _read_while_it_fits(chain([first], chunks), file, 0 if scheduler is not None else budget)
    chunks = chain((head.popleft() for _ in range(len(head))), chunks)
    if is_whole:
        return join_parts(path, chunks)
    limit = "be trained on a cluster" if scheduler is not None else f"outgrow the memory allowed, {budget / MB:,.0f} MB"
    _check_one_label_each(head[0], path, limit)
    if budget < LEAST_BUDGET:
        raise TrainingError(
            f"{source_name(path)} does not fit in {budget / MB:,.0f} MB, and training from disk needs at least "
            f"{LEAST_BUDGET // MB} MB."
        )
    from maxent_nlp.store.cluster import connect
    from maxent_nlp.training.from_disk import Job, fit_streamed

    job = Job(classifier, file, path, reading, lambda labels: _read_dev(dev, reading, labels), dev, note)
    with nullcontext() if scheduler is None else connect(scheduler) as cluster:
        fit_streamed(job, (_check_one_label_each(chunk, path, limit) for chunk in chunks), cluster)
    return None


def _read_while_it_fits(chunks: Iterator[Corpus], file: TemplateFile, budget: int) -> tuple[deque[Corpus], bool]:
    """The first chunks, and whether they are the whole corpus and fit."""
    head: deque[Corpus] = deque()
    labels: Counter[Any] = Counter()
    density, characters, n_rows = entries_per_character(file), 0, 0
    for chunk in chunks:
        head.append(chunk)
        labels.update(count_labels(chunk.labels))
        characters += sum(map(length_of, chunk.texts))
        n_rows += len(chunk)
        if isinstance(chunk.labels[0], list):  # it has no other path, so it is refused only if it cannot fit at all
            fits = in_memory_bytes(min(density, 1.0), characters, 0, 0) < budget
        else:  # labels that are nearly all unique will be refused anyway
            needed = in_memory_bytes(density, characters, n_rows, min(len(labels), n_rows // 10))
            fits = needed < _IN_MEMORY_SHARE * spare_bytes(budget)
        if not fits:
            return head, False
    return head, True


def _check_one_label_each(chunk: Corpus, path: Any, limit: str) -> Corpus:
    if isinstance(chunk.labels[0], list):
        kind = "a label for each token" if chunk.task == "tag" else "several labels for a text"
        raise TrainingError(f"{source_name(path)}: a corpus with {kind} is trained in memory, so it cannot {limit}.")
    return chunk


def _template_file(classifier: "Classifier", sample: Sequence[Any] = ()) -> TemplateFile:
    return Templates.of(default_templates(sample) if classifier.templates is None else classifier.templates).file


def _read_dev(dev: Any, reading: dict[str, Any], labels: Any) -> Any:
    if dev is None or isinstance(dev, Corpus | tuple):
        return dev
    return read_corpus(dev, **reading | {"task": "classify", "known_labels": labels})
