"""The features that a routine finds in a batch, and their assembly into one matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.engine.forest import NO_FIRST_NODES, Forest
from maxent_nlp.engine.records import Records
from maxent_nlp.engine.walking import (
    CHUNK_RECORDS,
    ONCE,
    SCRATCH_SIZE,
    Progress,
    WalkedTrie,
    WalkOutput,
    merge_repeats,
    walk,
)
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.runtime.trie import Trie


class Entries(NamedTuple):
    """Rows of features. Row r has ids[starts[r]:starts[r+1]], with their values. An id is a node or a column."""

    starts: Ints
    ids: Ints
    values: Floats | None  # None: all are 1


def look_up_records(records: Records, forest: Forest, dtype: type) -> Entries:
    """Return the columns that the records have in the forest, as the step LOOK_UP of a program does."""
    trie = forest.trie
    walked = WalkedTrie(trie.keys, trie.slots, trie.shift, forest.roots, forest.first_nodes, forest.columns)
    output = _empty_output(records, dtype)
    _walk(walked, records, output, growth=0, start=Progress(trie.size, 0, 0))
    return _rows(
        records,
        output,
        forest.columns,
        forest.modes,
        n_noted=forest.n_noted,
        n_totalled=len(forest.modes),
        counting=False,
    )


def count_records(
    records: Records, trie: Trie, support: Ints, family: int, longest: int, mode: int, max_nodes: int
) -> tuple[Entries, Ints]:
    """Add one family's items to its trie. Return their nodes, and `support` with these rows counted in.

    `support` has the number of rows that hold each node. `longest` is the most symbols in an item.
    Raise OverflowError if the trie has more than `max_nodes` nodes and must grow again.
    """
    output = _empty_output(records, np.float32)
    roots = np.zeros(family + 1, np.int64)  # the trie has only this family, under node 0
    n_records = len(records.table)
    max_added = min(n_records, CHUNK_RECORDS) * longest  # by one chunk
    progress = Progress(trie.size, 0, 0)
    while progress.n_records < n_records:
        if trie.size + max_added > len(trie.keys):
            if trie.size > max_nodes:
                raise OverflowError
            trie.reserve(max(2 * trie.size, n_records // 2) + max_added)
        if len(support) < len(trie.keys):
            support = np.concatenate([support, np.zeros(len(trie.keys) - len(support), np.int32)])
        walked = WalkedTrie(trie.keys, trie.slots, trie.shift, roots, NO_FIRST_NODES, support)
        progress = _walk(walked, records, output, growth=longest, start=progress)
        trie.size = progress.n_nodes
    modes = np.array([mode], np.uint8)
    n_totalled = 0 if mode == ONCE else trie.size
    return _rows(records, output, support, modes, n_noted=0, n_totalled=n_totalled, counting=True), support


def _empty_output(records: Records, dtype: type) -> WalkOutput:
    size = records.starts[-1] + 1
    return WalkOutput(np.empty(size, np.int32), np.empty(size, dtype))


def _walk(trie: WalkedTrie, records: Records, output: WalkOutput, growth: int, start: Progress) -> Progress:
    space = records.space
    scratch = np.empty(SCRATCH_SIZE, np.int32)
    return walk(trie, records.table.ravel(), space, space.view(np.float64), scratch, output, growth, start)


def _rows(
    records: Records, output: WalkOutput, per_node: Ints, modes: Array, *, n_noted: int, n_totalled: int, counting: bool
) -> Entries:
    """Return a walk's output as rows. `merge_repeats` explains the arguments."""
    starts = records.starts.copy()
    ids, values = output
    seen = np.zeros(len(per_node) // 8 + 1, np.uint8)
    totals = np.empty(n_totalled)
    merge_repeats(counting, per_node, n_noted, n_totalled, modes, seen, totals, starts, ids, values)
    size = starts[-1]  # training keeps the entries for long, so they are copied without the spare room
    return Entries(starts, ids[:size].copy(), values[:size].copy() if n_totalled else None)


def assemble(parts: Sequence[Entries], n_columns: int) -> Matrix:
    """Join the parts row by row. Their ids are columns; negative ones are left out. The last part must have values."""
    ordered = [part for part in parts if part.values is None] + [part for part in parts if part.values is not None]
    part_starts = np.concatenate([part.starts for part in ordered])
    ids = np.concatenate([part.ids for part in ordered])
    part_values = np.concatenate([part.values for part in parts if part.values is not None])
    starts = np.zeros(len(parts[-1].starts), np.int64)
    columns = np.empty(len(ids), np.int32)
    values = np.empty(len(ids), part_values.dtype)
    size = _interleave(part_starts, ids, part_values, starts, columns, values)
    if size < len(ids):  # training keeps the matrix, so the spare room is given back
        columns.resize(size, refcheck=False)
        values.resize(size, refcheck=False)
    return Matrix(starts, columns, values, n_columns)


@kernel
def _interleave(part_starts: Ints, ids: Ints, part_values: Floats, starts: Ints, columns: Ints, values: Floats) -> int:
    """Fill a CSR matrix from the parts, and return its number of entries.

    The first three arguments have the parts' arrays end to end. The parts without values come first.
    """
    n_rows = len(starts) - 1
    first_with_value = len(ids) - len(part_values)
    size = 0
    for row in range(n_rows):
        base = 0  # where this part begins in `ids`
        for part in range(0, len(part_starts), n_rows + 1):  # where it begins in `part_starts`
            for entry in range((base + part_starts[part + row]) & INDEX, base + part_starts[part + row + 1]):
                columns[size] = ids[entry]
                values[size] = part_values[entry - first_with_value] if base >= first_with_value else 1.0
                size += ids[entry] >= 0
            base += part_starts[part + n_rows]
        starts[row + 1] = size
    return size
