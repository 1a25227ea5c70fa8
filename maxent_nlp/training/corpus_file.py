"""Opening a corpus for training: whole if it fits in memory, and else in chunks. The input is read only once."""

import os
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

from maxent_nlp.configuring.sources import templates_for
from maxent_nlp.corpus import Corpus, read_corpus
from maxent_nlp.corpus.decoding import PathLike, Paths
from maxent_nlp.corpus.labels import count_labels
from maxent_nlp.corpus.reader import join_corpus_parts, read_parts
from maxent_nlp.corpus.types import Label
from maxent_nlp.data.batches import example_length
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.python_inputs import Labelled
from maxent_nlp.runtime.memory import allowed_bytes, is_surely_small, spare_bytes
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.budget import entries_per_character, in_memory_bytes
from maxent_nlp.training.options import Options

if TYPE_CHECKING:
    from distributed import Client

_IN_MEMORY_SHARE = 0.7  # of the spare memory; the rest is for the weights
_CHARACTERS_PER_ROW = 8  # what an example costs apart from its text, in characters


@dataclass(frozen=True)
class CorpusFile:
    """A corpus to train on, how to read it, and where to train."""

    path: Paths
    reading: dict[str, Any]  # keywords for `read_corpus`
    dev: PathLike | Labelled | None = None
    scheduler: "str | Client | None" = None  # a Dask scheduler's address, or a client of one
    note: Callable[[str], object] = lambda message: None  # receives the notes for the user

    @property
    def paths(self) -> list[PathLike]:
        return [self.path] if isinstance(self.path, str | os.PathLike) else list(self.path)

    def read_dev(self, corpus: Corpus, labels: Collection[Label]) -> Labelled | None:
        """Return the dev examples. A file of them is read in the same way as the corpus, which has these labels."""
        if self.dev is None or isinstance(self.dev, Corpus | tuple):
            return self.dev
        known_labels = {*self.reading.get("known_labels", ()), *labels}
        reading: dict[str, Any] = self.reading | {
            "task": corpus.schema.task,
            "known_labels": known_labels,
            "remembered": corpus.schema.to_saved(),
        }
        return read_corpus(self.dev, **reading)

    def open(self, file: TemplateFile | None, options: Options) -> Corpus | Iterator[Corpus]:
        """Return the whole corpus if it is best trained on in memory, or else its chunks."""
        if self.scheduler is None and is_surely_small(self.paths):
            return read_corpus(self.path, **self.reading)
        chunks = read_parts(self.path, **self.reading)
        first = next(chunks)
        file = file or templates_for(None, Dataset.of(first.part(0, 1000)))
        if first.task == "classify":
            options.choose_trainer(file, distributed=self.scheduler is not None)
        budget = allowed_bytes() if self.scheduler is None else 0  # a cluster always gets chunks
        head, is_whole = _read_while_it_fits(chain([first], chunks), file, options, budget)
        # Each chunk leaves the queue as it is passed on, so that it can be freed.
        chunks = chain((head.popleft() for _ in range(len(head))), chunks)
        return join_corpus_parts(self.path, chunks) if is_whole else chunks


def _read_while_it_fits(
    chunks: Iterator[Corpus], file: TemplateFile, options: Options, budget: int
) -> tuple[deque[Corpus], bool]:
    """Read chunks until they would not fit in the budget. Return them, and whether they are the whole corpus."""
    head: deque[Corpus] = deque()
    labels: Counter[Label] = Counter()
    density = entries_per_character(file)
    characters = n_rows = 0
    for chunk in chunks:
        head.append(chunk)
        labels.update(count_labels(chunk.labels))
        characters += sum(map(example_length, chunk.texts)) + _CHARACTERS_PER_ROW * len(chunk)
        n_rows += len(chunk)
        # Labels that are nearly all unique will be refused anyway.
        needed = in_memory_bytes(density, characters, n_rows, min(len(labels), n_rows // 2), options)
        if needed >= _IN_MEMORY_SHARE * spare_bytes(budget):
            return head, False
    return head, True
