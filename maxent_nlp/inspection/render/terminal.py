"""Plain text for a console: tables, marked spans and colour."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from maxent_nlp.errors import MaxentError
from maxent_nlp.templates.messages import display_width

Mark = TypeVar("Mark")
BLUE, RED, MARKED = "34", "31", "1;4"
# A text must not be able to move the cursor or break a table.
_CONTROLS = {code: " " if chr(code).isspace() else "\ufffd" for code in (*range(32), *range(127, 160), 0x2028, 0x2029)}


class Printable:
    """A result that shows as its `render()` when printed or echoed."""

    def render(self, colour: bool = False) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.render()


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def check_top(top: int) -> None:
    if not isinstance(top, int) or top < 0:
        raise MaxentError(f"The number of items to show must be a whole number, 0 or more, not {top!r}.")


def one_line(value: Any) -> str:
    return str(value).translate(_CONTROLS)


def shortened(text: str, most: int = 48) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def painted(text: str, code: str) -> str:
    return f"\x1b[{code}m{text}\x1b[0m"


def pieces(text: str, marks: Iterable[tuple[int, int, Mark]]) -> Iterator[tuple[str, Mark | None]]:
    """The whole text, cut at the edges of ordered, disjoint spans; each piece with its mark, if any."""
    done = 0
    for start, end, mark in marks:
        yield text[done:start], None
        yield text[start:end], mark
        done = end
    yield text[done:], None


def in_context(text: str, spans: Sequence[tuple[int, int]], colour: bool, before: int = 40, after: int = 70) -> str:
    """The stretch of the text around the first span, with the spans marked."""
    first = spans[0][0] if spans else 0
    low, high = max(first - before, 0), first + after
    marks = [(start - low, min(end, high) - low, True) for start, end in spans if start < high]
    shown = (
        piece if not marked else painted(piece, MARKED) if colour else f"«{piece}»"
        for piece, marked in pieces(one_line(text[low:high]), marks)
    )
    return "…" * (low > 0) + "".join(shown) + "…" * (high < len(text))


def table(rows: Sequence[Sequence[Any]], left: Iterable[int] = (0,)) -> str:
    """Aligned columns; those numbered in `left` to the left, the rest to the right."""
    cells, left = [[one_line(cell) for cell in row] for row in rows], set(left)
    widths = [max(map(display_width, column)) for column in zip(*cells, strict=True)]

    def padded(number: int, cell: str) -> str:
        gap = " " * (widths[number] - display_width(cell))
        return cell + gap if number in left else gap + cell

    return "\n".join("  ".join(padded(n, cell) for n, cell in enumerate(row)).rstrip() for row in cells)
