"""Error messages that point at the source: file, line and column, the text, a caret and a way out."""

from collections.abc import Sequence

from maxent_nlp.errors import TemplateError
from maxent_nlp.templates.limits import MAX_FAULTS_SHOWN
from maxent_nlp.templates.schema import Origin, Template
from maxent_nlp.templates.tree import Node

_CONTEXT = 70  # characters shown on each side of the place


class ExpressionError(TemplateError):
    """A fault at a span of one expression, raised by stages that do not know which file it stands in."""

    def __init__(self, span: tuple[int, int], cause: str, hint: str = "") -> None:
        super().__init__(f"{cause}. {hint}".strip())
        self.span, self.cause, self.hint = span, cause, hint

    def located(self, template: Template) -> str:
        return fault(template, Node(span=self.span), self.cause, self.hint)


def fault(template: Template, node: Node | None, cause: str, hint: str = "") -> str:
    """The message for a fault at `node`, or in the whole template."""
    span = node.span if node is not None and node.span != (0, 0) else (0, len(template.source))
    if template.name != template.source:
        cause = f"template '{template.name}': {cause}"
    return point_at(template.origin, template.source, span, cause, hint)


def point_at(origin: Origin, text: str, span: tuple[int, int], cause: str, hint: str = "") -> str:
    """The message for a span of `text`, which begins at `origin`."""
    line_start = text.rfind("\n", 0, span[0]) + 1
    line = text[line_start:].partition("\n")[0]
    start = span[0] - line_start
    stop = min(span[1] - line_start, start + 2 * _CONTEXT)
    line_number = origin.line + text.count("\n", 0, line_start)
    lines = [f"{origin.file}:{line_number}:{origin.column + start}: {cause}"]
    if line.strip():
        before = ("…" if start > _CONTEXT else "") + line[max(0, start - _CONTEXT) : start]
        after = line[stop : stop + _CONTEXT] + ("…" if len(line) > stop + _CONTEXT else "")
        shown = "".join(c if c.isprintable() else " " * display_width(c) for c in before + line[start:stop] + after)
        lines += [f"    {shown}", "    " + " " * display_width(before) + "^" * max(1, display_width(line[start:stop]))]
    return "\n".join([*lines, hint.strip()] if hint.strip() else lines)


def raise_together(faults: Sequence[str]) -> None:
    """Raise one error that holds every message, if there is any."""
    if faults:
        shown = list(faults[:MAX_FAULTS_SHOWN])
        if len(faults) > len(shown):
            shown.append("… and more.")
        raise TemplateError("\n\n".join(shown))


def listing(names: Sequence[str], most: int = 30) -> str:
    return (", ".join(names[:most]) or "none") + (f", … ({len(names)} in all)" if len(names) > most else "")


def display_width(text: str) -> int:
    """Terminal cells: two for a Chinese character, none for a combining mark."""
    if text.isascii():
        return len(text)
    from wcwidth import wcwidth

    return sum(max(wcwidth(character), 0) for character in text)
