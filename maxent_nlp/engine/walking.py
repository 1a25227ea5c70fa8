"""From records to rows of features: the one walk through a trie, for looking up and for counting."""

import math

from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.prefetching import prefetch
from maxent_nlp.runtime.trie_kernels import home, slot_of

ONCE, SUMMED, LOGGED = range(3)  # what a counted node's total becomes
AT_ONCE = 256  # records
# The parts of the scratch. The first four are by record, and the rest by the items that are still walking.
_CELL, _LEFT, _FIRST, _SKIPPED, _RECORD, _PARENT, _SYMBOL, _NODE, _UNSETTLED, SCRATCH_SIZE = range(0, 2600, AT_ONCE + 4)


@kernel
def walk(
    keys: Ints, slots: Ints, shift: int, size: int, growth: int, roots: Ints, per_node: Ints,
    records: Ints, first: int, n_out: int, space: Ints, reals: Floats, scratch: Ints, nodes: Ints, amounts: Floats,
) -> tuple[int, int, int]:  # fmt: skip
    """Give each feature that the records can make its node, or 0 if it has none or `per_node` is negative for it.

    A note's node is its tag, and it has an amount. With a `growth`, the most nodes that an item can add, new sequences
    get nodes, in the order of their items. Returns the trie's size, and the record and feature that it stopped at,
    which are not the last if the trie must first be enlarged.

    Each loop asks for the memory that the next will read, and counts instead of branching: on text the branches are
    unpredictable, and would hold up the cache misses.
    """
    for chunk in range(first & INDEX, len(records) // 4, AT_ONCE):
        n_records, n_alive, depth, n_before = min(AT_ONCE, len(records) // 4 - chunk), 0, 0, n_out & INDEX
        if size + n_records * growth > len(keys):
            return size, chunk, n_out
        for r in range(n_records):
            record = 4 * (chunk + r) & INDEX
            tag, cell, left, n_made = records[record], records[record + 1], records[record + 2], records[record + 3]
            scratch[_CELL + r], scratch[_LEFT + r], scratch[_FIRST + r] = cell, left, n_out
            if left > 0:
                scratch[_SKIPPED + r], scratch[_RECORD + n_alive] = left - n_made, r
                scratch[_PARENT + n_alive], n_alive = roots[tag & INDEX], n_alive + 1
            n_out += n_made
        for entry in range(n_before, n_out):
            nodes[entry] = 0
        while n_alive:
            for k in range(n_alive):
                scratch[_SYMBOL + k] = symbol = space[scratch[_CELL + scratch[_RECORD + k] & INDEX] + depth & INDEX]
                scratch[_NODE + k] = slot = home(scratch[_PARENT + k], symbol, shift)
                prefetch(slots, slot)
            for k in range(n_alive):
                scratch[_NODE + k] = node = slots[scratch[_NODE + k] & INDEX]
                prefetch(keys, node)
                prefetch(per_node, node)
            n_unsettled = 0
            for k in range(n_alive):  # most are settled by their home slot
                node, scratch[_UNSETTLED + n_unsettled & INDEX] = scratch[_NODE + k] & INDEX, k
                n_unsettled += (node != 0) & (keys[node] != scratch[_PARENT + k] * 0x80000000 + scratch[_SYMBOL + k])
            for u in range(n_unsettled):
                k = scratch[_UNSETTLED + u] & INDEX
                scratch[_NODE + k] = slots[slot_of(keys, slots, shift, scratch[_PARENT + k], scratch[_SYMBOL + k])]
            n_tried, n_alive = n_alive, 0
            for k in range(n_tried):
                r, node = scratch[_RECORD + k] & INDEX, scratch[_NODE + k] & INDEX
                entry = scratch[_FIRST + r] + max(depth - scratch[_SKIPPED + r], 0)  # a longer one overwrites a prefix
                nodes[entry & INDEX] = node * (per_node[node] >= 0)
                scratch[_RECORD + n_alive & INDEX], scratch[_PARENT + n_alive & INDEX] = r, node
                n_alive += (node > 0) & (scratch[_LEFT + r] > depth + 1)
            depth += 1
        for r in range(n_records):
            cell, left, entry = scratch[_CELL + r] & INDEX, scratch[_LEFT + r], scratch[_FIRST + r] & INDEX
            if left == 0:
                nodes[entry], amounts[entry] = records[4 * (chunk + r) & INDEX], reals[cell]
            elif growth and left > 0 and nodes[entry + left - 1 - scratch[_SKIPPED + r] & INDEX] == 0:
                node = 0
                for depth in range(left):
                    parent, symbol = node, space[cell + depth]
                    if symbol < 0:
                        break
                    slot = slot_of(keys, slots, shift, parent, symbol)
                    if slots[slot] == 0:
                        slots[slot], keys[size], size = size, parent * 0x80000000 + symbol, size + 1
                    node = slots[slot] & INDEX
                    if depth >= scratch[_SKIPPED + r]:
                        nodes[entry + depth - scratch[_SKIPPED + r] & INDEX] = node
    return size, len(records) // 4, n_out


@kernel
def list_rows(
    growing: bool, per_node: Ints, n_noted: int, n_counted: int, modes: Array, seen: Array, totals: Floats,
    starts: Ints, ids: Ints, values: Floats,
) -> None:  # fmt: skip
    """Turn what `walk` gave into the rows of a matrix, in place: each node once, as per_node[node].

    When growing, nodes stay as they are, and `per_node` counts the rows that hold each. Those below `n_noted` have
    amounts. Those below `n_counted` get a value from their total and their mode, which is the last if there are too
    few. `seen` is a zeroed bit for each node.
    """
    n_out = first = 0
    for row in range(1, len(starts)):
        row_start, seen[0] = n_out & INDEX, 1
        for entry in range(first & INDEX, starts[row]):
            node = ids[entry] & INDEX
            bits, bit = seen[node >> 3], 1 << (node & 7)
            if node - 1 & INDEX < n_counted - 1:
                totals[node] = (values[entry] * 1.0 if node < n_noted else 1.0) + (totals[node] if bits & bit else 0.0)
            seen[node >> 3], ids[n_out & INDEX] = bits | bit, node
            n_out += bits & bit == 0
        for entry in range(row_start, n_out):
            node, value = ids[entry] & INDEX, 1.0
            if node < n_counted:
                mode = modes[min(node, len(modes) - 1)]
                value = 1.0 if mode == ONCE else totals[node] if mode == SUMMED else 1 + math.log(totals[node])
            if growing:
                per_node[node] += 1
            seen[node >> 3], ids[entry], values[entry] = 0, node if growing else per_node[node], value
        first, starts[row] = starts[row], n_out
