"""HTML pieces. Whatever is not already `Html` is escaped, so a user's text stays text."""

import html
from collections.abc import Iterable, Sequence
from typing import Any

from maxent_nlp.inspection.render.terminal import pieces

FOR, AGAINST = "47,111,222", "232,116,28"  # blue and orange, which colour-blind readers can tell apart
GENERATOR = '<meta name="generator" content="maxent_nlp">'


class Html(str):
    """Markup that is safe to insert."""


def joined(parts: Iterable[Any]) -> Html:
    return Html("".join(part if isinstance(part, Html) else html.escape(str(part)) for part in parts))


def tag(name: str, *content: Any, **attributes: Any) -> Html:
    """An element. In an attribute's name a last `_` is dropped and the others become `-`."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"' for key, value in attributes.items()
    )
    return Html(f"<{name}{written}>{joined(content)}</{name}>")


def grid(head: Sequence[Any], rows: Iterable[Sequence[Any]], left: Iterable[int] = (0,)) -> Html:
    """A table; the columns numbered in `left` are aligned to the left."""
    left = set(left)

    def line(kind: str, cells: Sequence[Any]) -> Html:
        styles = (f"text-align:{'left' if n in left else 'right'}" for n in range(len(cells)))
        return tag("tr", *(tag(kind, cell, style=style) for cell, style in zip(cells, styles, strict=True)))

    return tag("table", tag("thead", line("th", head)) if head else "", tag("tbody", *(line("td", r) for r in rows)))


def shaded(text: str, effects: Sequence[tuple[int, int, float]]) -> Html:
    """The text with each span tinted by the sign and the relative size of its effect."""
    largest = max((abs(effect) for _, _, effect in effects), default=0) or 1

    def mark(piece: str, effect: float) -> Html:
        tint = f"rgba({FOR if effect > 0 else AGAINST},{0.5 * abs(effect) / largest:.2f})"
        return tag("mark", piece, title=f"{effect:+.3f}", style=f"background:{tint};color:inherit;border-radius:3px")

    return joined(mark(piece, effect) if effect else piece for piece, effect in pieces(text, effects))
