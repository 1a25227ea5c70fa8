"""Shards in files. They are read and dropped, never mapped, since mapped pages count as resident."""

import json
import operator
import os
import shutil
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.parallel import cores, thread_map
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.store.packing import Packed
from maxent_nlp.store.parts import PartStore, part_shards
from maxent_nlp.store.protocol import Shards
from maxent_nlp.store.shard import Shard
from maxent_nlp.store.workspace import write, write_json

_SHARDS_PER_TASK = 4  # as much memory as one part takes


@dataclass(frozen=True)
class DiskShards(Sequence[Shard]):
    paths: list[Path]
    n_columns: int

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        with open(self.paths[index], "rb") as file:
            starts, columns, values, others, targets, weights = (np.load(file) for _ in range(6))
            optional = [np.load(file) if is_there else None for is_there in np.load(file)]
        return Packed(
            Shard(Matrix(starts, columns, values, self.n_columns), targets, weights, *optional), others
        ).shard()

    def __add__(self, later: "DiskShards") -> "DiskShards":
        return replace(self, paths=self.paths + later.paths)


class _Derived(Sequence[Shard]):
    """Worked out on every read. Scaling takes as long as a training pass, so new values alone are kept in files."""

    def __init__(self, function: Callable[[Shard], Shard], source: Shards, folder: Path) -> None:
        self._function, self._source, self._folder = function, source, folder
        folder.mkdir()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)

    def __len__(self) -> int:
        return len(self._source)

    def __getitem__(self, index: Any) -> Any:
        original, kept = self._source[index], self._folder / str(index)
        if kept.exists():
            return original.with_values(np.load(kept))
        shard = self._function(original)
        if all(map(operator.is_, _frame(shard), _frame(original))):
            write(kept, lambda file: np.save(file, shard.matrix.values))
        return shard


class OnDisk(PartStore):
    def map(self, function: Callable[[Any], Any], shards: Any) -> Iterable[Any]:
        most = self._plan.most_tasks * _SHARDS_PER_TASK
        return _bounded_map(lambda n: function(shards[n]), range(len(shards)), most)

    def derive(self, function: Callable[[Shard], Shard], shards: Shards) -> Shards:
        return _Derived(function, shards, self._folder / f"values-{os.urandom(6).hex()}")

    def map_parts(self, function: Callable[[bytes], Any], paths: Sequence[Path]) -> Iterable[Any]:
        return _bounded_map(lambda path: function(path.read_bytes()), paths, self._plan.most_tasks)

    def shards(self, spec: FeatureSpec, paths: Sequence[Path], name: str) -> DiskShards:
        # A copy, so that the words it meets are dropped with it and the model is the same after a resumed run.
        spec, files = FeatureSpec(Extractor(spec.config), spec.vocabulary), []
        with progress.bar("Finding features", len(paths), "parts") as advance:
            for written in _bounded_map(partial(_write_shards, spec, name), paths, self._plan.most_tasks):
                files += written
                advance(1)
        return DiskShards(files, spec.n_columns)


def _bounded_map(function: Callable[[Any], Any], items: Sequence[Any], most: int) -> Iterator[Any]:
    """`thread_map` holds two more results than there are cores. If that is too many, it gets `most` at a time."""
    step = most if most < cores() + 2 else max(len(items), 1)
    for start in range(0, len(items), step):
        yield from thread_map(function, items[start : start + step])


def _write_shards(spec: FeatureSpec, name: str, part: Path) -> list[Path]:
    done = part.with_suffix(f".{name}")
    if not done.exists():
        names = []
        for number, shard in enumerate(part_shards(spec, part.read_bytes())):
            names.append(f"{done.name}.{number}")
            write(part.with_name(names[-1]), partial(_write, shard))
        write_json(done, names)
    return [*map(part.with_name, json.loads(done.read_bytes()))]


def _frame(shard: Shard) -> tuple[Array, ...]:
    """All but the values."""
    return shard.matrix.starts, shard.matrix.columns, shard.targets, shard.weights


def _write(shard: Shard, file: BinaryIO) -> None:
    frame, others = Packed.of(shard)
    matrix, optional = frame.matrix, [frame.sequences, frame.distributions]
    is_there = np.array([array is not None for array in optional])
    for array in (
        matrix.starts,
        matrix.columns,
        matrix.values,
        others,
        frame.targets,
        frame.weights,
        is_there,
        *optional,
    ):
        if array is not None:
            np.save(file, array)
