"""The (column, label) pairs that training data shows."""

from collections.abc import Iterable

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.store.shard import Shard


def observed_pairs(shards: Iterable[Shard], n_columns: int, n_labels: int) -> tuple[Ints, Ints]:
    """(cell_starts, cell_labels) of the pairs with a non-zero value in a row of positive weight; labels ascend."""
    parts: list[Ints] = [np.zeros(0, np.int64)]
    for shard in shards:
        matrix, lengths = shard.matrix, np.diff(shard.matrix.starts)
        keys = matrix.columns.astype(np.int64) * n_labels + shard.targets.repeat(lengths)
        parts.append(_distinct([keys[(shard.weights > 0).repeat(lengths) & (matrix.values != 0)]]))
        # Merging only when the backlog matches the merged part keeps both time and memory near linear.
        if sum(map(len, parts[1:])) > len(parts[0]):
            parts = [_distinct(parts)]
    columns, labels = np.divmod(_distinct(parts), n_labels)
    return offsets(np.bincount(columns, minlength=n_columns)), labels.astype(np.int32)


def _distinct(parts: list[Ints]) -> Ints:
    """Sorted distinct keys; np.unique hashes them first, which is slower."""
    keys = np.concatenate(parts)
    keys.sort()
    return keys[np.diff(keys, prepend=-1) != 0]
