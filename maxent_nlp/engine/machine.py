"""Running a program over batches: its tables for one vocabulary, and the parts of steps that need Python."""

from itertools import chain

import numpy as np

from maxent_nlp.engine import tables
from maxent_nlp.engine.characters import CharacterTable
from maxent_nlp.engine.forest import Forest
from maxent_nlp.engine.instructions import N_SMALL_NUMBERS
from maxent_nlp.engine.program import Program
from maxent_nlp.engine.records import CELL, IS_UNNAMED, N_SYMBOLS, RECORD_SIZE, Records
from maxent_nlp.engine.space import (
    CELL_BYTES,
    CHAR_STARTS,
    CHARS,
    COLUMNS,
    ENTRY_POINT,
    FREE,
    LIMIT,
    LOOP_COST,
    LOOP_LIMIT,
    MAX_CELLS,
    N_FIELDS,
    RAW,
    RECORDS,
    REGISTER,
    ROW_STARTS,
    SEEN,
    STOP,
    TEXT_STARTS,
    VALUES,
    VOCABULARY,
    WORD,
    WORDS,
    batch_characters,
    column,
    put,
    spans_in,
)
from maxent_nlp.engine.steps import CHARACTER_VALUE, EXECUTE, FIND, LOOK_UP, Step, advance
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.jobs import job_of
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.text.characters import KINDS, NORMAL_FORMS
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens

MAX_ELEMENTS = 500_000_000  # the most that one routine's costly loops may cost in a batch
_NO_FOREST = Forest.of(np.zeros(0, np.int32), [])
_GROWTH = 1.5  # of a space that is too small
_SECONDS_PER_LOOP_ELEMENT = 3e-6  # in the interpreter
_CELL_BITS = 8 * CELL_BYTES
_NUMBER_NAMES = [*map(str, range(-N_SMALL_NUMBERS, N_SMALL_NUMBERS)), "False", "True"]


class Machine:
    """A program that is ready to run with one vocabulary. Threads may share it.

    With `indexed`, kernels look the symbols up, and `symbols` must be frozen. Otherwise Python does.
    """

    def __init__(self, program: Program, symbols: Symbols, forest: Forest = _NO_FOREST, indexed: bool = False) -> None:
        self.program = program
        self.symbols = symbols
        self.is_indexed = indexed
        self.steps = [*program.steps, Step(EXECUTE), Step(LOOK_UP)]
        self.characters = CharacterTable([value(symbols) for value in program.character_values])
        self.n_reserved = program.n_variables + forest.trie.size // _CELL_BITS + 1  # cells, for the variables and SEEN
        self._n_totalled = len(forest.modes)
        self._tables = self._pack_tables(forest)

    def _pack_tables(self, forest: Forest) -> Ints:
        program = self.program
        keys, slots, shift, lengths, values = program.phrases.tables
        variables = {tables.PHRASE_SHIFT: shift, tables.FOREST_SHIFT: forest.trie.shift, tables.N_NOTED: forest.n_noted}
        columns: dict[int, Array] = {
            tables.STEPS: np.array(self.steps, np.int64),
            tables.CODE: np.fromiter(chain.from_iterable(program.code), np.int32),
            tables.CONSTANTS: np.array(program.constants, np.float64),
            tables.NUMBER_SYMBOLS: np.array(self.symbols.encode(_NUMBER_NAMES), np.int64),
            tables.PHRASE_KEYS: keys,
            tables.PHRASE_SLOTS: slots,
            tables.PHRASE_LENGTHS: lengths,
            tables.PHRASE_VALUES: values,
            tables.FOREST_KEYS: forest.trie.keys,
            tables.FOREST_SLOTS: forest.trie.slots,
            tables.FOREST_ROOTS: forest.roots,
            tables.FOREST_FIRST_NODES: forest.first_nodes,
            tables.FOREST_COLUMNS: forest.columns,
            tables.FOREST_MODES: forest.modes,
        }
        if self.is_indexed:
            for symbol_set in {step.detail for step in program.steps if step.kind == FIND}:
                for n, array in enumerate(self.symbols_of(symbol_set).tables()):
                    columns[tables.index_register(symbol_set) + REGISTER * n] = array
        return tables.pack_tables(variables, columns)

    def shared_arrays(self) -> tables.PlainSharedArrays:
        """Return the fields of a `SharedArrays`. Ask again after adding characters."""
        return self._tables, KINDS, NORMAL_FORMS, self.characters.rows, self.characters.values

    def symbols_of(self, symbol_set: int) -> Symbols:
        """Return the symbols that VOCABULARY or LITERALS stands for."""
        return self.symbols if symbol_set == VOCABULARY else self.program.literals

    def new_space(self, n_free: int) -> Ints:
        """Return a space that is set to run the main routine. It has `n_free` cells besides those for the totals."""
        space = _empty_space(self.n_reserved + self._n_totalled + n_free)
        space[: self.n_reserved] = 0
        space[SEEN], space[SEEN + STOP] = CELL_BYTES * self.program.n_variables, CELL_BYTES * self.n_reserved
        space[FREE], space[LIMIT] = self.n_reserved, len(space)
        space[ENTRY_POINT] = self.program.main
        space[LOOP_LIMIT] = MAX_CELLS
        space[N_FIELDS] = 1
        return space

    def matrix(self, tokens: Tokens, dtype: type, n_columns: int) -> Matrix:
        """Run the main routine on the tokens, and return the matrix of the features that are in the forest."""
        batch = Batch(self, tokens, dtype)
        batch.run(self.program.main)
        return batch.look_up(n_columns)


class Batch:
    """A batch of tokens in a space, with its columns filled, on which routines can run. The space grows as needed.

    `dtype` is the type of the values of its matrix.
    """

    def __init__(self, machine: Machine, tokens: Tokens, dtype: type = np.float32) -> None:
        program = machine.program
        self._machine = machine
        self._dtype = dtype
        self._space = machine.new_space(_estimate_cells(program, tokens))
        # Training never repays compiling a composite, so its calls must not count as a server's.
        self._advance = advance if machine.is_indexed else advance.interpreted
        self._loop_elements = 0.0  # what the costly loops of all routines will visit
        self._put_inputs(tokens)
        self._take_steps(0, len(program.steps))
        self._end_of_columns = self._space[FREE]
        self._refuse_costly_loops()

    def run(self, entry_point: int, loop_limit: int = MAX_CELLS) -> Records:
        """Run the routine at this address. Each of its costly loops stops after `loop_limit` elements."""
        space = self._space
        space[FREE], space[LIMIT] = self._end_of_columns, len(space)
        space[ENTRY_POINT] = entry_point
        space[LOOP_LIMIT] = loop_limit
        execute_step = len(self._machine.program.steps)
        with job_of(self._loop_elements * _SECONDS_PER_LOOP_ELEMENT):  # these can make a large job of one text
            self._take_steps(execute_step, execute_step + 1)
        return Records(self._record_table(), self._column(np.int64, ROW_STARTS), self._space)

    def look_up(self, n_columns: int) -> Matrix:
        """Look the last routine's records up in the forest, and return their matrix."""
        n_steps = len(self._machine.steps)
        self._take_steps(n_steps - 1, n_steps)
        starts = self._column(np.int64, ROW_STARTS).copy()
        columns = self._column(np.int32, COLUMNS).copy()
        values = self._column(self._dtype, VALUES).copy()
        return Matrix(starts, columns, values, n_columns)

    def _put_inputs(self, tokens: Tokens) -> None:
        program, words = self._machine.program, tokens.words
        self._put(RAW, *words.raw)
        self._put(TEXT_STARTS, words.field_starts)
        self._space[N_FIELDS] = words.n_fields
        if program.needs_normal_form:
            self._put(WORD, *words.normalized.words)
            self._put(CHAR_STARTS, words.normalized.text_starts)
        for register, fill in program.inputs.items():
            self._put(register, *fill(tokens, self._machine.symbols))

    def _refuse_costly_loops(self) -> None:
        """Count what each costly routine would cost, by a run with its loops cut short. Raise if it is too much."""
        for entry_point, make_error in self._machine.program.costly_routines:
            self.run(entry_point, loop_limit=1)
            cost = self._space.view(np.float64)[LOOP_COST]
            if cost > MAX_ELEMENTS:
                raise make_error()
            self._loop_elements += cost

    def _take_steps(self, first: int, stop: int) -> None:
        """Take the steps first:stop, and give them more room or Python's help whenever they ask."""
        while first < stop:
            space = self._space
            shared_arrays = self._machine.shared_arrays()
            first = int(self._advance(first, stop, space, space.view(self._dtype), shared_arrays))
            if first < 0:
                first = ~first
                self._grow(0)
            elif first < stop and self._help(self._machine.steps[first]):
                first += 1

    def _help(self, step: Step) -> bool:
        """Do in Python what a step needs. Return whether that finishes it; if not, it must be taken again."""
        machine, space = self._machine, self._space
        if step.kind == CHARACTER_VALUE:
            machine.characters.add(batch_characters(space))
            return False
        if step.kind == FIND:
            strings = spans_in(space.view(np.int32), space, step.source)
            self._put(step.target, machine.symbols_of(step.detail).encode_spans(strings))
        else:
            self._name_numbers()
        return True

    def _name_numbers(self) -> None:
        """Replace each unnamed number that the routine has listed with its symbol."""
        records = self._record_table()
        cells = records[records[:, N_SYMBOLS] == IS_UNNAMED, CELL]
        numbers, inverse = np.unique(self._space.view(np.float64)[cells], return_inverse=True)
        symbols = self._machine.symbols.encode([f"{number:.15g}" for number in numbers.tolist()])
        self._space[cells] = np.array(symbols)[inverse]

    def _record_table(self) -> Ints:
        return self._column(np.int32, RECORDS).reshape(-1, RECORD_SIZE)

    def _column(self, dtype: type, register: int) -> Array:
        return column(self._space.view(dtype), self._space, register)

    def _put(self, register: int, *columns: Array) -> None:
        while not put(self._space, register, columns):
            self._grow(sum(map(len, columns)))

    def _grow(self, n_wanted: int) -> None:
        """Move to a larger space, with at least `n_wanted` more cells. Every cell in use keeps its position."""
        old = self._space
        free, limit = old[FREE], old[LIMIT]
        self._space = space = _empty_space(int(_GROWTH * len(old)) + n_wanted + 1)
        space[:free] = old[:free]
        space[limit : len(old)] = old[limit:]
        space[FREE] = free if limit == len(old) else len(old)  # unused cells must be one run
        space[LIMIT] = len(space)


def _estimate_cells(program: Program, tokens: Tokens) -> int:
    """Return roughly how many free cells a batch needs."""
    n_words, n_codes = tokens.words.size, len(tokens.words.raw.codes)
    word_symbols = n_words * program.n_symbols[WORDS]
    char_symbols = n_codes * program.n_symbols[CHARS]
    column_cells = (3 * len(program.steps) + 20) * n_words + 4 * n_codes + 8 * len(tokens.words.field_starts)
    record_cells = 4 * word_symbols + 2 * char_symbols
    spare_cells = 4096
    return column_cells + record_cells + spare_cells


def _empty_space(n_cells: int) -> Ints:
    if n_cells > MAX_CELLS:
        raise CorpusError("One text needs more than 8 GB to find its features. Cut it into shorter texts.")
    return np.empty(n_cells, np.int64)
