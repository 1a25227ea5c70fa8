"""What a training set says about each column before any weight is fitted."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from maxent_nlp.model.counts import PairCounts
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.prefetching import prefetch
from maxent_nlp.store.protocol import Store
from maxent_nlp.store.shard import Shard

_SMOOTHING = 1.0  # imaginary examples, labelled by the base rates, that every column starts with
_MAX_DENSE_COUNTS = 16_000_000
_PREFETCH_DISTANCE = 32  # entries
_BLOCK_COLUMNS = 16_384  # the working arrays of so many stay in the processor's cache


class Totals(NamedTuple):
    """Sums over the training rows."""

    label_rows: Floats  # the number of rows of each label
    label_weights: Floats
    featureless_rows: int  # those on which nothing fires but the bias
    has_negative_values: bool
    entries: int  # of the feature matrix
    weighted_rows: int  # those whose weight is not 1


def count_totals(store: Store, shards: Sequence[Shard], n_labels: int, has_bias: bool) -> Totals:
    """Add up the totals of all the shards."""
    by_shard = list(store.map(partial(_shard_totals, n_labels, has_bias), shards))
    return Totals(
        label_rows=np.asarray(sum(totals.label_rows for totals in by_shard)),
        label_weights=np.asarray(sum(totals.label_weights for totals in by_shard)),
        featureless_rows=sum(totals.featureless_rows for totals in by_shard),
        has_negative_values=any(totals.has_negative_values for totals in by_shard),
        entries=sum(totals.entries for totals in by_shard),
        weighted_rows=sum(totals.weighted_rows for totals in by_shard),
    )


def _shard_totals(n_labels: int, has_bias: bool, shard: Shard) -> Totals:
    return Totals(
        label_rows=np.bincount(shard.targets, minlength=n_labels).astype(float),
        label_weights=np.bincount(shard.targets, shard.weights, n_labels).astype(float),
        featureless_rows=int(np.count_nonzero(np.diff(shard.matrix.starts) <= has_bias)),
        has_negative_values=bool(shard.matrix.values.min(initial=0) < 0),
        entries=len(shard.matrix.columns),
        weighted_rows=int(np.count_nonzero(shard.weights != 1)),
    )


def count_pairs(
    store: Store, shards: Sequence[Shard], n_columns: int, n_labels: int, by_weight: bool = False
) -> PairCounts:
    """Count the rows that hold each (column, label) pair, or add up their weights.

    A row whose target is a distribution counts under its most probable label.
    """
    dtype = np.float64 if by_weight else np.int32
    if n_columns * n_labels <= _MAX_DENSE_COUNTS and not store.is_remote:
        table: Array = np.zeros(n_columns * n_labels, dtype)
        for shard in shards:
            matrix = shard.matrix
            amounts = shard.weights if by_weight else np.ones(len(shard.targets), dtype)
            _add_pairs(matrix.starts, matrix.columns, shard.targets, amounts, n_labels, table)
        keys = (table > 0).nonzero()[0]
        return PairCounts.of_keys(keys, table[keys], n_labels)
    parts = [(np.zeros(0, np.int64), np.zeros(0, dtype))]
    for part in store.map(partial(_shard_pairs, n_labels, by_weight), shards):
        parts.append(part)
        # Merging only when the backlog matches the merged part keeps both time and memory near linear.
        if sum(len(keys) for keys, _ in parts[1:]) > len(parts[0][0]):
            parts = [merge_counts(parts)]
    return PairCounts.of_keys(*merge_counts(parts), n_labels)


def count_pairs_within_labels(store: Store, shards: Sequence[Shard], n_columns: int, totals: Totals) -> PairCounts:
    """Count each row by its weight relative to the others of its label, so that class weights change nothing."""
    pairs = count_pairs(store, shards, n_columns, len(totals.label_rows), by_weight=True)
    rows_per_weight = totals.label_rows / np.maximum(totals.label_weights, 1e-300)
    return pairs._replace(counts=pairs.counts * rows_per_weight[pairs.labels])


def _shard_pairs(n_labels: int, by_weight: bool, shard: Shard) -> tuple[Ints, Array]:
    lengths = np.diff(shard.matrix.starts)
    keys = shard.matrix.columns.astype(np.int64) * n_labels + shard.targets.repeat(lengths)
    if by_weight:
        return merge_counts([(keys, shard.weights.repeat(lengths))])
    keys, counts = np.unique(keys, return_counts=True)
    return keys, counts.astype(np.int32)


def merge_counts(parts: list[tuple[Ints, Array]]) -> tuple[Ints, Array]:
    """Return the distinct keys in order, each with the sum of its counts."""
    keys, counts = map(np.concatenate, zip(*parts, strict=True))
    order = keys.argsort(kind="stable")
    keys, counts = keys[order], counts[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[firsts], np.add.reduceat(counts, firsts, dtype=counts.dtype) if len(keys) else counts


@kernel
def _add_pairs(starts: Ints, columns: Ints, targets: Ints, weights: Array, n_labels: int, table: Array) -> None:
    for row in range(len(targets)):
        for entry in range(starts[row] & INDEX, starts[row + 1]):
            prefetch(table, columns[min(entry + _PREFETCH_DISTANCE, len(columns) - 1) & INDEX] * n_labels)
            table[(columns[entry] & INDEX) * n_labels + targets[row]] += weights[row]


def evidence(pairs: PairCounts, support: Floats, label_rows: Floats) -> Floats:
    """Return how much each column says about the label: KL(p(y | column) ‖ p(y)), smoothed.

    With two labels it is about the square of the naive Bayes log-count ratio; unlike that, it also serves many labels.
    """
    blocks = [np.zeros(0)]
    for first in range(0, len(support), _BLOCK_COLUMNS):
        block = pairs.take(slice(*pairs.columns.searchsorted([first, first + _BLOCK_COLUMNS])))
        block = block._replace(columns=block.columns - first)
        blocks.append(_evidence_of_block(block, support[first : first + _BLOCK_COLUMNS], label_rows))
    return np.concatenate(blocks)


def _evidence_of_block(pairs: PairCounts, support: Floats, label_rows: Floats) -> Floats:
    base_rates = (label_rows / label_rows.sum())[pairs.labels]
    # This is p(y | column) / p(y) for a label that was never seen with the column.
    unseen_ratios = _SMOOTHING / (support + _SMOOTHING)
    ratios = (pairs.counts / (_SMOOTHING * base_rates) + 1) * unseen_ratios[pairs.columns]
    ratios *= np.log(ratios)
    ratios *= base_rates
    seen = np.bincount(pairs.columns, ratios, len(support))
    unseen = (1 - np.bincount(pairs.columns, base_rates, len(support))) * unseen_ratios * np.log(unseen_ratios)
    return np.maximum(seen + unseen, 0)


def naive_bayes(pairs: PairCounts, n_columns: int, label_rows: Floats) -> Floats:
    """Return, by column and label, the log of a pair's count over its count by chance, centred over the labels.

    Both counts are smoothed alike for every label, so that a rare label is not blamed for the pairs that it lacks.
    """
    n_labels = len(label_rows)
    table = pairs.table(n_columns, n_labels)
    by_chance = np.outer(np.einsum("jk->j", table), (label_rows / max(label_rows.sum(), 1)).astype(np.float32))
    by_chance += _SMOOTHING / n_labels
    table += _SMOOTHING / n_labels
    table /= by_chance
    np.log(table, out=table)
    table -= np.einsum("jk->j", table)[:, None] / n_labels
    return table


def naive_bayes_of_counts(counts: Array, n_labels: int) -> Floats:
    """Return the part of `naive_bayes` that comes from a pair's count. It is 0 for a pair that was never seen."""
    return np.log1p(counts * (n_labels / _SMOOTHING))


def naive_bayes_of_chance(support: Floats, label_rows: Floats, amounts: Floats) -> Floats:
    """Return, by label, the rest of `naive_bayes` summed over the columns, each times its amount.

    That part comes from the counts by chance. It depends only on a column's support and on a label's size.
    """
    supports, by_column = np.unique(support, return_inverse=True)
    sizes, by_label = np.unique(label_rows / label_rows.mean(), return_inverse=True)
    ratios = (np.outer(supports, sizes) + _SMOOTHING) / (supports[:, None] + _SMOOTHING)
    return -np.einsum("s,sk->k", np.bincount(by_column, amounts), np.log(ratios))[by_label]
