"""A trie of sequences of integer symbols, held in two arrays so that kernels can search it.

Each sequence is a numbered node, and its key is the pair (node of its prefix, last symbol). So no two collide.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.runtime.trie_kernels import HASH_BITS, SYMBOL_BITS, home_slot, insert_nodes

SYMBOL_MASK = (1 << SYMBOL_BITS) - 1


class Trie:
    """A set of sequences, with a node for each of them and for each of their prefixes.

    Node 0 is the empty sequence. Node n has keys[n] = parent << SYMBOL_BITS | symbol, and comes after its parent.
    The first `size` keys are in use.

    `slots` is a hash table from a key to its node, in which 0 marks an empty slot. A search begins at the key's home
    slot, hash >> `shift`, and goes on by linear probing. It never wraps round, because the table has a tail.
    """

    def __init__(self, keys: Ints | None = None, capacity: int = 0, slots_per_node: float = 1.5) -> None:
        """Index the given keys, or start empty. `slots_per_node` is a minimum; more slots make searches faster."""
        self.keys = np.zeros(1, np.int64) if keys is None else keys
        self.size = len(self.keys)
        self._slots_per_node = slots_per_node
        self.reserve(max(capacity, self.size))

    def reserve(self, capacity: int) -> None:
        """Make room for `capacity` nodes in all, and rebuild the hash table."""
        keys = self.keys[: self.size]
        self.keys = np.zeros(capacity, np.int64)
        self.keys[: self.size] = keys
        bits = min(HASH_BITS, int(capacity * self._slots_per_node).bit_length())
        self.shift = HASH_BITS - bits
        self.slots = np.zeros((1 << bits) + capacity, np.int32)

        # Each node is packed with its home slot, so that one sort puts the nodes in order of home slot.
        rank = np.arange(1, self.size)
        by_home = home_slot(keys[1:] >> SYMBOL_BITS, keys[1:] & SYMBOL_MASK, self.shift) << SYMBOL_BITS | rank
        by_home.sort()
        # In that order, a node lands on its home or just after the node before it: slot[k] = max(home[k],
        # slot[k - 1] + 1). So slot[k] - k is the running maximum of home[k] - k.
        shifted = (by_home >> SYMBOL_BITS) - rank
        np.maximum.accumulate(shifted, out=shifted)
        self.slots[shifted + rank] = by_home & SYMBOL_MASK

    def release_slots(self) -> None:
        """Free the hash table, which is most of the memory. Nothing can be looked up or added until `reserve`."""
        self.keys = self.keys[: self.size]
        self.slots = np.zeros(0, np.int32)

    @property
    def parents(self) -> Ints:
        """The parent of each node."""
        return self.keys[: self.size] >> SYMBOL_BITS

    @property
    def symbols(self) -> Ints:
        """The last symbol of each node."""
        return self.keys[: self.size] & SYMBOL_MASK

    def add_nodes(self, parents: Ints, symbols: Ints) -> Ints:
        """Add the nodes of another trie, and return the number that each of them has in this one."""
        max_size = self.size + len(parents)
        if max_size > len(self.keys):
            self.reserve(2 * max_size)
        nodes = np.zeros(len(parents), np.int64)
        self.size = insert_nodes(self.keys, self.slots, self.shift, self.size, parents, symbols, nodes)
        return nodes

    @staticmethod
    def of(sequences: Iterable[Sequence[int]]) -> "tuple[Trie, list[int]]":
        """Return a trie of the sequences, and the node of each sequence."""
        node_of_key = {-1: 0}  # the root has no real key
        last_nodes = []
        for symbols in sequences:
            node = 0
            for symbol in symbols:
                node = node_of_key.setdefault(node << SYMBOL_BITS | symbol, len(node_of_key))
            last_nodes.append(node)
        keys = np.fromiter(node_of_key, np.int64, len(node_of_key))
        keys[0] = 0
        return Trie(keys), last_nodes


def sequence_of_node(keys: Ints, node: int) -> list[int]:
    """Return the symbols that lead from the root to a node, given the trie's keys."""
    symbols = []
    while node:
        node, symbol = divmod(int(keys[node]), 1 << SYMBOL_BITS)
        symbols.append(symbol)
    return symbols[::-1]


def join_tries(keys: Sequence[Ints], n_spare: int = 0) -> tuple[Trie, Ints]:
    """Join several tries, given by their keys. Return the new trie, and the node that each one's root has become.

    They follow node 0 and `n_spare` further nodes, which nothing leads to.
    """
    sizes = np.array([1 + n_spare, *map(len, keys)], np.int64)
    roots = offsets(sizes)[1:-1]
    renumbered = [trie_keys + (root << SYMBOL_BITS) for trie_keys, root in zip(keys, roots.tolist(), strict=True)]
    all_keys = np.concatenate([np.arange(1 + n_spare), *renumbered])
    all_keys[roots] = roots  # the roots become children of node 0, from which no search starts
    return Trie(all_keys, slots_per_node=3), roots
