"""Shuffling a corpus on disk: into buckets by fingerprint, and out again in that order as parts of even size.

The order does not depend on the file's, and duplicates end up side by side.
"""

import json
import shutil
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from maxent_nlp.corpus.python_inputs import as_sentences
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.store.workspace import to_json, write, write_json
from maxent_nlp.text.tokens import Example, content_of
from maxent_nlp.training.budget import Plan
from maxent_nlp.training.preparing import Labelled
from maxent_nlp.training.splits import HELD_OUT_SHARE, MOST_HELD_OUT, fingerprints

Row = Sequence[Any]  # fingerprint, label, weight, example

_PRINT_BITS, _BUCKET_BITS = 32, 8
_MOST_BUCKET_BYTES = 8 << 20  # a larger one is split by the fingerprint's next bits
_SHARDS_PER_PART = 16
_LEAST_PARTS = 8  # so that a corpus of moderate size still keeps several workers busy


def length_of(example: Example) -> int:
    """About the number of characters, with a few for the example itself and for each of its columns."""
    content = content_of(example)
    cells = len(example) if isinstance(example, dict) else 0
    return 8 * (1 + cells) + len(content) * (1 if isinstance(content, str) else 5)


@dataclass(frozen=True)
class Census:
    labels: dict[str, int]
    characters: int
    columns: list[str]
    description: str

    @property
    def n_rows(self) -> int:
        return sum(self.labels.values())


def spill(chunks: Iterable[Corpus], folder: Path) -> Census:
    """Write the corpus to buckets, unless an earlier run has."""
    done, buckets = folder / "census.json", folder / "buckets"
    if not done.exists():
        shutil.rmtree(buckets, ignore_errors=True)
        buckets.mkdir()
        labels: Counter[str] = Counter()
        characters = 0
        with progress.bar("Reading", None, "texts") as advance:
            for chunk in chunks:
                examples = as_sentences(chunk.texts)
                weights = chunk.weights or [1] * len(chunk)
                _scatter(zip(fingerprints(examples).tolist(), chunk.labels, weights, examples, strict=True), buckets, 1)
                labels.update(chunk.labels)
                characters += sum(map(length_of, examples))
                advance(len(chunk))
        write_json(done, vars(Census(labels, characters, chunk.columns, chunk.description)))
    return Census(**json.loads(done.read_bytes()))


def _scatter(rows: Iterable[Row], folder: Path, depth: int) -> None:
    buckets, shift = defaultdict(list), _PRINT_BITS - depth * _BUCKET_BITS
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
            elif depth * _BUCKET_BITS == _PRINT_BITS:  # all are copies of one text
                yield from rows
            else:
                finer = bucket.with_suffix(".split")
                shutil.rmtree(finer, ignore_errors=True)
                finer.mkdir()
                while lines := file.readlines(_MOST_BUCKET_BYTES):
                    _scatter((row for line in lines for row in json.loads(line)), finer, depth + 1)
                yield from _in_order(finer, depth + 1)
                shutil.rmtree(finer)


def shuffled_parts(
    folder: Path, census: Census, classes: list[str], class_weights: Floats, plan: Plan, hold_out: bool
) -> tuple[list[Path], list[Path]]:
    """The files of the training side, and those of the held-out side: the examples with the highest fingerprints."""
    done = folder / "parts.json"
    if not done.exists():
        share = min(HELD_OUT_SHARE, MOST_HELD_OUT / census.n_rows) * hold_out
        first_held = (1 - share) * (1 << _PRINT_BITS)
        numbers, factors = {label: number for number, label in enumerate(classes)}, class_weights.tolist()
        rows = (
            (fingerprint, numbers[label], weight * factors[numbers[label]], example)
            for fingerprint, label, weight, example in _in_order(folder / "buckets")
        )
        per_part = min(max(census.characters // plan.shard_characters // _LEAST_PARTS, 1), _SHARDS_PER_PART)
        sides: list[list[str]] = [[], []]
        with progress.bar("Shuffling", census.n_rows, "texts") as advance:
            for is_held, side in groupby(filter(itemgetter(2), rows), lambda row: row[0] >= first_held):
                name = "held" if is_held else "training"
                for path, n_rows in write_parts(side, folder / name, plan, per_part):
                    sides[is_held].append(path.name)
                    advance(n_rows)
        write_json(done, sides if sides[0] else sides[::-1])
    shutil.rmtree(folder / "buckets", ignore_errors=True)
    training, held = ([folder / name for name in side] for side in json.loads(done.read_bytes()))
    return training, held


def write_parts(
    rows: Iterable[Row], stem: Path, plan: Plan, per_part: int = _SHARDS_PER_PART
) -> Iterator[tuple[Path, int]]:
    """Each part's file and number of rows. A part is a list of batches, and each batch will be a shard."""
    for number, group in groupby(enumerate(_batches(rows, plan)), lambda pair: pair[0] // per_part):
        batches, path = [batch for _, batch in group], stem.with_name(f"{stem.name}-{number}")
        write(path, lambda file: file.write(zlib.compress(to_json(batches), 1)))  # noqa: B023
        yield path, sum(len(targets) for targets, _, _ in batches)


def _batches(rows: Iterable[Row], plan: Plan) -> Iterator[list[Any]]:
    """The targets, weights and examples of each."""
    batch, characters = [], 0
    for row in rows:
        batch.append(row)
        characters += length_of(row[3])
        if characters >= plan.shard_characters or len(batch) >= plan.shard_rows:
            yield list(zip(*batch, strict=True))[1:]
            batch, characters = [], 0
    if batch:
        yield list(zip(*batch, strict=True))[1:]


def read_part(content: bytes) -> list[Labelled]:
    return [
        Labelled(examples, np.array(targets, np.int32), np.array(weights, float))
        for targets, weights, examples in json.loads(zlib.decompress(content))
    ]
