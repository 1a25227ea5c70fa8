"""Every loop that walks a `trie.Trie`. They share one file with the probing that they inline."""

from typing import Any

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.runtime.prefetching import prefetch

_ITEM, _PARENT, _SYMBOL, _NODE, _UNSETTLED = range(5)  # the columns of the walks' scratch
MOST_PHRASE_SETS = 8
OPENS_LONGER = 1 << MOST_PHRASE_SETS


@inlined
def home(parent: Any, symbol: Any, shift: int) -> Any:
    return ((parent * 1640531527 + symbol * 1779033703) & 0xFFFFFFFF) >> shift


@inlined
def _slot(keys: Ints, slots: Ints, shift: int, parent: int, symbol: int) -> int:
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
        slot = _slot(keys, slots, shift, parent, symbols[other])
        if slots[slot] == 0:
            slots[slot] = size
            keys[size] = parent * 0x80000000 + symbols[other]
            size += 1
        nodes[other] = slots[slot]
    return size


@kernel
def longest_phrases(
    keys: Ints, slots: Ints, shift: int, ends: Ints, opens: Ints, symbols: Ints, starts: Ints, lengths: Ints
) -> None:
    """ends[node] has bit n if the node is a phrase of set n; opens[symbol] likewise, and OPENS_LONGER.

    Symbols after the last text stand alone.
    """
    for text in range(len(starts)):
        stop = starts[text + 1] if text + 1 < len(starts) else 0
        for start in range(starts[text], stop if text + 1 < len(starts) else len(symbols)):
            kind = opens[symbols[start] & INDEX] if 0 <= symbols[start] < len(opens) else 0
            if kind:
                _note_phrase(kind, start, 1, lengths)
                node = 0
                for at in range(start, stop if kind & OPENS_LONGER else 0):
                    node = slots[_slot(keys, slots, shift, node, symbols[at])]
                    if node == 0:
                        break
                    _note_phrase(ends[node], start, at - start + 1, lengths)


@kernel
def longest_values(
    keys: Ints, slots: Ints, shift: int, by_node: Ints, by_symbol: Ints, symbols: Ints, starts: Ints, found: Ints
) -> None:
    """The rows of `found` get the length and the value of the longest phrase that begins at each position.

    by_symbol[s] is twice the value of s alone, plus 1 if it opens a longer phrase. A value of 0 is none.
    """
    for text in range(len(starts) - 1):
        for start in range(starts[text] & INDEX, starts[text + 1]):
            own = by_symbol[symbols[start] & INDEX] if 0 <= symbols[start] < len(by_symbol) else 0
            length, value, node = int(own > 1), own >> 1, 0
            for at in range(start, starts[text + 1] if own & 1 else 0):
                node = slots[_slot(keys, slots, shift, node, symbols[at])]
                if node == 0:
                    break
                if by_node[node] != 0:
                    length, value = at - start + 1, by_node[node]
            found[0, start], found[1, start] = length, value


@inlined
def _note_phrase(sets: int, start: int, length: int, lengths: Ints) -> None:
    for n in range(len(lengths)):
        lengths[n, start] = length if sets >> n & 1 else lengths[n, start]


@inlined
def _descend(
    keys: Ints, slots: Ints, shift: int, size: int, growing: bool, per_node: Ints, scratch: Ints, n: int
) -> int:
    """Give n rows of `scratch` the node of their parent and symbol, or 0. Returns the trie's size.

    Each loop asks for the memory that the next will read, and counts instead of branching: on text the branches are
    unpredictable, and would hold up the cache misses.
    """
    for k in range(n):
        scratch[k, _NODE] = slot = home(scratch[k, _PARENT], scratch[k, _SYMBOL], shift)
        prefetch(slots, slot)
    for k in range(n):
        scratch[k, _NODE] = node = slots[scratch[k, _NODE] & INDEX]
        prefetch(keys, node)
        prefetch(per_node, node)
    n_unsettled = 0
    for k in range(n):  # most are settled by their home slot
        parent, symbol, node = scratch[k, _PARENT], scratch[k, _SYMBOL], scratch[k, _NODE] & INDEX
        is_home = (keys[node] == parent * 0x80000000 + symbol) & (symbol >= 0)
        scratch[k, _NODE], scratch[n_unsettled, _UNSETTLED] = node * is_home, k
        n_unsettled += (symbol >= 0) & (growing if node == 0 else not is_home)
    for u in range(n_unsettled):
        k = scratch[u, _UNSETTLED]
        parent, symbol = scratch[k, _PARENT], scratch[k, _SYMBOL]
        slot = _slot(keys, slots, shift, parent, symbol)
        if growing and slots[slot] == 0:
            slots[slot], keys[size] = size, parent * 0x80000000 + symbol
            size += 1
        scratch[k, _NODE] = slots[slot]
    return size


@inlined
def _walk_rows(
    keys: Ints, slots: Ints, shift: int, size: int, growing: bool, per_node: Ints,
    symbols: Ints, stride: int, room: Ints, shortest: int, longest: int, repeats: bool, item_starts: Ints,
    first_row: int, scratch: Ints, seen: Array, out_starts: Ints, out_ids: Ints,
) -> tuple[int, int]:  # fmt: skip
    """List each row's sequences of `shortest` to `longest` symbols: once each, or with `repeats` at every occurrence.

    Row r has the items item_starts[r]:item_starts[r+1]. Symbol d of item i is symbols[i + d * stride], for d < room[i];
    a negative one ends the item. When growing, new sequences get nodes, nodes are listed, and per_node counts the rows
    that hold each. Otherwise per_node gives the id to list, or -1. `seen` is a zeroed bit for each node.

    Returns the trie's size and the row it stopped at, which is not the last if the trie must first be enlarged.
    """
    n_out = out_starts[first_row]
    for row in range(first_row, len(item_starts) - 1):
        first, last = item_starts[row] & INDEX, item_starts[row + 1]
        if growing and size + (last - first) * longest > len(keys):
            return size, row
        row_start, n_alive = n_out & INDEX, 0
        for item in range(first, last):
            scratch[n_alive, _ITEM], scratch[n_alive, _PARENT] = item, 0
            n_alive += room[item] > 0
        for depth in range(longest):
            for k in range(n_alive):
                scratch[k, _SYMBOL] = symbols[(scratch[k, _ITEM] + depth * stride) & INDEX]
            size = _descend(keys, slots, shift, size, growing, per_node, scratch, n_alive)
            n_tried, n_alive, is_listed = n_alive, 0, depth + 1 >= shortest
            for k in range(n_tried):
                item, node = scratch[k, _ITEM] & INDEX, scratch[k, _NODE] & INDEX
                scratch[n_alive, _ITEM], scratch[n_alive, _PARENT] = item, node
                n_alive += (node > 0) & (room[item] > depth + 1)
                bits, bit = seen[node >> 3], is_listed << (node & 7)
                seen[node >> 3] = bits | bit
                out_ids[n_out & INDEX] = node
                n_out += is_listed & (node > 0) & (repeats | (bits & bit == 0))
        n_nodes, n_out = n_out, row_start
        for entry in range(row_start, n_nodes):
            node = out_ids[entry] & INDEX
            if growing:
                per_node[node] += seen[node >> 3] >> (node & 7) & 1
            seen[node >> 3] &= 255 - (1 << (node & 7))
            out_ids[n_out & INDEX] = listed = node if growing else per_node[node]
            n_out += listed >= 0
        out_starts[row + 1] = n_out
    return size, len(item_starts) - 1


walk_rows = kernel(_walk_rows)


@kernel
def walk_sets(
    keys: Ints, slots: Ints, ids: Ints, families: Ints, sizes: Ints, symbols: Ints, rooms: Ints, item_starts: Ints,
    scratch: Ints, seen: Array, out_starts: Ints, out_ids: Ints,
) -> int:  # fmt: skip
    """`walk_rows` in several tries of a forest, with their inputs and outputs end to end. Returns the number listed.

    A row of `families` is a trie's bounds, then `shortest` and `longest`. `sizes` has how many symbols, then strides.
    """
    width, n_symbols, n_items, n_out = len(item_starts) // len(families), 0, 0, 0
    for f in range(len(families)):
        first_node, first_row, last_row = families[f, 0], f * width, (f + 1) * width
        _walk_rows(
            keys[first_node:], slots[families[f, 1] :], families[f, 2], 0, False, ids[first_node:],
            symbols[n_symbols:], sizes[1, f], rooms[n_items:], families[f, 3], families[f, 4], False,
            item_starts[first_row:last_row], 0, scratch, seen, out_starts[first_row:last_row], out_ids[n_out:],
        )  # fmt: skip
        n_symbols, n_items = n_symbols + sizes[0, f], n_items + item_starts[last_row - 1]
        n_out += out_starts[last_row - 1]
    return n_out


@kernel
def walk_tuples(
    keys: Ints, slots: Ints, ids: Ints, families: Ints, steps: Ints, symbols: Ints, scratch: Ints, out: Ints
) -> None:
    """out[item · n_families + f] is the id of the item's node in family f's trie, where the root's id is -1.

    `families` is as for `walk_sets`. `symbols` has rows of one for each item, and `steps` names each family's in turn.
    Rows of one item each would leave `walk_rows` no look-ups to overlap.
    """
    n_items, last_step = len(out) // len(families), 0
    for f in range(len(families)):
        own_keys, own_slots, own_ids = keys[families[f, 0] :], slots[families[f, 1] :], ids[families[f, 0] :]
        first_step, last_step = last_step, last_step + families[f, 4]
        for first in range(0, n_items, len(scratch) - 1):
            n = min(len(scratch) - 1, n_items - first)
            for step in range(first_step, last_step):
                row = symbols[steps[step] * n_items + first :]
                for k in range(n):
                    scratch[k, _PARENT] = parent = scratch[k, _NODE] if step > first_step else 0
                    scratch[k, _SYMBOL] = row[k] | -((parent == 0) & (step > first_step))
                _descend(own_keys, own_slots, families[f, 2], 0, False, own_ids, scratch, n)
            for k in range(n):
                out[(first + k) * len(families) + f & INDEX] = own_ids[scratch[k, _NODE] & INDEX]


# What a segmenter's cut says of the place before a character.
INSIDE_WORD, BOUNDARY, INSIDE_GUESS = 0, 1, 2
# How a protected entry may claim its characters.
WHERE_ALIGNED, ACROSS_WORDS = 1, 2
_ENTRY_BEGINS, _ENTRY_ENDS = 1, 2


@kernel
def mark_words(
    keys: Ints, slots: Ints, shift: int, claims: Array, characters: Ints, lengths: Ints,
    marks: Array, touches: Array, doubtful: Ints,
) -> int:  # fmt: skip
    """Mark the boundaries of words of these lengths, and in `touches` where protected entries begin and end.

    Only a word with such a place inside it can be cut otherwise. Returns how many there are; a column of `doubtful`
    has the number and the start of each. `marks` and `touches` have one more at their end, and enter as zeros.
    """
    for start in range(len(characters)):
        node = 0
        for at in range(start, len(characters)):
            node = slots[_slot(keys, slots, shift, node, characters[at])]
            if node == 0:
                break
            if claims[node] != 0:
                touches[start] |= _ENTRY_BEGINS
                touches[at + 1] |= _ENTRY_ENDS
    start = n_doubtful = 0
    for word in range(len(lengths)):
        marks[start], inside = BOUNDARY, 0
        for at in range(start + 1, start + lengths[word]):
            inside |= touches[at]
        doubtful[0, n_doubtful], doubtful[1, n_doubtful] = word, start
        start, n_doubtful = start + lengths[word], n_doubtful + (inside != 0)
    marks[start] = BOUNDARY
    return n_doubtful


@kernel
def keep_entries_whole(
    keys: Ints, slots: Ints, shift: int, claims: Array, characters: Ints, touches: Array,
    word_starts: Ints, word_marks: Array, marks: Array,
) -> None:  # fmt: skip
    """Make the longest acceptable entry at each place one word, left to right.

    First the doubtful words get their own marks, which `word_marks` has end to end.
    """
    used = 0
    for start in word_starts:
        length = 1
        while marks[start + length] != BOUNDARY:
            marks[start + length] = word_marks[used + length]
            length += 1
        used += length
    start = 0
    while start < len(characters):
        node, end, crosses = 0, start, False
        for at in range(start, len(characters) if touches[start] & _ENTRY_BEGINS else 0):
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
