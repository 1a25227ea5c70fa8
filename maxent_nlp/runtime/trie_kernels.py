"""Kernels that search and fill a trie. `keys`, `slots` and `shift` are the attributes of a `trie.Trie`."""

from typing import TypeVar

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel

IntOrInts = TypeVar("IntOrInts", int, Ints)

HASH_BITS = 32
_HASH_MASK = (1 << HASH_BITS) - 1
_PARENT_MULTIPLIER = 1640531527  # both are large and odd, so they spread small numbers over the hash's high bits
_SYMBOL_MULTIPLIER = 1779033703
SYMBOL_BITS = 31
KEYS_PER_PARENT = 1 << SYMBOL_BITS  # a node's key is parent * this + symbol


@inlined
def home_slot(parent: IntOrInts, symbol: IntOrInts, shift: int) -> IntOrInts:
    """Return the slot at which the search for this child of `parent` begins."""
    return ((parent * _PARENT_MULTIPLIER + symbol * _SYMBOL_MULTIPLIER) & _HASH_MASK) >> shift


@inlined
def find_slot(keys: Ints, slots: Ints, shift: int, parent: int, symbol: int) -> int:
    """Return the slot that holds this child of `parent`, or the empty slot where it would go."""
    key = parent * KEYS_PER_PARENT + symbol
    slot = home_slot(parent, symbol, shift) & INDEX
    while slots[slot] != 0 and keys[slots[slot] & INDEX] != key:
        slot += 1
    return slot


@kernel
def insert_nodes(keys: Ints, slots: Ints, shift: int, size: int, parents: Ints, symbols: Ints, nodes: Ints) -> int:
    """Insert the nodes of another trie, and return the new size. `nodes` receives the number that each has here."""
    for other in range(1, len(parents)):
        parent = nodes[parents[other]]
        slot = find_slot(keys, slots, shift, parent, symbols[other])
        if slots[slot] == 0:
            slots[slot] = size
            keys[size] = parent * KEYS_PER_PARENT + symbols[other]
            size += 1
        nodes[other] = slots[slot]
    return size


@inlined
def longest_match(
    keys: Ints, slots: Ints, shift: int, lengths: Ints, node: int, symbols: Ints, position: int, stop: int
) -> int:
    """Return the node of the longest entry under `node` that symbols[position:stop] begins with, or 0 for none.

    An entry is a node whose value in `lengths` is not 0. The other nodes are only prefixes of entries.
    """
    longest = 0
    while position < stop and symbols[position & INDEX] >= 0 and node != 0:
        node = slots[find_slot(keys, slots, shift, node, symbols[position & INDEX])] & INDEX
        longest = node if lengths[node] != 0 else longest
        position += 1
    return longest


@kernel
def longest_matches(
    keys: Ints, slots: Ints, shift: int, lengths: Ints, values: Ints, root: int, symbols: Ints, starts: Ints,
    match_lengths: Ints, match_values: Ints,
) -> None:  # fmt: skip
    """Write the length and the value of the longest entry that begins at each position, or 0 where none does.

    Text t is symbols[starts[t]:starts[t + 1]], and no match runs from one text into the next.
    """
    for text in range(len(starts) - 1):
        for position in range(starts[text] & INDEX, starts[text + 1]):
            node = longest_match(keys, slots, shift, lengths, root, symbols, position, starts[text + 1])
            match_lengths[position], match_values[position] = lengths[node], values[node]
