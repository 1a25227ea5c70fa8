"""Sequences of integer symbols, each numbered by the pair (number of its prefix, last symbol). No two collide."""

from collections.abc import Iterable, Sequence

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.runtime.trie_kernels import absorb, home

SYMBOL_BITS = 31
SYMBOL_MASK = (1 << SYMBOL_BITS) - 1


class Trie:
    """Node 0 is the empty sequence; node n has keys[n] = parent << 31 | symbol, and comes after its parent.

    `slots` finds a node from its key by linear probing. It never wraps, and has a tail for that reason.
    """

    def __init__(self, keys: Ints | None = None, capacity: int = 0, spread: float = 1.5) -> None:
        """There are at least `spread` slots for each node. More are quicker to search."""
        self.keys = np.zeros(1, np.int64) if keys is None else keys
        self.size, self._spread = len(self.keys), spread
        self.reserve(max(capacity, self.size))

    def reserve(self, capacity: int) -> None:
        keys, self.keys = self.keys[: self.size], np.zeros(capacity, np.int64)
        self.keys[: self.size] = keys
        bits = min(32, int(capacity * self._spread).bit_length())
        self.shift = 32 - bits
        self.slots = np.zeros((1 << bits) + capacity, np.int32)
        # In order of home slot, each key lands on its home or just after the key before it.
        rank = np.arange(1, self.size)
        placed = home(keys[1:] >> SYMBOL_BITS, keys[1:] & SYMBOL_MASK, self.shift) << SYMBOL_BITS | rank
        placed.sort()
        slots = (placed >> SYMBOL_BITS) - rank
        self.slots[np.maximum.accumulate(slots, out=slots) + rank] = placed & SYMBOL_MASK

    def release_slots(self) -> None:
        """Free most of the memory. Nothing can be looked up or added until `reserve` is called."""
        self.keys, self.slots = self.keys[: self.size], np.zeros(0, np.int32)

    @property
    def parents(self) -> Ints:
        return self.keys[: self.size] >> SYMBOL_BITS

    @property
    def symbols(self) -> Ints:
        return self.keys[: self.size] & SYMBOL_MASK

    def absorb(self, parents: Ints, symbols: Ints) -> Ints:
        """Add another trie's nodes, and return the number that each has here."""
        if self.size + len(parents) > len(self.keys):
            self.reserve(2 * (self.size + len(parents)))
        nodes = np.zeros(len(parents), np.int64)
        self.size = absorb(self.keys, self.slots, self.shift, self.size, parents, symbols, nodes, work=15 * len(nodes))
        return nodes

    @staticmethod
    def of(sequences: Iterable[Sequence[int]]) -> "tuple[Trie, list[int]]":
        """A trie of the sequences, and the node of each."""
        nodes = {-1: 0}
        ends = []
        for sequence in sequences:
            node = 0
            for symbol in sequence:
                node = nodes.setdefault(node << SYMBOL_BITS | symbol, len(nodes))
            ends.append(node)
        keys = np.fromiter(nodes, np.int64, len(nodes))
        keys[0] = 0
        return Trie(keys), ends


def sequence(keys: Ints, node: int) -> list[int]:
    symbols = []
    while node:
        node, symbol = divmod(int(keys[node]), 1 << SYMBOL_BITS)
        symbols.append(symbol)
    return symbols[::-1]


def joined(keys: Sequence[Ints], n_spare: int = 0) -> tuple[Trie, Ints]:
    """Several tries as one, after some nodes that nothing leads to; and the node that the root of each has become."""
    roots = offsets(np.array([1 + n_spare, *map(len, keys)], np.int64))[1:-1]
    moved = [own + (root << SYMBOL_BITS) for own, root in zip(keys, roots.tolist(), strict=True)]
    together = np.concatenate([np.arange(1 + n_spare), *moved])
    together[roots] = roots  # children of node 0, from which no walk starts
    return Trie(together, spread=3), roots
