"""Which (column, label) pairs get a weight when there is no room for all, and the statistics that go with them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from maxent_nlp.model.counts import PairCounts
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import kept_entries, offsets
from maxent_nlp.store.blocks import column_counts
from maxent_nlp.store.protocol import Store
from maxent_nlp.store.shard import Shard
from maxent_nlp.training.problems.statistics import evidence, pair_counts

_COUNTING_BYTES_PER_PAIR = 100
_LEAST_PAIRS_AT_ONCE = 1_000_000
_MOST_PAIRS_PER_ENTRY = 300  # past this, a pass spends its time on common columns' chance meetings with labels
_LEAST_SURPRISE = 2.0  # nats; a count about two standard deviations above chance


class Survey(NamedTuple):
    support: Floats  # the rows that hold each column
    evidence: Floats
    cells: tuple[Ints, Ints] | None  # (cell_starts, cell_labels) of the pairs kept
    is_thinned: bool  # some observed pairs were left out
    pairs: PairCounts | None  # all of them, if they were counted at once


def survey(
    store: Store, shards: Sequence[Shard], label_rows: Floats, is_family: Bools, room: int, most_pairs: float | None
) -> Survey:
    """Count pairs within `room` bytes, and list up to `most_pairs` of them. Rules keep all of theirs."""
    n_columns, n_labels = len(is_family), len(label_rows)
    at_once = max(room // _COUNTING_BYTES_PER_PAIR, _LEAST_PAIRS_AT_ONCE)
    bounds = np.full(n_columns, n_labels)  # on each column's pairs
    share, thins = 1.0, False
    if n_columns * n_labels > min(at_once, most_pairs or at_once):
        counts = column_counts(store.map, shards, n_columns)
        bounds = np.minimum(counts, n_labels)
        if most_pairs is not None and most_pairs < math.inf:
            share = most_pairs / max(bounds.sum(), 1)
            thins = bool(share < 1 or (counts * bounds).sum() > _MOST_PAIRS_PER_ENTRY * counts.sum())
    support, evidences, sizes, labels = [], [], [], []
    for span, part in _stretches(store, shards, bounds, at_once):
        width = span.stop - span.start
        pairs = pair_counts(store, part, width, n_labels)
        support.append(np.bincount(pairs.columns, pairs.counts, width).astype(float, copy=False))
        evidences.append(evidence(pairs, support[-1], label_rows) if len(pairs.labels) else np.zeros(width))
        if most_pairs is not None:
            kept: Bools | slice = slice(None)
            if thins:
                most = int(share * bounds[span].sum())
                kept = _telling(pairs, support[-1], label_rows, most) | ~is_family[span][pairs.columns]
            sizes.append(np.bincount(pairs.columns[kept], minlength=width))
            labels.append(pairs.labels[kept])
    cells = (offsets(np.concatenate(sizes)), np.concatenate(labels)) if sizes else None
    return Survey(
        np.concatenate(support), np.concatenate(evidences), cells, thins, pairs if len(support) == 1 else None
    )


def _stretches(
    store: Store, shards: Sequence[Shard], bounds: Ints, at_once: int
) -> Iterator[tuple[slice, Sequence[Shard]]]:
    """Runs of columns with at most about `at_once` pairs, each with the shards cut down to it."""
    if bounds.sum() <= at_once:
        yield slice(0, len(bounds)), shards
        return
    ends = np.cumsum(bounds)
    cuts = sorted({0, len(bounds), *ends.searchsorted(np.arange(at_once, ends[-1], at_once)).tolist()})
    for start, stop in pairwise(cuts):
        yield slice(start, stop), store.derive(partial(_within, start, stop), shards)


def _within(start: int, stop: int, shard: Shard) -> Shard:
    part = kept_entries(shard.matrix, (shard.matrix.columns >= start) & (shard.matrix.columns < stop))
    return replace(shard, matrix=replace(part, columns=part.columns - start, n_columns=stop - start))


def _telling(pairs: PairCounts, support: Floats, label_rows: Floats, most: int) -> Bools:
    """The pairs, `most` at most, whose count c is furthest above the e of chance, by c·log(c/e) - (c - e)."""
    expected = support[pairs.columns] * (label_rows / label_rows.sum())[pairs.labels]
    excess = pairs.counts - expected
    surprise = (pairs.counts * np.log(pairs.counts / expected) - excess) * (excess > 0)
    floor = np.partition(surprise, -most - 1)[-most - 1] if most < len(surprise) else 0.0
    return np.asarray(surprise > max(floor, _LEAST_SURPRISE))
