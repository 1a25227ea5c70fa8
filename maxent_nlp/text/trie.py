"""Sequences of integer symbols, each numbered by the pair (number of its prefix, last symbol). No two collide."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from maxent_nlp.arrays import Array, Ints
from maxent_nlp.kernels import inlined, kernel

SYMBOL_BITS = 31
SYMBOL_MASK = (1 << SYMBOL_BITS) - 1


class Trie:
    """Node 0 is the empty sequence; node n has keys[n] = parent << 31 | symbol, and comes after its parent.

    `slots` finds a node from its key by linear probing. It never wraps: its tail is as long as the most nodes it holds.
    """

    def __init__(self, keys: Ints | None = None, capacity: int = 0) -> None:
        self.keys = np.zeros(1, np.int64) if keys is None else keys
        self.size = len(self.keys)
        self.reserve(max(capacity, self.size))

    def reserve(self, capacity: int) -> None:
        keys = self.keys[: self.size]
        self.keys = np.zeros(capacity, np.int64)
        self.keys[: self.size] = keys
        bits = min(32, (capacity * 2).bit_length())
        self.shift = 32 - bits
        self.slots = np.zeros((1 << bits) + capacity, np.int32)
        # In order of home slot, each key lands on its home or just after the key before it.
        rank = np.arange(self.size - 1)
        homes = np.sort(_home(keys[1:] >> SYMBOL_BITS, keys[1:] & SYMBOL_MASK, self.shift) << SYMBOL_BITS | rank + 1)
        self.slots[np.maximum.accumulate((homes >> SYMBOL_BITS) - rank) + rank] = homes & SYMBOL_MASK

    @property
    def parents(self) -> Ints:
        return self.keys[: self.size] >> SYMBOL_BITS

    @property
    def symbols(self) -> Ints:
        return self.keys[: self.size] & SYMBOL_MASK

    def sequence(self, node: int) -> list[int]:
        symbols = []
        while node:
            node, symbol = divmod(int(self.keys[node]), 1 << SYMBOL_BITS)
            symbols.append(symbol)
        return symbols[::-1]

    def absorb(self, parents: Ints, symbols: Ints) -> Ints:
        """Add another trie's nodes, and return the number that each has here."""
        if self.size + len(parents) > len(self.keys):
            self.reserve(2 * (self.size + len(parents)))
        nodes = np.zeros(len(parents), np.int64)
        self.size = _absorb(self.keys, self.slots, self.shift, self.size, parents, symbols, nodes, work=15 * len(nodes))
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


class Phrases:
    """Finds where any of a set of symbol sequences begins."""

    def __init__(self, phrases: Iterable[Sequence[int]]) -> None:
        phrases = [phrase for phrase in phrases if phrase]
        longer = [phrase for phrase in phrases if len(phrase) > 1]
        self._trie, ends = Trie.of(longer)
        self._is_end = np.zeros(self._trie.size, np.bool_)
        self._is_end[ends] = True
        # By symbol: 1 if it is a phrase by itself, plus 2 if a longer one opens with it. Most symbols need no more.
        self._opens = np.zeros(max((phrase[0] for phrase in phrases), default=0) + 1, np.uint8)
        self._opens[[phrase[0] for phrase in phrases if len(phrase) == 1]] = 1
        self._opens[[phrase[0] for phrase in longer]] |= 2

    def lengths(self, symbols: Ints, starts: Ints) -> Ints:
        """The length of the longest phrase at each position, or 0. None crosses one of `starts`."""
        trie, lengths = self._trie, np.zeros(len(symbols), np.int32)
        _longest(
            trie.keys,
            trie.slots,
            trie.shift,
            self._is_end,
            self._opens,
            symbols,
            starts,
            lengths,
            work=3 * len(symbols),
        )
        return lengths


@inlined
def _home(parent: Any, symbol: Any, shift: int) -> Any:
    return ((parent * 1640531527 + symbol * 1779033703) & 0xFFFFFFFF) >> shift


@inlined
def _slot(keys: Ints, slots: Ints, shift: int, parent: int, symbol: int) -> int:
    """The slot that holds this child of `parent`, or the empty one where it would go."""
    key = parent * 0x80000000 + symbol
    slot = _home(parent, symbol, shift)
    while slots[slot] != 0 and keys[slots[slot]] != key:
        slot += 1
    return slot


@kernel
def _absorb(keys: Ints, slots: Ints, shift: int, size: int, parents: Ints, symbols: Ints, nodes: Ints) -> int:
    for other in range(1, len(parents)):
        parent = nodes[parents[other]]
        slot = _slot(keys, slots, shift, parent, symbols[other])
        if slots[slot] == 0:
            slots[slot] = size
            keys[size] = parent * 0x80000000 + symbols[other]
            size += 1
        nodes[other] = slots[slot]
    return size


@kernel
def _longest(
    keys: Ints, slots: Ints, shift: int, is_end: Array, opens: Array, symbols: Ints, starts: Ints, lengths: Ints
) -> None:
    for text in range(len(starts) - 1):
        for start in range(starts[text], starts[text + 1]):
            kind = opens[symbols[start]] if 0 <= symbols[start] < len(opens) else 0
            lengths[start] = kind & 1
            if kind & 2:
                node = 0
                for at in range(start, starts[text + 1]):
                    node = slots[_slot(keys, slots, shift, node, symbols[at])]
                    if node == 0:
                        break
                    if is_end[node]:
                        lengths[start] = at - start + 1


@kernel
def walk_rows(
    keys: Ints,
    slots: Ints,
    shift: int,
    size: int,
    growing: bool,
    per_node: Ints,
    symbols: Ints,
    stride: int,
    room: Ints,
    shortest: int,
    longest: int,
    per_repeat: int,
    item_starts: Ints,
    first_row: int,
    nodes: Ints,
    seen: Ints,
    out_starts: Ints,
    out_ids: Ints,
    out_counts: Array,
) -> tuple[int, int]:
    """List each row's distinct sequences of `shortest` to `longest` symbols. A repeat adds `per_repeat` to 1.

    Row r has the items item_starts[r]:item_starts[r+1]. Symbol d of item i is symbols[i + d * stride], for d < room[i];
    a negative one ends the item. When growing, new sequences get nodes, nodes are listed, and per_node counts the rows
    that hold each. Otherwise per_node gives the id to list, or -1. `nodes` and `seen` start as zeros.

    Returns the trie's size and the row it stopped at, which is not the last if the trie must first be enlarged.
    """
    n_out = out_starts[first_row]
    # `seen` is a hash set of positions in the output, plus 1. Those of earlier rows read as empty.
    seen_mask = len(seen) - 1
    for row in range(first_row, len(item_starts) - 1):
        first, last = item_starts[row], item_starts[row + 1]
        if growing and size + (last - first) * longest > len(keys):
            return size, row
        row_start = n_out
        for depth in range(longest):  # depth by depth, so that one item's cache miss does not hold up the next
            for item in range(first, last):
                if depth >= room[item] or nodes[item] < 0:
                    continue
                parent, symbol = nodes[item], symbols[item + depth * stride]
                nodes[item] = -1
                if symbol < 0:
                    continue
                slot = _slot(keys, slots, shift, parent, symbol)
                node = slots[slot]
                if node == 0:
                    if not growing:
                        continue
                    node = slots[slot] = size
                    keys[size] = parent * 0x80000000 + symbol
                    size += 1
                nodes[item] = node
                listed = node if growing else per_node[node]
                if depth + 1 < shortest or listed < 0:
                    continue
                probe = (listed * 40503 >> 3) & seen_mask
                while seen[probe] > row_start and out_ids[seen[probe] - 1] != listed:
                    probe = (probe + 1) & seen_mask
                if seen[probe] > row_start:
                    out_counts[seen[probe] - 1] += per_repeat
                else:
                    out_ids[n_out] = listed
                    out_counts[n_out] = 1
                    n_out += 1
                    seen[probe] = n_out
                    if growing:
                        per_node[node] += 1
        out_starts[row + 1] = n_out
    return size, len(item_starts) - 1


# What a segmenter's cut says of the place before a character.
INSIDE_WORD, BOUNDARY, INSIDE_GUESS = 0, 1, 2
# How a protected entry may claim its characters.
WHERE_ALIGNED, ACROSS_WORDS = 1, 2


@kernel
def keep_entries_whole(keys: Ints, slots: Ints, shift: int, claims: Array, characters: Ints, marks: Array) -> None:
    """Make the longest acceptable entry at each place one word, left to right. `marks` has one more at its end."""
    start = 0
    while start < len(characters):
        node, end, crosses = 0, start, False
        for at in range(start, len(characters)):
            node = slots[_slot(keys, slots, shift, node, characters[at])]
            if node == 0:
                break
            crosses = crosses or (at > start and marks[at] != INSIDE_WORD)
            aligned = marks[start] != INSIDE_WORD and marks[at + 1] != INSIDE_WORD
            if (aligned and claims[node] != 0) or (crosses and claims[node] == ACROSS_WORDS):
                end = at + 1
        if end > start:
            for at in range(start + 1, end):
                marks[at] = INSIDE_WORD
            marks[start] = marks[end] = BOUNDARY
        start = max(end, start + 1)
