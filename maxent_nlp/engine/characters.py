"""Values that Python works out once for each character, in a table that kernels read."""

import threading
from collections.abc import Sequence

import numpy as np

from maxent_nlp.engine.space import CHAR_STARTS, WORD, column
from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.text.strings import Derived, Strings


class CharacterTable:
    """table[rows[code]] has a character's values, each a whole number or the bits of a real one. Threads may share it.

    The first two rows are those of BOS and EOS, and a row of 0 stands for a character that has not been met.
    """

    def __init__(self, values: Sequence[Derived]) -> None:
        self._values, self._lock = values, threading.Lock()
        self.rows, self.table = np.zeros(0x110000 if values else 1, np.int32), np.zeros((0, len(values)), np.int64)

    def meet(self, space: Ints) -> None:
        """Add the characters of the batch in this space."""
        codes = column(space.view(np.int32), space, WORD)[: column(space, space, CHAR_STARTS)[-1]]
        self.add(codes)

    def add(self, codes: Ints) -> None:
        with self._lock:
            new = [*set(codes[self.rows.take(codes) == 0].tolist())]
            self.table = np.concatenate([self.table, self._of([*map(chr, new)])[2 if len(self.table) else 0 :]])
            self.rows[new] = np.arange(len(self.table) - len(new), len(self.table))

    def _of(self, characters: list[str]) -> Ints:
        strings, table = Strings(characters), np.empty((len(characters) + 2, len(self._values)), np.int64)
        for number, derived in enumerate(self._values):
            table[:, number] = strings.array(derived)[: len(table)].view(np.int64)
        return table
