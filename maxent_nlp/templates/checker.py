"""Turns the parser's tree into a checked one.

In a checked tree every name is resolved, the two sides of a comparison have kinds that agree, and a literal stands on
the right.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from maxent_nlp.errors import did_you_mean
from maxent_nlp.templates import tree
from maxent_nlp.templates.functions import RESULT_KINDS, check_call
from maxent_nlp.templates.kinds import LITERALS, Checked, as_number, as_text, fixed_length, require_kind
from maxent_nlp.templates.messages import ExpressionError, join_names
from maxent_nlp.templates.parser import Name
from maxent_nlp.templates.tree import Call, Edge, Field, Items, Label, Node, Number, Slice, Span, Text, Token, Truth
from maxent_nlp.text.values import token_value_kinds

_MIRRORED = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}  # the operator once the two sides are swapped
_TRUTHS = {"True": True, "true": True, "False": False, "false": False}
_EDGES = ("BOS", "EOS")
_ITEM_KINDS = {Text: "text", Number: "number", Edge: "edge"}


@dataclass(frozen=True)
class Checker:
    """Checks expressions against the names that a template file knows. A fault raises ExpressionError."""

    token_kinds: Mapping[str, str]  # the name of a token value → its kind
    lexicons: Collection[str]
    scored_lexicons: Collection[str] = ()
    elementwise: bool = False  # inside any, all, count or sum, where a slice stands for each of its elements in turn

    def check(self, node: Node) -> Checked:
        """Check an expression of any kind."""
        match node:
            case Text():
                return Checked(node, "text")
            case Number():
                return Checked(node, "number")
            case Name():
                return self._resolve_name(node)
            case Items():
                return Checked(self.check_list(node), "list")
            case Token() | Slice():
                return self._check_indexed(node)
            case Call():
                return check_call(self, node)
            case tree.Compare():
                return Checked(self._check_comparison(node), "truth")
            case tree.In():
                return Checked(self._check_membership(node), "truth")
            case tree.Not():
                return Checked(self._check_negation(node), "truth")
        assert isinstance(node, tree.And | tree.Or)
        parts: list[Node] = []
        for part in map(self.check_condition, node.parts):
            parts += part.parts if isinstance(part, type(node)) else [part]  # flattens `a and (b and c)`
        return Checked(replace(node, parts=tuple(parts)), "truth")

    def for_elements(self) -> "Checker":
        """Return the checker for the argument of any, all, count or sum."""
        return replace(self, elementwise=True)

    def check_condition(self, node: Node) -> Node:
        """Check an expression that must be true or false."""
        value = self.check(node)
        require_kind(value, "truth", hint="Compare it with something, as in word[i] == 'good' or x > 3.")
        self._require_single(value)
        return value.node

    def check_list(self, node: Items, of_labels: bool = False) -> Items:
        """Check that a list holds only literals. In a list of labels, a bare name is a string."""
        if not node.items:
            raise ExpressionError(node.span, "this list is empty")
        members = []
        for item in node.items:
            if isinstance(item, Name) and (of_labels or item.name in _EDGES):
                item = self._check_as_label(item).node
            if not isinstance(item, Text | Number | Edge):
                raise ExpressionError(item.span, "a list holds only strings and numbers", "Put a word in quotes.")
            members.append(item)
        return replace(node, items=tuple(members))

    def resolve_lexicon(self, node: Name) -> tree.Lexicon:
        """Return the lexicon that a bare name refers to."""
        if node.name not in self.lexicons:
            known = sorted(self.lexicons)
            hint = f"{did_you_mean(node.name, known)} The lexicons are: {join_names(known)}."
            raise ExpressionError(node.span, f"unknown lexicon '{node.name}'", hint)
        return tree.Lexicon(node.name, span=node.span)

    def token_kind(self, name: str, span: Span) -> str:
        """Return the kind of a token value, or of a numbered column such as `col1`."""
        if name in self.token_kinds:
            return self.token_kinds[name]
        if re.fullmatch("col(0|[1-9][0-9]{0,2})", name):
            return "text"
        known = list(self.token_kinds)
        hint = f"{did_you_mean(name, known)} Token values: {join_names(known)}. Name a file's own under 'columns:'."
        raise ExpressionError(span, f"unknown token value '{name}'", hint)

    def _require_single(self, value: Checked) -> None:
        if value.per_element and not self.elementwise:
            hint = "Wrap the test in any(…), all(…) or count(…), or compare the slice with a list."
            raise ExpressionError(value.node.span, "a slice has several values, and one is needed here", hint)

    def _resolve_name(self, node: Name) -> Checked:
        """Decide what a bare name stands for. An unknown name is taken for a column, which `bind` checks later."""
        name, span = node.name, node.span
        if name in _TRUTHS:
            return Checked(Truth(_TRUTHS[name], span=span), "truth")
        if name in _EDGES:
            return Checked(Edge(name, span=span), "edge")
        if name == "y":
            return Checked(Label(back=0, span=span), "text")
        if name == "words":
            return Checked(Slice("word", start=None, stop=None, span=span), "text", per_element=True)
        if name == "i":
            raise ExpressionError(span, "'i' stands only inside brackets", "For the first token, word[i-1] == BOS.")
        if name in self.lexicons:
            raise ExpressionError(span, f"'{name}' is a lexicon, not a value", f"Write word[i] in {name}.")
        return Checked(Field(name, span=span), "text")

    def _check_indexed(self, node: Token | Slice) -> Checked:
        if node.name == "y":
            if isinstance(node, Token) and node.at.relative and -2 <= node.at.offset <= 0:
                return Checked(Label(back=-node.at.offset, span=node.span), "text")
            raise ExpressionError(node.span, "a feature cannot see this tag", "It can see y, y[i-1] and y[i-2].")
        length = fixed_length(node) if isinstance(node, Slice) else None
        if length is not None and length <= 0:
            raise ExpressionError(node.span, "this slice is always empty", "As in Python, its end is left out.")
        name_span = node.span[0], node.span[0] + len(node.name)
        return Checked(node, self.token_kind(node.name, name_span), per_element=isinstance(node, Slice))

    def _check_negation(self, node: tree.Not) -> Node:
        test = self.check_condition(node.part)
        # The parser gives `a != b` and `a not in b` the span of the test inside. `not (…)` has a longer one.
        if node.span == node.part.span:
            return _negate_operator(test)
        return replace(node, part=test)

    def _check_side(self, node: Node, other_side: Node) -> Checked:
        """Check one side of a comparison or of `in`."""
        return self._check_as_label(node) if _is_label(other_side) else self.check(node)

    def _check_as_label(self, node: Node) -> Checked:
        """Check what a label is compared with. There a bare name is a label too, as in `y = positive`."""
        if isinstance(node, Name) and node.name not in ("y", *_EDGES):
            return Checked(Text(node.name, span=node.span), "text")
        if isinstance(node, Items):
            return Checked(self.check_list(node, of_labels=True), "list")
        return self.check(node)

    def _check_comparison(self, node: tree.Compare) -> Node:
        operator = node.operator
        left = self._check_side(node.left, other_side=node.right)
        right = self._check_side(node.right, other_side=node.left)
        if isinstance(left.node, LITERALS):
            left, right = right, left
            operator = _MIRRORED[operator]
        _refuse_constants(node, left.node)
        if isinstance(right.node, Items):
            return self._check_list_comparison(node, left, right.node)
        self._require_single(left)
        self._require_single(right)
        if operator == "==":
            return tree.Compare("==", *_make_comparable(left, right), span=node.span)
        if _is_label(node.left) or _is_label(node.right):
            raise ExpressionError(node.span, "labels have no order", "List them, as in y in [4, 5].")
        if left.kind == right.kind == "text" and not _either_is_field(left, right):
            raise ExpressionError(node.span, "text has no order", "Compare numbers, as in number(word[i]) > 3.")
        return tree.Compare(operator, as_number(left), as_number(right), span=node.span)

    def _check_list_comparison(self, node: tree.Compare, value: Checked, items: Items) -> Node:
        """Check a comparison such as `word[i:i+2] == ['not', 'good']`."""
        if node.operator != "==" or not isinstance(value.node, Slice) or self.elementwise:
            hint = "To test for any of its members, write 'in'."
            raise ExpressionError(node.span, "only a whole slice can equal a list", hint)
        length = fixed_length(value.node)
        if length is not None and len(items.items) > length:
            hint = "As in Python, the end of a slice is left out."
            raise ExpressionError(node.span, "the list is longer than the slice, so they never match", hint)
        return tree.Compare("==", value.node, _coerce_items(items, like=value), span=node.span)

    def _check_membership(self, node: tree.In) -> Node:
        item = self._check_side(node.item, other_side=node.container)
        self._require_single(item)
        if isinstance(node.container, Name) and self._means_lexicon(node.container.name, item):
            lexicon = self.resolve_lexicon(node.container)
            _refuse_constants(node, item.node)
            return tree.In(require_kind(item, "text"), lexicon, span=node.span)
        container = self._check_side(node.container, other_side=node.item)
        if isinstance(container.node, LITERALS):
            _refuse_constants(node, item.node)
        if isinstance(container.node, Items):
            if isinstance(item.node, Field) and all(isinstance(member, Number) for member in container.node.items):
                item = Checked(as_number(item), "number")
            return tree.In(item.node, _coerce_items(container.node, like=item), span=node.span)
        if isinstance(container.node, Slice) and not self.elementwise:
            _, element = _make_comparable(container, item)
            return tree.In(element, container.node, span=node.span)
        if container.per_element:
            raise ExpressionError(node.container.span, "'in' searches only a plain slice, outside any, all and count")
        require_kind(container, "text")
        substring = as_text(item.node) if isinstance(item.node, Number) else require_kind(item, "text")
        return tree.In(substring, container.node, span=node.span)

    def _means_lexicon(self, name: str, item: Checked) -> bool:
        """Tell whether the bare name in `item in name` is meant as a lexicon."""
        if name in ("text", "words", "y"):
            return False
        # Only a literal is looked for in a column, so with any other item an unknown name is a mistyped lexicon.
        return name in self.lexicons or not isinstance(item.node, LITERALS)


def _negate_operator(test: Node) -> Node:
    """Return the `!=` or `not in` form of a checked `==` or `in`.

    Between numbers `!=` is a comparison of its own. Like any other, it is false where a number is missing.
    """
    match test:
        case tree.Compare(_, left, right) if _is_number(right) or (_is_number(left) and not isinstance(right, Edge)):
            return replace(test, operator="!=")
        case tree.In(item, Items(numbers)) if _is_number(item):
            tests = tuple(tree.Compare("!=", item, number, span=test.span) for number in numbers)
            return tree.And(tests, span=test.span) if len(tests) > 1 else tests[0]
    return tree.Not(test, span=test.span)


def _is_number(node: Node) -> bool:
    if isinstance(node, Call):
        return RESULT_KINDS.get(node.name) == "number"
    if isinstance(node, Token | Slice):
        return token_value_kinds().get(node.name) == "number"
    return isinstance(node, Number)


def _is_label(node: Node) -> bool:
    """Tell whether an unchecked node is y, an earlier tag, or a prefix or suffix of either."""
    if isinstance(node, Call):
        return node.name in ("prefix", "suffix") and bool(node.arguments) and _is_label(node.arguments[0])
    return isinstance(node, Name | Token) and node.name == "y"


def _either_is_field(left: Checked, right: Checked) -> bool:
    """Tell whether either side is a column of the example, whose text may be read as a number."""
    return isinstance(left.node, Field) or isinstance(right.node, Field)


def _refuse_constants(comparison: Node, side: Node) -> None:
    """Refuse a comparison if `side`, which should depend on the text, is a literal."""
    if isinstance(side, LITERALS):
        raise ExpressionError(comparison.span, "both sides are constants, so the text makes no difference")


def _make_comparable(left: Checked, right: Checked) -> tuple[Node, Node]:
    """Return the two sides of `==`, converted so that their kinds agree."""
    if "number" in (left.kind, right.kind) and _either_is_field(left, right):
        return as_number(left), as_number(right)
    return left.node, _coerce(right, like=left)


def _coerce_items(items: Items, like: Checked) -> Items:
    members = [Checked(item, _ITEM_KINDS[type(item)]) for item in items.items]
    return replace(items, items=tuple(_coerce(member, like) for member in members))


def _coerce(value: Checked, like: Checked) -> Node:
    """Return `value` as a node that can equal `like`, or raise an error if their kinds cannot agree."""
    if like.kind == "text" and isinstance(value.node, Number):
        return as_text(value.node)
    if like.kind == "any":
        return value.node
    if like.kind == "text" and value.kind == "edge" and not isinstance(like.node, Field):
        return value.node
    return require_kind(value, like.kind)
