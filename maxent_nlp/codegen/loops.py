"""Jumps, and loops over positions and over the elements of slices, as instructions."""

from collections.abc import Iterable, Sequence

from maxent_nlp.engine import instructions as do
from maxent_nlp.engine import space
from maxent_nlp.engine.instructions import Instruction
from maxent_nlp.engine.program import Code, Program
from maxent_nlp.templates import tree

_MOST_SHORT = 16  # elements


def stream_of(name: str) -> int:
    """The stream whose positions index a value of this name."""
    return space.CHARS if name == "char" else space.WORDS


def anchor_of(roots: Iterable[tree.Node | None], tagging: bool) -> int:
    """The stream that i runs over in these trees. Without an i, they hold once for each row."""
    nodes = [node for root in roots if root for node in tree.walk(root)]
    moving = [n.name for n in nodes if isinstance(n, tree.Token | tree.Slice | tree.Ngrams) and tree.uses_i(n)]
    return space.CHARS if "char" in moving else space.WORDS if moving or tagging else space.TEXTS


def slices_of(node: tree.Node) -> list[tree.Slice]:
    """One for each pair of bounds."""
    return [*{(n.start, n.stop): n for n in tree.walk(node) if isinstance(n, tree.Slice)}.values()]


def is_short(part: tree.Slice) -> bool:
    start, stop = part.start or tree.Position(False, 0), part.stop
    if stop is None or start.relative != stop.relative or (not stop.relative and stop.offset < 0 <= start.offset):
        return False
    return stop.offset - start.offset <= _MOST_SHORT


def jump_over(operation: int, parts: Sequence[Code]) -> Code:
    """The parts in turn, with a jump of this kind to the end after each but the last."""
    code, left = [], sum(map(len, parts)) + len(parts) - 1
    for part in parts:
        left -= len(part) + 1
        code += [*part, Instruction(operation, left)]
    return code[:-1]


def at_each_place(stream: int, body: Code) -> Code:
    return [Instruction(do.PLACES, stream=stream), *_repeated(space.AT, body, 0)] if body else []


class Loop:
    """Over lined-up slices, for as long as all of them are within the text."""

    def __init__(self, program: Program, slices: Sequence[tree.Slice]) -> None:
        self._step, stream = program.variables(2), stream_of(slices[0].name)
        self.elements = {(part.start, part.stop): (program.variables(1), self._step) for part in slices}
        self.start = [Instruction(do.BEGIN, step=self._step)]
        for (start, stop), (first, _) in self.elements.items():
            base, offset = _bound(start, stream, stream)
            self.start.append(
                Instruction(do.SLICE, *_bound(stop, stream, stream + 1), first, stream, base, self._step, offset)
            )

    def around(self, body: Code, cost: int) -> Code:
        """`cost` is that of `FOR`."""
        return self.start + _repeated(self._step, body, cost)

    def size(self) -> Code:
        return [*self.start, Instruction(do.SIZE, step=self._step)]

    def total(self, register: int) -> Code:
        ((first, step),) = self.elements.values()
        return [*self.start, Instruction(do.TOTAL, register=register, base=first, step=step)]


def _repeated(step: int, body: Code, cost: int) -> Code:
    size = len(body) + 1
    return [Instruction(do.FOR, size, cost, step=step), *body, Instruction(do.NEXT, -size, cost, step=step)]


def _bound(position: tree.Position | None, stream: int, default: int) -> tuple[int, int]:
    """A variable, and what is added to it."""
    if position is None:
        return default, 0
    return space.AT if position.relative else stream + (position.offset < 0), position.offset
