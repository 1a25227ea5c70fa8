"""Compiling templates into routines that also list their evidence: the parts of the text that they matched."""

from dataclasses import replace
from functools import partial

from maxent_nlp.codegen.expressions import ExpressionCompiler
from maxent_nlp.codegen.loops import join_with_jumps, slices_of
from maxent_nlp.codegen.registers import Registers
from maxent_nlp.codegen.routines import Family, RoutinePart, family_items, join_parts, with_condition
from maxent_nlp.engine import instructions as do
from maxent_nlp.engine import space
from maxent_nlp.engine.instructions import Instruction
from maxent_nlp.engine.program import Code
from maxent_nlp.features.extractor import Extractor, FeatureBlock
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import OPINION_LEXICONS
from maxent_nlp.text.values import LEAD_LENGTH

# The tags of notes. The notes of a feature's evidence come first, and then one that ends the occurrence.
OCCURRENCE = 0  # its position is where i stood
WORD_RUN, CHARACTER_RUN = 1, 2  # its position is the run's first, and its value is the run's length
LEAD = 3  # its position is a token, and its value is how many tokens before that negate, weaken or strengthen it
FIRST_SEARCH = 4  # the tag FIRST_SEARCH + n stands for whatever `searches[n]` finds

_STRING_LITERALS = (tree.Text, tree.Items, tree.Lexicon)
_EVIDENCE_LOOP = -1  # a temporary cost, which marks the loops that only look for evidence


class EvidenceProgram:
    """A program with a routine for each block of an extractor. Every item that a routine lists is of family 0."""

    def __init__(self, extractor: Extractor) -> None:
        registers = Registers(extractor.operands)
        self.program = registers.program
        self.searches: list[tree.Call] = []  # the calls of contains(…) and matches(…) on the whole text
        self.entry_points = {
            block: self._add_routine(extractor.compiler_for(registers, block), block) for block in extractor.blocks
        }

    def _add_routine(self, compiler: ExpressionCompiler, block: FeatureBlock) -> int:
        """Add the routine of a block to the program, and return its entry point."""
        end_occurrence = Instruction(do.NOTE, x=OCCURRENCE, stream=block.anchor, base=space.POSITION)
        of_condition = self._deciding_evidence(compiler, block.condition, outcome=True) if block.condition else []
        if block.family:
            after_item = partial(self._item_evidence, block.family, of_condition, end_occurrence)
            body = family_items(compiler, block.family, number=0, after_item=after_item)
        elif block.template.value == "real":
            value = block.template.values[0]
            notes = [*of_condition, *self._evidence(compiler, value), end_occurrence]
            body = with_condition(compiler, _is_not_zero(value), notes)
        else:
            body = [*of_condition, end_occurrence]
        part = RoutinePart(block.anchor, with_condition(compiler, block.condition, body), compiler.prologue)
        return self.program.add_routine(_limit_evidence_loops(join_parts([part], tagging=False)))

    def _item_evidence(
        self, family: Family, of_condition: Code, end_occurrence: Instruction, value_compilers: list[ExpressionCompiler]
    ) -> Code:
        """Return the code that follows each item of a family."""
        if isinstance(family.values[0], tree.Ngrams):  # the matcher finds an n-gram from its position and its length
            return [end_occurrence]
        code = of_condition.copy()
        for compiler, value, slices in zip(value_compilers, family.values, family.slices, strict=True):
            code += _note_run(compiler, slices[0]) if slices else self._evidence(compiler, value)
        return [*code, end_occurrence]

    def _deciding_evidence(self, compiler: ExpressionCompiler, node: tree.Node, outcome: bool) -> Code:
        """Return code that notes the evidence of the true tests in a condition, where the condition has `outcome`."""
        if isinstance(node, tree.Not):
            return self._deciding_evidence(compiler, node.part, not outcome)
        code: Code = []
        if isinstance(node, tree.And | tree.Or):
            for part in node.parts:
                code += self._deciding_evidence(compiler, part, outcome)
        elif outcome:
            code = self._evidence(compiler, node)
        if not code:
            return []
        return join_with_jumps(do.UNLESS if outcome else do.WHEN, [compiler.compile_truth(node), code])

    def _evidence(self, compiler: ExpressionCompiler, node: tree.Node) -> Code:
        """Return code that notes the parts of the text which an expression reads."""
        match node:
            case tree.Call("sum" | "mean", (body,)) if compiler.operands.kind_of(body) != "truth":
                return self._evidence(compiler, tree.Call("count", (_is_not_zero(body),)))
            case tree.Call("any" | "all" | "count" | "mean", (body,)):
                loop = compiler.new_loop(slices_of(body))
                of_element = self._deciding_evidence(compiler.inside(loop, elementwise=True), body, outcome=True)
                return loop.repeat(of_element, cost=_EVIDENCE_LOOP)
            case tree.In(item, tree.Slice() as part):
                return self._evidence(compiler, tree.Call("any", (tree.Compare("==", part, item),)))
            case tree.Compare("==", tree.Slice() as part, tree.Items()):
                loop = compiler.new_loop([part])
                return _note_run(compiler.inside(loop, elementwise=True), part, length=loop.size())
            case tree.In(item, entries) | tree.Compare("==", item, entries) if (
                isinstance(item, tree.Token | tree.Slice)
                and isinstance(entries, _STRING_LITERALS)
                and compiler.operands.kind_of(item) == "text"
            ):
                return _note_run(compiler, item, length=[compiler.phrase_length(compiler.operands.of(item), entries)])
            case tree.In(tree.Text() as substring, tree.Field("text") as text):
                return self._evidence(compiler, tree.Call("contains", (text, substring)))
            case tree.Call("contains" | "matches", (tree.Field("text"), sought)) if isinstance(
                sought, _STRING_LITERALS
            ):
                tag = FIRST_SEARCH + len(self.searches)
                self.searches.append(node)
                return [compiler.instruction_at(None, do.NOTE, x=tag)]
            case tree.Token("valence" | "degree") | tree.Slice("valence" | "degree"):
                return _note_opinion(compiler, node) + _note_lead(compiler, node)
            case tree.Slice() if not compiler.elementwise:
                return []  # only its length is used
            case tree.Token("negated") | tree.Slice("negated"):
                return _note_run(compiler, node) + _note_lead(compiler, node)
            case tree.Token() | tree.Slice():
                return _note_run(compiler, node)
        return [instruction for child in tree.children(node) for instruction in self._evidence(compiler, child)]


def _note_run(compiler: ExpressionCompiler, node: tree.Token | tree.Slice, length: Code | None = None) -> Code:
    """Return code that notes a run of positions from the node's on: one, or as many as the code `length` gives."""
    tag = CHARACTER_RUN if node.name == "char" else WORD_RUN
    note_unless_empty = compiler.instruction_at(node, do.NOTE, x=tag, y=1)
    return [*(length or compiler.constant(1)), note_unless_empty]


def _note_opinion(compiler: ExpressionCompiler, node: tree.Token | tree.Slice) -> Code:
    """Return code that notes the node's token, and the whole of any opinion phrase that begins there."""
    word = compiler.operands.of(replace(node, name="word"))
    lengths = [compiler.phrase_length(word, tree.Lexicon(name)) for name in OPINION_LEXICONS]
    code = _note_run(compiler, node)
    for length in lengths:
        code += _note_run(compiler, node, length=[length])
    return code


def _note_lead(compiler: ExpressionCompiler, node: tree.Token | tree.Slice) -> Code:
    """Return code that notes the negator and the degree words that bear on the node's token, with what lies between."""
    if compiler.operands.kind_of(node) == "text":  # a column of the corpus has the name of a scope
        return []
    read_length = compiler.instruction_at(node, do.READ_WHOLE, register=compiler.registers.scope(LEAD_LENGTH))
    return [read_length, compiler.instruction_at(node, do.NOTE, x=LEAD)]


def _limit_evidence_loops(code: Code) -> Code:
    """Give a cost to the loops that look for evidence, and to no others. The engine cuts short only those with one."""
    return [
        instruction._replace(y=int(instruction.y == _EVIDENCE_LOOP)) if instruction.operation == do.FOR else instruction
        for instruction in code
    ]


def _is_not_zero(node: tree.Node) -> tree.Node:
    return tree.Compare("!=", node, tree.Number(0))
