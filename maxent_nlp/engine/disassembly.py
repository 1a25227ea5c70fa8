"""A program as text for people to read. `str(program)` gives it.

A line of a routine has an address, an operation, and the operands that the operation uses. `-> 7` is a jump to the
address 7. Registers are named for what they hold: `word.symbol` has each word's number in the vocabulary, and
`word.literal` its number among the literals. Other variables are numbered in the order in which they appear.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from itertools import islice

import numpy as np

from maxent_nlp.engine import instructions as do
from maxent_nlp.engine import steps
from maxent_nlp.engine.instructions import ABOVE, BELOW, EQUAL, Instruction
from maxent_nlp.engine.space import CHARS, POSITION, RAW, REGISTER, STOP, TEXTS, VOCABULARY, WORD, WORDS, ZERO
from maxent_nlp.engine.steps import Step
from maxent_nlp.runtime.trie_kernels import SYMBOL_BITS
from maxent_nlp.text.phrases import Phrases
from maxent_nlp.text.strings import TextEdge
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.values import SCOPE_REGISTERS

_MAX_SHOWN = 3  # phrases of a set
_SIGNS = {BELOW: "<", EQUAL: "==", ABOVE: ">", BELOW | EQUAL: "<=", ABOVE | EQUAL: ">=", BELOW | ABOVE: "!="}
_STREAMS = {WORDS: "words", CHARS: "chars", TEXTS: "texts"}
_OPERATIONS = (
    *("PUT", "NGRAMS", "IS", "SWITCH", "READ", "READ_WHOLE", "PHRASE", "SCORE", "ACCUMULATE", "NOTE", "SPAN", "SAME"),
    *("WITHIN", "UNLESS", "NEXT", "FOR", "PLACES", "ROW", "NOT", "WHEN", "JUMP", "CONSTANT", "SAVE", "FETCH", "ADD"),
    *("COMPARE", "RANK", "PUT_NUMBER", "BEGIN", "SLICE", "SIZE", "TOTAL", "END", "ALL_FIELDS", "DIVIDE"),
    "COMPARE_CONSTANT",
)
_OPERATION_NAMES = {getattr(do, name): name for name in _OPERATIONS}


class Disassembler:
    """Lists the parts of one program. List its inputs, steps and routines in that order, for each adds names."""

    def __init__(self, literals: Symbols, phrases: Phrases, constants: Sequence[float]) -> None:
        self._literals = literals.values()
        self._constants = constants
        # `tables` is cached, so it is read from a copy: the program may not be finished.
        self._phrase_keys, _, _, self._phrase_lengths, self._phrase_values = copy(phrases).tables
        self._scope_registers: set[int] = set()  # these hold plain numbers, where others hold symbols
        self._n_named: Counter[str] = Counter()
        self._names = {RAW: "raw", WORD: "word", POSITION: "i"}
        for stream, name in _STREAMS.items():
            self._names[stream] = f"{name}.start"
            self._names[stream + STOP] = f"{name}.stop"
        self._names[TEXTS] = "text"

    def list_inputs(self, registers: Iterable[int], has_normal_form: bool) -> list[str]:
        """Return the lines for the tokens, and for these registers that Python fills."""
        rows = [("raw", "the tokens as typed")]
        if has_normal_form:
            rows.append(("word", "their normal forms"))
        rows += [(self._name(register, "input"), "computed in Python") for register in registers]
        return ["inputs", *_aligned(rows, "  ")]

    def list_steps(self, program_steps: Sequence[Step]) -> list[str]:
        """Return the lines for the steps, with a heading if there are any."""
        rows = [self._describe_step(step) for step in program_steps]
        return ["steps", *_aligned(rows, " = ")] if rows else []

    def list_routines(self, code: Sequence[Instruction], main: int, costly: Collection[int]) -> Iterator[list[str]]:
        """Yield the lines of each routine. `main` and `costly` are the entry points of those that are marked so."""
        lines: list[str] = []
        for address, instruction in enumerate(code):
            if not lines:
                heading = "costly routine" if address in costly else "routine"
                lines.append("main routine" if address == main else heading)
            name = _OPERATION_NAMES[instruction.operation]
            lines.append(f"{address:4}  {name:<10} {self._operands(address, instruction)}".rstrip())
            if instruction.operation == do.END:
                yield lines
                lines = []

    def _describe_step(self, step: Step) -> tuple[str, str]:
        """Name a step's target. Return that name, and what the step computes."""
        kind, target, source, detail = step
        match kind:
            case steps.SHAPE:
                name, action = "shape", f"SHAPE {self._names[source]}"
            case steps.AFFIX:
                affix = "prefix" if detail > 0 else "suffix"
                name = f"{self._names[source]}.{affix}{abs(detail)}"
                action = f"AFFIX {self._names[source]}, {affix} of {abs(detail)}"
            case steps.FIND:
                suffix, symbol_set = ("symbol", "vocabulary") if detail == VOCABULARY else ("literal", "literals")
                name = f"{self._names[source]}.{suffix}"
                action = f"FIND {self._names[source]} in the {symbol_set}"
            case steps.CHARACTER_VALUE:
                name, action = f"char_{detail}", f"CHARACTER_VALUE value {detail}"
            case steps.TOTALS:
                name, action = self._name(target, "totals"), f"TOTALS over {_STREAMS[detail]}"
            case steps.DISTANCES:
                name, unit = ("aspect_clause", self._names[detail]) if detail else ("distance", "words")
                action = f"DISTANCES from {self._names[source]}, in {unit}"
            case _:
                scopes = {target + REGISTER * n: scope for n, scope in enumerate(SCOPE_REGISTERS)}
                self._names |= scopes
                self._scope_registers |= scopes.keys()
                return ", ".join(SCOPE_REGISTERS), f"SCOPES {self._names[source]}, roles {self._phrase_set(detail)}"
        self._names[target] = name
        return name, action

    def _operands(self, address: int, instruction: Instruction) -> str:
        operation = instruction.operation
        if operation in (do.PUT, do.PUT_NUMBER, do.NGRAMS, do.NOTE):
            return self._record_operands(instruction)
        if operation <= do.WITHIN:
            return self._reading_operands(address, instruction)
        if operation in (do.PLACES, do.BEGIN, do.SLICE, do.FOR, do.NEXT, do.SIZE, do.TOTAL):
            return self._loop_operands(address, instruction)
        return self._plain_operands(address, instruction)

    def _record_operands(self, instruction: Instruction) -> str:
        """Show the operands of an operation that lists records."""
        x, y = instruction.x, instruction.y
        if instruction.operation == do.NOTE:
            position = "" if instruction.stream == TEXTS else f" at {self._position(instruction)}"
            condition = ", if value is not 0" if y else ""
            return f"tag {x}{position}{condition}"
        if instruction.operation == do.NGRAMS:
            onwards = "" if instruction.base == POSITION else ":"
            mask = f" where {self._names[instruction.mask]}" if instruction.mask else ""
            source = f"{self._names[instruction.register]}[{self._position(instruction)}{onwards}]"
            return f"{source}{mask}, items of {instruction.shortest} to {y} in family {x}"
        if instruction.operation == do.PUT:
            source = self._cell(instruction)
        else:
            source = "as a truth" if instruction.offset else "as a number"
        return f"{source}, item of {y} in family {x}" if y else source

    def _reading_operands(self, address: int, instruction: Instruction) -> str:
        """Show the operands of any other operation that reads a register at a position."""
        cell, x = self._cell(instruction), instruction.x
        match instruction.operation:
            case do.IS:
                return f"{cell} == {self._whole_number(instruction.register, x)}"
            case do.SWITCH:
                cases = [
                    f"{self._whole_number(instruction.register, key - 1)} {_jump(address, self._phrase_values[node])}"
                    for (key,), node in self._phrases_under(x).items()
                ]
                return f"{cell}: {', '.join(cases)}"
            case do.PHRASE:
                return f"{cell} {'in' if instruction.y else 'length in'} {self._phrase_set(x)}"
            case do.SCORE:
                return f"{cell} in {self._phrase_set(x, with_scores=True)}"
            case do.SPAN:
                return f"{self._name(x, 'span')} = {cell}"
            case do.SAME:
                return f"{cell} == {self._name(x, 'span')}"
            case do.WITHIN:
                return f"{cell} in {self._name(x, 'span')}"
        return cell

    def _loop_operands(self, address: int, instruction: Instruction) -> str:
        x, y = instruction.x, instruction.y
        if instruction.operation == do.PLACES:
            return f"i over {_STREAMS[instruction.stream]}"
        loop = self._name(instruction.step, "loop")
        match instruction.operation:
            case do.SLICE:
                start, stop = self._sum([instruction.base], instruction.offset), self._sum([x], y)
                name = self._name(instruction.register, "slice")
                return f"{name} = {_STREAMS[instruction.stream]}[{start}:{stop}] in {loop}"
            case do.FOR:
                cost = f", cost {y:d}" if y else ""
                return f"{loop}{cost}, if empty {_jump(address, x)}"
            case do.NEXT:
                return f"{loop} {_jump(address, x)}"
            case do.TOTAL:
                return self._cell(instruction)
        return loop

    def _plain_operands(self, address: int, instruction: Instruction) -> str:
        """Show the operands of a jump, or of an operation on `value`."""
        x, y = instruction.x, instruction.y
        match instruction.operation:
            case do.UNLESS | do.WHEN | do.JUMP:
                return _jump(address, x)
            case do.CONSTANT:
                return _number(self._constants[x])
            case do.SAVE | do.FETCH | do.ADD:
                return self._name(x, "saved")
            case do.DIVIDE:
                return f"{self._name(x, 'saved')} / value"
            case do.COMPARE_CONSTANT:
                return f"value {_SIGNS[y]} {_number(self._constants[x])}"
            case do.COMPARE:
                return f"{self._name(x, 'saved')} {_SIGNS[y]} value"
            case do.RANK:
                return f"among {', '.join(map(_number, self._constants[x:y]))}"
        return ""

    def _name(self, variable: int, role: str) -> str:
        """Return a variable's name. One that has none yet is named for its role, such as loop_0."""
        if variable not in self._names:
            self._names[variable] = f"{role}_{self._n_named[role]}"
            self._n_named[role] += 1
        return self._names[variable]

    def _cell(self, instruction: Instruction) -> str:
        return f"{self._names[instruction.register]}[{self._position(instruction)}]"

    def _position(self, instruction: Instruction) -> str:
        return self._sum([instruction.base, instruction.step], instruction.offset)

    def _sum(self, variables: Sequence[int], number: int) -> str:
        """Show the sum of some variables and a number, without the terms that are 0."""
        names = "+".join(self._name(variable, "variable") for variable in variables if variable != ZERO)
        if not names:
            return str(number)
        return f"{names}{number:+}" if number else names

    def _whole_number(self, register: int, number: int) -> str:
        """Show a number that this register is compared with."""
        return str(number) if register in self._scope_registers else self._phrase([number])

    def _phrase(self, symbols: Sequence[int]) -> str:
        literals = [self._literals[symbol] for symbol in symbols]
        return " ".join(literal.name if isinstance(literal, TextEdge) else repr(literal) for literal in literals)

    def _phrase_set(self, root: int, with_scores: bool = False) -> str:
        """Show the first few phrases of a set."""
        phrases = self._phrases_under(root)
        scores = self._phrase_values.view(np.float64)
        shown = [
            f"{self._phrase(symbols)}: {_number(scores[node])}" if with_scores else self._phrase(symbols)
            for symbols, node in islice(phrases.items(), _MAX_SHOWN)
        ]
        if len(phrases) > _MAX_SHOWN:
            shown.append(f"and {len(phrases) - _MAX_SHOWN:,} more")
        return "{" + ", ".join(shown) + "}"

    def _phrases_under(self, root: int) -> dict[tuple[int, ...], int]:
        """Return the phrases of a set, each with its node. The nodes of a set follow its root, parents first."""
        paths: dict[int, tuple[int, ...]] = {root: ()}
        for node in range(root + 1, len(self._phrase_lengths)):
            parent, symbol = divmod(int(self._phrase_keys[node]), 1 << SYMBOL_BITS)
            if parent not in paths:
                break
            paths[node] = (*paths[parent], symbol)
        return {path: node for node, path in paths.items() if self._phrase_lengths[node]}


def _aligned(rows: Sequence[tuple[str, str]], separator: str) -> list[str]:
    """Return lines of a name and a text. The texts line up, except after a list of several names."""
    width = max((len(name) for name, _ in rows if "," not in name), default=0)
    return [f"  {name:<{width}}{separator}{text}" for name, text in rows]


def _jump(address: int, distance: int) -> str:
    return f"-> {address + 1 + distance}"


def _number(number: float) -> str:
    return f"{number:.15g}"
