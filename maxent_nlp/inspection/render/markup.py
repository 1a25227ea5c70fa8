"""HTML from the templates in this folder. Every value is escaped, so a user's text stays text."""

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from maxent_nlp.inspection.render.terminal import shortened, split_at_marks

if TYPE_CHECKING:
    import jinja2

# Red, green and blue values. Colour-blind readers can tell these two apart.
FOR = "47,111,222"  # blue
AGAINST = "232,116,28"  # orange
_MAX_OPACITY = 0.5  # of the colour behind the strongest word
SpanEffect = tuple[int, int, float]  # start, end and effect
WordEffect = tuple[str, int, int, float]  # the same, after the word itself


def render(template: str, **values: object) -> str:
    """Fill in the HTML template that has this file name."""
    return _environment().get_template(template).render(values)


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(FOR=FOR, AGAINST=AGAINST, tinted=_tinted, excerpt=_excerpt)
    environment.filters.update(shortened=lambda value, length: shortened(str(value), length), fmt=format)
    return environment


def _tinted(text: str, effects: Sequence[SpanEffect | WordEffect]) -> Iterator[tuple[str, float | None, str]]:
    """Yield the text in pieces, each with its effect or None, and a CSS colour for the effect's sign and size."""
    marks = [effect[-3:] for effect in effects]
    largest = max((abs(effect) for _, _, effect in marks), default=0) or 1
    for piece, effect in split_at_marks(text, marks):
        tint = ""
        if effect:
            opacity = _MAX_OPACITY * abs(effect) / largest
            tint = f"rgba({FOR if effect > 0 else AGAINST},{opacity:.2f})"
        yield piece, effect, tint


def _excerpt(text: str, effects: Sequence[SpanEffect], length: int) -> tuple[str, list[SpanEffect]]:
    """Cut out at most `length` characters around the strongest effect. Return them, and the effects inside them."""
    centre = max(effects, key=lambda effect: abs(effect[2]))[0] if effects else 0
    low = max(min(centre - length // 2, len(text) - length), 0)
    high = low + length
    prefix = "…" if low else ""
    suffix = "…" if high < len(text) else ""
    shift = len(prefix) - low
    kept = [(start + shift, end + shift, effect) for start, end, effect in effects if low <= start <= end <= high]
    return prefix + text[low:high] + suffix, kept
