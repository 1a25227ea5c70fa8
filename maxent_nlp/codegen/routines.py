"""Compiling whole templates into routines, which list the features that they find in a text.

A family lists an item, which is a sequence of symbols, for each combination of its values. A rule lists a note, which
holds a tag and an amount.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from maxent_nlp.codegen.expressions import ExpressionCompiler
from maxent_nlp.codegen.loops import anchor_of, at_each_position, is_short, join_with_jumps
from maxent_nlp.engine import instructions as do
from maxent_nlp.engine import space
from maxent_nlp.engine.instructions import Instruction
from maxent_nlp.engine.machine import MAX_ELEMENTS
from maxent_nlp.engine.program import Code, Program
from maxent_nlp.templates import tree
from maxent_nlp.text.phrases import PhraseSet
from maxent_nlp.text.strings import TextEdge

MAX_COMBINATIONS = 50_000_000  # of one family: in one batch of texts, and distinct in all
_COMBINATION_COST = MAX_ELEMENTS // MAX_COMBINATIONS  # so the engine's limit on loops enforces the limit above
_AT_I = tree.Position(relative=True, offset=0)


class Family:
    """The values of a template that has one column for each combination of them."""

    def __init__(self, values: Sequence[tree.Node], condition: tree.Node | None, tagging: bool) -> None:
        self.values = tuple(values)
        self.anchor = anchor_of([*values, condition], tagging)
        self.slices = [list(_free_slices(value)) for value in values]  # by value, the slices that it runs over
        self.shortest = self.longest = len(values)  # the number of symbols in a combination
        if isinstance(values[0], tree.Ngrams):
            self.shortest, self.longest = values[0].shortest, values[0].longest


class RoutinePart(NamedTuple):
    """The code that one or more templates add to a routine."""

    anchor: int  # the stream that i runs over
    body: Code  # runs at each position of the anchor
    prologue: Code  # runs once for each text, before any body
    has_own_loop: bool = False  # the body goes over the anchor's positions by itself

    @property
    def is_costly(self) -> bool:
        """Tell whether the body may take more than linear time."""
        return _has_costly_loop(self.body)


def join_parts(parts: Sequence[RoutinePart], tagging: bool) -> Code:
    """Join the parts into a routine that lists a row for each text or, in tagging, for each token.

    A template with i sees one field at a time. One without sees them all, end to end.
    """

    def prologues(*anchors: int) -> Code:
        return [instruction for part in parts if part.anchor in anchors for instruction in part.prologue]

    def bodies(anchor: int) -> Code:
        return [item for part in parts if part.anchor == anchor and not part.has_own_loop for item in part.body]

    end_row = Instruction(do.ROW)
    if tagging:
        return prologues(space.WORDS) + at_each_position(space.WORDS, [*bodies(space.WORDS), end_row])
    for_each_field = [
        *prologues(space.WORDS, space.CHARS),
        *at_each_position(space.WORDS, bodies(space.WORDS)),
        *at_each_position(space.CHARS, bodies(space.CHARS)),
        *(instruction for part in parts if part.has_own_loop for instruction in part.body),
    ]
    return [*for_each_field, Instruction(do.ALL_FIELDS), *prologues(space.TEXTS), *bodies(space.TEXTS), end_row]


def with_condition(compiler: ExpressionCompiler, condition: tree.Node | None, body: Code) -> Code:
    """Return code that runs the body only where the condition holds."""
    if condition is None:
        return body
    return join_with_jumps(do.UNLESS, [compiler.compile_truth(condition), body])


def family_part(
    compiler: ExpressionCompiler, family: Family, condition: tree.Node | None, number: int, tagging: bool
) -> RoutinePart:
    """Compile a family with its condition. Its items carry `number`."""
    body = with_condition(compiler, condition, family_items(compiler, family, number))
    *guard, item = body
    if item.operation == do.NGRAMS and not tagging:
        # N-grams are most of the work. A single instruction can list those of a whole text, if there is no condition,
        # or if the condition only reads one register at i. That register is then the instruction's mask.
        mask = guard[0].register if guard else 0
        condition_code = guard[:-1]
        if condition_code in ([], [Instruction(do.READ, register=mask, stream=item.stream, base=space.POSITION)]):
            return RoutinePart(family.anchor, [item._replace(base=item.stream, mask=mask)], [], has_own_loop=True)
    return RoutinePart(family.anchor, body, compiler.prologue)


def family_items(
    compiler: ExpressionCompiler,
    family: Family,
    number: int,
    after_item: Callable[[list[ExpressionCompiler]], Code] = lambda value_compilers: [],
) -> Code:
    """Return code that lists an item of family `number` for each combination of the values.

    `after_item` gives code to run after each item. It gets the compiler of each value, or none at all for n-grams.
    """
    if isinstance(family.values[0], tree.Ngrams):
        return [_ngram_items(compiler, family.values[0], number), *after_item([])]

    loops = [compiler.new_loop(slices) if slices else None for slices in family.slices]
    looped_slices = [slices[0] for slices in family.slices if slices]
    innermost = replace(compiler, repeats=True) if looped_slices else compiler
    value_compilers = [innermost.inside(loop, elementwise=False) if loop else innermost for loop in loops]

    code: Code = []
    for value_compiler, value in zip(reversed(value_compilers), reversed(family.values), strict=True):
        code += _put_symbol(value_compiler, value)  # each symbol goes in front of those put before
    code[-1] = code[-1]._replace(x=number, y=len(family.values))  # the last one also lists the item
    code += after_item(value_compilers)

    has_long_slice_at_each_i = compiler.repeats and not all(map(is_short, looped_slices))
    is_costly = len(looped_slices) > 1 or has_long_slice_at_each_i or _has_costly_loop(code)
    for loop in filter(None, reversed(loops)):
        code = loop.repeat(code, cost=_COMBINATION_COST if is_costly else 0)
    return code


def _ngram_items(compiler: ExpressionCompiler, ngrams: tree.Ngrams, number: int) -> Instruction:
    """Return the instruction that lists the n-grams which begin at i."""
    operand = compiler.operands.of(tree.Token(ngrams.name, _AT_I))
    symbols = compiler.registers.symbols(operand, space.VOCABULARY)
    instruction = compiler.instruction_at(operand.location, do.NGRAMS, register=symbols, x=number, y=ngrams.longest)
    return instruction._replace(shortest=ngrams.shortest)


def _put_symbol(compiler: ExpressionCompiler, value: tree.Node) -> Code:
    """Return code that adds the symbol of a value to the item that is being built."""
    kind = compiler.operands.kind_of(value)
    if kind == "truth":  # the symbols of False and True follow those of the small numbers
        return [*compiler.compile_truth(value), Instruction(do.PUT_NUMBER, offset=do.N_SMALL_NUMBERS)]
    if kind == "number":
        return [*compiler.compile_number(value), Instruction(do.PUT_NUMBER)]
    operand = compiler.operands.of(value)
    symbols = compiler.registers.symbols(operand, space.VOCABULARY)
    return [compiler.instruction_at(operand.location, do.PUT, register=symbols)]


def rule_note(compiler: ExpressionCompiler, tag: int) -> Code:
    """Return code that lists a note of the rule's amount: its real value, or else 1. An amount of 0 is left out."""
    template = compiler.template
    amount = compiler.compile_number(template.values[0]) if template.value == "real" else compiler.constant(1)
    return [*amount, compiler.instruction_at(None, do.NOTE, x=tag, y=1)]


class RuleIndex:
    """The rules of one anchor, indexed by a literal that each needs.

    A rule is tried only where its literal stands, so a thousand rules cost little.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._unindexed: Code = []
        # An instruction that reads a register → the number that it reads → the rules to try then.
        self._cases: dict[Instruction, dict[int, Code]] = defaultdict(lambda: defaultdict(list))

    def add(self, tests: list[Code], body: Code) -> None:
        """Add a rule whose body is to run where all the tests hold."""
        tests = sorted(tests, key=len)
        indexable = [test for test in tests if _is_indexable(test)]
        if not indexable:
            self._unindexed += join_with_jumps(do.UNLESS, [*tests, body])
            return
        # Prefer a test for a word. It holds less often than one for an edge, a sign or a truth, whose numbers are low.
        key_test = min(indexable, key=lambda test: test[0].x < len(TextEdge))
        other_tests = [test for test in tests if test is not key_test]
        code = join_with_jumps(do.UNLESS, [*other_tests, body])
        for read in key_test[::2]:  # the others are its jumps
            self._cases[read._replace(x=0)][read.x] += code

    def code(self) -> Code:
        """Return the code of all the rules. This adds their jump tables to the program."""
        code = self._unindexed.copy()
        for read, cases in self._cases.items():
            distances = {}
            distance = 1  # with no case, SWITCH goes on to the next instruction, which jumps over all the cases
            for number, case in cases.items():
                distances[number + 1] = distance  # SWITCH looks up the number plus 1
                distance += len(case) + 1
            table = self._program.phrases.add(PhraseSet(distances, {}))
            code += [read._replace(operation=do.SWITCH, x=table), *join_with_jumps(do.JUMP, [[], *cases.values()])]
        return code


def _is_indexable(test: Code) -> bool:
    """Tell whether a test is only `v == a or v == b or …`, with one value v and distinct numbers."""
    reads, jumps = test[::2], test[1::2]  # `join_with_jumps` puts a jump between each two reads
    reads_one_value = reads[0].operation == do.IS and len({read._replace(x=0) for read in reads}) == 1
    return (
        reads_one_value
        and len(set(reads)) == len(reads) > len(jumps)
        and all(jump.operation == do.WHEN for jump in jumps)
    )


def _has_costly_loop(code: Code) -> bool:
    return any(instruction.operation == do.FOR and instruction.y for instruction in code)


def _free_slices(value: tree.Node) -> Iterator[tree.Slice]:
    """Yield the slices whose elements a value runs over, but not those that it counts, measures or searches."""
    match value:
        case tree.Slice():
            yield value
        case tree.Call("any" | "all" | "count" | "sum" | "mean") | tree.Call("len", (tree.Slice(),)):
            pass
        case tree.Call(_, (argument, *_)):
            yield from _free_slices(argument)
