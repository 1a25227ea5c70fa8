"""The checked tree of a template expression.

Nodes are hashable, and equal whatever their place in the source. Model files hold the class name of each node, the
order of its fields, and the field names of `Position` (see `serialize`), so these must not change.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

Span = tuple[int, int]  # start and stop offsets in an expression's text
NO_SPAN = (0, 0)  # for a node that was built by code, not parsed


@dataclass(frozen=True)
class Node:
    """The base class of all nodes. `span` lets an error message point at the node's source."""

    span: Span = field(default=NO_SPAN, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Position:
    """An index in square brackets.

    A relative position is `i + offset`. Any other counts from the start of the text or, if negative, from its end.
    """

    relative: bool
    offset: int


@dataclass(frozen=True)
class Text(Node):
    """A string literal as typed. The feature engine normalises it to suit the value that it is compared with."""

    value: str


@dataclass(frozen=True)
class Number(Node):
    """A number literal."""

    value: float
    typed: str = field(default="", compare=False)  # `2.10` as written, for comparing it with a label or a string


@dataclass(frozen=True)
class Truth(Node):
    """The literal `True` or `False`."""

    value: bool


@dataclass(frozen=True)
class Edge(Node):
    """The value of a position before the first token, or after the last."""

    name: str  # BOS or EOS


@dataclass(frozen=True)
class Items(Node):
    """A list of literals, such as `[1, 2]`."""

    items: tuple[Node, ...]  # Text, Number or Edge


@dataclass(frozen=True)
class Lexicon(Node):
    """A reference to a word list, such as `positive_words`."""

    name: str


@dataclass(frozen=True)
class Token(Node):
    """A token value, a CoNLL column or `char` at one position, such as `word[i+1]`."""

    name: str
    at: Position


@dataclass(frozen=True)
class Slice(Node):
    """A token value over a range of positions, such as `word[i+1:i+4]`. `words` is short for `word[:]`."""

    name: str
    start: Position | None
    stop: Position | None


@dataclass(frozen=True)
class Field(Node):
    """A column with one value for the whole example: `text`, or another such as `price`."""

    name: str


@dataclass(frozen=True)
class Label(Node):
    """The label being predicted or, in tagging, an earlier tag."""

    back: int  # 0 for y, 1 for y[i-1], 2 for y[i-2]


@dataclass(frozen=True)
class Ngrams(Node):
    """Every run of `shortest` to `longest` tokens or characters, such as `ngrams(char, 1, 3)`."""

    name: str
    shortest: int
    longest: int


@dataclass(frozen=True)
class Call(Node):
    """A call of one of the functions in `templates.functions`."""

    name: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True)
class Compare(Node):
    """A comparison by ==, <, <=, > or >=, or by != between numbers.

    Any other `a != b` becomes Not(a == b), and a chain such as `1 < x < 3` becomes an And.
    """

    operator: str
    left: Node
    right: Node


@dataclass(frozen=True)
class In(Node):
    """A test of membership in Items, a Lexicon or a Slice. With any other container it is a substring test."""

    item: Node
    container: Node


@dataclass(frozen=True)
class Not(Node):
    part: Node


@dataclass(frozen=True)
class And(Node):
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Or(Node):
    parts: tuple[Node, ...]


_CHILD_GETTERS: dict[type, Callable[[Any], tuple[Node, ...]]] = {
    And: attrgetter("parts"),
    Or: attrgetter("parts"),
    Call: attrgetter("arguments"),
    Compare: attrgetter("left", "right"),
    In: attrgetter("item", "container"),
    Not: lambda node: (node.part,),
}


def children(node: Node) -> tuple[Node, ...]:
    """Return the nodes directly below this one. The members of a list do not count."""
    return _CHILD_GETTERS[type(node)](node) if type(node) in _CHILD_GETTERS else ()


def walk(root: Node) -> list[Node]:
    """Return the root and all nodes below it, each before its children. The members of a list do not count."""
    nodes = []
    stack = [root]
    while stack:
        node = stack.pop()
        nodes.append(node)
        if type(node) in _CHILD_GETTERS:
            stack += children(node)[::-1]
    return nodes


def uses_i(node: Node) -> bool:
    """Tell whether the node itself moves with the position i. Its children are not considered."""
    match node:
        case Token(_, position):
            return position.relative
        case Slice(_, start, stop):
            return any(position is not None and position.relative for position in (start, stop))
    return isinstance(node, Ngrams)


def names_label(node: Node) -> bool:
    """Tell whether y or an earlier tag occurs in the node or below it."""
    return Label in map(type, walk(node))
