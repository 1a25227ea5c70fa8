"""Finding where the symbol sequences of several sets, such as lexicons, begin."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import kernel
from maxent_nlp.runtime.trie import Trie
from maxent_nlp.runtime.trie_kernels import MOST_PHRASE_SETS, OPENS_LONGER, longest_phrases, longest_values
from maxent_nlp.text.strings import Strings

_PLACES = Strings("OSBIE")
_OUTSIDE, _SINGLE, _BEGIN, _INSIDE, _END = range(2, 7)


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


class ValuedPhrases:
    """Phrases that each stand for a whole number above 0. `singles` has that of each symbol alone, or 0."""

    def __init__(self, singles: Ints, longer: Mapping[tuple[int, ...], int]) -> None:
        self._trie, nodes = Trie.of(longer)
        self._by_node, self._by_symbol = np.zeros(self._trie.size, np.int64), 2 * singles.astype(np.int64)
        self._by_node[nodes] = [*longer.values()]
        self._by_symbol[[phrase[0] for phrase in longer]] |= 1

    def find(self, symbols: Ints, starts: Ints) -> Ints:
        """Two rows: the length of the longest phrase that begins at each position, and its number; or 0."""
        trie, found = self._trie, np.zeros((2, len(symbols)), np.int64)
        tables = trie.keys, trie.slots, trie.shift, self._by_node, self._by_symbol
        longest_values(*tables, symbols, starts, found, work=4 * len(symbols))
        return found


def places_in_matches(lengths: Ints) -> tuple[Strings, Ints]:
    """B, I or E in an entry of several tokens, S in one of a single token, and O outside. The leftmost entry wins."""
    ids = np.empty(len(lengths), np.int32)
    _mark_places(lengths, ids, work=3 * len(ids))
    return _PLACES, ids


@kernel
def _mark_places(lengths: Ints, ids: Ints) -> None:
    stop = 0
    for at in range(len(ids) - 2):
        if at < stop:
            ids[at] = _END if at == stop - 1 else _INSIDE
        else:
            stop = at + lengths[at]
            ids[at] = _OUTSIDE if lengths[at] == 0 else _SINGLE if lengths[at] == 1 else _BEGIN
    ids[len(ids) - 2], ids[len(ids) - 1] = 0, 1
