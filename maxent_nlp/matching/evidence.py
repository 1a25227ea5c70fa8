"""Templates as routines that also note which parts of the text they have matched."""

from dataclasses import replace

from maxent_nlp.codegen.expressions import Expressions
from maxent_nlp.codegen.loops import jump_over, slices_of
from maxent_nlp.codegen.registers import Columns
from maxent_nlp.codegen.routines import Piece, family_items, guarded, routine
from maxent_nlp.engine import instructions as do
from maxent_nlp.engine import space
from maxent_nlp.engine.instructions import Instruction
from maxent_nlp.engine.program import Code
from maxent_nlp.features.extractor import Extractor, FeatureBlock
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import OPINIONS

# The tags of notes. Those of one occurrence end with its PLACE. A run's value is its length.
PLACE, WORD_RUN, CHARACTER_RUN, FIRST_SEARCH = range(4)
_LITERALS = (tree.Text, tree.Items, tree.Lexicon)
_MAY_BE_CUT = -1  # marks the loops that only look for evidence


class Evidence:
    """A routine for each block. Every item is of family 0."""

    def __init__(self, extractor: Extractor) -> None:
        self._extractor, columns = extractor, Columns(extractor.operands)
        self.program = columns.program
        self.searches: list[tree.Call] = []  # of the whole text, by their tags
        self.entries = {
            block: self._routine(extractor.expressions(columns, block), block) for block in extractor.blocks
        }

    def _routine(self, expressions: Expressions, block: FeatureBlock) -> int:
        condition, family = block.condition, block.family
        place = Instruction(do.NOTE, PLACE, stream=block.anchor, base=space.AT)
        deciding = self._deciding(condition, expressions, True) if condition else []
        if family:

            def evidence(readers: list[Expressions]) -> Code:
                code = deciding.copy() if readers else []
                for reader, value, slices in zip(readers, family.values, family.slices, strict=False):
                    code += _run(reader, slices[0]) if slices else self._read(value, reader)
                return [*code, place]

            body = family_items(expressions, family, 0, evidence)
        elif block.template.value == "real":
            value = block.template.values[0]
            body = guarded(expressions, _is_not_zero(value), [*deciding, *self._read(value, expressions), place])
        else:
            body = [*deciding, place]
        code = routine([Piece(block.anchor, guarded(expressions, condition, body), expressions.prologue)], False)
        return self.program.routine(
            [one._replace(y=one.y == _MAY_BE_CUT) if one.operation == do.FOR else one for one in code]
        )

    def _deciding(self, node: tree.Node, expressions: Expressions, wanted: bool) -> Code:
        """What the tests that hold have matched, if the node is `wanted`."""
        if isinstance(node, tree.Not):
            return self._deciding(node.part, expressions, not wanted)
        if isinstance(node, tree.And | tree.Or):
            code = [one for part in node.parts for one in self._deciding(part, expressions, wanted)]
        else:
            code = self._read(node, expressions) if wanted else []
        return code and jump_over(do.UNLESS if wanted else do.WHEN, [expressions.truth(node), code])

    def _read(self, node: tree.Node, expressions: Expressions) -> Code:
        match node:
            case tree.Call("sum", (body,)):
                return self._read(tree.Call("count", (_is_not_zero(body),)), expressions)
            case tree.Call("any" | "all" | "count", (body,)):
                loop = expressions.loop(slices_of(body))
                return loop.around(self._deciding(body, expressions.inside(loop, True), True), _MAY_BE_CUT)
            case tree.In(item, tree.Slice() as part):
                return self._read(tree.Call("any", (tree.Compare("==", part, item),)), expressions)
            case tree.Compare("==", tree.Slice() as part, tree.Items()):
                loop = expressions.loop([part])
                return _run(expressions.inside(loop, True), part, loop.size())
            case tree.In(tree.Token() | tree.Slice() as item, entries) | tree.Compare(
                "==", tree.Token() | tree.Slice() as item, entries
            ) if isinstance(entries, _LITERALS) and expressions.kind(item) == "text":
                return _run(expressions, item, [expressions.phrase_length(self._extractor.operands.of(item), entries)])
            case tree.In(tree.Text() as wanted, tree.Field("text") as text):
                return self._read(tree.Call("contains", (text, wanted)), expressions)
            case tree.Call("contains" | "matches", (tree.Field("text"), wanted)) if isinstance(wanted, _LITERALS):
                self.searches.append(node)
                return [expressions.at(None, do.NOTE, x=FIRST_SEARCH + len(self.searches) - 1)]
            case tree.Token("valence") | tree.Slice("valence"):
                word = self._extractor.operands.of(replace(node, name="word"))
                lengths = [None, *([expressions.phrase_length(word, tree.Lexicon(name))] for name in OPINIONS)]
                return [one for length in lengths for one in _run(expressions, node, length)]
            case tree.Slice() if not expressions.elementwise:
                return []  # measured, not read
            case tree.Token() | tree.Slice():
                return _run(expressions, node)
        return [one for child in tree.children(node) for one in self._read(child, expressions)]


def _run(expressions: Expressions, node: tree.Token | tree.Slice, length: Code | None = None) -> Code:
    """A note of the positions from the node's on: one, or as many as `length` gives."""
    note = expressions.at(node, do.NOTE, x=CHARACTER_RUN if node.name == "char" else WORD_RUN, y=1)
    return [*(length or expressions.truth(tree.Truth(True))), note]


def _is_not_zero(node: tree.Node) -> tree.Node:
    return tree.Compare("!=", node, tree.Number(0))
