"""Templates, lexicons and vocabulary, frozen together: examples in, sparse matrix out."""

import threading
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.engine.forest import Branch, Forest
from maxent_nlp.engine.machine import Machine
from maxent_nlp.features.entries import Entries, assemble
from maxent_nlp.features.extractor import Extractor, ExtractorConfig, FeatureBlock
from maxent_nlp.features.vocabulary import Vocabulary, VocabularyBuilder
from maxent_nlp.runtime import kernels, progress
from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.runtime.memory import release_freed
from maxent_nlp.runtime.parallel import Relay, thread_map
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.runtime.trie import sequence
from maxent_nlp.runtime.unicode import code_points
from maxent_nlp.text.examples import Example
from maxent_nlp.text.strings import Beyond
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens

_FEW_BATCHES = 16
_making = threading.Lock()


class FeatureSpec:
    """Block b of `blocks` has the columns block_starts[b]:block_starts[b+1]. Plain blocks come first."""

    def __init__(self, extractor: Extractor, vocabulary: Vocabulary) -> None:
        self.extractor, self.vocabulary = extractor, vocabulary
        self.config, self.blocks, self.tokenize = extractor.config, extractor.blocks, extractor.tokenize
        is_family = np.array([block.family is not None for block in self.blocks], bool)
        sizes = np.ones(len(self.blocks), np.int64)
        sizes[is_family] = [np.count_nonzero(is_column) for is_column in vocabulary.is_column]
        self.block_starts = offsets(sizes)
        self._machine: Machine | None = None
        self.n_columns = int(self.block_starts[-1])
        self.rule_columns = self.block_starts[:-1][~is_family].astype(np.int32)
        self.node_columns = [  # by family and node; -1 for a mere prefix
            np.where(is_column, np.cumsum(is_column) + (start - 1), -1).astype(np.int32)
            for is_column, start in zip(vocabulary.is_column, self.block_starts[:-1][is_family], strict=True)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return FeatureSpec, (self.extractor, self.vocabulary)

    @cached_property
    def symbols(self) -> Symbols:
        return Symbols(self.vocabulary.strings)

    @property
    def machine(self) -> Machine:
        """It is made again once kernels are compiled, for then they can find the symbols."""
        with _making:
            is_compiled = (self._machine and self._machine.is_indexed) or not kernels.interprets(0)
            if self._machine is None or self._machine.is_indexed != is_compiled:
                self._machine = Machine(self.extractor.routines.program, self.symbols, self.forest(), is_compiled)
                if is_compiled and self._machine.program.character_values:  # or each text with a new one would wait
                    self._machine.characters.add(
                        code_points("".join(s for s in self.vocabulary.strings if len(s) == 1))
                    )
            return self._machine

    def forest(self) -> Forest:
        extractor = self.extractor
        modes = [block.mode for block in extractor.family_blocks]
        branches = [*map(Branch, self.vocabulary.keys, self.node_columns, modes)]
        rule_modes = [block.mode for block in extractor.rule_blocks]
        return Forest.of(self.rule_columns, rule_modes, branches, len(self.vocabulary.strings) + 2)

    def spans(self) -> Iterator[tuple[FeatureBlock, slice]]:
        """Each block with its columns."""
        starts = self.block_starts.tolist()
        return zip(self.blocks, map(slice, starts, starts[1:]), strict=True)

    def columns_where(self, test: Callable[[FeatureBlock], object]) -> Bools:
        """For each column, whether its block passes the test."""
        return np.array([bool(test(block)) for block in self.blocks], bool).repeat(np.diff(self.block_starts))

    def with_blocks(self, blocks: list[FeatureBlock], config: ExtractorConfig | None = None) -> "FeatureSpec":
        """The same columns, with other beliefs about their weights. It is for training, not for finding features."""
        view = copy(self)
        view.blocks, view.config = blocks, config or self.config
        return view

    def numbers_in(self, grown: "FeatureSpec") -> Ints:
        """Each column's number in a spec whose vocabulary grew from this one's."""
        numbers = np.zeros(self.n_columns, np.int64)
        numbers[self.rule_columns] = grown.rule_columns
        for before, after in zip(self.node_columns, grown.node_columns, strict=True):
            numbers[before[before >= 0]] = after[: len(before)][before >= 0]
        return numbers

    def transform(self, tokens: Tokens) -> Matrix:
        return self.machine.matrix(tokens, self.extractor.dtype, self.n_columns)

    def assemble(self, families: Sequence[Entries], rules: Entries) -> Matrix:
        rule_part = Entries(rules.starts, self.rule_columns.take(rules.ids), rules.values)
        return assemble([*families, rule_part], self.n_columns)

    def block_of(self, column: int) -> FeatureBlock:
        return self.blocks[self.block_starts.searchsorted(column, "right") - 1]

    def values_of(self, column: int) -> tuple[str | Beyond, ...]:
        """The combination that a family's column stands for; nothing for a rule's."""
        number = int(self.block_starts.searchsorted(column, "right")) - 1
        if (family := self.blocks[number].family) is None:
            return ()
        n = self.extractor.families.index(family)
        symbols = sequence(self.vocabulary.keys[n], self._column_nodes[n][column - self.block_starts[number]])
        return tuple(Beyond(symbol) if symbol < 2 else self.vocabulary.strings[symbol - 2] for symbol in symbols)

    @cached_property
    def _column_nodes(self) -> list[Ints]:
        return [is_column.nonzero()[0] for is_column in self.vocabulary.is_column]


class Growth(NamedTuple):
    """A vocabulary to add to."""

    vocabulary: Vocabulary
    keeps_rare: bool  # whatever `min_count` says


def fit_transform(
    extractor: Extractor, batches: Sequence[Sequence[Example]], growth: Growth | None = None
) -> tuple[FeatureSpec, list[Matrix]]:
    """The spec of these examples, and a matrix for each batch."""
    extractor = extractor.with_frequencies(batches)
    counting, min_counts = (
        VocabularyBuilder(len(extractor.families)),
        [b.template.min_count for b in extractor.family_blocks],
    )
    if growth is not None:  # every old column stays, and every old trie node keeps its number
        min_counts = [1 if growth.keeps_rare else max(count, 1) for count in min_counts]
        supports = [is_column * n for is_column, n in zip(growth.vocabulary.is_column, min_counts, strict=True)]
        counting = VocabularyBuilder.of(growth.vocabulary, supports)

    machine, extractor.has_read_a_corpus = Machine(extractor.routines.program, counting.symbols), True

    def stages(batch: Sequence[Example]) -> Iterator[Callable[[], Entries]]:
        return counting.stages(extractor, machine, extractor.tokenize(batch))

    # A family numbers its features in the order of the batches, but two batches can be at different families.
    relay, counted = Relay(), []
    results = thread_map(lambda n: relay.run(n, partial(stages, batches[n])), range(len(batches)))
    with progress.bar("Finding features", sum(map(len, batches)), "texts") as advance:
        for batch, (*families, rules) in zip(batches, results, strict=True):
            counted.append((families, rules))
            advance(len(batch))
    for trie in counting.tries:
        trie.release_slots()
    is_large = len(batches) > _FEW_BATCHES
    release_freed(is_large)
    vocabulary, kept = counting.freeze(min_counts)
    spec = FeatureSpec(extractor, vocabulary)
    columns = [np.full(trie.size, -1, np.int32) for trie in counting.tries]
    for by_old_node, old_nodes, by_new_node in zip(columns, kept, spec.node_columns, strict=True):
        by_old_node[old_nodes] = by_new_node
    del kept, counting.tries[:], counting.supports[:]
    release_freed(is_large)

    def renumber(batch: tuple[list[Entries], Entries]) -> Matrix:
        parts = [part._replace(ids=by_node.take(part.ids)) for part, by_node in zip(batch[0], columns, strict=True)]
        batch[0].clear()
        return spec.assemble(parts, batch[1])

    matrices = list(thread_map(renumber, counted))
    release_freed(is_large)
    return spec, matrices
