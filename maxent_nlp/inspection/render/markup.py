"""HTML from the templates in this folder. Every value is escaped, so a user's text stays text."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

from maxent_nlp.inspection.render.terminal import pieces, shortened

FOR, AGAINST = "47,111,222", "232,116,28"  # blue and orange, which colour-blind readers can tell apart
Effects = Sequence[Sequence[Any]]  # each a start, an end and an effect


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@functools.cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(FOR=FOR, AGAINST=AGAINST, tinted=_tinted, excerpt=_excerpt)
    environment.filters.update(shortened=lambda value, most: shortened(str(value), most), fmt=format)
    return environment


def _tinted(text: str, effects: Effects) -> Iterator[tuple[str, float | None, str]]:
    """The text in pieces, each with its effect, if any, and a colour for its sign and relative size."""
    largest = max((abs(effect) for *_, effect in effects), default=0) or 1
    for piece, effect in pieces(text, [(start, end, effect) for *_, start, end, effect in effects]):
        yield (
            piece,
            effect,
            f"rgba({FOR if effect > 0 else AGAINST},{0.5 * abs(effect) / largest:.2f})" if effect else "",
        )


def _excerpt(text: str, effects: Effects, length: int) -> tuple[str, Effects]:
    """At most this much of the text, around its strongest effect."""
    strongest = max(effects, key=lambda effect: abs(effect[2]), default=(0,))[0]
    low = max(min(strongest - length // 2, len(text) - length), 0)
    before, high = "…" if low else "", low + length
    shift = len(before) - low
    kept = [(start + shift, end + shift, effect) for start, end, effect in effects if low <= start <= end <= high]
    return before + text[low:high] + ("…" if high < len(text) else ""), kept
