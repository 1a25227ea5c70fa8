"""The one array in which a program works, and the one that holds its tables.

Both are int64, and are read through views of other types too. They begin with variables. A register is two of those:
where a column starts and stops, counted in the column's own type. Spans are three registers: codes, starts and stops.
A column with a value for each position of a stream ends with those for BOS and EOS.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, inlined_slice
from maxent_nlp.runtime.sparse import offsets

REGISTER, SPANS = 2, 6  # their sizes
MOST_CELLS = INDEX // 2

# The variables of every space. The cells from FREE to LIMIT are unused, and ZERO stays 0. SCRATCH is a register.
ZERO, FREE, LIMIT, ENTRY, MOST, SPENT, N_UNNAMED, SCRATCH = range(8)
# Pairs: i and where it stops; then where the current text starts and ends in each stream.
AT, WORDS, CHARS, TEXTS = range(9, 17, 2)
RAW, WORD = 17, 23  # spans
TEXT_STARTS, CHAR_STARTS, RECORDS, SEEN, ROW_STARTS, COLUMNS, VALUES, N_FIXED = range(29, 45, 2)

# The variables of every pool. An index is four registers, as `StringIndex.tables` has them.
PHRASE_SHIFT, FOREST_SHIFT, N_NOTED = range(3)
STEPS, CODE, CONSTANTS, NAMES, PHRASE_KEYS, PHRASE_SLOTS, PHRASE_LENGTHS, PHRASE_VALUES = range(3, 19, 2)
FOREST_KEYS, FOREST_SLOTS, NODE_COLUMNS, ROOTS, FIRSTS, MODES = range(19, 31, 2)
VOCABULARY, LITERALS = 31, 39
_N_POOL_VARIABLES = 47


@inlined_slice
def column(view: Array, cells: Ints, register: int) -> Array:
    return view[cells[register] : cells[register + 1]]


@inlined_slice
def allocate(view: Array, space: Ints, register: int, size: int) -> Array:
    """The caller has seen that there is room."""
    per_cell = 8 // view.itemsize
    start = space[FREE] * per_cell
    space[register], space[register + 1] = start, start + size
    space[FREE] += (size + per_cell - 1) // per_cell
    return view[start : start + size]


@inlined
def room(space: Ints) -> int:
    return space[LIMIT] - space[FREE]


def put(space: Ints, register: int, columns: Sequence[Array]) -> bool:
    """Copy them into this register and the next ones. Returns whether there was room."""
    if room(space) < sum(map(len, columns)):
        return False
    for n, own in enumerate(columns):
        allocate(space.view(own.dtype), space, register + REGISTER * n, len(own))[:] = own
    return True


def pooled(variables: Mapping[int, int], tables: Mapping[int, Array]) -> Ints:
    """A pool with these variables, and these tables in these registers."""
    starts = offsets(np.array([_N_POOL_VARIABLES, *(-(-table.nbytes // 8) for table in tables.values())]))
    pool = np.zeros(starts[-1], np.int64)
    pool[[*variables]] = [*variables.values()]
    for (register, table), start in zip(tables.items(), starts[1:].tolist(), strict=False):
        first = start * 8 // table.itemsize
        pool[register : register + 2] = first, first + table.size
        column(pool.view(table.dtype), pool, register)[:] = table.ravel()
    return pool
