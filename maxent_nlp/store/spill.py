"""A Dataset too large for memory. It goes into buckets by fingerprint, and comes out in that order as parts.

The order does not depend on the file's. Only a few numbers for each example stay in memory, to choose the split.
"""

import json
import shutil
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from maxent_nlp.corpus.types import Corpus, Label
from maxent_nlp.data.batches import length_of
from maxent_nlp.data.copies import MinHashSignatures
from maxent_nlp.data.dataset import Dataset, Kind, Origin
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.store.parts import PartFiles, Plan
from maxent_nlp.store.workspace import to_json, write, write_json

Row = Sequence[Any]  # fingerprint, label or labels, number in the corpus, example
_FINGERPRINT_BITS, _BUCKET_BITS = 32, 8
_ARRAYS = "fingerprints", "minima", "weights", "strata", "lengths"
_MOST_BUCKET_BYTES = 8 << 20  # a larger one is split by the fingerprint's next bits


@dataclass(frozen=True)
class SpilledDataset:
    folder: Path
    first: Dataset  # the first chunk, numbered by the whole corpus's classes
    counts: Ints
    characters: int
    weights: Floats
    strata: Ints
    lengths: Ints
    plan: Plan | None = None  # it must be set before `split`
    has_given_classes: bool = False

    @property
    def kind(self) -> Kind:
        return self.first.kind

    @property
    def classes(self) -> list[Label]:
        return self.first.classes

    @property
    def origin(self) -> Origin:
        return self.first.origin

    @property
    def has_tokens(self) -> bool:
        return self.first.has_tokens

    def head(self) -> Dataset:
        return self.first

    def label_counts(self) -> Ints:
        return self.counts

    def word_counts(self) -> Counter[str]:
        return Counter(json.loads((self.folder / "words.json").read_bytes())[0])

    def whole_words(self) -> set[str]:
        return set(json.loads((self.folder / "words.json").read_bytes())[1])

    def sketch(self) -> MinHashSignatures:
        with np.load(self.folder / "examples.npz") as arrays:
            return MinHashSignatures(arrays["fingerprints"], arrays["minima"])

    def with_weights(self, weights: Floats) -> "SpilledDataset":
        return replace(self, weights=weights)

    def split(self, training: Ints, held: Ints) -> tuple[PartFiles, Dataset]:
        assert self.plan is not None
        files = PartFiles(self.folder / "training", self.first)
        held_file = self.folder / "held.json"
        if not held_file.exists():
            sides = np.zeros(len(self.weights), np.int8)
            sides[training], sides[held] = 1, 2
            held_rows: list[Row] = []

            def training_rows() -> Iterator[Row]:
                for row in _in_order(self.folder / "buckets"):
                    if sides[row[2]] == 1:
                        yield row
                    elif sides[row[2]] == 2:
                        held_rows.append(row)

            with progress.bar("Shuffling", len(training), "texts") as advance:
                batches = map(self._dataset, self.plan.batches(training_rows(), itemgetter(3)))
                files.write(batches, self.plan.batches_per_part(self.characters), advance)
            write_json(held_file, held_rows)
        shutil.rmtree(self.folder / "buckets", ignore_errors=True)
        return files, self._dataset(json.loads(held_file.read_bytes()))

    def _dataset(self, rows: list[Row]) -> Dataset:
        if not rows:
            return self.first.take(np.zeros(0, int))
        _, labels, numbers, examples = map(list, zip(*rows, strict=True))
        corpus = Corpus(examples, labels, task="tag" if self.kind == "tagging" else "classify")
        return replace(Dataset.like(self, corpus), weights=self.weights[numbers], origin=self.origin)


def spill(first: Corpus, chunks: Iterable[Corpus], folder: Path) -> SpilledDataset:
    """Write the chunks, which begin with `first`, to buckets; unless an earlier run has."""
    census = folder / "census.json"
    if not census.exists():
        write_json(census, _write_buckets(chunks, folder))
    counts, characters = json.loads(census.read_bytes())
    classes = sorted(counts)
    with np.load(folder / "examples.npz") as arrays:
        weights, strata, lengths = arrays["weights"], arrays["strata"], arrays["lengths"]
    head = replace(Dataset.of(first).with_classes(classes), has_given_classes=False)
    return SpilledDataset(
        folder, head, np.array([counts[label] for label in classes]), characters, weights, strata, lengths
    )


def _write_buckets(chunks: Iterable[Corpus], folder: Path) -> tuple[dict[Label, int], int]:
    """Returns each label's count, and the length of the corpus."""
    buckets = folder / "buckets"
    shutil.rmtree(buckets, ignore_errors=True)
    buckets.mkdir()
    counts: dict[Label, int] = defaultdict(int)
    words: Counter[str] = Counter()
    whole_words: set[str] = set()
    kinds: set[Kind] = set()
    columns, n_examples, characters = [], 0, 0
    with progress.bar("Reading", None, "texts") as advance:
        for chunk in chunks:
            data = Dataset.of(replace(chunk, weights=None)).with_weights(np.array(chunk.weights or [1.0] * len(chunk)))
            if len(kinds := kinds | {data.kind}) > 1:
                raise CorpusError(f"{chunk.name}: only some texts have several labels. Give --label-separator.")
            sketch, numbers = data.sketch(), range(n_examples, n_examples + len(data))
            _scatter(zip(sketch.fingerprints.tolist(), chunk.labels, numbers, data.examples, strict=True), buckets, 1)
            for label, count in zip(data.classes, data.label_counts().tolist(), strict=True):
                counts[label] += count
            if data.kind == "tagging":
                words.update(data.word_counts())
                whole_words |= data.whole_words()
            # A label's checksum numbers it alike in every chunk, whatever the order of the file.
            codes = np.array([zlib.crc32(to_json(label)) for label in [*data.classes, None]], np.uint32)
            strata = codes[data.strata] * (data.kind != "tagging")
            columns.append((*sketch, data.weights, strata, data.lengths.astype(np.int32)))
            n_examples, characters = numbers.stop, characters + sum(map(length_of, data.examples))
            advance(len(data))
    arrays: dict[str, Any] = dict(zip(_ARRAYS, map(np.concatenate, zip(*columns, strict=True)), strict=True))
    arrays["strata"] = np.unique(arrays["strata"], return_inverse=True)[1].astype(np.int32)
    write(folder / "examples.npz", lambda file: np.savez(file, **arrays))
    write_json(folder / "words.json", [words, sorted(whole_words)])
    return counts, characters


def _scatter(rows: Iterable[Row], folder: Path, depth: int) -> None:
    buckets, shift = defaultdict(list), _FINGERPRINT_BITS - depth * _BUCKET_BITS
    for row in rows:
        buckets[(row[0] >> shift) % (1 << _BUCKET_BITS)].append(row)
    for number, bucket in buckets.items():
        with open(folder / f"{number:03}", "ab") as file:
            file.write(to_json(bucket) + b"\n")


def _in_order(folder: Path, depth: int = 1) -> Iterator[Row]:
    for bucket in sorted(folder.glob("???")):
        with open(bucket, "rb") as file:
            rows = (row for line in file for row in json.loads(line))
            if bucket.stat().st_size <= _MOST_BUCKET_BYTES:
                yield from sorted(rows, key=itemgetter(0, 1))
            elif depth * _BUCKET_BITS == _FINGERPRINT_BITS:  # all are copies of one text
                yield from rows
            else:
                finer = bucket.with_suffix(".split")
                shutil.rmtree(finer, ignore_errors=True)
                finer.mkdir()
                while lines := file.readlines(_MOST_BUCKET_BYTES):
                    _scatter((row for line in lines for row in json.loads(line)), finer, depth + 1)
                yield from _in_order(finer, depth + 1)
                shutil.rmtree(finer)
