"""The store that keeps shards in files. They are read and dropped, never mapped: mapped pages count as resident."""

import json
import operator
import os
import shutil
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np

from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.parallel import cores, thread_map
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.store.packing import PackedShard
from maxent_nlp.store.parts import PartStore, featurise_part
from maxent_nlp.store.protocol import Shards
from maxent_nlp.store.shard import Shard
from maxent_nlp.store.workspace import write_atomically, write_json

Item = TypeVar("Item")
Result = TypeVar("Result")

_SHARDS_PER_TASK = 4  # this many shards take as much memory as the work on one part


class DiskStore(PartStore):
    """A `Store` that keeps each shard in a file, and holds only as many in memory as its plan allows."""

    def map(self, function: Callable[[Shard], Result], shards: Shards) -> Iterable[Result]:
        """Return the function's result for each shard, in order. Each thread reads the shard that it works on."""
        max_at_once = self._plan.max_tasks * _SHARDS_PER_TASK
        return _bounded_map(lambda n: function(shards[n]), range(len(shards)), max_at_once)

    def derive(self, function: Callable[[Shard], Shard], shards: Shards) -> Shards:
        """Return a new shard for each of these. They are computed when they are read."""
        return _DerivedShards(function, shards, self._folder / f"values-{os.urandom(6).hex()}")

    def map_parts(self, function: Callable[[bytes], Result], paths: Sequence[Path]) -> Iterable[Result]:
        return _bounded_map(lambda path: function(path.read_bytes()), paths, self._plan.max_tasks)

    def make_shards(self, spec: FeatureSpec, paths: Sequence[Path], spec_name: str) -> "DiskShards":
        # Work on a copy of the spec. The new words that it sees are then dropped with it, so that the model is the
        # same after a resumed run.
        spec = FeatureSpec(Extractor(spec.config), spec.vocabulary)
        write_shards = partial(_write_shards_of_part, spec, spec_name)
        shard_paths: list[Path] = []
        with progress.bar("Finding features", len(paths), "parts") as advance:
            for written in _bounded_map(write_shards, paths, self._plan.max_tasks):
                shard_paths += written
                advance(1)
        return DiskShards(shard_paths, spec.n_columns)


@dataclass(frozen=True)
class DiskShards(Sequence[Shard]):
    """Shards that are read from their files each time they are used. They cannot be sliced."""

    paths: list[Path]
    n_columns: int

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        with open(self.paths[index], "rb") as file:
            packed = _read_shard(file, self.n_columns)
        return packed.unpack()

    def __add__(self, later: "DiskShards") -> "DiskShards":
        return replace(self, paths=self.paths + later.paths)


class _DerivedShards(Sequence[Shard]):
    """Shards that are computed from others each time they are used. They cannot be sliced.

    Scaling takes as long as a training pass. So where the function changes only the values, those are cached in files.
    """

    def __init__(self, function: Callable[[Shard], Shard], source: Shards, folder: Path) -> None:
        self._function = function
        self._source = source
        self._folder = folder
        folder.mkdir()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)

    def __len__(self) -> int:
        return len(self._source)

    def __getitem__(self, index: Any) -> Any:
        original = self._source[index]
        cached_values = self._folder / str(index)
        if cached_values.exists():
            return original.with_values(np.load(cached_values))
        shard = self._function(original)
        has_only_new_values = all(map(operator.is_, _arrays_besides_values(shard), _arrays_besides_values(original)))
        if has_only_new_values:
            write_atomically(cached_values, lambda file: np.save(file, shard.matrix.values))
        return shard


def _arrays_besides_values(shard: Shard) -> tuple[Array, ...]:
    return shard.matrix.starts, shard.matrix.columns, shard.targets, shard.weights


def _bounded_map(function: Callable[[Item], Result], items: Sequence[Item], max_at_once: int) -> Iterator[Result]:
    """Work as `thread_map`, but hold at most `max_at_once` results.

    `thread_map` holds two more results than there are cores. If that is too many, it gets a few items at a time.
    """
    step = max_at_once if max_at_once < cores() + 2 else max(len(items), 1)
    for start in range(0, len(items), step):
        yield from thread_map(function, items[start : start + step])


def _write_shards_of_part(spec: FeatureSpec, spec_name: str, part: Path) -> list[Path]:
    """Write a part's shards beside it, unless an earlier run has, and return their paths."""
    index = part.with_suffix(f".{spec_name}")  # it lists the shards, and is written last
    if not index.exists():
        names = []
        for number, shard in enumerate(featurise_part(spec, part.read_bytes())):
            name = f"{index.name}.{number}"
            write_atomically(part.with_name(name), partial(_write_shard, shard))
            names.append(name)
        write_json(index, names)
    return [part.with_name(name) for name in json.loads(index.read_bytes())]


def _write_shard(shard: Shard, file: BinaryIO) -> None:
    """Pack a shard and write its arrays one after another. The optional ones follow flags that say which exist."""
    stripped, positions = PackedShard.of(shard)
    matrix = stripped.matrix
    for array in matrix.starts, matrix.columns, matrix.values, positions, shard.targets, shard.weights:
        np.save(file, array)
    optional_arrays = shard.sentence_starts, shard.distributions
    np.save(file, np.array([optional is not None for optional in optional_arrays]))
    for optional in optional_arrays:
        if optional is not None:
            np.save(file, optional)


def _read_shard(file: BinaryIO, n_columns: int) -> PackedShard:
    """Read what `_write_shard` wrote."""
    starts, columns, values, positions, targets, weights = (np.load(file) for _ in range(6))
    sentence_starts, distributions = (np.load(file) if exists else None for exists in np.load(file))
    matrix = Matrix(starts, columns, values, n_columns)
    return PackedShard(Shard(matrix, targets, weights, sentence_starts, distributions), positions)
