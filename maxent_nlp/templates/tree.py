"""The checked tree of a template expression. Nodes are hashable, and equal whatever their place in the source."""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any


@dataclass(frozen=True)
class Node:
    span: tuple[int, int] = field(default=(0, 0), compare=False, repr=False, kw_only=True)  # in the expression's text


@dataclass(frozen=True)
class Position:
    """`i + offset` when relative; otherwise counted from the start of the text or, when negative, from its end."""

    relative: bool
    offset: int


@dataclass(frozen=True)
class Text(Node):
    """A string as typed. The feature engine normalises it to suit the value it meets."""

    value: str


@dataclass(frozen=True)
class Number(Node):
    value: float
    typed: str = field(default="", compare=False)  # `2.10` as written, for when it meets a label or a string


@dataclass(frozen=True)
class Truth(Node):
    value: bool


@dataclass(frozen=True)
class Edge(Node):
    name: str  # BOS or EOS


@dataclass(frozen=True)
class Items(Node):
    items: tuple[Node, ...]  # Text, Number or Edge


@dataclass(frozen=True)
class Lexicon(Node):
    name: str


@dataclass(frozen=True)
class Token(Node):
    """`word[i+1]`: a token value, a CoNLL column or `char`, at one position."""

    name: str
    at: Position


@dataclass(frozen=True)
class Slice(Node):
    """`word[i+1:i+4]`. `words` is `word[:]`."""

    name: str
    start: Position | None
    stop: Position | None


@dataclass(frozen=True)
class Field(Node):
    """`text`, or another named column of the example."""

    name: str


@dataclass(frozen=True)
class Label(Node):
    back: int  # 0 for y, 1 for y[i-1], 2 for y[i-2]


@dataclass(frozen=True)
class Ngrams(Node):
    name: str
    shortest: int
    longest: int


@dataclass(frozen=True)
class Call(Node):
    """One of the functions of `templates.functions`."""

    name: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True)
class Compare(Node):
    """One of == < <= > >=, or != between numbers. Any other `a != b` is Not(a == b), and a chain is an And."""

    operator: str
    left: Node
    right: Node


@dataclass(frozen=True)
class In(Node):
    """Membership in Items, a Lexicon or a Slice; with any other container, a substring test."""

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


_BRANCHES: dict[type, Callable[[Any], tuple[Node, ...]]] = {
    And: attrgetter("parts"),
    Or: attrgetter("parts"),
    Call: attrgetter("arguments"),
    Compare: attrgetter("left", "right"),
    In: attrgetter("item", "container"),
    Not: lambda node: (node.part,),
}


def children(node: Node) -> tuple[Node, ...]:
    return _BRANCHES[type(node)](node) if type(node) in _BRANCHES else ()


def walk(node: Node) -> list[Node]:
    """The node and all below it, but not the members of a list."""
    found, waiting = [], [node]
    while waiting:
        found.append(node := waiting.pop())
        if type(node) in _BRANCHES:
            waiting += children(node)[::-1]
    return found


def uses_i(node: Node) -> bool:
    """Whether the node itself moves with the position i."""
    match node:
        case Token(_, at):
            return at.relative
        case Slice(_, start, stop):
            return any(at is not None and at.relative for at in (start, stop))
    return isinstance(node, Ngrams)
