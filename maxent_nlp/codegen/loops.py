"""Control flow as instructions: jumps, loops over positions, and loops over the elements of slices.

A stream (`space.WORDS`, `CHARS` or `TEXTS`) is named by a variable that holds where the current text starts in it.
The next variable, `stream + STOP`, holds where the text ends.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from maxent_nlp.engine import instructions as do
from maxent_nlp.engine import space
from maxent_nlp.engine.instructions import Instruction
from maxent_nlp.engine.program import Code, Program
from maxent_nlp.templates import tree

SliceBounds = tuple[tree.Position | None, tree.Position | None]  # start and stop
_MAX_SHORT_SLICE = 16  # elements


class Cursor(NamedTuple):
    """The two variables whose sum is the position of a slice's current element."""

    base: int
    step: int


def stream_of(name: str) -> int:
    """Return the stream whose positions index a value of this name."""
    return space.CHARS if name == "char" else space.WORDS


def anchor_of(roots: Iterable[tree.Node | None], tagging: bool) -> int:
    """Return the anchor of these trees, which is the stream that i runs over. With no i, they hold once for a row."""
    nodes = [node for root in roots if root for node in tree.walk(root)]
    readers = [node for node in nodes if isinstance(node, tree.Token | tree.Slice | tree.Ngrams)]
    names_read_at_i = {node.name for node in readers if tree.uses_i(node)}
    if "char" in names_read_at_i:
        return space.CHARS
    return space.WORDS if names_read_at_i or tagging else space.TEXTS


def base_variable(position: tree.Position, stream: int) -> int:
    """Return the variable that a position's offset is added to: i, the start of the text, or its end."""
    if position.relative:
        return space.POSITION
    return stream + space.STOP if position.offset < 0 else stream


def slices_of(root: tree.Node) -> list[tree.Slice]:
    """Return the slices in a tree, one for each pair of bounds."""
    by_bounds = {(node.start, node.stop): node for node in tree.walk(root) if isinstance(node, tree.Slice)}
    return list(by_bounds.values())


def is_short(part: tree.Slice) -> bool:
    """Tell whether a slice has only a few elements, however long the text is."""
    start = part.start or tree.Position(relative=False, offset=0)
    stop = part.stop
    if stop is None or start.relative != stop.relative:
        return False
    if not stop.relative and stop.offset < 0 <= start.offset:  # as in word[1:-1]
        return False
    return stop.offset - start.offset <= _MAX_SHORT_SLICE


def join_with_jumps(jump: int, parts: Sequence[Code]) -> Code:
    """Join the parts, with a jump to the end after each but the last.

    With the jump UNLESS, the result is a short-circuit `and` of the parts. With WHEN, it is an `or`.
    """
    code: Code = []
    n_remaining = sum(map(len, parts)) + len(parts) - 1
    for part in parts:
        n_remaining -= len(part) + 1
        code += [*part, Instruction(jump, x=n_remaining)]
    return code[:-1]


def at_each_position(stream: int, body: Code) -> Code:
    """Return code that runs the body with i at each position that the text has in the stream."""
    if not body:
        return []
    return [Instruction(do.PLACES, stream=stream), *_repeat(body, counter=space.POSITION, cost=0)]


class Loop:
    """A loop that steps through several slices together, for as long as all of them are within the text."""

    def __init__(self, program: Program, slices: Sequence[tree.Slice]) -> None:
        self._counter = program.new_variables(2)  # and its limit
        self.cursors: dict[SliceBounds, Cursor] = {
            (part.start, part.stop): Cursor(base=program.new_variables(1), step=self._counter) for part in slices
        }
        stream = stream_of(slices[0].name)
        self._setup = [Instruction(do.BEGIN, step=self._counter)]
        for (start, stop), cursor in self.cursors.items():
            start_base, start_offset = _resolve_bound(start, stream, default=stream)
            stop_base, stop_offset = _resolve_bound(stop, stream, default=stream + space.STOP)
            self._setup.append(
                Instruction(
                    do.SLICE,
                    x=stop_base,
                    y=stop_offset,
                    register=cursor.base,
                    stream=stream,
                    base=start_base,
                    step=self._counter,
                    offset=start_offset,
                )
            )

    def repeat(self, body: Code, cost: int) -> Code:
        """Return code that runs the body for each element. `cost` is what `FOR` counts for one element."""
        return self._setup + _repeat(body, self._counter, cost)

    def size(self) -> Code:
        """Return code for the number of elements."""
        return [*self._setup, Instruction(do.SIZE, step=self._counter)]

    def total(self, register: int) -> Code:
        """Return code for a sum over the loop's only slice, read from the running totals in `register`."""
        (cursor,) = self.cursors.values()
        return [*self._setup, Instruction(do.TOTAL, register=register, base=cursor.base, step=cursor.step)]


def _repeat(body: Code, counter: int, cost: int) -> Code:
    distance = len(body) + 1
    return [
        Instruction(do.FOR, x=distance, y=cost, step=counter),
        *body,
        Instruction(do.NEXT, x=-distance, y=cost, step=counter),
    ]


def _resolve_bound(bound: tree.Position | None, stream: int, default: int) -> tuple[int, int]:
    """Return a slice's bound as a variable and an offset from it. An open bound is the variable `default`."""
    if bound is None:
        return default, 0
    return base_variable(bound, stream), bound.offset
