"""The tables: one array that holds a program, its phrases and its vocabulary, and never changes.

It is laid out like a space, with variables and registers first and then their columns. Packing is what lets a compiled
call take one argument in place of some twenty arrays.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from maxent_nlp.engine.space import CELL_BYTES, REGISTER, STOP, column
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.kernels import inlined, inlined_slice

# The variables.
PHRASE_SHIFT, FOREST_SHIFT, N_NOTED = range(3)

# The registers. Each has the field of the same name in `Program`, `Bytecode`, `PhraseTrie` or `Forest`.
STEPS, CODE, CONSTANTS, NUMBER_SYMBOLS = range(3, 11, REGISTER)
PHRASE_KEYS, PHRASE_SLOTS, PHRASE_LENGTHS, PHRASE_VALUES = range(11, 19, REGISTER)
FOREST_KEYS, FOREST_SLOTS, FOREST_COLUMNS, FOREST_ROOTS, FOREST_FIRST_NODES, FOREST_MODES = range(19, 31, REGISTER)

# Two string indexes follow, for the vocabulary and for the literals. Each has the four arrays of `StringIndex.tables`.
_FIRST_INDEX = 31
INDEX_SLOTS, INDEX_KEYS, INDEX_BOUNDS, INDEX_CODES, _INDEX_SIZE = range(0, 5 * REGISTER, REGISTER)
_N_VARIABLES = _FIRST_INDEX + 2 * _INDEX_SIZE


class SharedArrays(NamedTuple):
    """The read-only arrays that all runs of a program share."""

    tables: Ints
    kinds: Ints  # KINDS and NORMAL_FORMS, by code point
    forms: Ints
    character_rows: Ints  # the two arrays of a `CharacterTable`
    character_values: Ints


# Python passes them to compiled code as a plain tuple, because numba is slow to find the type of a named one.
PlainSharedArrays = tuple[Ints, Ints, Ints, Ints, Ints]


class Bytecode(NamedTuple):
    """A program's routines, and the numbers that they refer to."""

    code: Ints  # the fields of each instruction, end to end
    constants: Floats
    number_symbols: Ints  # the symbols of the small whole numbers, and then those of False and True


class PhraseTrie(NamedTuple):
    """A program's phrase sets, as `Phrases.tables` gives them."""

    keys: Ints
    slots: Ints
    shift: int
    lengths: Ints  # by node; 0 where no phrase ends
    values: Ints  # by node
    scores: Floats  # the same bits as `values`, read as real numbers


@inlined_slice
def bytecode_in(tables: Ints, tables32: Ints, real_tables: Floats) -> Bytecode:
    """Unpack the bytecode, given the tables and their views as int32 and as float64."""
    return Bytecode(
        column(tables32, tables, CODE), column(real_tables, tables, CONSTANTS), column(tables, tables, NUMBER_SYMBOLS)
    )


@inlined_slice
def phrases_in(tables: Ints, tables32: Ints, real_tables: Floats) -> PhraseTrie:
    """Unpack the phrase sets, given the tables and their views as int32 and as float64."""
    return PhraseTrie(
        column(tables, tables, PHRASE_KEYS),
        column(tables32, tables, PHRASE_SLOTS),
        tables[PHRASE_SHIFT],
        column(tables, tables, PHRASE_LENGTHS),
        column(tables, tables, PHRASE_VALUES),
        column(real_tables, tables, PHRASE_VALUES),
    )


@inlined
def index_register(symbol_set: int) -> int:
    """Return the first register of the string index for VOCABULARY or LITERALS. It holds 0 if there is no index."""
    return _FIRST_INDEX + symbol_set * _INDEX_SIZE


def pack_tables(variables: Mapping[int, int], columns: Mapping[int, Array]) -> Ints:
    """Return tables with these values in these variables, and these columns in these registers."""
    sizes = [(values.nbytes + CELL_BYTES - 1) // CELL_BYTES for values in columns.values()]
    tables = np.zeros(_N_VARIABLES + sum(sizes), np.int64)
    for variable, value in variables.items():
        tables[variable] = value
    first_cell = _N_VARIABLES
    for (register, values), size in zip(columns.items(), sizes, strict=True):
        start = first_cell * CELL_BYTES // values.itemsize
        tables[register], tables[register + STOP] = start, start + values.size
        column(tables.view(values.dtype), tables, register)[:] = values.ravel()
        first_cell += size
    return tables
