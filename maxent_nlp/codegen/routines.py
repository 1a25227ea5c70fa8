"""Families and rules as instructions that list what they find."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from typing import NamedTuple

from maxent_nlp.codegen.expressions import Expressions
from maxent_nlp.codegen.loops import anchor_of, at_each_place, is_short, jump_over
from maxent_nlp.engine import instructions as do
from maxent_nlp.engine import space
from maxent_nlp.engine.instructions import Instruction
from maxent_nlp.engine.machine import MOST_ELEMENTS
from maxent_nlp.engine.program import Code, Program
from maxent_nlp.templates import tree
from maxent_nlp.text.phrases import PhraseSet

MOST_COMBINATIONS = 50_000_000  # of one family: in one batch of texts, and distinct in all
HERE = tree.Position(True, 0)


class Family:
    """A template with one column for each combination of its values."""

    def __init__(self, values: Sequence[tree.Node], condition: tree.Node | None, tagging: bool) -> None:
        self.values, self.anchor = tuple(values), anchor_of([*values, condition], tagging)
        self.slices = [list(_free_slices(value)) for value in values]
        self.shortest = self.longest = len(values)
        if isinstance(first := values[0], tree.Ngrams):
            self.shortest, self.longest = first.shortest, first.longest


class Piece(NamedTuple):
    """Part of a routine."""

    anchor: int
    body: Code  # for each place of the anchor
    prologue: Code  # for each text, first

    @property
    def is_costly(self) -> bool:
        return any(one.operation == do.FOR and one.y for one in self.body)


def routine(pieces: Sequence[Piece], tagging: bool) -> Code:
    """It lists a row for each text or, in tagging, for each token."""
    bodies: dict[int, Code] = {space.WORDS: [], space.CHARS: [], space.TEXTS: []}
    for piece in pieces:
        bodies[piece.anchor] += piece.body
    prologue, row = [one for piece in pieces for one in piece.prologue], Instruction(do.ROW)
    if tagging:
        return prologue + at_each_place(space.WORDS, [*bodies[space.WORDS], row])
    once = bodies.pop(space.TEXTS)
    return [*prologue, *(one for stream, body in bodies.items() for one in at_each_place(stream, body)), *once, row]


def guarded(expressions: Expressions, condition: tree.Node | None, body: Code) -> Code:
    return body if condition is None else jump_over(do.UNLESS, [expressions.truth(condition), body])


def family_piece(
    expressions: Expressions, family: Family, condition: tree.Node | None, number: int, tagging: bool
) -> Piece:
    """N-grams are most of the work, so where one column decides, a single instruction lists those of a whole text."""
    body = guarded(expressions, condition, family_items(expressions, family, number))
    *test, item = body
    reads = test and Instruction(do.READ, register=test[0].register, stream=item.stream, base=space.AT)
    if item.operation == do.NGRAMS and not tagging and test[:-1] in ([], [reads]):
        return Piece(space.TEXTS, [item._replace(base=item.stream, mask=test[0].register if test else 0)], [])
    return Piece(family.anchor, body, expressions.prologue)


def family_items(
    expressions: Expressions, family: Family, number: int, then: Callable[[list[Expressions]], Code] | None = None
) -> Code:
    """An item for each combination. `then` gives what follows each, from what each value is read with."""
    first = family.values[0]
    if isinstance(first, tree.Ngrams):
        operand = expressions.columns.operands.of(tree.Token(first.name, HERE))
        symbols = expressions.columns.symbols(operand, space.VOCABULARY)
        item = expressions.at(operand.at, do.NGRAMS, symbols, number, family.longest)._replace(shortest=family.shortest)
        return [item, *(then([]) if then else [])]
    loops = [expressions.loop(slices) if slices else None for slices in family.slices]
    free = [slices[0] for slices in family.slices if slices]
    is_costly = len(free) > 1 or (expressions.repeats and not all(map(is_short, free)))
    within = replace(expressions, repeats=True) if free else expressions
    readers = [within.inside(loop, elementwise=False) if loop else within for loop in loops]
    code = [*chain.from_iterable(map(_put, readers[::-1], family.values[::-1]))]
    code[-1] = code[-1]._replace(x=number, y=len(family.values))
    code += then(readers) if then else []
    is_costly |= Piece(0, code, []).is_costly
    for loop in filter(None, loops[::-1]):
        code = loop.around(code, MOST_ELEMENTS // MOST_COMBINATIONS * is_costly)
    return code


def _put(expressions: Expressions, node: tree.Node) -> Code:
    kind = expressions.kind(node)
    if kind == "truth":
        return [*expressions.truth(node), Instruction(do.PUT_NUMBER, offset=do.N_SMALL_NUMBERS)]
    if kind == "number":
        return [*expressions.number(node), Instruction(do.PUT_NUMBER)]
    operand = expressions.columns.operands.of(node)
    return [expressions.at(operand.at, do.PUT, expressions.columns.symbols(operand, space.VOCABULARY))]


def rule_note(expressions: Expressions, tag: int) -> Code:
    """A note of the rule's amount."""
    template = expressions.template
    amount = expressions.number(template.values[0]) if template.value == "real" else expressions.truth(tree.Truth(True))
    return [*amount, expressions.at(None, do.NOTE, x=tag, y=1)]


class RuleIndex:
    """Rules of one anchor. One that needs a literal is tried only where that stands, so a thousand cost little."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._always: Code = []
        self._by_read: dict[Instruction, dict[int, Code]] = defaultdict(lambda: defaultdict(list))

    def add(self, tests: list[Code], body: Code) -> None:
        """The body is to run where all the tests hold."""
        tests = sorted(tests, key=len)
        keys = [test for test in tests if _is_choice(test)]
        if not keys:
            self._always += jump_over(do.UNLESS, [*tests, body])
            return
        key = min(keys, key=lambda test: test[0].x < 2)  # a word is rarer than an edge, a sign or a truth
        code = jump_over(do.UNLESS, [*(test for test in tests if test is not key), body])
        for one in key[::2]:
            self._by_read[one._replace(x=0)][one.x] += code

    def code(self) -> Code:
        code = self._always.copy()
        for read, cases in self._by_read.items():
            starts = accumulate([len(case) + 1 for case in cases.values()], initial=1)
            table = self._program.phrases.add(PhraseSet(dict(zip([n + 1 for n in cases], starts, strict=False)), {}))
            code += [read._replace(operation=do.SWITCH, x=table), *jump_over(do.JUMP, [[], *cases.values()])]
        return code


def _is_choice(test: Code) -> bool:
    """Whether it only asks if one read gives one of some numbers."""
    reads, jumps = test[::2], test[1::2]
    is_one_read = reads[0].operation == do.IS and len({one._replace(x=0) for one in reads}) == 1
    return is_one_read and len(set(reads)) == len(reads) > len(jumps) and all(one.operation == do.WHEN for one in jumps)


def _free_slices(node: tree.Node) -> Iterator[tree.Slice]:
    """The slices whose elements the value runs over, as against those that it counts, measures or searches."""
    match node:
        case tree.Slice():
            yield node
        case tree.Call("any" | "all" | "count" | "sum") | tree.Call("len", (tree.Slice(),)):
            pass
        case tree.Call(_, (argument, *_)):
            yield from _free_slices(argument)
