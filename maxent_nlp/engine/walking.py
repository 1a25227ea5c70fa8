"""The walk through a trie, which turns records into rows of features. Looking up and counting both use it.

An *entry* is a place for one feature in the output. Each record has as many entries as it can make features.
"""

import math
from typing import NamedTuple

from maxent_nlp.engine.records import CELL, IS_NOTE, N_FEATURES, N_SYMBOLS, RECORD_SIZE, TAG
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.runtime.prefetching import prefetch
from maxent_nlp.runtime.trie_kernels import KEYS_PER_PARENT, find_slot, home_slot

# Modes, which say what a feature's value in a row is: 1, its total in the row, or 1 + log(total).
ONCE, SUMMED, LOGGED = range(3)

CHUNK_RECORDS = 256  # records that walk together, one symbol at a time

# The scratch array has eight parts. Each has a number for every item of the chunk that is still walking.
_PART = CHUNK_RECORDS + 4
_PARENT = 0  # the node that the item has reached
_CELL = _PART  # the cell of its first symbol
_LENGTH = 2 * _PART  # its number of symbols
_FIRST_ENTRY = 3 * _PART
_STOP_ENTRY = 4 * _PART
_SYMBOL = 5 * _PART  # its next symbol
_CHILD = 6 * _PART  # the node that this symbol leads to, or 0
_COLLIDED = 7 * _PART  # a list of the items whose home slot holds some other node
SCRATCH_SIZE = 8 * _PART


class WalkedTrie(NamedTuple):
    """The arrays of a `Trie`, and where a walk through it starts.

    An item starts at the node roots[family]. If there are `first_nodes`, its first symbol instead leads straight to
    first_nodes[roots[family] + symbol].
    """

    keys: Ints
    slots: Ints
    shift: int
    roots: Ints
    first_nodes: Ints
    per_node: Ints  # each node's column, or its support when counting. It is negative for a node that is no feature


class WalkOutput(NamedTuple):
    """The arrays that a walk fills, by entry."""

    nodes: Ints  # 0 where there is no feature. A note's node is its tag
    amounts: Floats  # the values of notes


class Progress(NamedTuple):
    """How far a walk has come."""

    n_nodes: int  # the size of the trie; it matters only when the trie may grow
    n_records: int
    n_entries: int


@kernel
def walk(
    trie: WalkedTrie, records: Ints, space: Ints, reals: Floats, scratch: Ints, output: WalkOutput,
    growth: int, start: Progress,
) -> Progress:  # fmt: skip
    """Find the node of each feature that the records can make, from `start` on.

    `growth` is the most nodes that one item can add. Unless it is 0, new sequences get nodes, in the order of their
    items. The walk then stops early if the trie must be enlarged: call it again with the progress that it returns.

    Each loop asks for the memory that the next will read, and counts instead of branching: on text the branches are
    unpredictable, and would hold up the cache misses.
    """
    n_nodes, first_record, n_entries = start
    nodes = output.nodes
    if first_record == 0:
        for entry in range(len(nodes)):
            nodes[entry] = 0
    n_records = len(records) // RECORD_SIZE
    for first in range(first_record & INDEX, n_records, CHUNK_RECORDS):
        stop = min(first + CHUNK_RECORDS, n_records)
        if n_nodes + (stop - first) * growth > len(trie.keys):
            return Progress(n_nodes, first, n_entries)
        first_entry = n_entries & INDEX
        n_walking, n_entries = _start_items(trie.roots, records, first, stop, reals, scratch, output, n_entries)
        depth = 0
        while n_walking:
            if depth == 0 and len(trie.first_nodes):
                _find_first_nodes(trie, space, scratch, n_walking)
            else:
                _find_children(trie, space, scratch, n_walking, depth)
            n_walking = _move_to_children(trie.per_node, scratch, n_walking, depth, nodes)
            depth += 1
        if growth:
            n_nodes = _add_missing_nodes(trie, n_nodes, records, first, stop, space, nodes, first_entry)
    return Progress(n_nodes, n_records, n_entries)


@inlined
def _start_items(
    roots: Ints, records: Ints, first: int, stop: int, reals: Floats, scratch: Ints, output: WalkOutput, entry: int
) -> tuple[int, int]:
    """Put the items among the records first:stop at their roots, and copy the notes to the output.

    `entry` is that of the first record. Return the number of items, and the entry after those of the last record.
    """
    nodes, amounts = output
    n_items = 0
    for record in range(first, stop):
        offset = RECORD_SIZE * record & INDEX
        tag, cell = records[offset + TAG], records[offset + CELL]
        n_symbols, n_features = records[offset + N_SYMBOLS], records[offset + N_FEATURES]
        if n_symbols > 0:
            k = n_items & INDEX
            scratch[_PARENT + k] = roots[tag & INDEX]
            scratch[_CELL + k] = cell
            scratch[_LENGTH + k] = n_symbols
            scratch[_FIRST_ENTRY + k] = entry
            scratch[_STOP_ENTRY + k] = entry + n_features
            n_items += 1
        elif n_symbols == IS_NOTE:
            amounts[entry & INDEX] = reals[cell & INDEX]
            nodes[entry & INDEX] = tag
        entry += n_features
    return n_items, entry


@inlined
def _find_first_nodes(trie: WalkedTrie, space: Ints, scratch: Ints, n_walking: int) -> None:
    """Set each item's child from its first symbol, without hashing."""
    first_nodes, per_node = trie.first_nodes, trie.per_node
    for k in range(n_walking):
        symbol = space[scratch[_CELL + k] & INDEX]
        scratch[_CHILD + k] = node = first_nodes[scratch[_PARENT + k] + symbol & INDEX]
        prefetch(per_node, node)


@inlined
def _find_children(trie: WalkedTrie, space: Ints, scratch: Ints, n_walking: int, depth: int) -> None:
    """Set each item's child from its symbol at this depth, through the hash table."""
    keys, slots, shift, _, _, per_node = trie
    for k in range(n_walking):
        scratch[_SYMBOL + k] = symbol = space[scratch[_CELL + k] + depth & INDEX]
        scratch[_CHILD + k] = slot = home_slot(scratch[_PARENT + k], symbol, shift)  # a slot, until the next loop
        prefetch(slots, slot)
    for k in range(n_walking):
        scratch[_CHILD + k] = node = slots[scratch[_CHILD + k] & INDEX]
        prefetch(keys, node)
        prefetch(per_node, node)
    n_collided = 0
    for k in range(n_walking):  # for most items, the home slot is empty or holds the right node
        node = scratch[_CHILD + k] & INDEX
        scratch[_COLLIDED + n_collided & INDEX] = k
        key = scratch[_PARENT + k] * KEYS_PER_PARENT + scratch[_SYMBOL + k]
        n_collided += (node != 0) & (keys[node] != key)
    for n in range(n_collided):
        k = scratch[_COLLIDED + n] & INDEX
        scratch[_CHILD + k] = slots[find_slot(keys, slots, shift, scratch[_PARENT + k], scratch[_SYMBOL + k])]


@inlined
def _move_to_children(per_node: Ints, scratch: Ints, n_walking: int, depth: int, nodes: Ints) -> int:
    """Write each item's child to the output. Keep the items that have a child and more symbols, and return how many."""
    n_kept = 0
    for k in range(n_walking):
        node, cell, length = scratch[_CHILD + k] & INDEX, scratch[_CELL + k], scratch[_LENGTH + k]
        first_entry, stop_entry = scratch[_FIRST_ENTRY + k], scratch[_STOP_ENTRY + k]
        # A prefix that is too short to be a feature goes in the first entry, where a longer one overwrites it.
        nodes[max(stop_entry - length + depth, first_entry) & INDEX] = node * (per_node[node] >= 0)
        if length > depth + 1:
            kept = n_kept & INDEX
            scratch[_PARENT + kept] = node
            scratch[_CELL + kept] = cell
            scratch[_LENGTH + kept] = length
            scratch[_FIRST_ENTRY + kept] = first_entry
            scratch[_STOP_ENTRY + kept] = stop_entry
            n_kept += node > 0
    return n_kept


@inlined
def _add_missing_nodes(
    trie: WalkedTrie, n_nodes: int, records: Ints, first: int, stop: int, space: Ints, nodes: Ints, entry: int
) -> int:
    """Walk again the items among the records first:stop that were not found, and add their nodes under node 0.

    `entry` is that of the first record. Return the new size of the trie.
    """
    keys, slots, shift = trie.keys, trie.slots, trie.shift
    stop_entry = entry
    for record in range(first, stop):
        offset = RECORD_SIZE * record & INDEX
        cell, length, n_features = (
            records[offset + CELL] & INDEX,
            records[offset + N_SYMBOLS],
            records[offset + N_FEATURES],
        )
        stop_entry += n_features
        if n_features == 0 or nodes[stop_entry - 1 & INDEX] != 0:
            continue
        node = 0
        for depth in range(length):
            symbol = space[cell + depth & INDEX]
            if symbol < 0:
                break
            slot = find_slot(keys, slots, shift, node, symbol)
            if slots[slot] == 0:
                slots[slot] = n_nodes
                keys[n_nodes] = node * KEYS_PER_PARENT + symbol
                n_nodes += 1
            node = slots[slot] & INDEX
            if length - depth <= n_features:
                nodes[stop_entry - length + depth & INDEX] = node
    return n_nodes


@kernel
def merge_repeats(
    counting: bool, per_node: Ints, n_noted: int, n_totalled: int, modes: Array, seen: Array, totals: Floats,
    starts: Ints, ids: Ints, values: Floats,
) -> None:  # fmt: skip
    """Turn the output of `walk` into the rows of a matrix, in place, with each node at most once in a row.

    `ids` and `values` are the walk's nodes and amounts, and `starts` says where each row starts in them. A node becomes
    its column, per_node[node]. When `counting`, it stays a node, and `per_node` counts the rows that hold it.

    A node below `n_totalled` gets its value from its total in the row and from its mode, which is the last of `modes`
    if there are too few. Other nodes get 1. To the total, a node below `n_noted` adds its amount and any other adds 1.
    `seen` has a bit for each node; all must be 0, and are left so.
    """
    n_kept = first = 0
    for row in range(1, len(starts)):
        row_start = n_kept & INDEX
        seen[0] = 1  # so node 0, which is no feature, is never kept
        for entry in range(first & INDEX, starts[row]):
            node = ids[entry] & INDEX
            byte, bit = seen[node >> 3], 1 << (node & 7)
            if node - 1 & INDEX < n_totalled - 1:  # 0 < node < n_totalled, in one test
                amount = values[entry] * 1.0 if node < n_noted else 1.0
                totals[node] = amount + (totals[node] if byte & bit else 0.0)
            seen[node >> 3] = byte | bit
            ids[n_kept & INDEX] = node
            n_kept += byte & bit == 0
        for entry in range(row_start, n_kept):
            node = ids[entry] & INDEX
            value = 1.0
            if node < n_totalled:
                mode = modes[min(node, len(modes) - 1)]
                if mode == SUMMED:
                    value = totals[node]
                elif mode == LOGGED:
                    value = 1 + math.log(totals[node])
            if counting:
                per_node[node] += 1
            seen[node >> 3] = 0
            ids[entry] = node if counting else per_node[node]
            values[entry] = value
        first = starts[row]
        starts[row] = n_kept
