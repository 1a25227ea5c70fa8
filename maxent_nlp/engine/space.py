"""The space: the one array in which a program works.

It is an array of int64 *cells*, which is also read through views of other types: `reals` is the view as float64, and
`space32` the view as int32. It begins with the variables, and the columns follow.

    variable    one cell, known by its position
    register    two variables: where a column starts and where it stops, counted in the column's own type
    spans       three registers, which hold strings as a `Spans` does: codes, starts and stops
    stream      what positions count: the words, the characters or the texts of a batch

A column with a value for each position of a stream ends with two more values, for BOS and EOS.
"""

from collections.abc import Sequence

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, inlined_slice
from maxent_nlp.text.spans import Spans

CELL_BYTES = 8
MAX_CELLS = INDEX // 2  # so that a position in `space32` is a valid index too

# Sizes, in variables.
REGISTER = 2
SPANS = 3 * REGISTER

# Add these to a register, or another pair of variables, to reach its later parts.
STOP = 1
SPAN_STARTS = REGISTER
SPAN_STOPS = 2 * REGISTER

# The single variables of every space.
ZERO = 0  # always holds 0
FREE = 1  # the first unused cell
LIMIT = 2  # the cell after the last unused one
ENTRY_POINT = 3  # the address of the routine to run
LOOP_LIMIT = 4  # the most elements that a costly loop may visit
LOOP_COST = 5  # a real number: what the last routine's costly loops would cost without that limit
N_UNNAMED = 6  # how many numbers the last routine listed that have no symbol yet

# Its pairs of variables. A stream is known by the pair that says where the current text starts and stops in it.
POSITION = 7  # the position i, and where its loop stops
WORDS = 9
CHARS = 11
TEXTS = 13

# Its spans.
RAW = 15  # the tokens as typed
WORD = 21  # the tokens in their normal form. Their codes are the stream of characters

# Its registers.
SCRATCH = 27  # for any column that only one step needs
TEXT_STARTS = 29  # each text's first word, and then the number of words
CHAR_STARTS = 31  # each text's first character, and then the number of characters
RECORDS = 33  # what the last routine listed
SEEN = 35  # bytes, with a bit for each node of the forest
ROW_STARTS = 37  # this and the next two are the resulting matrix, in CSR form
COLUMNS = 39
VALUES = 41

N_FIELDS = 43  # one more single variable: how many of the texts in TEXT_STARTS and CHAR_STARTS make one example
N_FIXED = 44  # a program's own variables start here

# The two sets of symbols in which a step can look strings up.
VOCABULARY = 0  # the strings that features are made of
LITERALS = 1  # the strings that templates and lexicons name


@inlined_slice
def column(view: Array, cells: Ints, register: int) -> Array:
    """Return a register's column. `cells` is the space or the tables, and `view` is the same in the column's type."""
    return view[cells[register] : cells[register + STOP]]


@inlined_slice
def spans_in(space32: Ints, space: Ints, register: int) -> Spans:
    """Return the strings in the three registers that begin with this one."""
    return Spans(
        column(space32, space, register),
        column(space, space, register + SPAN_STARTS),
        column(space, space, register + SPAN_STOPS),
    )


@inlined_slice
def allocate(view: Array, space: Ints, register: int, size: int) -> Array:
    """Give a register a new column of the view's type, and return it. The caller must check that there is room."""
    per_cell = CELL_BYTES // view.itemsize
    start = space[FREE] * per_cell
    space[register], space[register + STOP] = start, start + size
    space[FREE] += (size + per_cell - 1) // per_cell
    return view[start : start + size]


@inlined
def shorten(space: Ints, register: int, size: int) -> None:
    """Keep only the first `size` values of a register's column."""
    space[register + STOP] = space[register] + size


@inlined
def room(space: Ints) -> int:
    """Return the number of unused cells."""
    return space[LIMIT] - space[FREE]


def put(space: Ints, register: int, columns: Sequence[Array]) -> bool:
    """Copy the columns into this register and the next ones. Return whether there was room."""
    if room(space) < sum(map(len, columns)):
        return False
    for n, values in enumerate(columns):
        allocate(space.view(values.dtype), space, register + REGISTER * n, len(values))[:] = values
    return True


def batch_characters(space: Ints) -> Ints:
    """Return the code points of the stream of characters."""
    n_chars = column(space, space, CHAR_STARTS)[-1]
    return column(space.view(np.int32), space, WORD)[:n_chars]
