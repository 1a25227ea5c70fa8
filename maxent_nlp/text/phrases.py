"""Finding the phrases of a set, such as a lexicon, in a stream of symbols."""

from collections.abc import Mapping
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import kernel
from maxent_nlp.runtime.trie import join_tries
from maxent_nlp.runtime.trie_kernels import SYMBOL_BITS, longest_matches
from maxent_nlp.text.strings import StringTable

_PLACES = StringTable(["O", "S", "B", "I", "E"])
_BOS, _EOS, _OUTSIDE, _SINGLE, _BEGIN, _INSIDE, _END = range(7)  # the ids in that table
_ROOT_KEY = -1


class PhraseSet(NamedTuple):
    """Phrases, each with an integer as its value. `singles` have one symbol, and `longer` ones have a sequence."""

    singles: Mapping[int, int]
    longer: Mapping[tuple[int, ...], int]


class Phrases:
    """Several sets of phrases in one trie, each under its own root. Add all the sets before searching any."""

    def __init__(self) -> None:
        # Each list has an array for each set, indexed by that set's nodes. Node 0 of the whole trie is in no set.
        self._keys: list[Ints] = []
        self._lengths = [np.zeros(1, np.int64)]  # of the phrase that ends at the node, or 0
        self._values = [np.zeros(1, np.int64)]
        self._n_nodes = 1

    def add(self, phrases: PhraseSet) -> int:
        """Add a set of phrases, and return its root node."""
        # A node's key is `parent << SYMBOL_BITS | symbol`. The set's root is its node 0, so a single is its own key.
        nodes = dict(zip([_ROOT_KEY, *phrases.singles], count()))
        last_nodes = list(range(1, len(phrases.singles) + 1))
        for phrase in phrases.longer:
            node = 0
            for symbol in phrase:
                node = nodes.setdefault(node << SYMBOL_BITS | symbol, len(nodes))
            last_nodes.append(node)
        lengths, values = np.zeros((2, len(nodes)), np.int64)
        lengths[last_nodes] = [1] * len(phrases.singles) + [len(phrase) for phrase in phrases.longer]
        values[last_nodes] = [*phrases.singles.values(), *phrases.longer.values()]
        self._keys.append(np.fromiter(nodes, np.int64, len(nodes)))
        self._lengths.append(lengths)
        self._values.append(values)
        root = self._n_nodes
        self._n_nodes += len(nodes)
        return root

    @cached_property
    def tables(self) -> tuple[Ints, Ints, int, Ints, Ints]:
        """Return the first arguments of `longest_matches`: the trie, and each node's phrase length and value."""
        trie = join_tries(self._keys)[0]
        return trie.keys, trie.slots, trie.shift, np.concatenate(self._lengths), np.concatenate(self._values)

    def match_lengths(self, root: int, symbols: Ints, text_starts: Ints) -> Ints:
        """Return the length of the longest phrase that begins at each position, or 0. No phrase spans two texts."""
        lengths, values = np.zeros((2, len(symbols)), np.int64)
        symbols = symbols.astype(np.int64)
        longest_matches(*self.tables, root, symbols, text_starts, lengths, values)
        return lengths


def places_in_matches(match_lengths: Ints) -> tuple[StringTable, Ints]:
    """Return each token's place in the phrase that covers it, as a table of strings and an id for each token.

    The place is B, I or E in a phrase of several tokens, S in a phrase of one, and O outside. The leftmost phrase wins.
    """
    ids = np.empty(len(match_lengths), np.int32)
    _mark_places(match_lengths, ids)
    return _PLACES, ids


@kernel
def _mark_places(match_lengths: Ints, ids: Ints) -> None:
    n_tokens = len(ids) - 2  # BOS and EOS come last
    match_stop = 0
    for token in range(n_tokens):
        if token < match_stop:
            ids[token] = _END if token == match_stop - 1 else _INSIDE
        elif match_lengths[token] == 0:
            ids[token] = _OUTSIDE
        else:
            ids[token] = _SINGLE if match_lengths[token] == 1 else _BEGIN
            match_stop = token + match_lengths[token]
    ids[n_tokens], ids[n_tokens + 1] = _BOS, _EOS
