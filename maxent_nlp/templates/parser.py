"""Symbols to an unchecked tree, by recursive descent.

feature    = expression {"," expression} ["if" expression]
expression = conjunction {"or" conjunction}
conjunction = negation {"and" negation}
negation   = "not" negation | operand {comparison operand}
operand    = literal | list | "(" expression ")" | name ["(" arguments ")" | "[" position or slice "]"]
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

from maxent_nlp.templates.limits import MAX_NESTING, MAX_OFFSET
from maxent_nlp.templates.messages import ExpressionError
from maxent_nlp.templates.tokenizer import Symbol, tokenize
from maxent_nlp.templates.tree import And, Call, Compare, In, Items, Node, Not, Number, Or, Position, Slice, Text, Token

_COMPARISONS = {"==", "!=", "<", "<=", ">", ">=", "in", "not in"}
_POSITIONS = "Positions are written [i], [i+1], [i-2], [0] or [-1], and slices [i+1:i+4]."


@dataclass(frozen=True)
class Name(Node):
    """A bare name. The checker decides whether it is a lexicon, a label, a column or a constant."""

    name: str


def parse(source: str, names: Collection[str] = ()) -> tuple[tuple[Node, ...], Node | None]:
    """The comma-separated expressions, and the condition after `if`."""
    return _Parser(tokenize(source, names)).feature()


class _Parser:
    def __init__(self, symbols: list[Symbol]) -> None:
        self.symbols = symbols
        self.at, self.next = 0, symbols[0]
        self.depth = 0
        self.chains = 0

    def advance(self, steps: int = 1) -> None:
        self.at += steps
        self.next = self.symbols[min(self.at, len(self.symbols) - 1)]

    def take(self, *kinds: str) -> Symbol | None:
        symbol = self.next
        if symbol.kind not in kinds:
            return None
        self.advance()
        return symbol

    def expect(self, kind: str, wanted: str, hint: str = "") -> Symbol:
        if symbol := self.take(kind):
            return symbol
        raise self.unexpected(wanted, hint)

    def unexpected(self, wanted: str, hint: str = "") -> ExpressionError:
        symbol = self.next
        found = {"end": "the end of the expression", "string": "a string"}.get(symbol.kind, f"'{symbol.text}'")
        if symbol.kind == "name" and symbol.text.lower() in ("and", "or", "not", "in", "if"):
            hint = f"Write '{symbol.text.lower()}' in lower case."
        return ExpressionError((symbol.start, symbol.stop), f"expected {wanted}, but found {found}", hint)

    def since(self, start: int) -> tuple[int, int]:
        return start, self.symbols[self.at - 1].stop

    def nested(self, read: Callable[[], Node]) -> Node:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise ExpressionError((self.next.start, self.next.stop), f"nested more than {MAX_NESTING} levels deep")
        node = read()
        self.depth -= 1
        return node

    def feature(self) -> tuple[tuple[Node, ...], Node | None]:
        values = [self.expression()]
        while self.take(","):
            values.append(self.expression())
        condition = self.expression() if self.take("if") else None
        hint = "The language has no arithmetic outside positions." if self.next.kind in ("+", "-") else ""
        self.expect("end", "an operator or the end of the expression", hint)
        return tuple(values), condition

    def expression(self) -> Node:
        return self.joined("or", Or, lambda: self.joined("and", And, self.negation))

    def joined(self, word: str, build: type[And] | type[Or], read: Callable[[], Node]) -> Node:
        start = self.next.start
        parts = [read()]
        while self.take(word):
            parts.append(read())
        return parts[0] if len(parts) == 1 else build(tuple(parts), span=self.since(start))

    def negation(self) -> Node:
        if symbol := self.take("not"):
            return Not(self.nested(self.negation), span=self.since(symbol.start))
        return self.comparison()

    def comparison(self) -> Node:
        first = start = self.next.start
        left = self.operand()
        chains_before = self.chains
        links: list[Node] = []
        while operator := self.operator():
            if links and self.chains > chains_before:  # a middle operand is used twice, so nesting would double it
                raise ExpressionError(left.span, "a chain of comparisons cannot hold another", "Join them with 'and'.")
            right_start = self.next.start
            right = self.operand()
            span = self.since(start)
            link: Node
            if operator.endswith("in"):
                link = In(left, right, span=span)
            else:
                link = Compare(operator.replace("!", "="), left, right, span=span)
            links.append(Not(link, span=span) if operator in ("!=", "not in") else link)
            left, start = right, right_start
        if len(links) < 2:
            return links[0] if links else left
        self.chains += 1
        return And(tuple(links), span=self.since(first))

    def operator(self) -> str | None:
        if self.next.kind == "not" and self.symbols[self.at + 1].kind == "in":
            self.advance(2)
            return "not in"
        if (kind := self.next.kind) not in _COMPARISONS:
            return None
        self.advance()
        return kind

    def operand(self) -> Node:
        start = self.next.start
        if symbol := self.take("string"):
            return Text(symbol.text, span=self.since(start))
        if self.next.kind in ("number", "-", "+"):
            return self.number()
        if self.take("("):
            node = self.nested(self.expression)
            self.expect(")", "')'", "A list is written in square brackets." if self.next.kind == "," else "")
            return node
        if symbol := self.take("[", "{"):
            return Items(self.sequence("]" if symbol.kind == "[" else "}"), span=self.since(start))
        is_keyword = self.next.kind in ("not", "and", "or", "in", "if") and self.next.text.isalpha()
        name = self.expect("name", "a value", "To mean the word itself, put it in quotes." if is_keyword else "").text
        if self.take("("):
            return Call(name, self.sequence(")"), span=self.since(start))
        if self.take("["):
            return self.indexed(name, start)
        return Name(name, span=self.since(start))

    def number(self) -> Number:
        start = self.next.start
        sign = self.take("-", "+")
        typed = (sign.text if sign else "") + self.expect("number", "a number").text
        if not math.isfinite(float(typed)):
            raise ExpressionError(self.since(start), "this number is too large")
        return Number(float(typed), typed, span=self.since(start))

    def sequence(self, closer: str) -> tuple[Node, ...]:
        members = []
        while not self.take(closer):
            members.append(self.nested(self.expression))
            if self.next.kind != closer:
                self.expect(",", f"',' or '{closer}'")
        return tuple(members)

    def indexed(self, name: str, first: int) -> Node:
        start = None if self.next.kind == ":" else self.position()
        if start is not None and self.take("]"):
            return Token(name, start, span=self.since(first))
        self.expect(":", "']'", _POSITIONS)
        stop = None if self.next.kind == "]" else self.position()
        self.expect("]", "']'", _POSITIONS)
        return Slice(name, start, stop, span=self.since(first))

    def position(self) -> Position:
        relative = self.next[:2] == ("name", "i")
        if relative:
            self.advance()
            if self.next.kind not in ("+", "-"):
                return Position(True, 0)
        elif self.next.kind not in ("number", "+", "-"):
            raise self.unexpected("a position", _POSITIONS)
        offset = self.number()
        if not offset.value.is_integer() or abs(offset.value) > MAX_OFFSET:
            raise ExpressionError(offset.span, f"an offset must be a whole number of at most {MAX_OFFSET:,}")
        return Position(relative, int(offset.value))
