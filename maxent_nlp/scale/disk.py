"""Shards in files. They are read and dropped, never mapped, since mapped pages count as resident."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from maxent_nlp import progress
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.memory import release_freed
from maxent_nlp.objective.shard import Shard
from maxent_nlp.parallel import cores, thread_map
from maxent_nlp.scale.featurising import part_shards
from maxent_nlp.scale.workspace import write, write_json
from maxent_nlp.sparse import Matrix

_SHARDS_PER_TASK = 4  # as much memory as one part takes


@dataclass(frozen=True)
class DiskShards(Sequence[Shard]):
    paths: list[Path]
    n_columns: int
    changes: tuple[Callable[[Shard], Shard], ...] = ()  # applied on every read

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(self, paths=self.paths[index])
        shard = _read(self.paths[index], self.n_columns)
        for change in self.changes:
            shard = change(shard)
        return shard

    def __add__(self, later: "DiskShards") -> "DiskShards":
        return replace(self, paths=self.paths + later.paths)


class OnDisk:
    is_remote = False

    def __init__(self, most_tasks: int) -> None:
        self._most_tasks = most_tasks

    def map(self, function: Callable[[Any], Any], shards: Any) -> Iterable[Any]:
        return _bounded_map(lambda n: function(shards[n]), range(len(shards)), self._most_tasks * _SHARDS_PER_TASK)

    def derive(self, function: Callable[[Shard], Shard], shards: Any) -> Sequence[Shard]:
        return replace(shards, changes=(*shards.changes, function))

    def map_parts(self, function: Callable[[bytes], Any], parts: Sequence[Path]) -> Iterable[Any]:
        return _bounded_map(lambda part: function(part.read_bytes()), parts, self._most_tasks)

    def featurise(self, spec: FeatureSpec, parts: Sequence[Path], name: str) -> DiskShards:
        paths = []
        with progress.bar("Finding features", len(parts), "parts") as advance:
            for written in _bounded_map(partial(_write_shards, spec, name), parts, self._most_tasks):
                paths += written
                advance(1)
        release_freed()
        return DiskShards(paths, spec.n_columns)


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


def _write(shard: Shard, file: BinaryIO) -> None:
    """Indicators are most of a matrix, so only the values other than 1 are kept."""
    matrix = shard.matrix
    others = np.flatnonzero(matrix.values != 1).astype(np.int32)
    for array in matrix.starts, matrix.columns, others, matrix.values[others], shard.targets, shard.weights:
        np.save(file, array)


def _read(path: Path, n_columns: int) -> Shard:
    with open(path, "rb") as file:
        starts, columns, others, their_values, targets, weights = (np.load(file, allow_pickle=False) for _ in range(6))
    values = np.ones(len(columns), their_values.dtype)
    values[others] = their_values
    return Shard(Matrix(starts, columns, values, n_columns), targets, weights)
