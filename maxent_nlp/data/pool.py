"""A pool: unlabelled texts to learn from or to choose among. They are streamed, and a bounded sample is kept."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.corpus.column_names import LABEL_NAMES
from maxent_nlp.corpus.decoding import PathLike, source_name
from maxent_nlp.corpus.formats import CONLL, Format
from maxent_nlp.corpus.options import remembering
from maxent_nlp.corpus.reader import checked_inputs, open_input
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.data.batches import example_length
from maxent_nlp.data.copies import MinHashSignatures
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.python_inputs import as_sentences
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.text.examples import Example, content_of, is_feature_row
from maxent_nlp.text.text_rows import columns_of

Unlabelled = PathLike | Corpus | Iterable[Example]  # a string is a path

_BATCH_EXAMPLES = 10_000


class Pool(NamedTuple):
    """The unlabelled texts that were kept."""

    examples: list[Example]  # distinct, in an order that does not depend on the file's
    n_read: int  # the number of texts that were not blank, whether kept or not


def read_pool(
    source: Unlabelled, labelled: Sequence[Dataset], max_texts: int, max_characters: int, **reading: Any
) -> Pool:
    """Read unlabelled texts, dropping blanks, repeats, and copies or near-copies of the `labelled` examples.

    If the texts pass either limit, a random sample of them is kept. The first of `labelled` shows what kind of
    examples to read. Any further keyword arguments are options for reading a file.
    """
    name = source_name(source) if isinstance(source, str | os.PathLike) else "unlabelled"
    sample = _Sample(max_texts, max_characters)
    for batch in _read_batches(source, labelled[0], reading):
        sample.add([example for example in labelled[0].rows(batch) if _has_content(example)])
    if not sample.examples:
        raise CorpusError(f"{name}: the pool has no texts")
    if sample.is_partial:
        warn(f"{name}: a random {len(sample.examples):,} of the {sample.n_seen:,} texts are used.")

    is_copy = _are_copies(sample.examples, labelled)
    if is_copy.all():
        raise CorpusError(f"{name}: every text of the pool is also a labelled example, or nearly")
    if is_copy.any():
        warn(f"{name}: left out {is_copy.sum():,} text(s) that the labelled examples have too, or nearly.")
    return Pool(list(compress(sample.examples, ~is_copy)), sample.n_seen)


class _Sample:
    """A random sample of the distinct examples in a stream: those with the least fingerprints, in that order."""

    def __init__(self, max_examples: int, max_characters: int) -> None:
        self._max_examples = max_examples
        self._max_characters = max_characters
        self._fingerprints: Ints = np.zeros(0, np.int64)
        self.examples: list[Example] = []
        self.n_seen = 0
        self.is_partial = False  # whether a limit has left anything out

    def add(self, batch: list[Example]) -> None:
        if not batch:
            return
        self.n_seen += len(batch)
        candidates = self.examples + batch
        fingerprints = np.append(self._fingerprints, MinHashSignatures.of(batch).fingerprints)
        distinct, first_positions = np.unique(fingerprints, return_index=True)
        chosen = [candidates[n] for n in first_positions[: self._max_examples].tolist()]
        ends = np.cumsum(list(map(example_length, chosen)))
        n_fitting = int(ends.searchsorted(self._max_characters))
        self.examples = chosen[: max(n_fitting, 1)]
        self._fingerprints = distinct[: len(self.examples)]
        self.is_partial |= len(self.examples) < len(distinct)


def _has_content(example: Example) -> bool:
    """Tell whether an example has text that is not blank, or is a table's row with at least one column."""
    if "".join(content_of(example)).strip():
        return True
    return is_feature_row(example) and len(example) > 0


def _are_copies(examples: list[Example], labelled: Sequence[Dataset]) -> Bools:
    """Tell for each example whether it is a copy or a near-copy of a labelled one."""
    signatures = [MinHashSignatures.of(examples)]
    signatures += [data.minhash_signatures() for data in labelled if len(data)]
    groups = MinHashSignatures.join(signatures).copies()
    return np.isin(groups[: len(examples)], groups[len(examples) :])


def _read_batches(source: Unlabelled, like: Dataset, reading: dict[str, Any]) -> Iterator[list[Example]]:
    """Yield the source's examples in batches. A file is read in the way that the file of `like` was."""
    if isinstance(source, Corpus):
        warn("The labels of the pool are ignored.")
        source = source.texts
    if not isinstance(source, str | os.PathLike):
        examples = source if isinstance(source, Iterator) else iter(as_sentences(source))
        while batch := list(islice(examples, _BATCH_EXAMPLES)):
            yield as_sentences(batch)
        return
    origin = like.origin
    if like.kind == "tagging":
        task = origin.saved_schema.get("task", "tag")
        reading |= {"task": task, "columns": origin.file_columns, "target": origin.target}
    remembered = remembering(origin.saved_schema, columns_of(like.examples))
    file, schema = open_input(source, known_labels=like.classes, remembered=remembered, **reading)
    if _has_labels(schema) and schema.format not in CONLL:
        warn(f"{file.name}: the pool has labels, and they are ignored. To learn from them, name it as a corpus.")
    for part in checked_inputs(file, schema):
        yield part.texts


def _has_labels(schema: Schema) -> bool:
    """Tell whether a file has labels, or a column that is plainly named as one."""
    if schema.labels or schema.format is Format.FASTTEXT:
        return True
    return any(name.casefold() in LABEL_NAMES[0] for name in schema.names)
