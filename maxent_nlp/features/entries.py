"""What templates find in a batch, and its assembly into one matrix."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.engine.forest import NO_FIRSTS, Forest
from maxent_nlp.engine.machine import Records
from maxent_nlp.engine.walking import AT_ONCE, ONCE, SCRATCH_SIZE, list_rows, walk
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.runtime.trie import Trie


class Entries(NamedTuple):
    """Row r has ids[starts[r]:starts[r+1]], with their values."""

    starts: Ints
    ids: Ints
    values: Floats | None  # None: all are 1


def looked_up(records: Records, forest: Forest, dtype: type) -> Entries:
    """As the last step of a program does it."""
    trie, found = forest.trie, _room_for(records, dtype)
    _walk(records, trie, 0, (forest.roots, forest.firsts), forest.columns, found, 0, 0)
    return _listed(found, False, forest.columns, forest.n_noted, len(forest.modes), forest.modes)


def counted(
    records: Records, trie: Trie, support: Ints, family: int, longest: int, mode: int, most: int
) -> tuple[Entries, Ints]:
    """One family's items as nodes, new ones being added; and `support` with these rows counted in.

    Raises OverflowError past `most` nodes.
    """
    found, roots = _room_for(records, np.float32), np.zeros(family + 1, np.int64)
    record = entry = 0
    while record < len(records.table):
        if trie.size + (most_added := min(len(records.table), AT_ONCE) * longest) > len(trie.keys):
            if trie.size > most:
                raise OverflowError
            trie.reserve(max(2 * trie.size, len(records.table) // 2) + most_added)
        if len(support) < len(trie.keys):
            support = np.concatenate([support, np.zeros(len(trie.keys) - len(support), np.int32)])
        trie.size, record, entry = _walk(records, trie, longest, (roots, NO_FIRSTS), support, found, record, entry)
    entries = _listed(found, True, support, 0, trie.size * (mode != ONCE), np.array([mode], np.uint8))
    return entries, support


def _room_for(records: Records, dtype: type) -> Entries:
    size = records.starts[-1] + 1
    return Entries(records.starts.copy(), np.empty(size, np.int32), np.empty(size, dtype))


def _walk(
    records: Records, trie: Trie, growth: int, starts: tuple[Ints, Ints], per_node: Ints, found: Entries, *first: int
) -> Any:
    table, space, scratch = records.table.ravel(), records.space, np.empty(SCRATCH_SIZE, np.int32)
    tables = trie.keys, trie.slots, trie.shift, trie.size, growth, *starts, per_node
    return walk(*tables, table, *first, space, space.view(np.float64), scratch, found.ids, found.values)


def _listed(found: Entries, growing: bool, per_node: Ints, n_noted: int, n_counted: int, modes: Array) -> Entries:
    seen = np.zeros(len(per_node) // 8 + 1, np.uint8)
    list_rows(growing, per_node, n_noted, n_counted, modes, seen, np.empty(n_counted), *found)
    assert found.values is not None
    size = found.starts[-1]  # training keeps them for long, so without the spare room
    return Entries(found.starts, found.ids[:size].copy(), found.values[:size].copy() if n_counted else None)


def assemble(parts: Sequence[Entries], n_columns: int) -> Matrix:
    """Join the parts row by row. Their ids are columns; negative ones are left out. The last part has values."""
    ordered = [part for part in parts if part.values is None] + [part for part in parts if part.values is not None]
    part_starts, ids = np.concatenate([part.starts for part in ordered]), np.concatenate([p.ids for p in ordered])
    values = np.concatenate([part.values for part in parts if part.values is not None])
    starts = np.zeros(len(parts[-1].starts), np.int64)
    columns, kept = np.empty(len(ids), np.int32), np.empty(len(ids), values.dtype)
    size = _interleave(part_starts, ids, values, starts, columns, kept, work=3 * len(ids))
    if size < len(ids):  # training keeps the matrix, so the spare room is given back
        columns.resize(size, refcheck=False)
        kept.resize(size, refcheck=False)
    return Matrix(starts, columns, kept, n_columns)


@kernel
def _interleave(part_starts: Ints, ids: Ints, values: Floats, starts: Ints, columns: Ints, kept: Floats) -> int:
    size, width, first_valued = 0, len(starts), len(ids) - len(values)
    for row in range(width - 1):
        base = 0
        for part in range(0, len(part_starts), width):
            for entry in range((base + part_starts[part + row]) & INDEX, base + part_starts[part + row + 1]):
                columns[size] = ids[entry]
                kept[size] = values[entry - first_valued] if base >= first_valued else 1.0
                size += ids[entry] >= 0
            base += part_starts[part + width - 1]
        starts[row + 1] = size
    return size
