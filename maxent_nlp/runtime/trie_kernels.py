"""Probing a `trie.Trie`, and the plainest loops that do."""

from typing import Any

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel


@inlined
def home(parent: Any, symbol: Any, shift: int) -> Any:
    return ((parent * 1640531527 + symbol * 1779033703) & 0xFFFFFFFF) >> shift


@inlined
def slot_of(keys: Ints, slots: Ints, shift: int, parent: int, symbol: int) -> int:
    """The slot that holds this child of `parent`, or the empty one where it would go."""
    key = parent * 0x80000000 + symbol
    slot = home(parent, symbol, shift) & INDEX
    while slots[slot] != 0 and keys[slots[slot] & INDEX] != key:
        slot += 1
    return slot


@kernel
def absorb(keys: Ints, slots: Ints, shift: int, size: int, parents: Ints, symbols: Ints, nodes: Ints) -> int:
    for other in range(1, len(parents)):
        parent = nodes[parents[other]]
        slot = slot_of(keys, slots, shift, parent, symbols[other])
        if slots[slot] == 0:
            slots[slot] = size
            keys[size] = parent * 0x80000000 + symbols[other]
            size += 1
        nodes[other] = slots[slot]
    return size


@inlined
def longest_from(
    keys: Ints, slots: Ints, shift: int, lengths: Ints, node: int, symbols: Ints, at: int, stop: int
) -> int:
    """The node of the longest entry under `node` that symbols[at:stop] begins with, or 0. An entry has a length."""
    found = 0
    while at < stop and symbols[at & INDEX] >= 0 and node != 0:
        node = slots[slot_of(keys, slots, shift, node, symbols[at & INDEX])] & INDEX
        found = node if lengths[node] != 0 else found
        at += 1
    return found


@kernel
def longest_entries(
    keys: Ints, slots: Ints, shift: int, lengths: Ints, values: Ints, root: int, symbols: Ints, starts: Ints,
    found_lengths: Ints, found_values: Ints,
) -> None:  # fmt: skip
    """The length and the value of the longest entry that begins at each position, or 0. None crosses a start."""
    for text in range(len(starts) - 1):
        for at in range(starts[text] & INDEX, starts[text + 1]):
            node = longest_from(keys, slots, shift, lengths, root, symbols, at, starts[text + 1])
            found_lengths[at], found_values[at] = lengths[node], values[node]
