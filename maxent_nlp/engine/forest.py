"""The forest: a frozen vocabulary in the form that the walk reads, with the tries of all families joined into one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.engine.walking import ONCE
from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.trie import Trie, join_tries
from maxent_nlp.runtime.trie_kernels import SYMBOL_BITS

NO_FIRST_NODES = np.zeros(0, np.int32)
# A table of first nodes is made only if it is smaller than both of these.
_MAX_FIRST_NODES_PER_NODE = 12
_MAX_FIRST_NODES = 1 << 30


class Branch(NamedTuple):
    """One family's part of a forest."""

    keys: Ints  # of the family's trie
    columns: Ints  # by node; -1 for a node that is only a prefix
    mode: int  # ONCE, SUMMED or LOGGED


class Forest(NamedTuple):
    """One trie for all features.

    After node 0 comes a node for each rule, then the families whose values need totals, and then the other families.
    """

    trie: Trie
    roots: Ints  # by family. `WalkedTrie` explains this field and the next
    first_nodes: Ints
    columns: Ints  # by node
    n_noted: int  # the nodes below this are rules, which get their amounts from notes
    modes: Array  # of the nodes that need totals

    @staticmethod
    def of(
        rule_columns: Ints, rule_modes: Sequence[int], branches: Sequence[Branch] = (), n_symbols: int = 0
    ) -> "Forest":
        """Join the rules and the families. `n_symbols` is the number of symbols in the vocabulary."""
        order = sorted(range(len(branches)), key=lambda family: branches[family].mode == ONCE)
        ordered = [branches[family] for family in order]
        trie, ordered_roots = join_tries([branch.keys for branch in ordered], len(rule_columns))
        roots = ordered_roots[np.argsort(np.array(order, int))]
        first_nodes = NO_FIRST_NODES
        if 0 < len(branches) * n_symbols < min(_MAX_FIRST_NODES_PER_NODE * trie.size, _MAX_FIRST_NODES):
            roots, first_nodes = _tabulate_first_nodes(branches, roots, n_symbols)
        columns = np.concatenate([[-1], rule_columns, *(branch.columns for branch in ordered)], dtype=np.int32)
        family_modes = [np.full(len(branch.keys), branch.mode) for branch in ordered if branch.mode != ONCE]
        modes = np.concatenate([[ONCE, *rule_modes], *family_modes]).astype(np.uint8)
        return Forest(trie, roots, first_nodes, columns, 1 + len(rule_columns), modes)


def _tabulate_first_nodes(branches: Sequence[Branch], roots: Ints, n_symbols: int) -> tuple[Ints, Ints]:
    """Return where each family's symbol 0 is in a flat table of the children of the roots, and that table.

    Most steps of a walk are first ones. Common symbols have low numbers, so a plain table of them stays in the cache.
    """
    width = 1 + n_symbols  # a row begins with the place of NO_SYMBOL, which is -1
    table = np.zeros((len(branches), width), np.int32)
    for row, root, branch in zip(table, roots, branches, strict=True):
        children = np.flatnonzero(branch.keys >> SYMBOL_BITS == 0)[1:]  # a child of the root has its symbol as its key
        row[1 + branch.keys[children]] = root + children
    return np.arange(len(branches)) * width + 1, table.ravel()
