"""Sums over shards, computed where the shards are kept.

A shard group is the shards that one task on a cluster holds. A function that sums a whole group sends one result
across the network, rather than one for each shard. Local shards are a single group.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.parallel import Map
from maxent_nlp.store.protocol import Shards
from maxent_nlp.store.shard import Shard

Result = TypeVar("Result")


def map_shard_groups(
    function: Callable[[Map[Shard], Shards], Result], shard_map: Map[Shard], shards: Shards
) -> Iterable[Result]:
    """Return `function(map, group)` for each shard group, in order.

    Its first argument is the way to go through the group: `shard_map` here, or the built-in `map` on a worker.
    """
    if hasattr(shards, "map_groups"):  # they are on a cluster
        return shards.map_groups(partial(function, map))
    return [function(shard_map, shards)]


def column_counts(shard_map: Map[Shard], shards: Shards, n_columns: int) -> Ints:
    """Count, for each column, the rows of positive weight that have an entry in it."""
    group_counts = map_shard_groups(partial(_group_column_counts, n_columns), shard_map, shards)
    return sum(group_counts, np.zeros(n_columns, np.int64))


def _group_column_counts(n_columns: int, shard_map: Map[Shard], shards: Shards) -> Ints:
    counts = np.zeros(n_columns, np.int64)
    for columns in shard_map(_used_columns, shards):
        np.add.at(counts, columns, 1)
    return counts


def _used_columns(shard: Shard) -> Ints:
    """Return the column of each entry in a row of positive weight."""
    is_used = (shard.weights > 0).repeat(np.diff(shard.matrix.starts))
    return shard.matrix.columns[is_used]
