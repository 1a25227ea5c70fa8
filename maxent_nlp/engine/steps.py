"""The steps of a program. The first ones fill columns; then a routine reads those, and its records are looked up."""

from typing import NamedTuple

import numpy as np

from maxent_nlp.engine import space as at
from maxent_nlp.engine.instructions import execute
from maxent_nlp.engine.space import allocate, column, room
from maxent_nlp.engine.walking import SCRATCH_SIZE, list_rows, walk
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, composite, kernel
from maxent_nlp.runtime.trie_kernels import longest_entries
from maxent_nlp.text.scopes import scan
from maxent_nlp.text.spans import cut_affixes
from maxent_nlp.text.spelling import shape_tokens
from maxent_nlp.text.string_index import find_strings

SHAPE = 0  # spans, from those of the source
AFFIX = 1  # the same; `detail` is the length, negative for a suffix
FIND = 2  # the symbols of the source's spans, in the index `detail`
BY_CHARACTER = 3  # value number `detail` of the table of characters
SCOPES = 4  # five registers, from the source's symbols and the phrase set `detail`
TOTALS = 5  # room for running totals over the stream `detail`
EXECUTE = 6  # the routine ENTRY
LOOK_UP = 7


class Step(NamedTuple):
    kind: int
    target: int = 0
    source: int = 0
    detail: int = 0


@composite
def advance(
    first: int, last: int, space: Ints, values: Floats, pool: Ints, kinds: Ints, rows: Ints, table: Ints
) -> int:
    """Take the steps first:last. Returns `last`, a step that needs Python, or ~ that of one which needs more room.

    `values` is the space in the type of a matrix's values. `rows` and `table` are those of a `CharacterTable`.
    """
    reals, narrow = space.view(np.float64), space.view(np.int32)
    pool_reals, pool_narrow = pool.view(np.float64), pool.view(np.int32)
    steps, text_starts = column(pool, pool, at.STEPS), column(space, space, at.TEXT_STARTS)
    codes = column(narrow, space, at.RAW)
    starts, stops = column(space, space, at.RAW + 2), column(space, space, at.RAW + 4)
    n_words, n_chars = len(starts), space[space[at.CHAR_STARTS + 1] - 1] if space[at.CHAR_STARTS] else 0
    keys, slots = column(pool, pool, at.PHRASE_KEYS), column(pool_narrow, pool, at.PHRASE_SLOTS)
    lengths, marks = column(pool, pool, at.PHRASE_LENGTHS), column(pool, pool, at.PHRASE_VALUES)
    for n in range(first, last):
        kind, target, source, detail = steps[4 * n], steps[4 * n + 1], steps[4 * n + 2], steps[4 * n + 3]
        if room(space) < 8 * (n_words + 2) + len(codes) + n_chars + len(text_starts):
            return ~n
        if kind <= FIND:
            own = column(space, space, source + 2), column(space, space, source + 4)
            if kind == FIND:
                if pool[detail] == 0:
                    return n
                find_strings(
                    column(pool_narrow, pool, detail), column(pool, pool, detail + 2), column(pool, pool, detail + 4),
                    column(pool_narrow, pool, detail + 6), 0, False, column(narrow, space, source), *own, 0,
                    allocate(space, space, at.SCRATCH, n_words), allocate(space, space, target, n_words + 2),
                )  # fmt: skip
                continue
            new = allocate(space, space, target + 2, n_words), allocate(space, space, target + 4, n_words)
            if kind == SHAPE:
                shape_tokens(codes, starts, stops, kinds, allocate(narrow, space, target, len(codes)), *new)
            else:
                space[target], space[target + 1] = space[source], space[source + 1]
                cut_affixes(*own, detail, *new)
        elif kind == BY_CHARACTER:
            found = allocate(space, space, target, n_chars + 2)
            if not _by_character(column(narrow, space, at.WORD), rows, table, detail, found):
                return n
        elif kind == SCOPES:
            size = n_words + 2
            reach, roles = allocate(space, space, at.SCRATCH, size), allocate(space, space, at.SCRATCH, size)
            symbols = column(space, space, source)
            longest_entries(
                keys, slots, pool[at.PHRASE_SHIFT], lengths, marks, detail, symbols, text_starts, reach, roles
            )
            scan(
                text_starts, codes, starts, stops, kinds, reach, roles, allocate(reals, space, target, size),
                allocate(space, space, target + 2, size), allocate(space, space, target + 4, size),
                allocate(space, space, target + 6, size), allocate(space, space, target + 8, size),
            )  # fmt: skip
        elif kind == TOTALS:
            allocate(reals, space, target, (n_chars if detail == at.CHARS else n_words) + 2)[0] = 0.0
        elif kind == EXECUTE:
            allocate(space, space, at.ROW_STARTS, n_words + len(text_starts))
            if not execute(
                column(pool_narrow, pool, at.CODE), space[at.ENTRY], space[at.MOST],
                column(pool_reals, pool, at.CONSTANTS), column(pool, pool, at.NAMES),
                keys, slots, pool[at.PHRASE_SHIFT], lengths, marks, column(pool_reals, pool, at.PHRASE_VALUES),
                space, reals, narrow,
            ):  # fmt: skip
                return ~n
            if space[at.N_UNNAMED]:
                return n
        else:
            bounds, modes = column(space, space, at.ROW_STARTS), column(pool.view(np.uint8), pool, at.MODES)
            size, by_node = bounds[len(bounds) - 1] + 1, column(pool_narrow, pool, at.NODE_COLUMNS)
            if room(space) < size * (4 + values.itemsize) // 8 + len(modes) + SCRATCH_SIZE:
                return ~n
            columns, amounts = allocate(narrow, space, at.COLUMNS, size), allocate(values, space, at.VALUES, size)
            walk(
                column(pool, pool, at.FOREST_KEYS), column(pool_narrow, pool, at.FOREST_SLOTS), pool[at.FOREST_SHIFT],
                0, 0, column(pool, pool, at.ROOTS), column(pool_narrow, pool, at.FIRSTS), by_node,
                column(narrow, space, at.RECORDS), 0, 0, space, reals,
                allocate(narrow, space, at.SCRATCH, SCRATCH_SIZE), columns, amounts,
            )  # fmt: skip
            seen, totals = column(space.view(np.uint8), space, at.SEEN), allocate(reals, space, at.SCRATCH, len(modes))
            list_rows(False, by_node, pool[at.N_NOTED], len(modes), modes, seen, totals, bounds, columns, amounts)
            space[at.COLUMNS + 1] = space[at.COLUMNS] + bounds[len(bounds) - 1]
            space[at.VALUES + 1] = space[at.VALUES] + bounds[len(bounds) - 1]
    return last


@kernel
def _by_character(codes: Ints, rows: Ints, table: Array, number: int, found: Ints) -> bool:
    """Returns whether the table has them all."""
    if len(table) == 0:
        return False
    for place in range(len(found) - 2):
        row = rows[codes[place] & INDEX] & INDEX
        if not 0 < row < len(table):
            return False
        found[place] = table[row, number & INDEX]
    found[len(found) - 2], found[len(found) - 1] = table[0, number], table[1, number]
    return True
