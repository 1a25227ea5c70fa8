"""Parses an expression into an unchecked tree, by recursive descent over this grammar:

feature     = expression {"," expression} ["if" expression]
expression  = conjunction {"or" conjunction}
conjunction = negation {"and" negation}
negation    = "not" negation | operand {comparison operand}
operand     = literal | list | "(" expression ")" | name ["(" arguments ")" | "[" position or slice "]"]
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

from maxent_nlp.templates.limits import MAX_NESTING, MAX_OFFSET
from maxent_nlp.templates.messages import ExpressionError
from maxent_nlp.templates.tokenizer import KEYWORDS, Symbol, tokenize
from maxent_nlp.templates.tree import (
    And,
    Call,
    Compare,
    In,
    Items,
    Node,
    Not,
    Number,
    Or,
    Position,
    Slice,
    Span,
    Text,
    Token,
)

_COMPARISONS = {"==", "!=", "<", "<=", ">", ">=", "in", "not in"}
_POSITION_HINT = "Positions are written [i], [i+1], [i-2], [0] or [-1], and slices [i+1:i+4]."


@dataclass(frozen=True)
class Name(Node):
    """A bare name. The checker decides whether it is a lexicon, a label, a column or a constant."""

    name: str


def parse(source: str, names: Collection[str] = ()) -> tuple[tuple[Node, ...], Node | None]:
    """Return the comma-separated expressions of a feature, and its condition after `if`.

    `names` are the names of the lexicons, which the tokenizer needs for Chinese.
    """
    return _Parser(tokenize(source, names)).feature()


class _Parser:
    """A cursor over the symbols. A method that is named for a rule of the grammar reads that rule."""

    def __init__(self, symbols: list[Symbol]) -> None:
        self.symbols = symbols
        self.index = 0
        self.next = symbols[0]  # the first symbol that has not been read
        self.depth = 0
        self.n_chains = 0  # chains of comparisons, such as `1 < x < 3`, read so far

    def advance(self, steps: int = 1) -> None:
        self.index += steps
        self.next = self.symbols[min(self.index, len(self.symbols) - 1)]

    def accept(self, *kinds: str) -> Symbol | None:
        """Read the next symbol if it is of one of these kinds."""
        symbol = self.next
        if symbol.kind not in kinds:
            return None
        self.advance()
        return symbol

    def expect(self, kind: str, description: str, hint: str = "") -> Symbol:
        """Read the next symbol, and raise an error if it is of another kind."""
        if symbol := self.accept(kind):
            return symbol
        raise self.unexpected(description, hint)

    def unexpected(self, description: str, hint: str = "") -> ExpressionError:
        symbol = self.next
        found = {"end": "the end of the expression", "string": "a string"}.get(symbol.kind, f"'{symbol.text}'")
        if symbol.kind == "name" and symbol.text.lower() in KEYWORDS:
            hint = f"Write '{symbol.text.lower()}' in lower case."
        return ExpressionError((symbol.start, symbol.stop), f"expected {description}, but found {found}", hint)

    def span_from(self, start: int) -> Span:
        """Return the span from `start` to the end of the last symbol that was read."""
        return start, self.symbols[self.index - 1].stop

    def nested(self, read: Callable[[], Node]) -> Node:
        """Call `read` one level deeper, within the limit on nesting."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise ExpressionError((self.next.start, self.next.stop), f"nested more than {MAX_NESTING} levels deep")
        node = read()
        self.depth -= 1
        return node

    def feature(self) -> tuple[tuple[Node, ...], Node | None]:
        values = [self.expression()]
        while self.accept(","):
            values.append(self.expression())
        condition = self.expression() if self.accept("if") else None
        hint = "The language has no arithmetic outside positions." if self.next.kind in ("+", "-") else ""
        self.expect("end", "an operator or the end of the expression", hint)
        return tuple(values), condition

    def expression(self) -> Node:
        return self.joined("or", Or, self.conjunction)

    def conjunction(self) -> Node:
        return self.joined("and", And, self.negation)

    def joined(self, word: str, build: type[And] | type[Or], read: Callable[[], Node]) -> Node:
        """Read one or more parts with `word` between them."""
        start = self.next.start
        parts = [read()]
        while self.accept(word):
            parts.append(read())
        return parts[0] if len(parts) == 1 else build(tuple(parts), span=self.span_from(start))

    def negation(self) -> Node:
        if symbol := self.accept("not"):
            return Not(self.nested(self.negation), span=self.span_from(symbol.start))
        return self.comparison()

    def comparison(self) -> Node:
        """Read an operand, a comparison, or a chain: `a < b < c` becomes `a < b and b < c`."""
        chain_start = start = self.next.start
        left = self.operand()
        chains_before = self.n_chains
        links: list[Node] = []
        while operator := self.operator():
            if links and self.n_chains > chains_before:  # a middle operand is used twice, so nesting would double it
                raise ExpressionError(left.span, "a chain of comparisons cannot hold another", "Join them with 'and'.")
            right_start = self.next.start
            right = self.operand()
            span = self.span_from(start)
            link: Node
            if operator.endswith("in"):
                link = In(left, right, span=span)
            else:
                link = Compare(operator.replace("!", "="), left, right, span=span)
            links.append(Not(link, span=span) if operator in ("!=", "not in") else link)
            left, start = right, right_start
        if not links:
            return left
        if len(links) == 1:
            return links[0]
        self.n_chains += 1
        return And(tuple(links), span=self.span_from(chain_start))

    def operator(self) -> str | None:
        """Read a comparison operator if one is next."""
        if self.next.kind == "not" and self.symbols[self.index + 1].kind == "in":
            self.advance(2)
            return "not in"
        kind = self.next.kind
        if kind not in _COMPARISONS:
            return None
        self.advance()
        return kind

    def operand(self) -> Node:
        start = self.next.start
        if symbol := self.accept("string"):
            return Text(symbol.text, span=self.span_from(start))
        if self.next.kind in ("number", "-", "+"):
            return self.number()
        if self.accept("("):
            node = self.nested(self.expression)
            self.expect(")", "')'", "A list is written in square brackets." if self.next.kind == "," else "")
            return node
        if symbol := self.accept("[", "{"):
            closer = "]" if symbol.kind == "[" else "}"
            return Items(self.sequence(closer), span=self.span_from(start))
        is_keyword = self.next.kind in KEYWORDS and self.next.text.isalpha()
        hint = "To mean the word itself, put it in quotes." if is_keyword else ""
        name = self.expect("name", "a value", hint).text
        if self.accept("("):
            return Call(name, self.sequence(")"), span=self.span_from(start))
        if self.accept("["):
            return self.indexed(name, start)
        return Name(name, span=self.span_from(start))

    def number(self) -> Number:
        start = self.next.start
        sign = self.accept("-", "+")
        typed = (sign.text if sign else "") + self.expect("number", "a number").text
        if not math.isfinite(float(typed)):
            raise ExpressionError(self.span_from(start), "this number is too large")
        return Number(float(typed), typed, span=self.span_from(start))

    def sequence(self, closer: str) -> tuple[Node, ...]:
        """Read comma-separated expressions, and the bracket that closes them."""
        members = []
        while not self.accept(closer):
            members.append(self.nested(self.expression))
            if self.next.kind != closer:
                self.expect(",", f"',' or '{closer}'")
        return tuple(members)

    def indexed(self, name: str, name_start: int) -> Node:
        """Read the position or slice that follows `name[`."""
        start = None if self.next.kind == ":" else self.position()
        if start is not None and self.accept("]"):
            return Token(name, start, span=self.span_from(name_start))
        self.expect(":", "']'", _POSITION_HINT)
        stop = None if self.next.kind == "]" else self.position()
        self.expect("]", "']'", _POSITION_HINT)
        return Slice(name, start, stop, span=self.span_from(name_start))

    def position(self) -> Position:
        relative = self.next.kind == "name" and self.next.text == "i"
        if relative:
            self.advance()
            if self.next.kind not in ("+", "-"):
                return Position(relative=True, offset=0)
        elif self.next.kind not in ("number", "+", "-"):
            raise self.unexpected("a position", _POSITION_HINT)
        offset = self.number()
        if not offset.value.is_integer() or abs(offset.value) > MAX_OFFSET:
            raise ExpressionError(offset.span, f"an offset must be a whole number of at most {MAX_OFFSET:,}")
        return Position(relative, int(offset.value))
