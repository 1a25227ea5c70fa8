"""Error messages that point at the source: file, line and column, the text, carets under it, and a hint."""

from collections.abc import Sequence

from maxent_nlp.errors import TemplateError
from maxent_nlp.templates.limits import MAX_FAULTS_SHOWN
from maxent_nlp.templates.schema import Origin, Template
from maxent_nlp.templates.tree import NO_SPAN, Node, Span

_CONTEXT_LENGTH = 70  # characters shown on each side of a fault
_MAX_MARKED_LENGTH = 140  # characters with a caret under them


class ExpressionError(TemplateError):
    """A fault at a span of one expression, raised by stages that do not know which file it stands in."""

    def __init__(self, span: Span, cause: str, hint: str = "") -> None:
        super().__init__(f"{cause}. {hint}".strip())
        self.span = span
        self.cause = cause
        self.hint = hint

    def message_in(self, template: Template) -> str:
        """Return the full message, given the template whose expression is at fault."""
        return fault_message(template, Node(span=self.span), self.cause, self.hint)


def fault_message(template: Template, node: Node | None, cause: str, hint: str = "") -> str:
    """Return the message for a fault at `node`. With no node, it points at the whole template."""
    whole_template = 0, len(template.source)
    span = whole_template if node is None or node.span == NO_SPAN else node.span
    if template.name != template.source:
        cause = f"template '{template.name}': {cause}"
    return point_at(template.origin, template.source, span, cause, hint)


def point_at(origin: Origin, text: str, span: Span, cause: str, hint: str = "") -> str:
    """Return the message for a fault at a span of `text`, which begins at `origin` in its file."""
    line_start = text.rfind("\n", 0, span[0]) + 1
    line = text[line_start:].partition("\n")[0]
    start = span[0] - line_start
    stop = min(span[1] - line_start, start + _MAX_MARKED_LENGTH)
    line_number = origin.line + text.count("\n", 0, line_start)
    lines = [f"{origin.file}:{line_number}:{origin.column + start}: {cause}"]
    if line.strip():
        lines += _underline(line, start, stop)
    if hint.strip():
        lines.append(hint.strip())
    return "\n".join(lines)


def _underline(line: str, start: int, stop: int) -> list[str]:
    """Return two lines: the text around `line[start:stop]`, and carets under that part."""
    before = line[max(0, start - _CONTEXT_LENGTH) : start]
    if start > _CONTEXT_LENGTH:
        before = "…" + before
    marked = line[start:stop]
    after = line[stop : stop + _CONTEXT_LENGTH]
    if len(line) > stop + _CONTEXT_LENGTH:
        after += "…"
    shown = "".join(c if c.isprintable() else " " * display_width(c) for c in before + marked + after)
    carets = " " * display_width(before) + "^" * max(1, display_width(marked))
    return [f"    {shown}", f"    {carets}"]


def raise_together(faults: Sequence[str]) -> None:
    """Raise one error that holds all these messages. Do nothing if there are none."""
    if faults:
        shown = list(faults[:MAX_FAULTS_SHOWN])
        if len(faults) > len(shown):
            shown.append("… and more.")
        raise TemplateError("\n\n".join(shown))


def join_names(names: Sequence[str], limit: int = 30) -> str:
    """Join names with commas for a message. A long list is cut short, and its length is given."""
    joined = ", ".join(names[:limit]) or "none"
    return f"{joined}, … ({len(names)} in all)" if len(names) > limit else joined


def display_width(text: str) -> int:
    """Count the terminal cells that a text fills: two for a Chinese character, none for a combining mark."""
    if text.isascii():
        return len(text)
    from wcwidth import wcwidth

    return sum(max(wcwidth(character), 0) for character in text)
