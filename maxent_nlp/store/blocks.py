"""Sums over shards that are kept elsewhere, made where the shards are."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.parallel import Map
from maxent_nlp.store.shard import Shard


def by_block(function: Callable[[Map, Sequence[Shard]], Any], shard_map: Map, shards: Sequence[Shard]) -> Iterable[Any]:
    """`function(map, block)` for each block of shards, in order. Local shards are one block.

    Remote shards have `map_blocks`, so that one sum crosses the network for a whole block.
    """
    map_blocks = getattr(shards, "map_blocks", None)
    return map_blocks(partial(function, map)) if map_blocks else [function(shard_map, shards)]


def column_counts(shard_map: Map, shards: Sequence[Shard], n_columns: int) -> Ints:
    """The number of rows of positive weight that hold each column."""
    return sum(by_block(partial(_column_counts, n_columns), shard_map, shards), np.zeros(n_columns, np.int64))


def _column_counts(n_columns: int, shard_map: Map, shards: Sequence[Shard]) -> Ints:
    counts = np.zeros(n_columns, np.int64)
    for columns in shard_map(_used_columns, shards):
        np.add.at(counts, columns, 1)
    return counts


def _used_columns(shard: Shard) -> Ints:
    return shard.matrix.columns[(shard.weights > 0).repeat(np.diff(shard.matrix.starts))]
