"""Shards at rest. Indicators are most of a matrix, so only the values other than 1 are kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.store.shard import Shard


class Packed(NamedTuple):
    starts: Ints
    columns: Ints
    others: Ints  # the entries whose value is not 1
    their_values: Floats
    targets: Ints
    weights: Floats

    @staticmethod
    def of(shard: Shard) -> "Packed":
        matrix = shard.matrix
        others = np.flatnonzero(matrix.values != 1).astype(np.int32)
        return Packed(matrix.starts, matrix.columns, others, matrix.values[others], shard.targets, shard.weights)

    def shard(self, n_columns: int, values: Floats | None = None) -> Shard:
        """`values` take the place of its own."""
        if values is None:
            values = np.ones(len(self.columns), self.their_values.dtype)
            values[self.others] = self.their_values
        return Shard(Matrix(self.starts, self.columns, values, n_columns), self.targets, self.weights)


@dataclass(frozen=True)
class PackedShards(Sequence[Shard]):
    """Every read makes the values afresh, so these suit shards that a trainer meets only as scaled copies."""

    parts: list[Packed]
    n_columns: int

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(self, parts=self.parts[index])
        return self.parts[index].shard(self.n_columns)
