"""A frozen vocabulary, as the walk reads it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.engine.walking import ONCE
from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.trie import SYMBOL_BITS, Trie, joined

NO_FIRSTS = np.zeros(0, np.int32)
_MOST_FIRSTS_PER_NODE = 12


class Branch(NamedTuple):
    """One family's part."""

    keys: Ints
    columns: Ints  # by node
    mode: int


class Forest(NamedTuple):
    """Rules have the first nodes, and then come the families that are counted."""

    trie: Trie
    roots: Ints  # by family
    firsts: Ints
    columns: Ints  # by node
    n_noted: int
    modes: Array  # of the nodes that are counted

    @staticmethod
    def of(
        rule_columns: Ints, rule_modes: Sequence[int], branches: Sequence[Branch] = (), n_symbols: int = 0
    ) -> "Forest":
        order = sorted(range(len(branches)), key=lambda n: branches[n].mode == ONCE)
        ordered = [branches[n] for n in order]
        trie, roots = joined([one.keys for one in ordered], len(rule_columns))
        roots, firsts = roots[np.argsort(np.array(order, int))], NO_FIRSTS
        if 0 < len(branches) * n_symbols < min(_MOST_FIRSTS_PER_NODE * trie.size, 1 << 30):
            # Most steps are first ones. Common symbols have low numbers, so a plain table of them stays in the cache.
            table = np.zeros((len(branches), 1 + n_symbols), np.int32)
            for row, root, (keys, _, _) in zip(table, roots, branches, strict=True):
                nodes = np.flatnonzero(keys >> SYMBOL_BITS == 0)[1:]
                row[1 + keys[nodes]] = root + nodes
            roots, firsts = np.arange(len(branches)) * table.shape[1] + 1, table.ravel()
        columns = np.concatenate([[-1], rule_columns, *(one.columns for one in ordered)], dtype=np.int32)
        counted = [np.full(len(one.keys), one.mode) for one in ordered if one.mode != ONCE]
        modes = np.concatenate([[ONCE, *rule_modes], *counted]).astype(np.uint8)
        return Forest(trie, roots, firsts, columns, 1 + len(rule_columns), modes)
