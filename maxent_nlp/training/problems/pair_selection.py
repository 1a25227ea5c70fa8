"""Choosing which (column, label) pairs of a classifier get a weight, within the memory that is allowed."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.counts import PairCounts
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.memory import COLUMN_BYTES, allowed_bytes, spare_bytes
from maxent_nlp.runtime.sparse import filter_entries
from maxent_nlp.store.protocol import Shards, Store
from maxent_nlp.store.shard import Shard
from maxent_nlp.store.shard_groups import column_counts
from maxent_nlp.trainers.registry import TRAINERS, default_pairs
from maxent_nlp.training.budget import LISTED_BYTES, MANY_LABELS, RESIDENT_BYTES_PER_ENTRY, require_room, row_bytes
from maxent_nlp.training.problems.priors import family_columns
from maxent_nlp.training.problems.protocol import Job
from maxent_nlp.training.problems.statistics import (
    Totals,
    count_pairs,
    count_pairs_within_labels,
    evidence,
    merge_counts,
)

_MAX_WEIGHTS_FOR_ALL_PAIRS = 250_000_000  # a gigabyte; past this, the user must ask for all pairs
_FEW_PAIRS = 4_000_000  # 16 MB of weights
_MAX_WEIGHTS_PER_ENTRY = 6  # past this, a table of all pairs is several times the size of a list of the observed ones
_COUNTING_BYTES_PER_PAIR = 100
_MIN_PAIRS_AT_ONCE = 1_000_000
_MAX_PAIRS_PER_ENTRY = 300  # past this, a pass spends its time on common columns' chance meetings with labels
_MIN_SHARE_TO_FILL = 0.4  # of the labels
_MIN_SURPRISE = 2.0  # nats; a count about two standard deviations above chance


class PairSelection(NamedTuple):
    """The pairs that get weights, with the statistics that were counted on the way."""

    pairs: str  # 'all', those 'observed' in training, or those 'selected' as furthest above chance
    cells: PairCounts | None  # the pairs with their counts, unless all get weights
    support: Floats  # the rows that hold each column
    evidence: Floats  # by column
    pair_counts: PairCounts | None  # of every observed pair, if all pairs get weights and one count sufficed


def choose_pairs(spec: FeatureSpec, shards: Shards, job: Job, totals: Totals, trainer_name: str) -> PairSelection:
    """Choose all pairs, or the observed ones if all would outgrow the data or the memory, or else a selection.

    The user may insist on either of the first two.
    """
    trainer, options = TRAINERS[trainer_name], job.options
    n_labels = len(totals.label_rows)
    n_pairs = spec.n_columns * n_labels
    bytes_per_row = row_bytes(trainer_name, options, n_labels)
    other_bytes = _bytes_besides_weights(spec.n_columns, totals, bytes_per_row, job.store)
    room = weight_room(spec.n_columns, totals, bytes_per_row, job.store)
    listed_bytes = trainer.weight_bytes + LISTED_BYTES

    is_large = n_pairs > min(_MAX_WEIGHTS_FOR_ALL_PAIRS, room // trainer.weight_bytes)
    is_large |= outgrows_data(spec.n_columns, n_labels, totals, job.n_rows)
    listing_saves_memory = listed_bytes < n_labels * trainer.weight_bytes
    usual_pairs = default_pairs(trainer_name, options.fixed_l2(spec.config.file))
    pairs = options.pairs or ("observed" if is_large and listing_saves_memory else usual_pairs)
    if pairs == "all":
        require_room(n_pairs, trainer.weight_bytes, other_bytes, has_all_pairs=True)
        return select_pairs(job.store, shards, totals.label_rows, family_columns(spec), room, None)
    max_pairs = math.inf if options.pairs else room // listed_bytes
    weighted = totals if totals.weighted_rows else None
    selection = select_pairs(job.store, shards, totals.label_rows, family_columns(spec), room, max_pairs, weighted)
    cells = selection.cells
    assert cells is not None
    if selection.pairs == "observed" and not options.pairs and is_large and n_labels >= MANY_LABELS:
        cells = _with_common_columns_filled(cells, n_labels, max_pairs)
    require_room(len(cells.labels), listed_bytes, other_bytes)
    return selection._replace(cells=cells)


def weight_room(n_columns: int, totals: Totals, bytes_per_row: int, store: Store) -> int:
    """Return the bytes that the budget leaves for a problem's weights."""
    spare = spare_bytes(allowed_bytes())
    return max(spare - _bytes_besides_weights(n_columns, totals, bytes_per_row, store), spare // 8)


def _bytes_besides_weights(n_columns: int, totals: Totals, bytes_per_row: int, store: Store) -> int:
    matrix_bytes = RESIDENT_BYTES_PER_ENTRY * totals.entries if store.is_in_memory else 0
    return n_columns * COLUMN_BYTES + int(totals.label_rows.sum()) * bytes_per_row + matrix_bytes


def outgrows_data(n_columns: int, n_labels: int, totals: Totals, n_rows: int) -> bool:
    """Tell whether a weight for every pair is out of proportion to a feature matrix of `n_rows` rows like these.

    The answer goes by the whole corpus, so that the trials that tune a fit have the same kind of weights as it has.
    """
    n_entries = totals.entries * max(n_rows / max(totals.label_rows.sum(), 1), 1)
    return n_labels >= MANY_LABELS and n_columns * n_labels > max(_FEW_PAIRS, _MAX_WEIGHTS_PER_ENTRY * n_entries)


def select_pairs(
    store: Store,
    shards: Shards,
    label_rows: Floats,
    is_family: Bools,
    room: int,
    max_pairs: float | None,
    weighted: Totals | None = None,
) -> PairSelection:
    """Count the pairs within `room` bytes, and list up to `max_pairs` of them. Rules keep all of theirs.

    With `max_pairs=None`, every pair gets a weight and none is listed. Given the totals of `weighted` rows, the
    listed pairs are counted by weight.
    """
    n_labels = len(label_rows)
    pairs_at_once = max(room // _COUNTING_BYTES_PER_PAIR, _MIN_PAIRS_AT_ONCE)
    pair_bounds, kept_share = _bound_pairs(store, shards, len(is_family), n_labels, pairs_at_once, max_pairs)
    supports, evidences, kept = [], [], []
    for columns, cut_shards in _column_ranges(store, shards, pair_bounds, pairs_at_once):
        width = columns.stop - columns.start
        pairs = count_pairs(store, cut_shards, width, n_labels)
        support = np.bincount(pairs.columns, pairs.counts, width).astype(float, copy=False)
        supports.append(support)
        evidences.append(evidence(pairs, support, label_rows) if len(pairs.labels) else np.zeros(width))
        if max_pairs is None:
            continue
        is_kept: Bools | slice = slice(None)
        if kept_share is not None:
            max_here = int(kept_share * pair_bounds[columns].sum())
            is_kept = _most_surprising(pairs, support, label_rows, max_here) | ~is_family[columns][pairs.columns]
        if weighted is not None:
            by_weight = count_pairs_within_labels(store, cut_shards, width, weighted)
            pairs = pairs._replace(counts=by_weight.counts_of(pairs.keys(n_labels), n_labels))
        kept.append(pairs._replace(columns=pairs.columns + columns.start).take(is_kept))

    kind, cells = "all", None
    if max_pairs is not None:
        kind = "observed" if kept_share is None else "selected"
        cells = PairCounts(*map(np.concatenate, zip(*kept, strict=True)))
    all_counts = pairs if len(supports) == 1 and max_pairs is None else None
    return PairSelection(kind, cells, np.concatenate(supports), np.concatenate(evidences), all_counts)


def _bound_pairs(
    store: Store, shards: Shards, n_columns: int, n_labels: int, pairs_at_once: int, max_pairs: float | None
) -> tuple[Ints, float | None]:
    """Return a bound on each column's observed pairs, and the share of those that may be kept; None keeps all."""
    if n_columns * n_labels <= min(pairs_at_once, max_pairs or pairs_at_once):
        return np.full(n_columns, n_labels), None
    support = column_counts(store.map, shards, n_columns)
    bounds = np.minimum(support, n_labels)
    if max_pairs is None or max_pairs == math.inf:
        return bounds, None
    share = max_pairs / max(bounds.sum(), 1)
    is_slow = (support * bounds).sum() > _MAX_PAIRS_PER_ENTRY * support.sum()
    return bounds, share if share < 1 or is_slow else None


def _column_ranges(
    store: Store, shards: Shards, pair_bounds: Ints, pairs_at_once: int
) -> Iterator[tuple[slice, Shards]]:
    """Yield ranges of columns with at most about `pairs_at_once` pairs, each with the shards cut down to it."""
    n_columns = len(pair_bounds)
    if pair_bounds.sum() <= pairs_at_once:
        yield slice(0, n_columns), shards
        return
    ends = np.cumsum(pair_bounds)
    cuts = ends.searchsorted(np.arange(pairs_at_once, ends[-1], pairs_at_once)).tolist()
    for start, stop in pairwise(sorted({0, *cuts, n_columns})):
        yield slice(start, stop), store.derive(partial(_cut_to_columns, start, stop), shards)


def _cut_to_columns(start: int, stop: int, shard: Shard) -> Shard:
    part = filter_entries(shard.matrix, (shard.matrix.columns >= start) & (shard.matrix.columns < stop))
    return replace(shard, matrix=replace(part, columns=part.columns - start, n_columns=stop - start))


def _with_common_columns_filled(cells: PairCounts, n_labels: int, max_pairs: float) -> PairCounts:
    """Give every label to the columns that have many already, if there is room. A pass reads a full column faster."""
    common = np.flatnonzero(np.bincount(cells.columns) >= _MIN_SHARE_TO_FILL * n_labels)
    added = (common[:, None] * n_labels + np.arange(n_labels)).ravel()
    keys, counts = merge_counts(
        [(cells.keys(n_labels), cells.counts), (added, np.zeros(len(added), cells.counts.dtype))]
    )
    return PairCounts.of_keys(keys, counts, n_labels) if len(keys) <= max_pairs else cells


def _most_surprising(pairs: PairCounts, support: Floats, label_rows: Floats, limit: int) -> Bools:
    """Mark up to `limit` pairs whose count c is furthest above the count e of chance, by c·log(c/e) - (c - e)."""
    expected = support[pairs.columns] * (label_rows / label_rows.sum())[pairs.labels]
    excess = pairs.counts - expected
    surprise = (pairs.counts * np.log(pairs.counts / expected) - excess) * (excess > 0)
    floor = np.partition(surprise, -limit - 1)[-limit - 1] if limit < len(surprise) else 0.0
    return np.asarray(surprise > max(floor, _MIN_SURPRISE))
