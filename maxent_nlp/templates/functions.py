"""The functions of the language: what each takes and what it gives."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from typing import Protocol

from maxent_nlp.errors import did_you_mean
from maxent_nlp.templates.kinds import LITERALS, Typed, as_number, as_text, extent, require
from maxent_nlp.templates.limits import MAX_NGRAM, MAX_OFFSET
from maxent_nlp.templates.messages import ExpressionError, listing
from maxent_nlp.templates.parser import Name
from maxent_nlp.templates.patterns import check_pattern
from maxent_nlp.templates.tree import Call, Items, Ngrams, Node, Number, Slice, Text, Token, walk

# The number of arguments, the kind of the result, and an example for messages.
_SIGNATURES = {
    "any": (1, "truth", "any(word[i+1:i+4] in positive_words)"),
    "all": (1, "truth", "all(word[i+1:i+4] in stop_words)"),
    "count": (1, "number", "count(words in positive_words)"),
    "sum": (1, "number", "sum(score(words, my_scores))"),
    "score": (2, "number", "score(word[i], my_scores)"),
    "place": (2, "text", "place(word[i], cities)"),
    "prefix": (2, "text", "prefix(word[i], 2)"),
    "suffix": (2, "text", "suffix(word[i], 3)"),
    "len": (1, "number", "len(word[i])"),
    "freq": (1, "number", "freq(word[i])"),
    "number": (1, "number", "number(price)"),
    "bucket": (2, "number", "bucket(len(words), [30, 60])"),
    "matches": (2, "truth", "matches(raw[i], '^[A-Z]')"),
    "contains": (2, "truth", "contains(text, positive_words)"),
    "ngrams": (3, "text", "ngrams(char, 1, 3)"),
}


class Checker(Protocol):
    """What a function asks of the checker that called it, in order to check its arguments."""

    @property
    def elementwise(self) -> bool: ...
    @property
    def scored_lexicons(self) -> Collection[str]: ...

    def for_elements(self) -> "Checker": ...
    def check(self, node: Node) -> Typed: ...
    def condition(self, node: Node) -> Node: ...
    def items(self, node: Items) -> Items: ...
    def lexicon(self, node: Name) -> Node: ...
    def token_kind(self, name: str, span: tuple[int, int]) -> str: ...


def check_call(checker: Checker, call: Call) -> Typed:
    kind = _result_kind(call)
    if call.name == "ngrams":
        raise ExpressionError(call.span, "ngrams(…) must be the only value of its family")
    if call.name in ("any", "all", "count", "sum"):
        return Typed(replace(call, arguments=(_elementwise_test(checker, call),)), kind)
    subject = checker.check(call.arguments[0])
    if isinstance(subject.node, LITERALS):
        raise _misuse(call, subject.node, "takes a value of the text, not a constant")
    if call.name == "len" and isinstance(subject.node, Slice) and not checker.elementwise:
        return Typed(replace(call, arguments=(subject.node,)), kind)
    if call.name in ("score", "place") and not isinstance(subject.node, Token | Slice):
        raise _misuse(call, subject.node, "takes a token value")
    if call.name == "number" and subject.kind == "number":
        return subject
    first = as_number(subject) if call.name == "bucket" else require(subject, "text")
    others = [_second_argument(checker, call, argument) for argument in call.arguments[1:]]
    return Typed(replace(call, arguments=(first, *others)), kind, subject.many)


def check_ngrams(checker: Checker, call: Call) -> Ngrams:
    _result_kind(call)
    stream = call.arguments[0]
    if not isinstance(stream, Name):
        raise _misuse(call, stream, "takes the name of a token value, with no position")
    name = "word" if stream.name == "words" else stream.name
    if checker.token_kind(name, stream.span) not in ("text", "any"):
        raise _misuse(call, stream, "takes a token value that is text")
    shortest, longest = (_length(call, argument, MAX_NGRAM) for argument in call.arguments[1:])
    if shortest > longest:
        raise _misuse(call, call, "takes the shortest length first")
    return Ngrams(name, shortest, longest, span=call.span)


def _result_kind(call: Call) -> str:
    if call.name not in _SIGNATURES:
        hint = f"{did_you_mean(call.name, _SIGNATURES)} The functions are: {listing(list(_SIGNATURES))}."
        hint += " A token value takes square brackets, as in word[i]."
        raise ExpressionError((call.span[0], call.span[0] + len(call.name)), f"unknown function '{call.name}'", hint)
    count, kind, _ = _SIGNATURES[call.name]
    if len(call.arguments) != count:
        raise _misuse(call, call, f"takes {count} argument{'s' * (count > 1)}")
    return kind


def _misuse(call: Call, place: Node, cause: str) -> ExpressionError:
    return ExpressionError(place.span, f"{call.name}(…) {cause}", f"For example: {_SIGNATURES[call.name][2]}")


def _length(call: Call, node: Node, most: int) -> int:
    if not (isinstance(node, Number) and node.value.is_integer() and 1 <= node.value <= most):
        raise _misuse(call, node, f"takes a whole number from 1 to {most:,} here")
    return int(node.value)


def _second_argument(checker: Checker, call: Call, node: Node) -> Node:
    if call.name in ("prefix", "suffix"):
        _length(call, node, MAX_OFFSET)
    elif call.name == "bucket":
        members = node.items if isinstance(node, Items) else ()
        bounds = [member.value for member in members if isinstance(member, Number)]
        if not bounds or len(bounds) < len(members) or any(low >= high for low, high in pairwise(bounds)):
            raise _misuse(call, node, "takes a list of ascending numbers")
    elif call.name == "matches":
        if not isinstance(node, Text):
            raise _misuse(call, node, "takes a pattern in quotes")
        check_pattern(node)
    elif call.name == "score":
        if not isinstance(node, Name) or node.name not in checker.scored_lexicons:
            raise _misuse(call, node, "takes a lexicon that has scores, from a table with a column of numbers")
        return checker.lexicon(node)
    elif isinstance(node, Name):
        return checker.lexicon(node)
    elif isinstance(node, Items) and all(isinstance(item, Text | Number) for item in node.items):
        return replace(node, items=tuple(map(as_text, checker.items(node).items)))
    elif not isinstance(node, Text):
        raise _misuse(call, node, "looks for a lexicon, a list of strings or a string")
    return node


def _elementwise_test(checker: Checker, call: Call) -> Node:
    if checker.elementwise:
        raise ExpressionError(call.span, "any, all, count and sum cannot stand inside one another")
    inside, body = checker.for_elements(), call.arguments[0]
    test = as_number(inside.check(body)) if call.name == "sum" else inside.condition(body)
    slices = [node for node in walk(test) if isinstance(node, Slice)]
    if not slices:
        raise _misuse(call, test, "needs a slice to run over")
    lengths: dict[tuple[str, str], int] = {}
    for node in slices:
        if (node.name == "char") != (slices[0].name == "char"):
            raise ExpressionError(node.span, "slices of characters and of words do not line up")
        first, last, length = extent(node)
        if lengths.setdefault((first, last), length) != length:
            raise ExpressionError(node.span, f"the slices in {call.name}(…) differ in length, so they do not line up")
    return test
