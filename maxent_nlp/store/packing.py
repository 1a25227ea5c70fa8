"""Shards at rest. Indicators are most of a matrix, so only the values other than 1 are kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.store.shard import Shard


class Packed(NamedTuple):
    frame: Shard  # whose matrix has only the values other than 1
    others: Ints  # the entries that have them

    @staticmethod
    def of(shard: Shard) -> "Packed":
        others = np.flatnonzero(shard.matrix.values != 1).astype(np.int32)
        return Packed(shard.with_values(shard.matrix.values[others]), others)

    def shard(self) -> Shard:
        values: Floats = np.ones(len(self.frame.matrix.columns), self.frame.matrix.values.dtype)
        values[self.others] = self.frame.matrix.values
        return self.frame.with_values(values)


@dataclass(frozen=True)
class PackedShards(Sequence[Shard]):
    """Every read makes the values afresh, so these suit shards that a trainer meets only as scaled copies."""

    parts: list[Packed]

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, index: Any) -> Any:
        return replace(self, parts=self.parts[index]) if isinstance(index, slice) else self.parts[index].shard()

    def __add__(self, later: "PackedShards") -> "PackedShards":
        return PackedShards(self.parts + later.parts)
