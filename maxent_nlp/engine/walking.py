"""From records to rows of features: the one walk through a trie, for looking up and for counting."""

import math

from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.prefetching import prefetch
from maxent_nlp.runtime.trie_kernels import home, slot_of

ONCE, SUMMED, LOGGED = range(3)  # what a counted node's total becomes
AT_ONCE = 256  # records
_PART = AT_ONCE + 4  # of the scratch. Each has a number for every item that is still walking
_PARENT, _CELL, _LEFT, _FIRST, _END, _SYMBOL, _NODE, _UNSETTLED, SCRATCH_SIZE = range(0, 9 * _PART, _PART)


@kernel
def walk(
    keys: Ints, slots: Ints, shift: int, size: int, growth: int, roots: Ints, firsts: Ints, per_node: Ints,
    records: Ints, first: int, n_out: int, space: Ints, reals: Floats, scratch: Ints, nodes: Ints, amounts: Floats,
) -> tuple[int, int, int]:  # fmt: skip
    """Give each feature that the records can make its node, or 0 if it has none or `per_node` is negative for it.

    An item starts at the node roots[family] or, if there are `firsts`, goes first to firsts[roots[family] + symbol].
    A note's node is its tag, and it has an amount. With a `growth`, the most nodes that an item can add, new sequences
    get nodes, in the order of their items. Returns the trie's size, and the record and feature that it stopped at,
    which are not the last if the trie must first be enlarged.

    Each loop asks for the memory that the next will read, and counts instead of branching: on text the branches are
    unpredictable, and would hold up the cache misses.
    """
    for entry in range(len(nodes) if first == 0 else 0):
        nodes[entry] = 0
    for chunk in range(4 * first & INDEX, len(records), 4 * AT_ONCE):
        stop, n_alive, depth, entry = min(chunk + 4 * AT_ONCE, len(records)), 0, 0, n_out & INDEX
        if size + (stop - chunk) // 4 * growth > len(keys):
            return size, chunk // 4, n_out
        for r in range((stop - chunk) // 4):
            at, k = chunk + 4 * r & INDEX, n_alive & INDEX
            tag, cell, left, n_made = records[at], records[at + 1], records[at + 2], records[at + 3]
            if left > 0:
                scratch[_PARENT + k], scratch[_CELL + k], scratch[_LEFT + k] = roots[tag & INDEX], cell, left
                scratch[_FIRST + k], scratch[_END + k], n_alive = n_out, n_out + n_made, n_alive + 1
            elif left == 0:
                nodes[n_out & INDEX], amounts[n_out & INDEX] = tag, reals[cell & INDEX]
            n_out += n_made
        while n_alive:
            if depth == 0 and len(firsts):
                for k in range(n_alive):
                    scratch[_NODE + k] = node = firsts[scratch[_PARENT + k] + space[scratch[_CELL + k] & INDEX] & INDEX]
                    prefetch(per_node, node)
            else:
                for k in range(n_alive):
                    scratch[_SYMBOL + k] = symbol = space[scratch[_CELL + k] + depth & INDEX]
                    scratch[_NODE + k] = slot = home(scratch[_PARENT + k], symbol, shift)
                    prefetch(slots, slot)
                for k in range(n_alive):
                    scratch[_NODE + k] = node = slots[scratch[_NODE + k] & INDEX]
                    prefetch(keys, node)
                    prefetch(per_node, node)
                n_unsettled = 0
                for k in range(n_alive):  # most are settled by their home slot
                    node, scratch[_UNSETTLED + n_unsettled & INDEX] = scratch[_NODE + k] & INDEX, k
                    n_unsettled += (node != 0) & (
                        keys[node] != scratch[_PARENT + k] * 0x80000000 + scratch[_SYMBOL + k]
                    )
                for u in range(n_unsettled):
                    k = scratch[_UNSETTLED + u] & INDEX
                    scratch[_NODE + k] = slots[slot_of(keys, slots, shift, scratch[_PARENT + k], scratch[_SYMBOL + k])]
            n_tried, n_alive = n_alive, 0
            for k in range(n_tried):
                node, cell, left = scratch[_NODE + k] & INDEX, scratch[_CELL + k], scratch[_LEFT + k]
                own, end, kept = scratch[_FIRST + k], scratch[_END + k], n_alive & INDEX
                nodes[max(end - left + depth, own) & INDEX] = node * (per_node[node] >= 0)  # over any mere prefix
                if left > depth + 1:
                    scratch[_PARENT + kept], scratch[_CELL + kept], scratch[_LEFT + kept] = node, cell, left
                    scratch[_FIRST + kept], scratch[_END + kept], n_alive = own, end, n_alive + (node > 0)
            depth += 1
        for r in range((stop - chunk) // 4 if growth else 0):
            at = chunk + 4 * r & INDEX
            cell, left, n_made, node = records[at + 1] & INDEX, records[at + 2], records[at + 3], 0
            entry += n_made
            for depth in range(left if n_made and nodes[entry - 1 & INDEX] == 0 else 0):
                parent, symbol = node, space[cell + depth & INDEX]
                if symbol < 0:
                    break
                slot = slot_of(keys, slots, shift, parent, symbol)
                if slots[slot] == 0:
                    slots[slot], keys[size], size = size, parent * 0x80000000 + symbol, size + 1
                node = slots[slot] & INDEX
                if left - depth <= n_made:
                    nodes[entry - left + depth & INDEX] = node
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
