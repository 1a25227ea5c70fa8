"""What a training set says about each column before any weight is fitted."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.store.in_memory import Store
from maxent_nlp.store.shard import Shard

_SMOOTHING = 1.0  # imaginary examples, labelled by the base rates, that every column starts with
_MOST_DENSE_COUNTS = 16_000_000
_MOST_FLOAT32_ROWS = 1_000_000  # of one label; a longer sum would lose its terms to rounding


class Totals(NamedTuple):
    label_rows: Floats  # the number of rows of each label
    label_weights: Floats
    silent_rows: int  # those on which nothing fires but the bias
    has_negative_values: bool
    entries: int


class PairCounts(NamedTuple):
    """The number of rows that hold each (column, label) pair seen, ordered by column and then by label."""

    columns: Ints
    labels: Ints
    counts: Ints


def totals(store: Store, shards: Sequence[Shard], n_labels: int, has_bias: bool) -> Totals:
    rows, weights, silent, negative, entries = map(
        sum, zip(*store.map(partial(_totals, n_labels, has_bias), shards), strict=True)
    )
    return Totals(np.asarray(rows), np.asarray(weights), int(silent), bool(negative), int(entries))


def _totals(n_labels: int, has_bias: bool, shard: Shard) -> Totals:
    rows, weights = (np.bincount(shard.targets, by, n_labels).astype(float) for by in (None, shard.weights))
    silent = np.count_nonzero(np.diff(shard.matrix.starts) <= has_bias)
    return Totals(rows, weights, int(silent), bool(shard.matrix.values.min(initial=0) < 0), len(shard.matrix.columns))


def pair_counts(store: Store, shards: Sequence[Shard], n_columns: int, n_labels: int) -> PairCounts:
    if n_columns * n_labels <= _MOST_DENSE_COUNTS and not store.is_remote:
        table = _pair_table(store, shards, n_columns, n_labels, np.int32)
        keys = (table > 0).nonzero()[0]
        counts = table[keys]
    else:
        parts = [(np.zeros(0, np.int64), np.zeros(0, np.int32))]
        for part in store.map(partial(_shard_pairs, n_labels, np.int32), shards):
            parts.append(part)
            # Merging only when the backlog matches the merged part keeps both time and memory near linear.
            if sum(len(keys) for keys, _ in parts[1:]) > len(parts[0][0]):
                parts = [_merged(parts)]
        keys, counts = _merged(parts)
    columns = keys // n_labels
    return PairCounts(columns, (keys - columns * n_labels).astype(np.int32), counts)


def _pair_table(store: Store, shards: Sequence[Shard], n_columns: int, n_labels: int, dtype: Any) -> Array:
    """At column · n_labels + label, the number of rows that hold the pair or, as floats, their weight."""
    table = np.zeros(n_columns * n_labels, dtype)
    if store.is_remote:
        for keys, sums in store.map(partial(_shard_pairs, n_labels, dtype), shards):
            table[keys] += sums
        return table
    for shard in shards:
        matrix, weights = (
            shard.matrix,
            np.ones(len(shard.targets), dtype) if dtype is np.int32 else shard.weights.astype(dtype),
        )
        _add_pairs(matrix.starts, matrix.columns, shard.targets, weights, n_labels, table, work=len(matrix.columns))
    return table


def _shard_pairs(n_labels: int, dtype: Any, shard: Shard) -> tuple[Ints, Array]:
    lengths = np.diff(shard.matrix.starts)
    keys = shard.matrix.columns.astype(np.int64) * n_labels + shard.targets.repeat(lengths)
    if dtype is not np.int32:
        return _merged([(keys, shard.weights.astype(dtype).repeat(lengths))])
    keys, counts = np.unique(keys, return_counts=True)
    return keys, counts.astype(dtype)


def _merged(parts: list[tuple[Ints, Array]]) -> tuple[Ints, Array]:
    keys, counts = map(np.concatenate, zip(*parts, strict=True))
    order = keys.argsort(kind="stable")
    keys, counts = keys[order], counts[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[firsts], np.add.reduceat(counts, firsts, dtype=counts.dtype) if len(keys) else counts


@kernel
def _add_pairs(starts: Ints, columns: Ints, targets: Ints, weights: Array, n_labels: int, table: Array) -> None:
    for row in range(len(targets)):
        for entry in range(starts[row] & INDEX, starts[row + 1]):
            table[(columns[entry] & INDEX) * n_labels + targets[row]] += weights[row]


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


def naive_bayes(store: Store, shards: Sequence[Shard], n_columns: int, whole: Totals) -> Floats:
    """By column and label: the log of a pair's count over its count by chance, centred over the labels.

    Both counts are smoothed alike for every label, so that a rare label is not blamed for the pairs that it lacks.
    Rows count by their weight within their label, so class weights change nothing.
    """
    rows, n_labels = whole.label_rows, len(whole.label_rows)
    dtype = np.float32 if rows.max() < _MOST_FLOAT32_ROWS else np.float64
    table = _pair_table(store, shards, n_columns, n_labels, dtype).reshape(n_columns, n_labels)
    table *= (rows / np.where(whole.label_weights > 0, whole.label_weights, 1)).astype(np.float32)
    by_chance = np.outer(np.einsum("jk->j", table), (rows / max(rows.sum(), 1)).astype(np.float32))
    by_chance += _SMOOTHING / n_labels
    table += _SMOOTHING / n_labels
    table /= by_chance
    np.log(table, out=table)
    table -= np.einsum("jk->j", table)[:, None] / n_labels
    return table
