"""What parts of templates come to, at every place of a batch."""

from collections.abc import Iterator, Sequence

from maxent_nlp.codegen.expressions import Expressions
from maxent_nlp.codegen.routines import Piece, routine
from maxent_nlp.engine.instructions import NOTE
from maxent_nlp.engine.machine import Batch, Machine
from maxent_nlp.engine.program import Code
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.templates import tree
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens


def probe(
    expressions: Expressions, nodes: Sequence[tree.Node], anchor: int, tokens: Tokens
) -> Iterator[tuple[Floats, Ints]]:
    """For each node, its value at every place and the position that it reads. `expressions` has a program of its own.

    A slice gives its length and its first position. A text gives only its position.
    """
    program = expressions.columns.program
    codes = [_noted(expressions, node) for node in nodes]
    entries = [program.routine(routine([Piece(anchor, code, expressions.prologue)], False)) for code in codes]
    batch = Batch(Machine(program, Symbols()), tokens)
    return (batch.run(entry).notes()[1:] for entry in entries)


def _noted(expressions: Expressions, node: tree.Node) -> Code:
    if isinstance(node, tree.Slice):
        loop = expressions.loop([node])
        return [*loop.size(), expressions.inside(loop, True).at(node, NOTE)]
    kind = expressions.kind(node)
    code = expressions.truth(node) if kind == "truth" else expressions.number(node) if kind == "number" else []
    return [*code, expressions.at(node if isinstance(node, tree.Token) else None, NOTE)]
