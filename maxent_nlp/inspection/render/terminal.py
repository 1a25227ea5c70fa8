"""Plain text for a console: tables, marked spans and colour."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from maxent_nlp.errors import MaxentError
from maxent_nlp.templates.messages import display_width

Mark = TypeVar("Mark")
# ANSI codes for `styled`.
BLUE = "34"
BOLD_BLUE = "1;34"
BOLD_RED = "1;31"
_BOLD_UNDERLINED = "1;4"
# A text must not be able to move the cursor or break a table.
_CONTROL_CODES = (*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029)
_REPLACEMENTS = {code: " " if chr(code).isspace() else "\ufffd" for code in _CONTROL_CODES}


class Printable:
    """A result that shows as its `render()` when printed or echoed."""

    def render(self, colour: bool = False) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.render()


def wants_colour() -> bool:
    """Tell whether standard output is a terminal, and the environment allows colour on it."""
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def check_top(top: int) -> None:
    """Refuse a number of items to show that is negative or not whole."""
    if not isinstance(top, int) or top < 0:
        raise MaxentError(f"The number of items to show must be a whole number, 0 or more, not {top!r}.")


def one_line(value: object) -> str:
    """Return the value as text, with each control character replaced. The offsets of the others stay the same."""
    return str(value).translate(_REPLACEMENTS)


def shortened(text: str, max_length: int = 48) -> str:
    """Cut a text that is too long, and end it with an ellipsis."""
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def styled(text: str, style: str) -> str:
    """Wrap the text in the ANSI escapes for a style such as BLUE."""
    return f"\x1b[{style}m{text}\x1b[0m"


def split_at_marks(text: str, marks: Iterable[tuple[int, int, Mark]]) -> Iterator[tuple[str, Mark | None]]:
    """Yield the whole text in pieces, each with its mark or None. `marks` are ordered, disjoint (start, end, mark)."""
    offset = 0
    for start, end, mark in marks:
        yield text[offset:start], None
        yield text[start:end], mark
        offset = end
    yield text[offset:], None


def in_context(text: str, spans: Sequence[tuple[int, int]], colour: bool, before: int = 40, after: int = 70) -> str:
    """Return the text from `before` characters before the first span's start to `after` after it, with spans marked."""
    first = spans[0][0] if spans else 0
    low = max(first - before, 0)
    high = first + after
    marks = [(start - low, min(end, high) - low, True) for start, end in spans if start < high]
    excerpt = "…" if low > 0 else ""
    for piece, is_marked in split_at_marks(one_line(text[low:high]), marks):
        if is_marked:
            excerpt += styled(piece, _BOLD_UNDERLINED) if colour else f"«{piece}»"
        else:
            excerpt += piece
    return excerpt + "…" if high < len(text) else excerpt


def table(rows: Sequence[Sequence[object]], left: Iterable[int] = (0,)) -> str:
    """Lay out rows as aligned columns. Those numbered in `left` are aligned left, and the others right."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    left_columns = set(left)
    widths = [max(map(display_width, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - display_width(cell))
        return cell + gap if column in left_columns else gap + cell

    return "\n".join("  ".join(padded(n, cell) for n, cell in enumerate(row)).rstrip() for row in cells)
