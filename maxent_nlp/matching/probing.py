"""Evaluating parts of a template at every position of a batch."""

from collections.abc import Iterator, Sequence

from maxent_nlp.codegen.expressions import ExpressionCompiler
from maxent_nlp.codegen.routines import RoutinePart, join_parts
from maxent_nlp.engine.instructions import NOTE
from maxent_nlp.engine.machine import Batch, Machine
from maxent_nlp.engine.program import Code
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.templates import tree
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens


def probe(
    compiler: ExpressionCompiler, nodes: Sequence[tree.Node], anchor: int, tokens: Tokens
) -> Iterator[tuple[Floats, Ints]]:
    """Yield two arrays for each node: its value with i at every position of `anchor`, and the position that it reads.

    A slice gives its length and its first position. A text gives only its position.
    `compiler` must have a program of its own, because routines are added to it.
    """
    program = compiler.program
    bodies = [_note_value(compiler, node) for node in nodes]
    parts = [RoutinePart(anchor, body, compiler.prologue) for body in bodies]
    entry_points = [program.add_routine(join_parts([part], tagging=False)) for part in parts]
    batch = Batch(Machine(program, Symbols()), tokens)
    notes = (batch.run(entry_point).notes() for entry_point in entry_points)
    return ((values, positions) for _, values, positions in notes)


def _note_value(compiler: ExpressionCompiler, node: tree.Node) -> Code:
    """Return code that lists a note of the node's value and position."""
    if isinstance(node, tree.Slice):
        loop = compiler.new_loop([node])
        return [*loop.size(), compiler.inside(loop, elementwise=True).instruction_at(node, NOTE)]
    note = compiler.instruction_at(node if isinstance(node, tree.Token) else None, NOTE)
    kind = compiler.operands.kind_of(node)
    if kind == "truth":
        return [*compiler.compile_truth(node), note]
    if kind == "number":
        return [*compiler.compile_number(node), note]
    return [note]
