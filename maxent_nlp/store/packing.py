"""A compact form for stored shards. Most features are indicators, so only the values other than 1 are kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, overload

import numpy as np

from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.store.shard import Shard


class PackedShard(NamedTuple):
    """A shard without its values of 1."""

    stripped: Shard  # its matrix has the column of every entry, but only the values other than 1
    positions: Ints  # the entries that those values belong to

    @staticmethod
    def of(shard: Shard) -> "PackedShard":
        """Pack a shard."""
        positions = np.flatnonzero(shard.matrix.values != 1).astype(np.int32)
        return PackedShard(shard.with_values(shard.matrix.values[positions]), positions)

    def unpack(self) -> Shard:
        """Return the shard with all its values."""
        matrix = self.stripped.matrix
        values: Floats = np.ones(len(matrix.columns), matrix.values.dtype)
        values[self.positions] = matrix.values
        return self.stripped.with_values(values)


@dataclass(frozen=True)
class PackedShards(Sequence[Shard]):
    """Shards that are kept packed in memory.

    Every read unpacks one again, so this suits shards that a trainer reads only through scaled copies.
    """

    packed: list[PackedShard]

    def __len__(self) -> int:
        return len(self.packed)

    @overload
    def __getitem__(self, index: int) -> Shard: ...
    @overload
    def __getitem__(self, index: slice) -> "PackedShards": ...
    def __getitem__(self, index: int | slice) -> "Shard | PackedShards":
        if isinstance(index, slice):
            return PackedShards(self.packed[index])
        return self.packed[index].unpack()

    def __add__(self, later: "PackedShards") -> "PackedShards":
        return PackedShards(self.packed + later.packed)
