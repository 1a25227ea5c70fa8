"""Finding where the symbol sequences of a set, such as a lexicon, begin."""

from collections.abc import Mapping
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import kernel
from maxent_nlp.runtime.trie import SYMBOL_BITS, joined
from maxent_nlp.runtime.trie_kernels import longest_entries
from maxent_nlp.text.strings import Strings

_PLACES = Strings("OSBIE")
_OUTSIDE, _SINGLE, _BEGIN, _INSIDE, _END = range(2, 7)


class PhraseSet(NamedTuple):
    """Sequences of symbols, each with a whole number as its value."""

    singles: Mapping[int, int]
    longer: Mapping[tuple[int, ...], int]


class Phrases:
    """Sets of phrases, in one trie. All are added before any is searched."""

    def __init__(self) -> None:
        self._keys: list[Ints] = []
        self._lengths, self._values = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)]
        self._size = 1

    def add(self, phrases: PhraseSet) -> int:
        """Returns the node that the set hangs from."""
        nodes, ends = dict(zip([-1, *phrases.singles], count())), [*range(1, len(phrases.singles) + 1)]
        for phrase in phrases.longer:
            node = 0
            for symbol in phrase:
                node = nodes.setdefault(node << SYMBOL_BITS | symbol, len(nodes))
            ends.append(node)
        lengths, values = np.zeros((2, len(nodes)), np.int64)
        lengths[ends] = [1] * len(phrases.singles) + [*map(len, phrases.longer)]
        values[ends] = [*phrases.singles.values(), *phrases.longer.values()]
        self._keys.append(np.fromiter(nodes, np.int64, len(nodes)))
        self._lengths.append(lengths)
        self._values.append(values)
        self._size += len(nodes)
        return self._size - len(nodes)

    @cached_property
    def tables(self) -> tuple[Ints, Ints, int, Ints, Ints]:
        """The first arguments of `longest_entries`."""
        trie = joined(self._keys)[0]
        return trie.keys, trie.slots, trie.shift, np.concatenate(self._lengths), np.concatenate(self._values)

    def lengths(self, root: int, symbols: Ints, starts: Ints) -> Ints:
        """Of the longest phrase that begins at each position, or 0. None crosses a start."""
        lengths, values = np.zeros((2, len(symbols)), np.int64)
        longest_entries(*self.tables, root, symbols.astype(np.int64), starts, lengths, values, work=8 * len(symbols))
        return lengths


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
