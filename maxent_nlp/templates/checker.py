"""An unchecked tree to a checked one: names resolved, kinds agreed, literals on the right."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from maxent_nlp.errors import did_you_mean
from maxent_nlp.templates import tree
from maxent_nlp.templates.functions import check_call
from maxent_nlp.templates.kinds import LITERALS, Typed, as_number, as_text, extent, require
from maxent_nlp.templates.messages import ExpressionError, listing
from maxent_nlp.templates.parser import Name
from maxent_nlp.templates.tree import Call, Edge, Field, Items, Label, Node, Number, Slice, Text, Token, Truth

_MIRRORED = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_TRUTHS = {"True": True, "true": True, "False": False, "false": False}


@dataclass(frozen=True)
class Checker:
    token_kinds: Mapping[str, str]
    lexicons: Collection[str]
    scored_lexicons: Collection[str] = ()
    elementwise: bool = False  # inside any, all or count

    def check(self, node: Node) -> Typed:
        match node:
            case Text():
                return Typed(node, "text")
            case Number():
                return Typed(node, "number")
            case Name():
                return self.name(node)
            case Items():
                return Typed(self.items(node), "list")
            case Token() | Slice():
                return self.indexed(node)
            case Call():
                return check_call(self, node)
            case tree.Compare():
                return Typed(self.compare(node), "truth")
            case tree.In():
                return Typed(self.membership(node), "truth")
            case tree.Not(part):
                test = self.condition(part)
                is_one_sign = node.span == part.span  # != or not in, as against not (…)
                return Typed(_opposite(test) if is_one_sign else replace(node, part=test), "truth")
        assert isinstance(node, tree.And | tree.Or)
        parts: list[Node] = []
        for part in map(self.condition, node.parts):
            parts += part.parts if isinstance(part, type(node)) else [part]
        return Typed(replace(node, parts=tuple(parts)), "truth")

    def for_elements(self) -> "Checker":
        return replace(self, elementwise=True)

    def condition(self, node: Node) -> Node:
        found = self.check(node)
        require(found, "truth", hint="Compare it with something, as in word[i] == 'good' or x > 3.")
        return self.single(found).node

    def single(self, found: Typed) -> Typed:
        if found.many and not self.elementwise:
            hint = "Wrap the test in any(…), all(…) or count(…), or compare the slice with a list."
            raise ExpressionError(found.node.span, "a slice has several values, and one is needed here", hint)
        return found

    def name(self, node: Name) -> Typed:
        name, span = node.name, node.span
        if name in _TRUTHS:
            return Typed(Truth(_TRUTHS[name], span=span), "truth")
        if name in ("BOS", "EOS"):
            return Typed(Edge(name, span=span), "edge")
        if name == "y":
            return Typed(Label(0, span=span), "text")
        if name == "words":
            return Typed(Slice("word", None, None, span=span), "text", many=True)
        if name == "i":
            raise ExpressionError(span, "'i' stands only inside brackets", "For the first token, word[i-1] == BOS.")
        if name in self.lexicons:
            raise ExpressionError(span, f"'{name}' is a lexicon, not a value", f"Write word[i] in {name}.")
        return Typed(Field(name, span=span), "text")

    def indexed(self, node: Token | Slice) -> Typed:
        if node.name == "y":
            if isinstance(node, Token) and node.at.relative and -2 <= node.at.offset <= 0:
                return Typed(Label(-node.at.offset, span=node.span), "text")
            raise ExpressionError(node.span, "a feature cannot see this tag", "It can see y, y[i-1] and y[i-2].")
        if isinstance(node, Slice) and (length := fixed_length(node)) is not None and length <= 0:
            raise ExpressionError(node.span, "this slice is always empty", "As in Python, its end is left out.")
        kind = self.token_kind(node.name, (node.span[0], node.span[0] + len(node.name)))
        return Typed(node, kind, many=isinstance(node, Slice))

    def token_kind(self, name: str, span: tuple[int, int]) -> str:
        if name in self.token_kinds:
            return self.token_kinds[name]
        if re.fullmatch("col(0|[1-9][0-9]{0,2})", name):
            return "text"
        known = list(self.token_kinds)
        hint = f"{did_you_mean(name, known)} Token values: {listing(known)}. Name a file's own under 'columns:'."
        raise ExpressionError(span, f"unknown token value '{name}'", hint)

    def items(self, node: Items, labels: bool = False) -> Items:
        if not node.items:
            raise ExpressionError(node.span, "this list is empty")
        members = []
        for item in node.items:
            if isinstance(item, Name) and (labels or item.name in ("BOS", "EOS")):
                item = self.beside_label(item).node
            if not isinstance(item, Text | Number | Edge):
                raise ExpressionError(item.span, "a list holds only strings and numbers", "Put a word in quotes.")
            members.append(item)
        return replace(node, items=tuple(members))

    def beside_label(self, node: Node) -> Typed:
        """The other side of a comparison with a label, where a bare name is a label too."""
        if isinstance(node, Name) and node.name not in ("y", "BOS", "EOS"):
            return Typed(Text(node.name, span=node.span), "text")
        return Typed(self.items(node, labels=True), "list") if isinstance(node, Items) else self.check(node)

    def lexicon(self, node: Name) -> tree.Lexicon:
        if node.name not in self.lexicons:
            known = sorted(self.lexicons)
            hint = f"{did_you_mean(node.name, known)} The lexicons are: {listing(known)}."
            raise ExpressionError(node.span, f"unknown lexicon '{node.name}'", hint)
        return tree.Lexicon(node.name, span=node.span)

    def compare(self, node: tree.Compare) -> Node:
        operator = node.operator
        left = self.beside_label(node.left) if _is_label(node.right) else self.check(node.left)
        right = self.beside_label(node.right) if _is_label(node.left) else self.check(node.right)
        if isinstance(left.node, LITERALS):
            left, right, operator = right, left, _MIRRORED[operator]
        _refuse_constants(node, left.node)
        if isinstance(right.node, Items):
            if operator != "==" or not isinstance(left.node, Slice) or self.elementwise:
                hint = "To test for any of its members, write 'in'."
                raise ExpressionError(node.span, "only a whole slice can equal a list", hint)
            if len(right.node.items) > (fixed_length(left.node) or len(right.node.items)):
                hint = "As in Python, the end of a slice is left out."
                raise ExpressionError(node.span, "the list is longer than the slice, so they never match", hint)
            return tree.Compare("==", left.node, _suited_items(left, right.node), span=node.span)
        left, right = self.single(left), self.single(right)
        if operator == "==":
            return tree.Compare("==", *_agree(left, right), span=node.span)
        if _is_label(node.left) or _is_label(node.right):
            raise ExpressionError(node.span, "labels have no order", "List them, as in y in [4, 5].")
        if left.kind == right.kind == "text" and Field not in (type(left.node), type(right.node)):
            raise ExpressionError(node.span, "text has no order", "Compare numbers, as in number(word[i]) > 3.")
        return tree.Compare(operator, as_number(left), as_number(right), span=node.span)

    def membership(self, node: tree.In) -> Node:
        item = self.beside_label(node.item) if _is_label(node.container) else self.check(node.item)
        item, target = self.single(item), node.container
        # Only a string is looked for in a column, so any other unknown name is a mistyped lexicon.
        if (
            isinstance(target, Name)
            and target.name not in ("text", "words", "y")
            and (target.name in self.lexicons or not isinstance(item.node, LITERALS))
        ):
            lexicon = self.lexicon(target)
            _refuse_constants(node, item.node)
            return tree.In(require(item, "text"), lexicon, span=node.span)
        container = self.beside_label(target) if _is_label(node.item) else self.check(target)
        if isinstance(container.node, LITERALS):
            _refuse_constants(node, item.node)
        if isinstance(container.node, Items):
            if isinstance(item.node, Field) and all(isinstance(member, Number) for member in container.node.items):
                item = Typed(as_number(item), "number")
            return tree.In(item.node, _suited_items(item, container.node), span=node.span)
        if isinstance(container.node, Slice) and not self.elementwise:
            return tree.In(_agree(container, item)[1], container.node, span=node.span)
        if container.many:
            raise ExpressionError(target.span, "'in' searches only a plain slice, outside any, all and count")
        require(container, "text")
        wanted = as_text(item.node) if isinstance(item.node, Number) else require(item, "text")
        return tree.In(wanted, container.node, span=node.span)


def fixed_length(node: Slice) -> int | None:
    """The length before clipping, where it does not depend on the text."""
    anchor, _, length = extent(node)
    return None if anchor else length


def _opposite(test: Node) -> Node:
    """Between numbers `!=` is a comparison of its own, and like any other is false where a number is lacking."""
    match test:
        case tree.Compare(_, left, right) if _is_number(right) or (_is_number(left) and not isinstance(right, Edge)):
            return replace(test, operator="!=")
        case tree.In(item, Items(numbers)) if _is_number(item):
            tests = tuple(tree.Compare("!=", item, number, span=test.span) for number in numbers)
            return tree.And(tests, span=test.span) if len(tests) > 1 else tests[0]
    return tree.Not(test, span=test.span)


def _is_number(node: Node) -> bool:
    if isinstance(node, Call):
        return node.name in ("number", "bucket", "len", "freq", "count", "sum", "score")
    return isinstance(node, Number) or (
        isinstance(node, Token | Slice) and node.name in ("clause", "valence", "degree")
    )


def _is_label(node: Node) -> bool:
    if isinstance(node, Call):
        return node.name in ("prefix", "suffix") and any(map(_is_label, node.arguments[:1]))
    return isinstance(node, Name | Token) and node.name == "y"


def _refuse_constants(comparison: Node, side: Node) -> None:
    if isinstance(side, LITERALS):
        raise ExpressionError(comparison.span, "both sides are constants, so the text makes no difference")


def _suited_items(value: Typed, items: Items) -> Items:
    kinds = {Text: "text", Number: "number", Edge: "edge"}
    return replace(items, items=tuple(_suited(value, Typed(item, kinds[type(item)])) for item in items.items))


def _suited(value: Typed, other: Typed) -> Node:
    """`other` as something that can equal `value`."""
    if value.kind == "text" and isinstance(other.node, Number):
        return as_text(other.node)
    if value.kind == "any" or (value.kind == "text" and other.kind == "edge" and not isinstance(value.node, Field)):
        return other.node
    return require(other, value.kind)


def _agree(left: Typed, right: Typed) -> tuple[Node, Node]:
    if "number" in (left.kind, right.kind) and Field in (type(left.node), type(right.node)):
        return as_number(left), as_number(right)
    return left.node, _suited(left, right)
