"""Building a vocabulary: count, merge, freeze. Its numbering depends on the order of the examples, not on batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.codegen.routines import MOST_COMBINATIONS
from maxent_nlp.engine.forest import Forest
from maxent_nlp.engine.machine import Batch, Machine, Records
from maxent_nlp.features.entries import Entries, counted, looked_up
from maxent_nlp.features.extractor import Extractor, FeatureBlock
from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.runtime.trie import SYMBOL_BITS, SYMBOL_MASK, Trie
from maxent_nlp.text.examples import Example
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens


class Vocabulary(NamedTuple):
    strings: list[str]  # symbols 2 and up
    keys: list[Ints]  # by family: its trie's
    is_column: list[Bools]  # by family and node; other nodes are only prefixes


class VocabularyBuilder:
    """Every combination met so far, by family, with the number of rows that hold it."""

    def __init__(self, n_families: int) -> None:
        self.symbols = Symbols(growing=True)
        self.tries = [Trie() for _ in range(n_families)]
        self.supports: list[Ints] = [np.zeros(1, np.int32) for _ in range(n_families)]

    @staticmethod
    def of(vocabulary: Vocabulary, supports: Sequence[Ints]) -> "VocabularyBuilder":
        tally = VocabularyBuilder(0)
        tally.symbols = Symbols(vocabulary.strings, growing=True)
        tally.tries, tally.supports = [*map(Trie, vocabulary.keys)], [s.astype(np.int32) for s in supports]
        return tally

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the hash tables, which are most of its size."""
        keys = [trie.keys[: trie.size] for trie in self.tries]
        supports = [support[: len(nodes)] for support, nodes in zip(self.supports, keys, strict=True)]
        return VocabularyBuilder.of, (Vocabulary(self.symbols.values()[2:], keys, []), supports)

    @property
    def size(self) -> int:
        return sum(trie.size for trie in self.tries)

    def least_support(self, most: int) -> int:
        """The lowest support that no more than `most` combinations reach."""
        supports = np.concatenate([np.zeros(1, np.int32), *self.supports])
        supports = supports[supports > 0]
        return int(np.partition(supports, -most - 1)[-most - 1]) + 1 if len(supports) > most else 1

    def pruned(self, most: int) -> "VocabularyBuilder":
        """A tally of the `most` commonest combinations, or fewer, and their prefixes."""
        vocabulary, kept = self.freeze([self.least_support(most)] * len(self.tries))
        return VocabularyBuilder.of(
            vocabulary, [support[nodes] for support, nodes in zip(self.supports, kept, strict=True)]
        )

    def count(self, extractor: Extractor, batches: Iterable[Sequence[Example]]) -> None:
        machine = Machine(extractor.routines.program, self.symbols)
        for tokens in map(extractor.tokenize, batches):
            for stage in self.stages(extractor, machine, tokens):
                stage()

    def stages(self, extractor: Extractor, machine: Machine, tokens: Tokens) -> Iterator[Callable[[], Entries]]:
        """What counts a batch into each family and gives its entries, as nodes; then what gives the rules' entries.

        Each must be called before the next is asked for. Threads may count different families at once.
        """
        batch = Batch(machine, tokens)
        for n, (block, entry) in enumerate(zip(extractor.family_blocks, extractor.routines.families, strict=True)):
            yield partial(self._count, n, block, batch.run(entry))
        yield partial(rule_entries, extractor, batch.run(extractor.routines.rules))

    def _count(self, n: int, block: FeatureBlock, records: Records) -> Entries:
        assert block.family is not None
        how = n, block.family.longest, block.mode, MOST_COMBINATIONS
        try:
            entries, self.supports[n] = counted(records, self.tries[n], self.supports[n], *how)
        except OverflowError:
            raise block.too_large() from None
        return entries

    def merge(self, later: "VocabularyBuilder") -> None:
        """Add the counts of examples that come after these."""
        symbols = np.array(self.symbols.add(later.symbols.values()), np.int64)
        for n, (trie, support) in enumerate(zip(later.tries, later.supports, strict=True)):
            nodes = self.tries[n].absorb(trie.parents, symbols[trie.symbols])
            self.supports[n] = np.pad(self.supports[n], (0, len(self.tries[n].keys) - len(self.supports[n])))
            self.supports[n][nodes] += support[: trie.size]

    def freeze(self, min_counts: Sequence[int]) -> tuple[Vocabulary, list[Ints]]:
        """The combinations with enough support, and by family the old number of each node that is left."""
        kept, is_column, parents, symbols = [], [], [], []
        for trie, support, min_count in zip(self.tries, self.supports, min_counts, strict=True):
            column = support[: trie.size] >= max(min_count, 1)
            needed, old_parents, newly_needed = column.copy(), trie.parents, column.nonzero()[0]
            needed[0] = True
            while len(newly_needed):
                prefixes = old_parents[newly_needed]
                newly_needed = prefixes[~needed[prefixes]]
                needed[newly_needed] = True
            kept.append(nodes := needed.nonzero()[0])
            is_column.append(column[nodes])
            parents.append(np.cumsum(needed, dtype=np.int32)[old_parents[nodes]].astype(np.int64) - 1)
            symbols.append(trie.keys[nodes] & SYMBOL_MASK)
        # Threads numbered the symbols as they came. Number those still in use by their first node.
        values, used = self.symbols.values(), np.concatenate([np.arange(2), *symbols])
        first_use = np.full(len(values), len(used))
        np.minimum.at(first_use, used, np.arange(len(used)))
        order = np.argsort(first_use)[: np.count_nonzero(first_use < len(used))]
        renumbered = np.zeros(len(values), np.int64)
        renumbered[order] = np.arange(len(order))
        keys = [parent << SYMBOL_BITS | renumbered[symbol] for parent, symbol in zip(parents, symbols, strict=True)]
        return Vocabulary([values[symbol] for symbol in order[2:].tolist()], keys, is_column), kept


def rule_entries(extractor: Extractor, records: Records) -> Entries:
    """Each row's rules, by their numbers."""
    modes = [block.mode for block in extractor.rule_blocks]
    return looked_up(records, Forest.of(np.arange(len(modes)), modes), extractor.dtype)
