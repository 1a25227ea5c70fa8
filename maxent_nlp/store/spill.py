"""A dataset that is too large for memory, and so is spilled to disk.

Its examples go into bucket files by fingerprint, and come out as parts in the order of their fingerprints. That
shuffles them, in an order that does not depend on the file's. Only a few numbers for each example stay in memory, to
choose the split.
"""

import json
import shutil
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from maxent_nlp.corpus.types import Corpus, Label
from maxent_nlp.data.batches import example_length
from maxent_nlp.data.copies import MinHashSignatures
from maxent_nlp.data.dataset import CorpusOrigin, Dataset, TaskKind
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.store.parts import PartFiles
from maxent_nlp.store.plan import MemoryPlan
from maxent_nlp.store.workspace import to_json, write_atomically, write_json
from maxent_nlp.text.examples import Example

# One example as JSON: its fingerprint, its label or labels, its index in the corpus, and the example itself.
_Record = Sequence[Any]
_FINGERPRINT, _LABEL, _INDEX, _EXAMPLE = range(4)

_FINGERPRINT_BITS = 32
_BUCKET_BITS = 8
_MAX_BUCKET_BYTES = 8 << 20  # a larger bucket is split by the fingerprint's next bits

_BUCKETS_FOLDER = "buckets"
_ARRAYS_FILE = "examples.npz"  # the numbers that are kept for each example
_WORDS_FILE = "words.json"  # the word counts, and the whole words

_TRAINING, _HELD_OUT = 1, 2  # where a split puts an example; 0 leaves it out


@dataclass(frozen=True)
class SpilledDataset:
    """A corpus whose examples are in a folder's buckets. It has the members of `Dataset` that training needs."""

    folder: Path
    first_chunk: Dataset  # numbered by the whole corpus's classes
    class_counts: Ints
    n_characters: int  # in the whole corpus
    weights: Floats
    strata: Ints
    lengths: Ints
    plan: MemoryPlan | None = None  # it must be set before `split`
    has_given_classes: bool = False

    @property
    def kind(self) -> TaskKind:
        return self.first_chunk.kind

    @property
    def classes(self) -> list[Label]:
        return self.first_chunk.classes

    @property
    def origin(self) -> CorpusOrigin:
        return self.first_chunk.origin

    @property
    def has_tokens(self) -> bool:
        return self.first_chunk.has_tokens

    def rows(self, examples: Sequence[Example]) -> Sequence[Example]:
        return self.first_chunk.rows(examples)

    def head(self) -> Dataset:
        """Return the examples that are in memory, which are the first that were read."""
        return self.first_chunk

    def sample(self, n_examples: int) -> Dataset:
        """Return some examples at random. Call it before `split`; a resumed run gets what the first run did."""
        sample_file = self.folder / "sample.json"
        if not sample_file.exists():
            write_json(sample_file, list(islice(_sorted_records(self.folder / _BUCKETS_FOLDER), n_examples)))
        return self._to_dataset(json.loads(sample_file.read_bytes()))

    def label_counts(self) -> Ints:
        """Return, for each class, the number of rows of positive weight that have it."""
        return self.class_counts

    def word_counts(self) -> Counter[str]:
        """Return how often each token of a tagged corpus occurs."""
        word_counts, _ = json.loads((self.folder / _WORDS_FILE).read_bytes())
        return Counter(word_counts)

    def whole_words(self) -> set[str]:
        """Return the words that the tagged characters of a segmentation corpus make."""
        _, whole_words = json.loads((self.folder / _WORDS_FILE).read_bytes())
        return set(whole_words)

    def minhash_signatures(self) -> MinHashSignatures:
        """Load the signatures by which copies and near-copies among the examples are found."""
        with np.load(self.folder / _ARRAYS_FILE) as arrays:
            return MinHashSignatures(*(arrays[name] for name in MinHashSignatures._fields))

    def with_weights(self, weights: Floats) -> "SpilledDataset":
        return replace(self, weights=weights)

    def split(self, training: Ints, held_out: Ints) -> tuple[PartFiles, Dataset]:
        """Return the training examples as part files and the held-out examples in memory, given the indices of each.

        This uses up the buckets. A resumed run reads the split that an earlier run wrote.
        """
        training_files = PartFiles(self.folder / "training", like=self.first_chunk)
        held_out_file = self.folder / "held.json"
        if not held_out_file.exists():
            self._write_split(training, held_out, training_files, held_out_file)
        shutil.rmtree(self.folder / _BUCKETS_FOLDER, ignore_errors=True)
        return training_files, self._to_dataset(json.loads(held_out_file.read_bytes()))

    def _write_split(self, training: Ints, held_out: Ints, training_files: PartFiles, held_out_file: Path) -> None:
        """Write both sets in one pass over the buckets. The held-out file comes last, and marks the work as done."""
        assert self.plan is not None
        destinations = np.zeros(len(self.weights), np.int8)
        destinations[training] = _TRAINING
        destinations[held_out] = _HELD_OUT
        held_out_records: list[_Record] = []

        def training_records() -> Iterator[_Record]:
            for record in _sorted_records(self.folder / _BUCKETS_FOLDER):
                destination = destinations[record[_INDEX]]
                if destination == _TRAINING:
                    yield record
                elif destination == _HELD_OUT:
                    held_out_records.append(record)

        with progress.bar("Shuffling", len(training), "texts") as advance:
            batches = map(self._to_dataset, self.plan.batches(training_records(), itemgetter(_EXAMPLE)))
            training_files.write(batches, self.plan.batches_per_part(self.n_characters), advance)
        write_json(held_out_file, held_out_records)

    def _to_dataset(self, records: list[_Record]) -> Dataset:
        if not records:
            return self.first_chunk.take(np.zeros(0, int))
        _, labels, indices, examples = map(list, zip(*records, strict=True))
        corpus = Corpus(examples, labels, task="tag" if self.kind == "tagging" else "classify")
        return replace(Dataset.like(self, corpus), weights=self.weights[indices], origin=self.origin)


def spill(first: Corpus, chunks: Iterable[Corpus], folder: Path) -> SpilledDataset:
    """Write a corpus to buckets in `folder`, unless an earlier run has. `chunks` must begin with `first`."""
    totals_file = folder / "census.json"  # it is written last, and marks the work as done
    if not totals_file.exists():
        write_json(totals_file, _write_buckets(chunks, folder))
    label_counts, n_characters = json.loads(totals_file.read_bytes())
    classes = sorted(label_counts)
    first_chunk = replace(Dataset.of(first).with_classes(classes), has_given_classes=False)
    with np.load(folder / _ARRAYS_FILE) as arrays:
        return SpilledDataset(
            folder=folder,
            first_chunk=first_chunk,
            class_counts=np.array([label_counts[label] for label in classes]),
            n_characters=n_characters,
            weights=arrays["weights"],
            strata=arrays["strata"],
            lengths=arrays["lengths"],
        )


class _CorpusSummary:
    """All that training needs to know of a corpus before it reads the examples again. It grows chunk by chunk."""

    def __init__(self) -> None:
        self.n_examples = 0
        self.n_characters = 0
        self.label_counts: dict[Label, int] = defaultdict(int)
        self._word_counts: Counter[str] = Counter()
        self._whole_words: set[str] = set()
        self._arrays: dict[str, list[Array]] = defaultdict(list)  # under each name, an array for each chunk

    def add(self, data: Dataset, signatures: MinHashSignatures) -> None:
        self.n_examples += len(data)
        self.n_characters += sum(map(example_length, data.examples))
        for label, count in zip(data.classes, data.label_counts().tolist(), strict=True):
            self.label_counts[label] += count
        if data.kind == "tagging":
            self._word_counts.update(data.word_counts())
            self._whole_words |= data.whole_words()
        for name, array in signatures._asdict().items():
            self._arrays[name].append(array)
        self._arrays["weights"].append(data.weights)
        self._arrays["strata"].append(_stratum_checksums(data))
        self._arrays["lengths"].append(data.lengths.astype(np.int32))

    def write(self, folder: Path) -> None:
        """Write the numbers for each example, and the words."""
        arrays: dict[str, Any] = {name: np.concatenate(chunks) for name, chunks in self._arrays.items()}
        _, strata = np.unique(arrays["strata"], return_inverse=True)
        arrays["strata"] = strata.astype(np.int32)
        write_atomically(folder / _ARRAYS_FILE, lambda file: np.savez(file, **arrays))
        write_json(folder / _WORDS_FILE, [self._word_counts, sorted(self._whole_words)])


def _stratum_checksums(data: Dataset) -> Ints:
    """Return each example's stratum as its label's checksum, which is the same whatever the order of the file."""
    if data.kind == "tagging":
        return np.zeros(len(data), np.uint32)
    labels = [*data.classes, None]  # a multi-label example may have no label
    checksums = np.array([zlib.crc32(to_json(label)) for label in labels], np.uint32)
    return checksums[data.strata]


def _write_buckets(chunks: Iterable[Corpus], folder: Path) -> tuple[dict[Label, int], int]:
    """Write the buckets and the summary's files. Return each label's count, and the corpus's length in characters."""
    buckets = folder / _BUCKETS_FOLDER
    _make_empty_folder(buckets)
    summary = _CorpusSummary()
    kinds: set[TaskKind] = set()
    with progress.bar("Reading", None, "texts") as advance:
        for chunk in chunks:
            # The weights bypass the checks of a whole dataset, since those of one chunk may all be 0.
            weights = np.array(chunk.weights or [1.0] * len(chunk))
            data = Dataset.of(replace(chunk, weights=None)).with_weights(weights)
            kinds.add(data.kind)
            if len(kinds) > 1:
                raise CorpusError(f"{chunk.name}: only some texts have several labels. Give --label-separator.")
            signatures = data.minhash_signatures()
            indices = range(summary.n_examples, summary.n_examples + len(data))
            records = zip(signatures.fingerprints.tolist(), chunk.labels, indices, data.examples, strict=True)
            _append_to_buckets(records, buckets, depth=1)
            summary.add(data, signatures)
            advance(len(data))
    summary.write(folder)
    return summary.label_counts, summary.n_characters


def _append_to_buckets(records: Iterable[_Record], folder: Path, depth: int) -> None:
    """Append each record to the bucket that one byte of its fingerprint names. Depth 1 takes the highest byte.

    Each line of a bucket is a JSON list of records.
    """
    shift = _FINGERPRINT_BITS - depth * _BUCKET_BITS
    buckets = defaultdict(list)
    for record in records:
        buckets[(record[_FINGERPRINT] >> shift) % (1 << _BUCKET_BITS)].append(record)
    for number, bucket in buckets.items():
        with open(folder / f"{number:03}", "ab") as file:
            file.write(to_json(bucket) + b"\n")


def _sorted_records(folder: Path, depth: int = 1) -> Iterator[_Record]:
    """Yield the records of a folder's buckets, in order of fingerprint. Only one small bucket is held at a time."""
    for bucket in sorted(folder.glob("???")):
        with open(bucket, "rb") as file:
            if bucket.stat().st_size <= _MAX_BUCKET_BYTES:
                yield from sorted(_parse_records(file), key=itemgetter(_FINGERPRINT, _LABEL))
            elif depth * _BUCKET_BITS == _FINGERPRINT_BITS:  # all are copies of one text
                yield from _parse_records(file)
            else:
                finer_buckets = bucket.with_suffix(".split")
                _make_empty_folder(finer_buckets)
                while lines := file.readlines(_MAX_BUCKET_BYTES):
                    _append_to_buckets(_parse_records(lines), finer_buckets, depth + 1)
                yield from _sorted_records(finer_buckets, depth + 1)
                shutil.rmtree(finer_buckets)


def _parse_records(lines: Iterable[bytes]) -> Iterator[_Record]:
    return (record for line in lines for record in json.loads(line))


def _make_empty_folder(folder: Path) -> None:
    """Make a folder, first deleting whatever an interrupted run left there."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
