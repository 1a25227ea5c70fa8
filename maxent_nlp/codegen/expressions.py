"""Checked trees to instructions, which leave the result in the program's `value`."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from maxent_nlp.codegen.loops import Loop, at_each_place, is_short, jump_over, slices_of, stream_of
from maxent_nlp.codegen.operands import Frequencies, Operand
from maxent_nlp.codegen.registers import Columns, has_spans
from maxent_nlp.codegen.substrings import containing, matching
from maxent_nlp.engine import instructions as do
from maxent_nlp.engine import space, steps
from maxent_nlp.engine.instructions import Instruction
from maxent_nlp.engine.program import Code
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Template
from maxent_nlp.text.normalize import fold
from maxent_nlp.text.strings import Beyond, Derived, derive_scalar
from maxent_nlp.text.values import SCOPES, SIGNS, TOKEN_VALUES, read_number

LITERALS = (tree.Text, tree.Edge, tree.Items, tree.Lexicon)
_SIGNS = {"<": do.BELOW, "==": do.EQUAL, ">": do.ABOVE}
_SIGNS |= {"<=": do.BELOW | do.EQUAL, ">=": do.ABOVE | do.EQUAL, "!=": do.BELOW | do.ABOVE}
_MOST_LISTED = 8  # literals that are tested one by one
_NOT = Instruction(do.NOT)


@dataclass(frozen=True)
class Expressions:
    """For one template."""

    columns: Columns
    frequencies: Frequencies
    template: Template
    repeats: bool  # whether the code will run more than once for a text
    prologue: Code = field(default_factory=list)  # what must run first, once for each text
    elements: Mapping[Any, tuple[int, int]] = field(default_factory=dict)  # by slice: two variables to add up
    elementwise: bool = False  # inside any, all, count or sum, where even len(…) reads one element

    def kind(self, node: tree.Node) -> str:
        return self.columns.operands.kind_of(node)

    def inside(self, loop: Loop, elementwise: bool) -> "Expressions":
        return replace(self, repeats=True, elements={**self.elements, **loop.elements}, elementwise=elementwise)

    def at(
        self, node: tree.Token | tree.Slice | None, operation: int, register: int = 0, x: int = 0, y: int = 0
    ) -> Instruction:
        """An instruction that reads where the node points; with none, at the text."""
        if node is None:
            return Instruction(operation, x, y, register, space.TEXTS, space.TEXTS)
        stream = stream_of(node.name)
        if isinstance(node, tree.Slice):
            return Instruction(operation, x, y, register, stream, *self.elements[node.start, node.stop])
        base = space.AT if node.at.relative else stream + (node.at.offset < 0)
        return Instruction(operation, x, y, register, stream, base, offset=node.at.offset)

    def loop(self, slices: Sequence[tree.Slice]) -> Loop:
        return Loop(self.columns.program, slices)

    def truth(self, node: tree.Node) -> Code:
        operands = self.columns.operands
        match node:
            case tree.Truth(value):
                return self._constant(value)
            case tree.Not(part):
                return [*self.truth(part), _NOT]
            case tree.And(parts) | tree.Or(parts):
                codes = sorted(map(self.truth, parts), key=len)  # the cheapest first
                return jump_over(do.UNLESS if isinstance(node, tree.And) else do.WHEN, codes)
            case tree.Token(name) | tree.Slice(name) if SCOPES.get(name) == "truth":
                return [self.at(node, do.IS, self.columns.scope(name), 1)]
            case tree.Token() | tree.Slice():
                return self._attribute(node, bool, False)
            case tree.Call("any", (body,)):
                return self._over_slices(body, is_any=True)
            case tree.Call("all", (body,)):
                return [*self._over_slices(tree.Not(body), is_any=True), _NOT]
            case tree.Call("matches", (value, tree.Text(pattern))):
                operand = operands.of(value)
                pattern = fold(pattern) if operand.normalized else pattern
                return self._read(operand, ("matches", pattern), lambda: Derived(operand.derived, matching(pattern)))
            case tree.Call("contains", (value, entries)):
                return self._contains(value, entries)
            case tree.Compare("==", tree.Slice() as whole, tree.Items() as items):
                return self._equals_sequence(whole, items)
            case tree.Compare("==", tree.Token(name) as token, tree.Number(-1 | 0 | 1 as wanted)) if name in SIGNS:
                return [self.at(token, do.IS, self.columns.scope(name), int(wanted))]
            case tree.Compare(sign, left, right):
                return self._compare(sign, left, right)
            case tree.In(item, container):
                return self._is_in(item, container)
        raise AssertionError(f"not a truth: {node}")

    def number(self, node: tree.Node) -> Code:
        columns, operands, program = self.columns, self.columns.operands, self.columns.program
        match node:
            case tree.Number(number):
                return self._constant(number)
            case tree.Call("count" | "sum", (body,)):
                return self._over_slices(body, is_any=False)
            case tree.Call("score", (value, tree.Lexicon(name))):
                operand = operands.of(value)
                scores = columns.phrase_set(("scores", operand.name, name), lambda: operands.scores(operand, name))
                return [self.at(operand.at, do.SCORE, columns.symbols(operand, space.LITERALS), scores)]
            case tree.Call("len", (tree.Slice() as part,)) if not self.elementwise:
                return self.loop([part]).size()
            case tree.Call("len", (value,)):
                if has_spans(operand := operands.of(value)):
                    return [self.at(operand.at, do.SPAN, columns.spans(operand), program.variables(2))]
                return self._scalar(operand, "len", len, math.nan)
            case tree.Call("freq", (value,)):
                operand = operands.of(value)
                counts = self.frequencies.get(operand.name, {})
                return self._scalar(operand, ("freq", operand.name), lambda string: counts.get(string, 0), 0.0)
            case tree.Call("number", (value,)):
                return self.number(value)
            case tree.Call("bucket", (value, tree.Items(items))):
                first = program.constant(*_numbers(items))
                return [*self.number(value), Instruction(do.RANK, first, first + len(_numbers(items)))]
            case tree.Token(name) | tree.Slice(name) if name in SCOPES and self.kind(node) != "text":
                return [self.at(node, do.READ if name == "clause" else do.READ_WHOLE, columns.scope(name))]
            case tree.Token() | tree.Slice() if self.kind(node) != "text":
                return self._attribute(node, _as_number, math.nan)
        return self._scalar(operands.as_typed(node), "number", read_number, math.nan)

    def phrase_length(self, operand: Operand, container: tree.Node) -> Instruction:
        """Of the longest entry that begins at the operand, or 0."""
        columns = self.columns
        phrases = columns.phrase_set((operand.name, container), lambda: columns.operands.phrases(operand, container))
        return self.at(operand.at, do.PHRASE, columns.symbols(operand, space.LITERALS), phrases)

    def _constant(self, number: float) -> Code:
        return [Instruction(do.CONSTANT, self.columns.program.constant(number))]

    def _read(self, operand: Operand, key: Hashable, make: Callable[[], Derived]) -> Code:
        return [self.at(operand.at, do.READ, self.columns.numbers(operand, key, make, self.template))]

    def _scalar(self, operand: Operand, key: Hashable, function: Callable[[str], Any], otherwise: float) -> Code:
        return self._read(operand, key, lambda: derive_scalar(operand.derived, function, otherwise))

    def _attribute(self, node: tree.Token | tree.Slice, convert: Callable[[Any], Any], otherwise: Any) -> Code:
        """A user's own, as a truth or a number."""

        def compute(values: list[Any]) -> list[Any]:
            return [otherwise if value is None or type(value) is Beyond else convert(value) for value in values]

        return self._read(
            self.columns.operands.of(node), convert, lambda: Derived(TOKEN_VALUES[node.name].derived, compute)
        )

    def _compared(self, first: Code, sign: str, others: Iterable[Code]) -> Code:
        """Whether the first number stands so to any of the others."""
        saved = self.columns.program.variables(1)
        tests = [[*other, Instruction(do.COMPARE, saved, _SIGNS[sign])] for other in others]
        return [*first, Instruction(do.SAVE, saved), *jump_over(do.WHEN, tests or [self._constant(False)])]

    def _compare(self, sign: str, left: tree.Node, right: tree.Node) -> Code:
        kinds = {self.kind(left), self.kind(right)}
        if isinstance(right, tree.Edge) and self.kind(left) in ("number", "truth"):
            return self._constant(False)
        if kinds & {"number", "truth"} or sign != "==":
            read = self.truth if "truth" in kinds else self.number
            return self._compared(read(left), sign, [read(right)])
        return self._is_in(left, right) if isinstance(right, LITERALS) else self._pair(left, do.SAME, right)

    def _pair(self, left: tree.Node, operation: int, right: tree.Node) -> Code:
        """A test between two strings that both may vary."""
        first, second = map(self.columns.operands.comparable, (left, right))
        saved, spans = self.columns.program.variables(2), self.columns.spans
        return [self.at(first.at, do.SPAN, spans(first), saved), self.at(second.at, operation, spans(second), saved)]

    def _is_in(self, item: tree.Node, container: tree.Node) -> Code:
        if isinstance(container, tree.Slice):
            return self.truth(tree.Call("any", (tree.Compare("==", container, item),)))
        if not isinstance(container, LITERALS):
            is_literal = isinstance(item, tree.Text)
            return self._contains(container, item) if is_literal else self._pair(container, do.WITHIN, item)
        if self.kind(item) == "number" and isinstance(container, tree.Items):
            return self._compared(self.number(item), "==", map(self._constant, _numbers(container.items)))
        operand = self.columns.operands.comparable(item)
        singles, longer = self.columns.operands.phrases(operand, container)
        if singles and not longer and not isinstance(container, tree.Lexicon) and len(singles) <= _MOST_LISTED:
            symbols = self.columns.symbols(operand, space.LITERALS)
            return jump_over(do.WHEN, [[self.at(operand.at, do.IS, symbols, symbol)] for symbol in singles])
        return [self.phrase_length(operand, container)._replace(y=1)]

    def _contains(self, value: tree.Node, container: tree.Node) -> Code:
        operand = self.columns.operands.comparable(value)

        def make() -> Derived:
            entries = self.columns.operands.entries(container)
            spelled = operand.spellings([entry for entry in entries if isinstance(entry, str)])
            return Derived(operand.derived, containing(spelled[-len(entries) :]))

        return self._read(operand, ("contains", container), make)

    def _equals_sequence(self, whole: tree.Slice, items: tree.Items) -> Code:
        operands, loop = self.columns.operands, self.loop([whole])
        operand, typed = operands.of(whole), operands.entries(items)
        parted: Any = operand.split([entry for entry in typed if isinstance(entry, str)]) if operand.split else {}
        entries = [part for entry in typed for part in parted.get(entry, [entry])]
        test = self.inside(loop, True).at(whole, do.IS, self.columns.symbols(operand, space.LITERALS))
        tests = [
            jump_over(
                do.WHEN, [[test._replace(x=symbol, offset=n)] for symbol in operands.symbols(operand, [entry])[0]]
            )
            for n, entry in enumerate(entries)
        ]
        return jump_over(do.UNLESS, [self._compared(loop.size(), "==", [self._constant(len(entries))]), *tests])

    def _over_slices(self, body: tree.Node, is_any: bool) -> Code:
        """For how many of its slices' lined-up elements the body holds; or, if it is a number, its sum over them."""
        program, slices, is_sum = self.columns.program, slices_of(body), self.kind(body) == "number"
        loop, is_long = self.loop(slices), self.repeats and not is_short(slices[0])
        reads_i = any(isinstance(node, tree.Token) and node.at.relative for node in tree.walk(body))
        if is_long and not (is_sum or reads_i or slices[1:]):  # then the body is tested once for each token
            stream, (key,) = stream_of(slices[0].name), loop.elements
            inside = replace(self, elements={key: (space.AT, space.ZERO)}, elementwise=True)
            totals = program.step(steps.TOTALS, detail=stream)
            self.prologue.extend(
                at_each_place(stream, [*inside.truth(body), inside.at(slices[0], do.ACCUMULATE, totals)])
            )
            return loop.total(totals) + [_NOT, _NOT] * is_any
        inside = self.inside(loop, elementwise=True)
        each = inside.number(body) if is_sum else inside.truth(body)
        if is_any:
            return loop.around([*each, Instruction(do.WHEN, 1)], int(is_long))
        total = program.variables(1)
        summing = loop.around([*each, Instruction(do.ADD, total)], int(is_long))
        return [*self._constant(0), Instruction(do.SAVE, total), *summing, Instruction(do.FETCH, total)]


def _numbers(items: Iterable[tree.Node]) -> list[float]:
    return [item.value for item in items if isinstance(item, tree.Number)]


def _as_number(value: Any) -> float:
    return read_number(str(int(value) if isinstance(value, bool) else value))
