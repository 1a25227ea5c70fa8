"""Compiling the expressions of a checked template.

The code of an expression leaves its result in the engine's `value`. A truth is 0 or 1 there, and NaN is no value.
`engine/instructions.py` says what `x` and `y` mean to each instruction.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from maxent_nlp.codegen.loops import (
    Cursor,
    Loop,
    SliceBounds,
    at_each_position,
    base_variable,
    is_short,
    join_with_jumps,
    slices_of,
    stream_of,
)
from maxent_nlp.codegen.operands import Frequencies, Literal, Operand, Operands
from maxent_nlp.codegen.registers import Registers, has_spans
from maxent_nlp.codegen.substrings import pattern_search, substring_search
from maxent_nlp.engine import instructions as do
from maxent_nlp.engine import space, steps
from maxent_nlp.engine.instructions import Instruction
from maxent_nlp.engine.program import Code, Program
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Template
from maxent_nlp.text.normalize import fold
from maxent_nlp.text.strings import StringFunction, TextEdge, number_per_string
from maxent_nlp.text.values import ASPECT_VALUES, SCOPES, SIGNED_SCOPES, TOKEN_VALUES, read_number

_LITERAL_NODES = (tree.Text, tree.Edge, tree.Items, tree.Lexicon)
_COMPARISONS = {
    "<": do.BELOW,
    "<=": do.BELOW | do.EQUAL,
    "==": do.EQUAL,
    "!=": do.BELOW | do.ABOVE,
    ">=": do.ABOVE | do.EQUAL,
    ">": do.ABOVE,
}
_MAX_TESTED_IN_TURN = 8  # the literals of a longer list are looked up in a trie
_NOT = Instruction(do.NOT)


@dataclass(frozen=True)
class ExpressionCompiler:
    """The compiler of one template's expressions. Compiling adds registers and constants to the program."""

    registers: Registers
    frequencies: Frequencies
    template: Template
    repeats: bool  # whether the code will run more than once for a text
    prologue: Code = field(default_factory=list)  # collects the code that must run first, once for each text
    cursors: Mapping[SliceBounds, Cursor] = field(default_factory=dict)  # of the slices of the enclosing loops
    elementwise: bool = False  # inside any, all, count or sum, where even len(…) reads one element

    @property
    def operands(self) -> Operands:
        return self.registers.operands

    @property
    def program(self) -> Program:
        return self.registers.program

    def new_loop(self, slices: Sequence[tree.Slice]) -> Loop:
        return Loop(self.program, slices)

    def inside(self, loop: Loop, *, elementwise: bool) -> "ExpressionCompiler":
        """Return a compiler for the body of a loop, where each of the loop's slices stands for its current element."""
        return replace(self, repeats=True, cursors={**self.cursors, **loop.cursors}, elementwise=elementwise)

    def instruction_at(
        self, node: tree.Token | tree.Slice | None, operation: int, *, register: int = 0, x: int = 0, y: int = 0
    ) -> Instruction:
        """Return an instruction that reads where the node points. With no node, it reads the whole text's value."""
        if node is None:
            return Instruction(operation, x=x, y=y, register=register, stream=space.TEXTS, base=space.TEXTS)
        stream = stream_of(node.name)
        if isinstance(node, tree.Slice):
            base, step = self.cursors[node.start, node.stop]
            return Instruction(operation, x=x, y=y, register=register, stream=stream, base=base, step=step)
        base = base_variable(node.at, stream)
        return Instruction(operation, x=x, y=y, register=register, stream=stream, base=base, offset=node.at.offset)

    def compile_truth(self, node: tree.Node) -> Code:
        """Return code that gives 1 where the node holds, and 0 elsewhere."""
        match node:
            case tree.Truth(value):
                return self.constant(value)
            case tree.Not(part):
                return [*self.compile_truth(part), _NOT]
            case tree.And(parts) | tree.Or(parts):
                cheapest_first = sorted(map(self.compile_truth, parts), key=len)
                return join_with_jumps(do.UNLESS if isinstance(node, tree.And) else do.WHEN, cheapest_first)
            case tree.Token(name) | tree.Slice(name) if SCOPES.get(name) == "truth":
                return self._scope_equals(node, 1)
            case tree.Token("shared") | tree.Slice("shared") if self.operands.is_row_value("shared"):
                return [self.instruction_at(node, do.READ_WHOLE, register=self.registers.shared())]
            case tree.Token() | tree.Slice():
                return self._user_attribute(node, bool, missing=False)
            case tree.Call("any", (body,)):
                return self._reduce_slices(body, is_any=True)
            case tree.Call("all", (body,)):
                return [*self._reduce_slices(tree.Not(body), is_any=True), _NOT]
            case tree.Call("matches", (value, tree.Text(pattern))):
                return self._matches(value, pattern)
            case tree.Call("contains", (value, entries)):
                return self._contains(value, entries)
            case tree.Compare("==", tree.Slice() as part, tree.Items() as items):
                return self._equals_sequence(part, items)
            case tree.Compare("==", tree.Token(name) as token, tree.Number(-1 | 0 | 1 as sign)) if (
                name in SIGNED_SCOPES
            ):
                return self._scope_equals(token, int(sign))
            case tree.Compare(operator, left, right):
                return self._compare(operator, left, right)
            case tree.In(item, container):
                return self._is_in(item, container)
        raise AssertionError(f"not a truth: {node}")

    def compile_number(self, node: tree.Node) -> Code:
        """Return code that gives the node's value as a number. A text is parsed, and gives NaN if it is no number."""
        match node:
            case tree.Number(number):
                return self.constant(number)
            case tree.Call("count" | "sum", (body,)):
                return self._reduce_slices(body, is_any=False)
            case tree.Call("mean", (body,)):
                return self._mean(body)
            case tree.Call("score", (value, tree.Lexicon(name))):
                return self._score(value, name)
            case tree.Call("len", (tree.Slice() as part,)) if not self.elementwise:
                return self.new_loop([part]).size()
            case tree.Call("len", (value,)):
                return self._string_length(value)
            case tree.Call("freq", (value,)):
                return self._frequency(value)
            case tree.Call("number", (value,)):
                return self.compile_number(value)
            case tree.Call("bucket", (value, tree.Items(items))):
                edges = _numbers_among(items)
                first = self.program.add_constants(*edges)
                return [*self.compile_number(value), Instruction(do.RANK, x=first, y=first + len(edges))]
            case tree.Token(name) | tree.Slice(name) if name in SCOPES and self.operands.kind_of(node) != "text":
                read = do.READ if name == "clause" else do.READ_WHOLE
                return [self.instruction_at(node, read, register=self.registers.scope(name))]
            case tree.Token(name) | tree.Slice(name) if name in ASPECT_VALUES and self.operands.is_row_value(name):
                return [self.instruction_at(node, do.READ, register=self.registers.distances(name))]
            case tree.Token() | tree.Slice() if self.operands.kind_of(node) != "text":
                return self._user_attribute(node, _as_number, missing=math.nan)
        if isinstance(node, tree.Field):
            self.operands.numeric_fields.add(node.name)
        return self._apply_to_strings(self.operands.unnormalized(node), "number", read_number, missing=math.nan)

    def constant(self, number: float) -> Code:
        """Return code that gives this number."""
        return [Instruction(do.CONSTANT, x=self.program.add_constants(number))]

    def phrase_length(self, operand: Operand, container: tree.Node) -> Instruction:
        """Return an instruction that gives the length of the longest entry that begins at the operand, or 0."""
        key = operand.name, container
        phrases = self.registers.phrase_set(key, lambda: self.operands.phrases(operand, container))
        symbols = self.registers.symbols(operand, space.LITERALS)
        return self.instruction_at(operand.location, do.PHRASE, register=symbols, x=phrases)

    # Values that are read from a register

    def _scope_equals(self, node: tree.Token | tree.Slice, value: int) -> Code:
        return [self.instruction_at(node, do.IS, register=self.registers.scope(node.name), x=value)]

    def _score(self, value: tree.Node, lexicon: str) -> Code:
        operand = self.operands.of(value)
        key = "scores", operand.name, lexicon
        scores = self.registers.phrase_set(key, lambda: self.operands.score_phrases(operand, lexicon))
        symbols = self.registers.symbols(operand, space.LITERALS)
        return [self.instruction_at(operand.location, do.SCORE, register=symbols, x=scores)]

    def _string_length(self, value: tree.Node) -> Code:
        operand = self.operands.of(value)
        if not has_spans(operand):
            return self._apply_to_strings(operand, "len", len, missing=math.nan)
        spans = self.registers.spans(operand)
        return [self.instruction_at(operand.location, do.SPAN, register=spans, x=self.program.new_variables(2))]

    def _frequency(self, value: tree.Node) -> Code:
        operand = self.operands.of(value)
        counts = self.frequencies.get(operand.name, {})
        return self._apply_to_strings(operand, ("freq", operand.name), lambda text: counts.get(text, 0), missing=0.0)

    def _matches(self, value: tree.Node, pattern: str) -> Code:
        operand = self.operands.of(value)
        if operand.normalized:
            pattern = fold(pattern)
        key = "matches", pattern
        return self._read_function_of(operand, key, lambda: StringFunction(operand.function, pattern_search(pattern)))

    def _contains(self, value: tree.Node, container: tree.Node) -> Code:
        operand = self.operands.comparable(value)

        def derive() -> StringFunction:
            entries = self.operands.entries(container)
            forms = operand.literal_forms([entry for entry in entries if isinstance(entry, str)])
            last_forms = forms[-len(entries) :]  # one for each entry
            return StringFunction(operand.function, substring_search(last_forms))

        return self._read_function_of(operand, ("contains", container), derive)

    def _user_attribute(
        self, node: tree.Token | tree.Slice, convert: Callable[[object], float], missing: float
    ) -> Code:
        """Read an attribute that the user registered, as a truth or a number. Edges and None give `missing`."""

        def compute(values: Sequence[object]) -> list[float]:
            return [missing if value is None or type(value) is TextEdge else convert(value) for value in values]

        operand = self.operands.of(node)
        return self._read_function_of(
            operand, convert, lambda: StringFunction(TOKEN_VALUES[node.name].function, compute)
        )

    def _apply_to_strings(
        self, operand: Operand, key: Hashable, function: Callable[[str], float], missing: float
    ) -> Code:
        """Read a function of the operand's string. Where there is no string, the result is `missing`."""
        return self._read_function_of(operand, key, lambda: number_per_string(operand.function, function, missing))

    def _read_function_of(self, operand: Operand, key: Hashable, derive: Callable[[], StringFunction]) -> Code:
        """Read a number that Python computes once for each distinct string. `key` identifies the computation."""
        numbers = self.registers.numbers(operand, key, derive, self.template)
        return [self.instruction_at(operand.location, do.READ, register=numbers)]

    # Comparisons

    def _compare(self, operator: str, left: tree.Node, right: tree.Node) -> Code:
        left_kind = self.operands.kind_of(left)
        kinds = {left_kind, self.operands.kind_of(right)}
        if isinstance(right, tree.Edge) and left_kind in ("number", "truth"):
            return self.constant(False)
        if kinds & {"number", "truth"} or operator != "==":
            compile_side = self.compile_truth if "truth" in kinds else self.compile_number
            return self._compare_numbers(compile_side(left), operator, [compile_side(right)])
        if isinstance(right, _LITERAL_NODES):
            return self._is_in(left, right)
        return self._compare_strings(left, do.SAME, right)

    def _compare_numbers(self, left: Code, operator: str, alternatives: Sequence[Code]) -> Code:
        """Test whether `left <operator> right` holds for any `right` among the alternatives."""
        if [instruction.operation for right in alternatives for instruction in right] == [do.CONSTANT]:
            return [*left, alternatives[0][0]._replace(operation=do.COMPARE_CONSTANT, y=_COMPARISONS[operator])]
        saved = self.program.new_variables(1)
        tests = [[*right, Instruction(do.COMPARE, x=saved, y=_COMPARISONS[operator])] for right in alternatives]
        any_holds = join_with_jumps(do.WHEN, tests or [self.constant(False)])
        return [*left, Instruction(do.SAVE, x=saved), *any_holds]

    def _compare_strings(self, left: tree.Node, operation: int, right: tree.Node) -> Code:
        """Test whether the right string is the SAME as the left one, or is WITHIN it. Both strings may vary."""
        first, second = self.operands.comparable(left), self.operands.comparable(right)
        saved = self.program.new_variables(2)  # the start and the length of the first string
        return [
            self.instruction_at(first.location, do.SPAN, register=self.registers.spans(first), x=saved),
            self.instruction_at(second.location, operation, register=self.registers.spans(second), x=saved),
        ]

    def _is_in(self, item: tree.Node, container: tree.Node) -> Code:
        """Test membership in a slice, a list or a lexicon. With any other container, test for a substring."""
        if isinstance(container, tree.Slice):
            return self.compile_truth(tree.Call("any", (tree.Compare("==", container, item),)))
        if not isinstance(container, _LITERAL_NODES):
            if isinstance(item, tree.Text):
                return self._contains(container, item)
            part, whole = self.operands.comparable(item), self.operands.comparable(container)
            if whole.location is None:  # to search a whole text at each position would take quadratic time
                return [self.instruction_at(part.location, do.READ, register=self.registers.is_part_of(part, whole))]
            return self._compare_strings(container, do.WITHIN, item)
        if self.operands.kind_of(item) == "number" and isinstance(container, tree.Items):
            number = self.compile_number(item)
            constants = [self.constant(listed) for listed in _numbers_among(container.items)]
            return self._compare_numbers(number, "==", constants)
        return self._is_among_literals(self.operands.comparable(item), container)

    def _is_among_literals(self, operand: Operand, container: tree.Node) -> Code:
        singles, longer = self.operands.phrases(operand, container)
        if 0 < len(singles) <= _MAX_TESTED_IN_TURN and not longer and not isinstance(container, tree.Lexicon):
            register = self.registers.symbols(operand, space.LITERALS)
            tests = [[self.instruction_at(operand.location, do.IS, register=register, x=symbol)] for symbol in singles]
            return join_with_jumps(do.WHEN, tests)
        return [self.phrase_length(operand, container)._replace(y=1)]  # with y, it tells only whether a phrase begins

    def _equals_sequence(self, part: tree.Slice, items: tree.Items) -> Code:
        """Test whether a slice has just these items, in order. An item of several tokens stands for all of them."""
        loop = self.new_loop([part])
        operand = self.operands.of(part)
        expected = _split_into_tokens(operand, self.operands.entries(items))
        register = self.registers.symbols(operand, space.LITERALS)
        read_first = self.inside(loop, elementwise=True).instruction_at(part, do.IS, register=register)
        token_tests = []
        for offset, token in enumerate(expected):
            symbols, _ = self.operands.symbols(operand, [token])
            alternatives = [[read_first._replace(x=symbol, offset=offset)] for symbol in symbols]
            token_tests.append(join_with_jumps(do.WHEN, alternatives))
        length_test = self._compare_numbers(loop.size(), "==", [self.constant(len(expected))])
        return join_with_jumps(do.UNLESS, [length_test, *token_tests])

    # any, all, count, sum and mean

    def _reduce_slices(self, body: tree.Node, *, is_any: bool) -> Code:
        """Add up the body over the elements of its slices, which counts them if the body is a truth.

        With `is_any`, only test whether the body holds for some element.
        """
        if self.repeats and not any(map(tree.uses_i, tree.walk(body))):  # it is the same each time, so it is done once
            saved = self.program.new_variables(1)
            once = replace(self, repeats=False)._reduce_slices(body, is_any=is_any)
            self.prologue.extend([*once, Instruction(do.SAVE, x=saved)])
            return [Instruction(do.FETCH, x=saved)]
        slices = slices_of(body)
        loop = self.new_loop(slices)
        is_sum = self.operands.kind_of(body) == "number"
        is_quadratic = self.repeats and not is_short(slices[0])
        reads_i = any(isinstance(node, tree.Token) and node.at.relative for node in tree.walk(body))
        if is_quadratic and len(slices) == 1 and not is_sum and not reads_i:
            count = loop.total(self._running_totals(body, slices[0]))
            return [*count, _NOT, _NOT] if is_any else count  # `not not count` is 0 or 1

        compiler = self.inside(loop, elementwise=True)
        element = compiler.compile_number(body) if is_sum else compiler.compile_truth(body)
        cost = int(is_quadratic)
        if is_any:
            leave_loop = Instruction(do.WHEN, x=1)
            return loop.repeat([*element, leave_loop], cost)
        total = self.program.new_variables(1)
        add_up = loop.repeat([*element, Instruction(do.ADD, x=total)], cost)
        return [*self.constant(0), Instruction(do.SAVE, x=total), *add_up, Instruction(do.FETCH, x=total)]

    def _mean(self, body: tree.Node) -> Code:
        """Divide the body's total over the elements of its slices by their number. With none, there is no value."""
        total = self.program.new_variables(1)
        size = self.new_loop(slices_of(body)).size()
        add_up = self._reduce_slices(body, is_any=False)
        return [*add_up, Instruction(do.SAVE, x=total), *size, Instruction(do.DIVIDE, x=total)]

    def _running_totals(self, body: tree.Node, part: tree.Slice) -> int:
        """Have the prologue test the body once at each position, and return the register of the running count.

        The count over any slice is then one subtraction.
        """
        stream = stream_of(part.name)
        at_i = Cursor(base=space.POSITION, step=space.ZERO)
        compiler = replace(self, cursors={(part.start, part.stop): at_i}, elementwise=True)
        totals = self.program.add_step(steps.TOTALS, detail=stream)
        accumulate = [*compiler.compile_truth(body), compiler.instruction_at(part, do.ACCUMULATE, register=totals)]
        self.prologue.extend(at_each_position(stream, accumulate))
        return totals


def _split_into_tokens(operand: Operand, entries: Sequence[Literal]) -> list[Literal]:
    """Return the entries with each that is not one token replaced by its tokens."""
    if operand.split_entries is None:
        return list(entries)
    tokens_by_entry = operand.split_entries([entry for entry in entries if isinstance(entry, str)])
    tokens: list[Literal] = []
    for entry in entries:
        tokens.extend(tokens_by_entry.get(entry, [entry]) if isinstance(entry, str) else [entry])
    return tokens


def _numbers_among(items: Iterable[tree.Node]) -> list[float]:
    return [item.value for item in items if isinstance(item, tree.Number)]


def _as_number(value: object) -> float:
    return read_number(str(int(value) if isinstance(value, bool) else value))
