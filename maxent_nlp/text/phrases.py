"""Finding where the symbol sequences of several sets, such as lexicons, begin."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.trie import Trie
from maxent_nlp.runtime.trie_kernels import MOST_PHRASE_SETS, OPENS_LONGER, longest_phrases


class Phrases:
    """One pass over a text serves all the sets."""

    def __init__(self) -> None:
        self._singles: list[list[int]] = []
        self._longer: list[list[Sequence[int]]] = []
        self.has_room = True  # until it is full, or has been searched

    def add(self, singles: Iterable[int], phrases: Sequence[Sequence[int]]) -> int:
        """A set of phrases of one symbol, and of any length. Returns its number."""
        self._singles.append([*singles, *(phrase[0] for phrase in phrases if len(phrase) == 1)])
        self._longer.append([phrase for phrase in phrases if len(phrase) > 1])
        self.has_room = len(self._singles) < MOST_PHRASE_SETS
        return len(self._singles) - 1

    def lengths(self, symbols: Ints, starts: Ints) -> Ints:
        """By set and position, the length of the longest phrase that begins there, or 0. None crosses a start."""
        (trie, ends, opens), lengths = self._tables, np.zeros((len(self._singles), len(symbols)), np.int32)
        longest_phrases(trie.keys, trie.slots, trie.shift, ends, opens, symbols, starts, lengths, work=4 * len(symbols))
        return lengths

    @cached_property
    def _tables(self) -> tuple[Trie, Ints, Ints]:
        """Most symbols open no longer phrase, and so never reach the trie."""
        self.has_room = False
        longer = [phrase for phrases in self._longer for phrase in phrases]
        trie, nodes = Trie.of(longer)
        firsts = [phrase[0] for phrase in longer]
        ends = np.zeros(trie.size, np.int32)
        opens = np.zeros(max(max(symbols, default=0) for symbols in [firsts, *self._singles]) + 1, np.int32)
        opens[firsts] = OPENS_LONGER
        for n, (singles, phrases) in enumerate(zip(self._singles, self._longer, strict=True)):
            opens[singles] |= 1 << n
            ends[nodes[: len(phrases)]] |= 1 << n
            nodes = nodes[len(phrases) :]
        return trie, ends, opens
