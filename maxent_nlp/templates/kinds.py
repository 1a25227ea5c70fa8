"""What kind of value an expression has, and the conversions between kinds."""

from typing import NamedTuple

from maxent_nlp.templates import tree
from maxent_nlp.templates.messages import ExpressionError
from maxent_nlp.templates.tree import Call, Edge, Items, Node, Number, Slice, Text, Truth

LITERALS = (Text, Number, Truth, Edge, Items)
_KIND_NAMES = {"text": "text", "number": "a number", "truth": "a condition", "list": "a list", "edge": "BOS or EOS"}


class Typed(NamedTuple):
    node: Node
    kind: str  # text, number, truth, edge, list, or any for a user's attribute
    many: bool = False  # one value for each element of a slice


def require(found: Typed, kind: str, hint: str = "") -> Node:
    if found.kind not in (kind, "any"):
        cause = f"{_KIND_NAMES[kind]} is needed here, and this is {_KIND_NAMES[found.kind]}"
        raise ExpressionError(found.node.span, cause, hint)
    return found.node


def as_number(found: Typed) -> Node:
    if found.kind == "text" and not isinstance(found.node, Text):
        return Call("number", (found.node,), span=found.node.span)
    return require(found, "number", "Write the number without quotes." if isinstance(found.node, Text) else "")


def as_text(node: Node) -> Node:
    return Text(node.typed, span=node.span) if isinstance(node, Number) else node


def extent(node: Slice) -> tuple[str, str, int]:
    """What a slice's two ends are counted from, and the difference of their offsets."""

    def end(at: tree.Position | None, default: str) -> tuple[str, int]:
        return (default, 0) if at is None else ("i" if at.relative else "end" if at.offset < 0 else "start", at.offset)

    (first, start), (last, stop) = end(node.start, "start"), end(node.stop, "end")
    return ("", "", stop - start) if first == last else (first, last, stop - start)
