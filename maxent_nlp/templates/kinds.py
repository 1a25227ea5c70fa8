"""What kind of value an expression has, and the conversions between kinds."""

from typing import NamedTuple

from maxent_nlp.templates.messages import ExpressionError
from maxent_nlp.templates.tree import Call, Edge, Items, Node, Number, Position, Slice, Text, Truth

LITERALS = (Text, Number, Truth, Edge, Items)
_KIND_NAMES = {"text": "text", "number": "a number", "truth": "a condition", "list": "a list", "edge": "BOS or EOS"}


class Checked(NamedTuple):
    """A checked node, with the kind of value that it gives."""

    node: Node
    kind: str  # text, number, truth, edge, list, or any for a user's attribute
    per_element: bool = False  # it gives one value for each element of a slice


def require_kind(value: Checked, kind: str, hint: str = "") -> Node:
    """Return the value's node, or raise an error if the value is of another kind."""
    if value.kind not in (kind, "any"):
        cause = f"{_KIND_NAMES[kind]} is needed here, and this is {_KIND_NAMES[value.kind]}"
        raise ExpressionError(value.node.span, cause, hint)
    return value.node


def as_number(value: Checked) -> Node:
    """Return a node that gives a number. Text from the example is wrapped in `number(…)`; a string is refused."""
    if isinstance(value.node, Text):
        return require_kind(value, "number", "Write the number without quotes.")
    if value.kind == "text":
        return Call("number", (value.node,), span=value.node.span)
    return require_kind(value, "number")


def as_text(node: Node) -> Node:
    """Turn a number literal into the string that was written for it. Return any other node unchanged."""
    return Text(node.typed, span=node.span) if isinstance(node, Number) else node


def slice_extent(node: Slice) -> tuple[tuple[str, str] | None, int]:
    """Return what a slice's two ends are counted from, and the difference of their offsets.

    Each end is counted from a reference point: `start`, `end` or `i`. If both have the same one, None is returned
    for the reference points, and the difference is the slice's length.
    """
    start_reference, start = _reference_and_offset(node.start, default_reference="start")
    stop_reference, stop = _reference_and_offset(node.stop, default_reference="end")
    references = None if start_reference == stop_reference else (start_reference, stop_reference)
    return references, stop - start


def fixed_length(node: Slice) -> int | None:
    """Return a slice's length before it is clipped to the text, or None if the length depends on the text."""
    references, difference = slice_extent(node)
    return difference if references is None else None


def _reference_and_offset(position: Position | None, default_reference: str) -> tuple[str, int]:
    if position is None:
        return default_reference, 0
    if position.relative:
        return "i", position.offset
    return "end" if position.offset < 0 else "start", position.offset
