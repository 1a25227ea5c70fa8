"""Values that Python computes once for each character, in a table that kernels read."""

import sys
import threading
from collections.abc import Sequence

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.text.strings import N_EDGES, StringFunction, StringTable

_BOS_ROW, _EOS_ROW = range(N_EDGES)


class CharacterTable:
    """A table that grows by a row for each new character. Threads may share it.

    values[rows[code]] has a character's values, each a whole number or the bits of a real one. The first two rows are
    those of BOS and EOS, so rows[code] is 0 only for a character that has not been added.
    """

    def __init__(self, functions: Sequence[StringFunction]) -> None:
        self._functions = functions
        self._lock = threading.Lock()
        self.rows = np.zeros(sys.maxunicode + 1 if functions else 1, np.int32)
        self.values = np.zeros((0, len(functions)), np.int64)

    def add(self, codes: Ints) -> None:
        """Add the characters with these code points, unless the table has them. This replaces `values`."""
        with self._lock:
            new_codes = list(set(codes[self.rows.take(codes) == 0].tolist()))
            new_rows = self._compute([chr(code) for code in new_codes])
            if len(self.values):
                new_rows = new_rows[N_EDGES:]
            self.values = np.concatenate([self.values, new_rows])
            self.rows[new_codes] = np.arange(len(self.values) - len(new_codes), len(self.values))

    def _compute(self, characters: list[str]) -> Ints:
        """Return rows for BOS, EOS and these characters."""
        strings = StringTable(characters)
        rows = np.empty((N_EDGES + len(characters), len(self._functions)), np.int64)
        for number, function in enumerate(self._functions):
            rows[:, number] = strings.array(function)[: len(rows)].view(np.int64)
        return rows


@kernel
def fill_by_character(codes: Ints, rows: Ints, values: Ints, number: int, out: Ints) -> bool:
    """Fill `out` with value `number` of each character, and then of BOS and EOS.

    `rows` and `values` are those of a `CharacterTable`. Return whether it has all the characters.
    """
    if len(values) == 0:
        return False
    n_chars = len(out) - N_EDGES
    for position in range(n_chars):
        row = rows[codes[position] & INDEX] & INDEX
        if not 0 < row < len(values):  # a later row is one that another thread has just added
            return False
        out[position] = values[row, number & INDEX]
    out[n_chars], out[n_chars + 1] = values[_BOS_ROW, number], values[_EOS_ROW, number]
    return True
