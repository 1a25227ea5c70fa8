"""The steps of a program. The first ones fill columns; then a routine reads those, and its records are looked up."""

from typing import NamedTuple

import numpy as np

from maxent_nlp.engine.characters import fill_by_character
from maxent_nlp.engine.instructions import execute
from maxent_nlp.engine.space import (
    CELL_BYTES,
    CHAR_STARTS,
    CHARS,
    COLUMNS,
    N_UNNAMED,
    RAW,
    RECORDS,
    REGISTER,
    ROW_STARTS,
    SCRATCH,
    SEEN,
    SPAN_STARTS,
    SPAN_STOPS,
    STOP,
    TEXT_STARTS,
    VALUES,
    WORD,
    allocate,
    column,
    room,
    shorten,
    spans_in,
)
from maxent_nlp.engine.tables import (
    FOREST_COLUMNS,
    FOREST_FIRST_NODES,
    FOREST_KEYS,
    FOREST_MODES,
    FOREST_ROOTS,
    FOREST_SHIFT,
    FOREST_SLOTS,
    INDEX_BOUNDS,
    INDEX_CODES,
    INDEX_KEYS,
    INDEX_SLOTS,
    N_NOTED,
    STEPS,
    PlainSharedArrays,
    SharedArrays,
    bytecode_in,
    index_register,
    phrases_in,
)
from maxent_nlp.engine.walking import SCRATCH_SIZE, Progress, WalkedTrie, WalkOutput, merge_repeats, walk
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import composite, inlined, inlined_slice
from maxent_nlp.text.row_values import write_distances
from maxent_nlp.text.scopes import find_entries, write_scopes
from maxent_nlp.text.shapes import shape_tokens
from maxent_nlp.text.spans import cut_affixes
from maxent_nlp.text.string_index import find_strings
from maxent_nlp.text.strings import N_EDGES

# The kinds of step. The comments name the fields of a `Step` that each uses.
SHAPE = 0  # the spans `target` = the shape of each token as typed. `source` is RAW
AFFIX = 1  # the spans `target` = a prefix of each string in the spans `source`: `detail` long, or a suffix if negative
FIND = 2  # `target` = the symbol of each string in the spans `source`, in the set `detail`: VOCABULARY or LITERALS
CHARACTER_VALUE = 3  # `target` = each character's value number `detail`, from the `CharacterTable`
# Six registers from `target` = the scopes of the symbols in `source`, by their roles in the phrase set `detail`, and
# the length of each token's lead.
SCOPES = 4
TOTALS = 5  # `target` = room for a running total over the stream `detail`, starting at 0. ACCUMULATE fills it
# `target` = each token's distance from the aspect, whose tokens `source` marks. It counts tokens, or else the clauses
# in the register `detail`.
DISTANCES = 6
# A `Machine` adds these two after a program's own steps. They use no fields.
EXECUTE = 7  # RECORDS and ROW_STARTS = what the routine at ENTRY_POINT lists
LOOK_UP = 8  # ROW_STARTS, COLUMNS and VALUES = the matrix of the records' features that are in the forest

_CLAUSE, _NEGATED, _AFTER_CONTRAST, _VALENCE, _DEGREE, _LEAD = range(0, 6 * REGISTER, REGISTER)  # within SCOPES' target
_MAX_WORD_COLUMNS = 8  # the most columns of words that one step allocates
_COLUMN_BYTES = 4  # of a matrix's column number


class Step(NamedTuple):
    """One pass over a whole batch. `target` and `source` are registers."""

    kind: int
    target: int = 0
    source: int = 0
    detail: int = 0


_STEP_SIZE = len(Step._fields)


@inlined
def count_steps(tables: Ints) -> int:
    """Return the number of steps that the tables hold."""
    return (tables[STEPS + STOP] - tables[STEPS]) // _STEP_SIZE


@inlined
def step_at(tables: Ints, number: int) -> Step:
    """Return the step with this number."""
    start = tables[STEPS] + _STEP_SIZE * number
    return Step(tables[start], tables[start + 1], tables[start + 2], tables[start + 3])


@composite
def advance(first: int, stop: int, space: Ints, value_space: Floats, shared_arrays: PlainSharedArrays) -> int:
    """Take the steps first:stop. `value_space` is the view of the space in the type of the matrix's values.

    Return `stop` if all are done, n if step n needs Python, or ~n if it needs more room.

    The steps are not functions of their own, because only a composite can call kernels, and each composite
    adds seconds of compiling.
    """
    shared = SharedArrays(*shared_arrays)
    tables = shared.tables
    tables32, real_tables = tables.view(np.int32), tables.view(np.float64)
    space32, reals = space.view(np.int32), space.view(np.float64)
    phrases = phrases_in(tables, tables32, real_tables)
    raw = spans_in(space32, space, RAW)
    text_starts = column(space, space, TEXT_STARTS)
    n_words = len(raw.starts)
    n_chars = space[space[CHAR_STARTS + STOP] - 1] if space[CHAR_STARTS] else 0
    column_size = n_words + N_EDGES
    for n in range(first, stop):
        kind, target, source, detail = step_at(tables, n)
        if room(space) < _MAX_WORD_COLUMNS * column_size + len(raw.codes) + n_chars + len(text_starts):
            return ~n

        if kind == SHAPE:
            starts, stops = _allocate_bounds(space, target, n_words)
            codes = allocate(space32, space, target, len(raw.codes))
            shape_tokens(raw.codes, raw.starts, raw.stops, shared.kinds, codes, starts, stops)

        elif kind == AFFIX:
            strings = spans_in(space32, space, source)
            starts, stops = _allocate_bounds(space, target, n_words)
            space[target], space[target + STOP] = space[source], space[source + STOP]  # they share the source's codes
            cut_affixes(strings.starts, strings.stops, detail, starts, stops)

        elif kind == FIND:
            index = index_register(detail)
            if tables[index] == 0:
                return n
            strings = spans_in(space32, space, source)
            query_keys = allocate(space, space, SCRATCH, n_words)
            symbols = allocate(space, space, target, column_size)
            index_size, adding, first_string = 0, False, 0  # the size matters only when adding
            find_strings(
                column(tables32, tables, index + INDEX_SLOTS), column(tables, tables, index + INDEX_KEYS),
                column(tables, tables, index + INDEX_BOUNDS), column(tables32, tables, index + INDEX_CODES),
                index_size, adding, strings.codes, strings.starts, strings.stops, first_string, query_keys, symbols,
            )  # fmt: skip

        elif kind == CHARACTER_VALUE:
            codes = column(space32, space, WORD)
            by_position = allocate(space, space, target, n_chars + N_EDGES)
            if not fill_by_character(codes, shared.character_rows, shared.character_values, detail, by_position):
                return n

        elif kind == SCOPES:
            lengths = allocate(space, space, SCRATCH, column_size)
            roles = allocate(space, space, SCRATCH, column_size)
            find_entries(
                phrases.keys, phrases.slots, phrases.shift, phrases.lengths, phrases.values, detail,
                column(space, space, source), text_starts, lengths, roles,
            )  # fmt: skip
            write_scopes(
                text_starts, raw.codes, raw.starts, raw.stops, shared.kinds, lengths, roles,
                allocate(reals, space, target + _CLAUSE, column_size),
                allocate(space, space, target + _NEGATED, column_size),
                allocate(space, space, target + _AFTER_CONTRAST, column_size),
                allocate(space, space, target + _VALENCE, column_size),
                allocate(space, space, target + _DEGREE, column_size),
                allocate(space, space, target + _LEAD, column_size),
            )  # fmt: skip

        elif kind == TOTALS:
            n_positions = n_chars if detail == CHARS else n_words
            allocate(reals, space, target, n_positions + N_EDGES)[0] = 0.0

        elif kind == DISTANCES:
            clauses = column(reals, space, detail) if detail else reals[:0]
            distances = allocate(reals, space, target, column_size)
            write_distances(text_starts, column(space, space, source), clauses, distances)

        elif kind == EXECUTE:
            allocate(space, space, ROW_STARTS, n_words + len(text_starts))  # enough for a row by word or by text
            if not execute(bytecode_in(tables, tables32, real_tables), phrases, space, reals, space32):
                return ~n
            if space[N_UNNAMED]:
                return n

        else:  # LOOK_UP
            row_starts = column(space, space, ROW_STARTS)
            modes = column(tables.view(np.uint8), tables, FOREST_MODES)
            n_entries = row_starts[len(row_starts) - 1] + 1
            matrix_cells = n_entries * (_COLUMN_BYTES + value_space.itemsize) // CELL_BYTES
            if room(space) < matrix_cells + len(modes) + SCRATCH_SIZE:
                return ~n
            forest = _forest_in(tables, tables32)
            records = column(space32, space, RECORDS)
            columns = allocate(space32, space, COLUMNS, n_entries)
            values = allocate(value_space, space, VALUES, n_entries)
            scratch = allocate(space32, space, SCRATCH, SCRATCH_SIZE)
            totals = allocate(reals, space, SCRATCH, len(modes))
            seen = column(space.view(np.uint8), space, SEEN)
            growth, counting = 0, False
            walk(forest, records, space, reals, scratch, WalkOutput(columns, values), growth, Progress(0, 0, 0))
            merge_repeats(
                counting, forest.per_node, tables[N_NOTED], len(modes), modes, seen, totals, row_starts, columns, values
            )
            shorten(space, COLUMNS, row_starts[len(row_starts) - 1])
            shorten(space, VALUES, row_starts[len(row_starts) - 1])
    return stop


@inlined_slice
def _allocate_bounds(space: Ints, spans: int, n_strings: int) -> tuple[Ints, Ints]:
    """Give these spans new columns of starts and of stops, and return them."""
    starts = allocate(space, space, spans + SPAN_STARTS, n_strings)
    stops = allocate(space, space, spans + SPAN_STOPS, n_strings)
    return starts, stops


@inlined_slice
def _forest_in(tables: Ints, tables32: Ints) -> WalkedTrie:
    return WalkedTrie(
        column(tables, tables, FOREST_KEYS),
        column(tables32, tables, FOREST_SLOTS),
        tables[FOREST_SHIFT],
        column(tables, tables, FOREST_ROOTS),
        column(tables32, tables, FOREST_FIRST_NODES),
        column(tables32, tables, FOREST_COLUMNS),
    )
