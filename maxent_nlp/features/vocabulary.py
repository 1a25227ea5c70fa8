"""Building a vocabulary: count, merge, freeze. Its numbering depends on the order of the examples, not on batches.

Each family keeps its combinations of values in a trie. A node's key is `parent << SYMBOL_BITS | symbol`, and node 0 is
the root. The support of a combination is the number of rows that hold it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from maxent_nlp.codegen.routines import MAX_COMBINATIONS
from maxent_nlp.engine.forest import Forest
from maxent_nlp.engine.machine import Batch, Machine
from maxent_nlp.engine.records import Records
from maxent_nlp.features.entries import Entries, count_records, look_up_records
from maxent_nlp.features.extractor import Extractor, FeatureBlock
from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.runtime.trie import SYMBOL_MASK, Trie
from maxent_nlp.runtime.trie_kernels import SYMBOL_BITS
from maxent_nlp.text.examples import Example
from maxent_nlp.text.strings import N_EDGES
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens


class Vocabulary(NamedTuple):
    """The combinations of values that have a column, in each family."""

    strings: list[str]  # of the symbols from N_EDGES on
    keys: list[Ints]  # by family and trie node
    is_column: list[Bools]  # by family and trie node; the other nodes are only prefixes


class VocabularyBuilder:
    """Every combination seen so far, by family, with its support."""

    def __init__(self, n_families: int) -> None:
        self.symbols = Symbols(growing=True)
        self.tries = [Trie() for _ in range(n_families)]
        self.supports: list[Ints] = [np.zeros(1, np.int32) for _ in range(n_families)]  # by node; spare room may follow

    @staticmethod
    def of(vocabulary: Vocabulary, supports: Sequence[Ints]) -> "VocabularyBuilder":
        """Return a builder that has the nodes of a vocabulary, with these supports."""
        builder = VocabularyBuilder(n_families=0)
        builder.symbols = Symbols(vocabulary.strings, growing=True)
        builder.tries = [Trie(keys) for keys in vocabulary.keys]
        builder.supports = [support.astype(np.int32) for support in supports]
        return builder

    def __reduce__(self) -> tuple[Callable[..., "VocabularyBuilder"], tuple[Vocabulary, list[Ints]]]:
        """Pickle the builder without the hash tables, which are most of its size."""
        keys = [trie.keys[: trie.size] for trie in self.tries]
        supports = [support[: trie.size] for support, trie in zip(self.supports, self.tries, strict=True)]
        strings = self.symbols.values()[N_EDGES:]
        return VocabularyBuilder.of, (Vocabulary(strings, keys, is_column=[]), supports)

    @property
    def size(self) -> int:
        """Return the number of nodes in all the tries."""
        return sum(trie.size for trie in self.tries)

    def support_threshold(self, max_combinations: int) -> int:
        """Return the lowest support that no more than `max_combinations` combinations reach."""
        supports = np.concatenate([np.zeros(1, np.int32), *self.supports])
        supports = supports[supports > 0]
        if len(supports) <= max_combinations:
            return 1
        best_left_out = -max_combinations - 1  # its index in ascending order
        return int(np.partition(supports, best_left_out)[best_left_out]) + 1

    def pruned(self, max_combinations: int) -> "VocabularyBuilder":
        """Return a builder with only the commonest combinations, `max_combinations` or fewer, and their prefixes."""
        vocabulary, kept_nodes = self.freeze([self.support_threshold(max_combinations)] * len(self.tries))
        supports = [support[nodes] for support, nodes in zip(self.supports, kept_nodes, strict=True)]
        return VocabularyBuilder.of(vocabulary, supports)

    def count(self, extractor: Extractor, batches: Iterable[Sequence[Example]]) -> None:
        """Add the combinations of these examples."""
        machine = Machine(extractor.routines.program, self.symbols)
        for tokens in map(extractor.tokenize, batches):
            for stage in self.stages(extractor, machine, tokens):
                stage()

    def stages(self, extractor: Extractor, machine: Machine, tokens: Tokens) -> Iterator[Callable[[], Entries]]:
        """Yield the stages of counting a batch, as functions: one for each family, and then one for the rules.

        A family's stage counts the batch into its trie, and returns entries whose ids are nodes. The last stage returns
        the rules' entries. Call each stage before taking the next. Threads may count different families at once.
        """
        batch = Batch(machine, tokens)
        for number, entry_point in enumerate(extractor.routines.families):
            yield partial(self._count_family, number, extractor.family_blocks[number], batch.run(entry_point))
        yield partial(_rule_entries, extractor, batch.run(extractor.routines.rules))

    def _count_family(self, number: int, block: FeatureBlock, records: Records) -> Entries:
        assert block.family is not None
        trie, support = self.tries[number], self.supports[number]
        try:
            entries, support = count_records(
                records, trie, support, number, block.family.longest, block.mode, MAX_COMBINATIONS
            )
        except OverflowError:
            raise block.too_large_error() from None
        self.supports[number] = support
        return entries

    def merge(self, later: "VocabularyBuilder") -> None:
        """Add the counts of examples that come after these."""
        merged_symbols = np.array(self.symbols.add(later.symbols.values()), np.int64)  # by symbol of `later`
        for n, (later_trie, later_support) in enumerate(zip(later.tries, later.supports, strict=True)):
            nodes = self.tries[n].add_nodes(later_trie.parents, merged_symbols[later_trie.symbols])
            self.supports[n] = np.pad(self.supports[n], (0, len(self.tries[n].keys) - len(self.supports[n])))
            self.supports[n][nodes] += later_support[: later_trie.size]

    def freeze(self, min_counts: Sequence[int]) -> tuple[Vocabulary, list[Ints]]:
        """Return the vocabulary of the combinations whose support reaches their family's `min_counts`.

        Also return, for each family, the number that each node of the vocabulary has in this builder.
        """
        kept_nodes, is_column, parents, symbols = [], [], [], []
        for trie, support, min_count in zip(self.tries, self.supports, min_counts, strict=True):
            is_frequent = support[: trie.size] >= max(min_count, 1)
            old_parents = trie.parents
            is_kept = _with_ancestors(is_frequent, old_parents)
            nodes = is_kept.nonzero()[0]
            kept_nodes.append(nodes)
            is_column.append(is_frequent[nodes])
            # A kept node's new number is the count of kept nodes before it.
            parents.append(np.cumsum(is_kept, dtype=np.int32)[old_parents[nodes]].astype(np.int64) - 1)
            symbols.append(trie.keys[nodes] & SYMBOL_MASK)
        strings, new_symbols = self._renumber_symbols(symbols)
        keys = [parent << SYMBOL_BITS | new_symbols[symbol] for parent, symbol in zip(parents, symbols, strict=True)]
        return Vocabulary(strings, keys, is_column), kept_nodes

    def _renumber_symbols(self, node_symbols: list[Ints]) -> tuple[list[str], Ints]:
        """Return the strings that the nodes use, in order of first use, and the new number of each old symbol.

        Threads numbered the symbols as they came, so the old numbers may differ from run to run.
        """
        values = self.symbols.values()
        uses = np.concatenate([np.arange(N_EDGES), *node_symbols])
        never = len(uses)
        first_use = np.full(len(values), never)
        np.minimum.at(first_use, uses, np.arange(len(uses)))
        used_in_order = np.argsort(first_use)[: np.count_nonzero(first_use < never)]
        new_symbols = np.zeros(len(values), np.int64)
        new_symbols[used_in_order] = np.arange(len(used_in_order))
        return [values[symbol] for symbol in used_in_order[N_EDGES:].tolist()], new_symbols


def _with_ancestors(is_chosen: Bools, parents: Ints) -> Bools:
    """Mark the chosen nodes of a trie, all their prefixes, and the root."""
    is_marked = is_chosen.copy()
    is_marked[0] = True
    newly_marked = is_chosen.nonzero()[0]
    while len(newly_marked):
        prefixes = parents[newly_marked]
        newly_marked = prefixes[~is_marked[prefixes]]
        is_marked[newly_marked] = True
    return is_marked


def _rule_entries(extractor: Extractor, records: Records) -> Entries:
    """Return the entries of the rules that fired. Their ids are the rules' numbers."""
    modes = [block.mode for block in extractor.rule_blocks]
    return look_up_records(records, Forest.of(np.arange(len(modes)), modes), extractor.dtype)
