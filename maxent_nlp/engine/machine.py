"""Running a program over batches: its tables for one set of symbols, and the steps that need Python."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from maxent_nlp.engine import space as at
from maxent_nlp.engine import steps
from maxent_nlp.engine.characters import CharacterTable
from maxent_nlp.engine.forest import Forest
from maxent_nlp.engine.instructions import N_SMALL_NUMBERS
from maxent_nlp.engine.program import Program
from maxent_nlp.engine.space import column, pooled
from maxent_nlp.engine.steps import Step, advance
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.text.characters import KINDS
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens

MOST_ELEMENTS = 500_000_000
_NO_FOREST = Forest.of(np.zeros(0, np.int32), [])
_GROWTH = 1.5
_NAMES = [*map(str, range(N_SMALL_NUMBERS)), "False", "True"]


class Records(NamedTuple):
    """What a routine has listed. It lasts until the batch runs another."""

    table: Ints  # (n_records, 4)
    starts: Ints  # of the rows, among the features that the records can make
    space: Ints

    def notes(self) -> tuple[Ints, Floats, Ints]:
        """The tag, value and position of each."""
        tags, cells = self.table[self.table[:, 2] == 0, :2].T
        return tags, self.space.view(np.float64)[cells], self.space[cells + 1]


class Machine:
    """Threads may share it. With `indexed`, kernels find the symbols, which must then be frozen."""

    def __init__(self, program: Program, symbols: Symbols, forest: Forest = _NO_FOREST, indexed: bool = False) -> None:
        self.program, self.symbols, self.is_indexed = program, symbols, indexed
        self.steps = [*program.steps, Step(steps.EXECUTE), Step(steps.LOOK_UP)]
        self.characters = CharacterTable([value(symbols) for value in program.character_values])
        keys, slots, shift, lengths, values = program.phrases.tables
        variables = {at.PHRASE_SHIFT: shift, at.FOREST_SHIFT: forest.trie.shift, at.N_NOTED: forest.n_noted}
        tables: dict[int, Array] = {
            at.STEPS: np.array(self.steps, np.int64),
            at.CODE: np.fromiter(chain.from_iterable(program.code), np.int32),
            at.CONSTANTS: np.array(program.constants, np.float64),
            at.NAMES: np.array(symbols.encode(_NAMES), np.int64),
            at.PHRASE_KEYS: keys,
            at.PHRASE_SLOTS: slots,
            at.PHRASE_LENGTHS: lengths,
            at.PHRASE_VALUES: values,
            at.FOREST_KEYS: forest.trie.keys,
            at.FOREST_SLOTS: forest.trie.slots,
            at.ROOTS: forest.roots,
            at.FIRSTS: forest.firsts,
            at.NODE_COLUMNS: forest.columns,
            at.MODES: forest.modes,
        }
        for index in {step.detail for step in program.steps if step.kind == steps.FIND and indexed}:
            tables |= dict(zip(range(index, index + 8, 2), self.symbols_of(index).tables(), strict=True))
        self.pool, self._n_counted = pooled(variables, tables), len(forest.modes)
        self.n_reserved = program.n_variables + forest.trie.size // 64 + 1  # the variables, and SEEN

    def symbols_of(self, index: int) -> Symbols:
        return self.symbols if index == at.VOCABULARY else self.program.literals

    def new_space(self, n_free: int) -> Ints:
        space = _empty(self.n_reserved + self._n_counted + n_free)
        space[: self.n_reserved] = 0
        space[at.SEEN], space[at.SEEN + 1] = 8 * self.program.n_variables, 8 * self.n_reserved
        space[at.FREE], space[at.LIMIT] = self.n_reserved, len(space)
        space[at.ENTRY], space[at.MOST] = self.program.main, at.MOST_CELLS
        return space

    def matrix(self, tokens: Tokens, dtype: type, n_columns: int) -> Matrix:
        """The main routine's records, looked up in the forest."""
        batch = Batch(self, tokens, dtype)
        batch.run(self.program.main)
        return batch.looked_up(n_columns)


class Batch:
    """A space with its columns filled. It grows if the first guess at its size was too small."""

    def __init__(self, machine: Machine, tokens: Tokens, dtype: type = np.float32) -> None:
        program, words, n_codes = machine.program, tokens.words, len(tokens.words.raw.codes)
        of_words, of_chars = words.size * program.n_symbols[at.WORDS], n_codes * program.n_symbols[at.CHARS]
        in_columns = (3 * len(program.steps) + 20) * words.size + 4 * n_codes + 8 * len(tokens)
        n_cells = in_columns + 4 * of_words + 2 * of_chars
        self._machine, self.space, self._dtype = machine, machine.new_space(n_cells + 4096), dtype
        work = 30 * (of_words + of_chars) + 100 * words.size
        self._work = work if machine.is_indexed else max(work, kernels.SMALL_WORK)  # training never repays fusing
        self._put(at.RAW, *words.raw)
        self._put(at.TEXT_STARTS, words.starts)
        if program.spells:
            self._put(at.WORD, *words.spelling.words)
            self._put(at.CHAR_STARTS, words.spelling.text_starts)
        for register, fill in program.inputs.items():
            self._put(register, *fill(tokens, machine.symbols))
        kernels.interprets(work)
        self._take_steps(0, len(program.steps))
        self._unused = self.space[at.FREE]
        for entry, refusal in program.costly:
            self.run(entry, most=1)
            if (spent := self.space.view(np.float64)[at.SPENT]) > MOST_ELEMENTS:
                raise refusal()
            kernels.interprets(50 * int(spent))

    def run(self, entry: int, most: int = at.MOST_CELLS) -> Records:
        step, space = len(self._machine.program.steps), self.space
        space[at.FREE], space[at.LIMIT], space[at.ENTRY], space[at.MOST] = self._unused, len(space), entry, most
        self._take_steps(step, step + 1)
        table, starts = self.column(np.int32, at.RECORDS).reshape(-1, 4), self.column(np.int64, at.ROW_STARTS)
        return Records(table, starts, self.space)

    def looked_up(self, n_columns: int) -> Matrix:
        """The last routine's records, in the forest."""
        self._take_steps(len(self._machine.steps) - 1, len(self._machine.steps))
        parts = (np.int64, at.ROW_STARTS), (np.int32, at.COLUMNS), (self._dtype, at.VALUES)
        starts, columns, values = (self.column(*part).copy() for part in parts)
        return Matrix(starts, columns, values, n_columns)

    def column(self, dtype: type, register: int) -> Array:
        return column(self.space.view(dtype), self.space, register)

    def _take_steps(self, first: int, last: int) -> None:
        machine, characters = self._machine, self._machine.characters
        while first < last:
            space = self.space
            tables = machine.pool, KINDS, characters.rows, characters.table
            first = int(advance(first, last, space, space.view(self._dtype), *tables, work=self._work))
            if first < 0:
                first = ~first
                self._grow(0)
            elif first < last:
                first += self._help(first)

    def _help(self, number: int) -> bool:
        """Do in Python what a step needs. Returns whether that has finished it."""
        machine = self._machine
        kind, target, source, detail = machine.steps[number]
        if kind == steps.BY_CHARACTER:
            machine.characters.meet(self.space)
            return False
        if kind == steps.FIND:
            spans = Spans(self.column(np.int32, source), *(self.column(np.int64, source + n) for n in (2, 4)))
            self._put(target, machine.symbols_of(detail).encode_spans(spans))
        else:  # some numbers have no symbol yet
            records = self.column(np.int32, at.RECORDS).reshape(-1, 4)
            cells = records[records[:, 2] < 0, 1]
            numbers, index = np.unique(self.space.view(np.float64)[cells], return_inverse=True)
            self.space[cells] = np.array(machine.symbols.encode([f"{n:.15g}" for n in numbers.tolist()]))[index]
        return True

    def _put(self, register: int, *columns: Array) -> None:
        while not at.put(self.space, register, columns):
            self._grow(sum(map(len, columns)))

    def _grow(self, n_wanted: int) -> None:
        old, self.space = self.space, _empty(int(_GROWTH * len(self.space)) + n_wanted + 1)
        free, limit = old[at.FREE], old[at.LIMIT]
        self.space[:free], self.space[limit : len(old)] = old[:free], old[limit:]
        self.space[at.FREE], self.space[at.LIMIT] = free if limit == len(old) else len(old), len(self.space)


def _empty(n_cells: int) -> Ints:
    if n_cells > at.MOST_CELLS:
        raise CorpusError("One text needs more than 8 GB to find its features. Cut it into shorter texts.")
    return np.empty(n_cells, np.int64)
