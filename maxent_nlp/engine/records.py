"""Records: what a routine lists of the things that it finds.

A record is four int32 numbers, and is of one of three kinds:

    kind        TAG          CELL                                  N_SYMBOLS                 N_FEATURES
    item        its family   the cell of its first symbol          how many it may take      1, or more for n-grams
    note        its tag      the cell of its value                 0                         1
    unnamed     0            the cell of a number with no symbol   -1                        0

An *item* is a run of symbols. Its N_FEATURES longest prefixes are features of its family.
A *note* is a real value, such as the amount of a rule. The cell after the value has the position that was read.
An *unnamed* number stands in an item where its symbol should be, until Python replaces it.
"""

from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined

TAG, CELL, N_SYMBOLS, N_FEATURES, RECORD_SIZE = range(5)
IS_NOTE, IS_UNNAMED = 0, -1  # in place of a number of symbols
BOS_POSITION, EOS_POSITION = -2, -1  # of a note that was read outside the text


class Records(NamedTuple):
    """What a routine has listed. It is valid until the batch runs another routine."""

    table: Ints  # (n_records, RECORD_SIZE)
    starts: Ints  # where each row starts, counted in the features that the records can make
    space: Ints

    def notes(self) -> tuple[Ints, Floats, Ints]:
        """Return the tags, the values and the positions of the notes."""
        notes = self.table[self.table[:, N_SYMBOLS] == IS_NOTE]
        cells = notes[:, CELL]
        return notes[:, TAG], self.space.view(np.float64)[cells], self.space[cells + 1]


@inlined
def write_record(space32: Ints, offset: int, tag: int, cell: int, n_symbols: int, n_features: int) -> int:
    """Write a record at this offset, and return the offset of the next."""
    start = offset & INDEX
    space32[start + TAG] = tag
    space32[start + CELL] = cell
    space32[start + N_SYMBOLS] = n_symbols
    space32[start + N_FEATURES] = n_features
    return offset + RECORD_SIZE
