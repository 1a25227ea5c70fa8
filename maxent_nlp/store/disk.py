"""Shards in files. They are read and dropped, never mapped, since mapped pages count as resident."""

import itertools
import json
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.arrays import Array, Floats
from maxent_nlp.runtime.parallel import cores, thread_map
from maxent_nlp.store.packing import Packed
from maxent_nlp.store.parts import part_shards
from maxent_nlp.store.shard import Shard
from maxent_nlp.store.workspace import write, write_json

_SHARDS_PER_TASK = 4  # as much memory as one part takes


@dataclass(frozen=True)
class DiskShards(Sequence[Shard]):
    paths: list[Path]
    n_columns: int
    changes: tuple[Callable[[Shard], Shard], ...] = ()
    version: int = 0  # tells these changes from others

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(self, paths=self.paths[index])
        path = self.paths[index]
        kept = path.with_name(f"{path.name}.values{self.version}")
        if kept.exists():
            return _read(path, self.n_columns, np.load(kept, allow_pickle=False))
        shard = original = _read(path, self.n_columns)
        for change in self.changes:
            shard = change(shard)
        # Scaling takes as long as a training pass, so new values are kept when nothing else has changed.
        if self.changes and all(map(operator.is_, _frame(shard), _frame(original))):
            write(kept, lambda file: np.save(file, shard.matrix.values))
        return shard

    def __add__(self, later: "DiskShards") -> "DiskShards":
        return replace(self, paths=self.paths + later.paths)


class OnDisk:
    is_remote = False

    def __init__(self, most_tasks: int) -> None:
        self._most_tasks, self._versions = most_tasks, itertools.count(1)

    def map(self, function: Callable[[Any], Any], shards: Any) -> Iterable[Any]:
        return _bounded_map(lambda n: function(shards[n]), range(len(shards)), self._most_tasks * _SHARDS_PER_TASK)

    def derive(self, function: Callable[[Shard], Shard], shards: Any) -> Sequence[Shard]:
        return replace(shards, changes=(*shards.changes, function), version=next(self._versions))

    def map_parts(self, function: Callable[[bytes], Any], parts: Sequence[Path]) -> Iterable[Any]:
        return _bounded_map(lambda part: function(part.read_bytes()), parts, self._most_tasks)

    def featurise(self, spec: FeatureSpec, parts: Sequence[Path], name: str) -> DiskShards:
        # A copy, so that the words it meets are dropped with it and the model is the same after a resumed run.
        spec, paths = FeatureSpec(Extractor(spec.recipe), spec.vocabulary), []
        with progress.bar("Finding features", len(parts), "parts") as advance:
            for written in _bounded_map(partial(_write_shards, spec, name), parts, self._most_tasks):
                paths += written
                advance(1)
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


def _frame(shard: Shard) -> tuple[Array, ...]:
    """All but the values."""
    return shard.matrix.starts, shard.matrix.columns, shard.targets, shard.weights


def _write(shard: Shard, file: BinaryIO) -> None:
    for array in Packed.of(shard):
        np.save(file, array)


def _read(path: Path, n_columns: int, values: Floats | None = None) -> Shard:
    with open(path, "rb") as file:
        return Packed(*(np.load(file, allow_pickle=False) for _ in Packed._fields)).shard(n_columns, values)
