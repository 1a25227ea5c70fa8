"""Templates, lexicons and vocabulary, frozen together: examples go in, and a sparse matrix comes out."""

import threading
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from maxent_nlp.engine.forest import Branch, Forest
from maxent_nlp.engine.machine import Machine
from maxent_nlp.features.entries import Entries, assemble
from maxent_nlp.features.extractor import Extractor, ExtractorConfig, FeatureBlock
from maxent_nlp.features.vocabulary import Vocabulary
from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.runtime.kernels import runs_compiled
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.runtime.trie import sequence_of_node
from maxent_nlp.runtime.unicode import code_points
from maxent_nlp.text.normalize import han_runs
from maxent_nlp.text.string_index import is_index_faster
from maxent_nlp.text.strings import N_EDGES, TextEdge
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens


class FeatureSpec:
    """An extractor with its vocabulary, which together give each column of the feature matrix its meaning.

    Block b of `blocks` has the columns block_starts[b]:block_starts[b+1]. Plain blocks come first.
    """

    def __init__(self, extractor: Extractor, vocabulary: Vocabulary) -> None:
        self.extractor = extractor
        self.vocabulary = vocabulary
        self.config = extractor.config
        self.blocks = extractor.blocks
        self.tokenize = extractor.tokenize
        self._machine: Machine | None = None
        self._machine_lock = threading.Lock()

        is_family = np.array([block.family is not None for block in self.blocks], bool)
        sizes = np.ones(len(self.blocks), np.int64)
        sizes[is_family] = [np.count_nonzero(is_column) for is_column in vocabulary.is_column]
        self.block_starts = offsets(sizes)
        self.n_columns = int(self.block_starts[-1])
        first_columns = self.block_starts[:-1]
        self.rule_columns = first_columns[~is_family].astype(np.int32)
        self.node_columns = [  # by family and trie node; -1 for a node that is only a prefix
            np.where(is_column, np.cumsum(is_column) + (start - 1), -1).astype(np.int32)
            for is_column, start in zip(vocabulary.is_column, first_columns[is_family], strict=True)
        ]

    def __reduce__(self) -> tuple[type["FeatureSpec"], tuple[Extractor, Vocabulary]]:
        return FeatureSpec, (self.extractor, self.vocabulary)

    @cached_property
    def symbols(self) -> Symbols:
        return Symbols(self.vocabulary.strings)

    @property
    def machine(self) -> Machine:
        """Return the machine that runs the extractor's program over this vocabulary.

        It is made again for the first job that runs compiled, because kernels can then look up the symbols themselves.
        """
        machine = self._machine
        if machine is not None and (machine.is_indexed or not runs_compiled()):
            return machine  # without the lock, which the background thread may hold for long
        with self._machine_lock:
            if self._machine is machine or self._machine is None:
                self._machine = self._new_machine(indexed=is_index_faster())
            return self._machine

    def knows_chinese(self) -> bool:
        """Tell whether the vocabulary has Chinese in it or, for a model of rules alone, the literals have."""
        strings = self.vocabulary.strings or self.extractor.operands.literals.values(N_EDGES)
        joined = "".join(strings)
        return not joined.isascii() and han_runs().search(joined) is not None

    def _new_machine(self, indexed: bool) -> Machine:
        program = self.extractor.routines.program
        machine = Machine(program, self.symbols, self.forest(), indexed)
        if indexed and program.character_values:
            # Register the known characters now, or each text with a new one would wait for Python.
            characters = "".join(string for string in self.vocabulary.strings if len(string) == 1)
            machine.characters.add(code_points(characters))
        return machine

    def forest(self) -> Forest:
        """Build the tables in which the engine looks up the column of each item and rule."""
        family_modes = [block.mode for block in self.extractor.family_blocks]
        branches = list(map(Branch, self.vocabulary.keys, self.node_columns, family_modes))
        rule_modes = [block.mode for block in self.extractor.rule_blocks]
        return Forest.of(self.rule_columns, rule_modes, branches, N_EDGES + len(self.vocabulary.strings))

    def transform(self, tokens: Tokens) -> Matrix:
        """Return the feature matrix of a batch. Features that the vocabulary lacks are left out."""
        return self.machine.matrix(tokens, self.extractor.dtype, self.n_columns)

    def assemble(self, families: Sequence[Entries], rules: Entries) -> Matrix:
        """Join a batch's entries into a matrix. Ids are columns in `families`, and rule numbers in `rules`."""
        rules_by_column = Entries(rules.starts, self.rule_columns.take(rules.ids), rules.values)
        return assemble([*families, rules_by_column], self.n_columns)

    def block_columns(self) -> Iterator[tuple[FeatureBlock, slice]]:
        """Yield each block with its columns."""
        starts = self.block_starts.tolist()
        return zip(self.blocks, map(slice, starts, starts[1:]), strict=True)

    def columns_where(self, test: Callable[[FeatureBlock], object]) -> Bools:
        """Tell, for each column, whether its block passes the test."""
        return np.array([bool(test(block)) for block in self.blocks], bool).repeat(np.diff(self.block_starts))

    def block_of(self, column: int) -> FeatureBlock:
        return self.blocks[self._block_number(column)]

    def values_of(self, column: int) -> tuple[str | TextEdge, ...]:
        """Return the combination of values that a family's column stands for. A rule's column has none."""
        block_number = self._block_number(column)
        family = self.blocks[block_number].family
        if family is None:
            return ()
        family_number = self.extractor.families.index(family)
        node = self._column_nodes[family_number][column - self.block_starts[block_number]]
        symbols = sequence_of_node(self.vocabulary.keys[family_number], node)
        strings = self.vocabulary.strings
        return tuple(TextEdge(s) if s < N_EDGES else strings[s - N_EDGES] for s in symbols)

    def with_blocks(self, blocks: list[FeatureBlock], config: ExtractorConfig | None = None) -> "FeatureSpec":
        """Return a view of the same columns with other priors. It is for training, and not for finding features."""
        view = copy(self)
        view.blocks = blocks
        view.config = config or self.config
        return view

    def column_numbers_in(self, grown: "FeatureSpec") -> Ints:
        """Return the number that each column has in a spec whose vocabulary grew from this one's."""
        numbers = np.zeros(self.n_columns, np.int64)
        numbers[self.rule_columns] = grown.rule_columns
        for before, after in zip(self.node_columns, grown.node_columns, strict=True):
            was_column = before >= 0
            numbers[before[was_column]] = after[: len(before)][was_column]  # old nodes have kept their numbers
        return numbers

    def _block_number(self, column: int) -> int:
        return int(self.block_starts.searchsorted(column, "right")) - 1

    @cached_property
    def _column_nodes(self) -> list[Ints]:
        """Return, for each family, the trie node of each of its columns."""
        return [is_column.nonzero()[0] for is_column in self.vocabulary.is_column]
