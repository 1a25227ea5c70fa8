"""Unlabelled texts to learn from or to choose among. They stream; a sample of bounded size is kept."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.corpus.column_names import LABEL_NAMES
from maxent_nlp.corpus.decoding import PathLike, source_name
from maxent_nlp.corpus.reader import checked_inputs, open_input
from maxent_nlp.corpus.schema import CONLL, Format
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.data.batches import length_of
from maxent_nlp.data.copies import MinHashSignatures
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.python_inputs import as_sentences
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.text.examples import Example, content_of, is_feature_row

Unlabelled = PathLike | Corpus | Iterable[Example]  # a string is a path

_BATCH = 10_000


class Pool(NamedTuple):
    examples: list[Example]  # distinct, in an order that does not depend on the file's
    n_read: int


def read_pool(source: Unlabelled, labelled: Sequence[Dataset], most: int, most_characters: int, **reading: Any) -> Pool:
    """Less blank texts, repeats, and copies of the `labelled` examples, the first of which show what kind they are."""
    name = source_name(source) if isinstance(source, str | os.PathLike) else "unlabelled"
    kept: list[Example] = []
    fingerprints, n_read, is_sampled = np.zeros(0, np.int64), 0, False
    for batch in _batches(source, labelled[0], reading):
        batch = [one for one in batch if "".join(content_of(one)).strip() or (is_feature_row(one) and one)]
        n_read += len(batch)
        if batch:  # those with the least fingerprints are a random sample
            fingerprints, firsts = np.unique(
                np.append(fingerprints, MinHashSignatures.of(batch).fingerprints), return_index=True
            )
            kept += batch
            kept = [kept[n] for n in firsts[:most].tolist()]
            del kept[max(int(np.cumsum([*map(length_of, kept)]).searchsorted(most_characters)), 1) :]
            is_sampled |= len(kept) < len(fingerprints)
            fingerprints = fingerprints[: len(kept)]
    if not kept:
        raise CorpusError(f"{name}: the pool has no texts")
    if is_sampled:
        warn(f"{name}: a random {len(kept):,} of the {n_read:,} texts are used.")
    groups = MinHashSignatures.join(
        [MinHashSignatures.of(kept), *(data.sketch() for data in labelled if len(data))]
    ).groups()
    is_known = np.isin(groups[: len(kept)], groups[len(kept) :])
    if is_known.all():
        raise CorpusError(f"{name}: every text of the pool is also a labelled example, or nearly")
    if is_known.any():
        warn(f"{name}: left out {is_known.sum():,} text(s) that the labelled examples have too, or nearly.")
    return Pool([one for one, known in zip(kept, is_known.tolist(), strict=True) if not known], n_read)


def _batches(source: Unlabelled, like: Dataset, reading: dict[str, Any]) -> Iterator[list[Example]]:
    if isinstance(source, Corpus):
        warn("The labels of the pool are ignored.")
        source = source.texts
    if not isinstance(source, str | os.PathLike):
        examples = source if isinstance(source, Iterator) else iter(as_sentences(source))
        while batch := [*islice(examples, _BATCH)]:
            yield as_sentences(batch)
        return
    if like.kind == "tagging":
        task = like.origin.reading.get("task", "tag")
        reading |= {"task": task, "columns": like.origin.file_columns, "target": like.origin.target}
    opened, schema = open_input(source, known_labels=like.classes, remembered=like.origin.reading, **reading)
    has_labels = (
        schema.labels or schema.format is Format.FASTTEXT or LABEL_NAMES[0] & {*map(str.casefold, schema.names)}
    )
    if has_labels and schema.format not in CONLL:
        warn(f"{opened.name}: the pool has labels, and they are ignored. To learn from them, name it as a corpus.")
    yield from (part.texts for part in checked_inputs(opened, schema))
