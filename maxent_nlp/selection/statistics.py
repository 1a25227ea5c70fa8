"""What a training set says about each column before any weight is fitted."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from maxent_nlp.arrays import Floats, Ints
from maxent_nlp.kernels import INDEX, kernel
from maxent_nlp.objective.shard import Shard
from maxent_nlp.selection.stores import Store

_SMOOTHING = 1.0  # imaginary examples, labelled by the base rates, that every column starts with
_MOST_DENSE_COUNTS = 16_000_000


class Totals(NamedTuple):
    label_rows: Floats  # the number of rows of each label
    label_weights: Floats
    silent_rows: int  # those on which nothing fires but the bias
    has_negative_values: bool


class PairCounts(NamedTuple):
    """The number of rows that hold each (column, label) pair seen, ordered by column and then by label."""

    columns: Ints
    labels: Ints
    counts: Ints


def totals(store: Store, shards: Sequence[Shard], n_labels: int, has_bias: bool) -> Totals:
    rows, weights, silent, negative = map(
        sum, zip(*store.map(partial(_totals, n_labels, has_bias), shards), strict=True)
    )
    return Totals(np.asarray(rows), np.asarray(weights), int(silent), bool(negative))


def _totals(n_labels: int, has_bias: bool, shard: Shard) -> Totals:
    rows, weights = (np.bincount(shard.targets, by, n_labels).astype(float) for by in (None, shard.weights))
    silent = np.count_nonzero(np.diff(shard.matrix.starts) <= has_bias)
    return Totals(rows, weights, int(silent), bool(shard.matrix.values.min(initial=0) < 0))


def pair_counts(store: Store, shards: Sequence[Shard], n_columns: int, n_labels: int) -> PairCounts:
    if n_columns * n_labels <= _MOST_DENSE_COUNTS and not store.is_remote:
        table = np.zeros(n_columns * n_labels, np.int32)
        for shard in shards:
            matrix = shard.matrix
            _count_pairs(matrix.starts, matrix.columns, shard.targets, n_labels, table, work=len(matrix.columns))
        keys = (table > 0).nonzero()[0]
        counts = table[keys]
    else:
        parts = [(np.zeros(0, np.int64), np.zeros(0, np.int32))]
        for part in store.map(partial(_shard_pairs, n_labels), shards):
            parts.append(part)
            # Merging only when the backlog matches the merged part keeps both time and memory near linear.
            if sum(len(keys) for keys, _ in parts[1:]) > len(parts[0][0]):
                parts = [_merged(parts)]
        keys, counts = _merged(parts)
    columns = keys // n_labels
    return PairCounts(columns, (keys - columns * n_labels).astype(np.int32), counts)


def _shard_pairs(n_labels: int, shard: Shard) -> tuple[Ints, Ints]:
    keys = shard.matrix.columns.astype(np.int64) * n_labels + shard.targets.repeat(np.diff(shard.matrix.starts))
    keys, counts = np.unique(keys, return_counts=True)
    return keys, counts.astype(np.int32)


def _merged(parts: list[tuple[Ints, Ints]]) -> tuple[Ints, Ints]:
    keys, counts = map(np.concatenate, zip(*parts, strict=True))
    order = keys.argsort(kind="stable")
    keys, counts = keys[order], counts[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[firsts], np.add.reduceat(counts, firsts, dtype=np.int32) if len(keys) else counts


@kernel
def _count_pairs(starts: Ints, columns: Ints, targets: Ints, n_labels: int, table: Ints) -> None:
    for row in range(len(targets)):
        for entry in range(starts[row] & INDEX, starts[row + 1]):
            table[(columns[entry] & INDEX) * n_labels + targets[row]] += 1


def evidence(pairs: PairCounts, support: Floats, label_rows: Floats) -> Floats:
    """How much each column says about the label: KL(p(y | column) ‖ p(y)), smoothed.

    With two labels it is about the square of the naive Bayes log-count ratio; unlike that, it also serves many labels.
    """
    base_rates = (label_rows / label_rows.sum())[pairs.labels]
    rest = _SMOOTHING / (support + _SMOOTHING)  # p(y | column) / p(y) for a label never seen with the column
    ratios = (pairs.counts / (_SMOOTHING * base_rates) + 1) * rest[pairs.columns]
    ratios *= np.log(ratios)
    ratios *= base_rates
    seen = np.bincount(pairs.columns, ratios, len(support))
    unseen = (1 - np.bincount(pairs.columns, base_rates, len(support))) * rest * np.log(rest)
    return np.maximum(seen + unseen, 0)
