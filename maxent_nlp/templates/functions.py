"""The functions of the template language, and the checks on their arguments."""

import math
import re
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Protocol

from maxent_nlp.errors import did_you_mean
from maxent_nlp.templates.kinds import LITERALS, Checked, as_number, as_text, require_kind, slice_extent
from maxent_nlp.templates.limits import MAX_NGRAM, MAX_OFFSET, MAX_REGEX_REPEATS
from maxent_nlp.templates.messages import ExpressionError, join_names
from maxent_nlp.templates.parser import Name
from maxent_nlp.templates.tree import Call, Items, Ngrams, Node, Number, Slice, Span, Text, Token, walk


class _Signature(NamedTuple):
    n_arguments: int
    result_kind: str
    example: str  # shown in error messages


_SIGNATURES = {
    "any": _Signature(1, "truth", "any(word[i+1:i+4] in positive_words)"),
    "all": _Signature(1, "truth", "all(word[i+1:i+4] in stop_words)"),
    "count": _Signature(1, "number", "count(words in positive_words)"),
    "sum": _Signature(1, "number", "sum(score(words, my_scores))"),
    "mean": _Signature(1, "number", "mean(words in stop_words)"),
    "score": _Signature(2, "number", "score(word[i], my_scores)"),
    "place": _Signature(2, "text", "place(word[i], cities)"),
    "prefix": _Signature(2, "text", "prefix(word[i], 2)"),
    "suffix": _Signature(2, "text", "suffix(word[i], 3)"),
    "len": _Signature(1, "number", "len(word[i])"),
    "freq": _Signature(1, "number", "freq(word[i])"),
    "number": _Signature(1, "number", "number(price)"),
    "bucket": _Signature(2, "number", "bucket(len(words), [30, 60])"),
    "matches": _Signature(2, "truth", "matches(raw[i], '^[A-Z]')"),
    "contains": _Signature(2, "truth", "contains(text, positive_words)"),
    "ngrams": _Signature(3, "text", "ngrams(char, 1, 3)"),
}
RESULT_KINDS = {name: signature.result_kind for name, signature in _SIGNATURES.items()}
_AGGREGATES = ("any", "all", "count", "sum", "mean")  # they run their argument over the elements of a slice
_REPEAT = re.compile(r"(\)?)(?:\{([0-9]+)[,}]|\+)")  # `{n}`, `{n,` or `+`, with the `)` before it if it repeats a group
_VERBOSE_FLAG = re.compile(r"\(\?\w*x")
_MAX_COUNT_DIGITS = 9  # a repeat count is cut to this many digits, which is already far past the limit


class ArgumentChecker(Protocol):
    """The part of `checker.Checker` that is needed to check arguments. That module imports this one."""

    @property
    def elementwise(self) -> bool: ...
    @property
    def scored_lexicons(self) -> Collection[str]: ...

    def for_elements(self) -> "ArgumentChecker": ...
    def check(self, node: Node) -> Checked: ...
    def check_condition(self, node: Node) -> Node: ...
    def check_list(self, node: Items) -> Items: ...
    def resolve_lexicon(self, node: Name) -> Node: ...
    def token_kind(self, name: str, span: Span) -> str: ...


def check_call(checker: ArgumentChecker, call: Call) -> Checked:
    """Check a call and its arguments. `ngrams` is refused here, since it cannot be part of a larger expression."""
    kind = _check_signature(call).result_kind
    if call.name == "ngrams":
        raise ExpressionError(call.span, "ngrams(…) must be the only value of its family")
    if call.name in _AGGREGATES:
        body = _check_aggregate_body(checker, call)
        return Checked(replace(call, arguments=(body,)), kind)
    subject = checker.check(call.arguments[0])
    if isinstance(subject.node, LITERALS):
        raise _misuse(call, subject.node, "takes a value of the text, not a constant")
    if call.name == "len" and isinstance(subject.node, Slice) and not checker.elementwise:
        return Checked(replace(call, arguments=(subject.node,)), kind)  # the number of elements, not their lengths
    if call.name in ("score", "place") and not isinstance(subject.node, Token | Slice):
        raise _misuse(call, subject.node, "takes a token value")
    if call.name == "number" and subject.kind == "number":
        return subject
    arguments = [as_number(subject) if call.name == "bucket" else require_kind(subject, "text")]
    if len(call.arguments) == 2:
        arguments.append(_check_second_argument(checker, call, call.arguments[1]))
    return Checked(replace(call, arguments=tuple(arguments)), kind, subject.per_element)


def check_ngrams(checker: ArgumentChecker, call: Call) -> Ngrams:
    """Check a call of `ngrams` that is the only value of its family."""
    _check_signature(call)
    subject = call.arguments[0]
    if not isinstance(subject, Name):
        raise _misuse(call, subject, "takes the name of a token value, with no position")
    name = "word" if subject.name == "words" else subject.name
    if checker.token_kind(name, subject.span) not in ("text", "any"):
        raise _misuse(call, subject, "takes a token value that is text")
    shortest = _check_length(call, call.arguments[1], MAX_NGRAM)
    longest = _check_length(call, call.arguments[2], MAX_NGRAM)
    if shortest > longest:
        raise _misuse(call, call, "takes the shortest length first")
    return Ngrams(name, shortest, longest, span=call.span)


def _check_signature(call: Call) -> _Signature:
    """Check that the function exists and is given the right number of arguments, and return its signature."""
    if call.name not in _SIGNATURES:
        hint = f"{did_you_mean(call.name, _SIGNATURES)} The functions are: {join_names(list(_SIGNATURES))}."
        hint += " A token value takes square brackets, as in word[i]."
        name_span = call.span[0], call.span[0] + len(call.name)
        raise ExpressionError(name_span, f"unknown function '{call.name}'", hint)
    signature = _SIGNATURES[call.name]
    if len(call.arguments) != signature.n_arguments:
        noun = "argument" if signature.n_arguments == 1 else "arguments"
        raise _misuse(call, call, f"takes {signature.n_arguments} {noun}")
    return signature


def _misuse(call: Call, node: Node, cause: str) -> ExpressionError:
    """Return an error that points at `node`, and shows a correct call of the function."""
    return ExpressionError(node.span, f"{call.name}(…) {cause}", f"For example: {_SIGNATURES[call.name].example}")


def _check_aggregate_body(checker: ArgumentChecker, call: Call) -> Node:
    """Check the argument of any, all, count, sum or mean. Its slices are read side by side, so they must line up."""
    if checker.elementwise:
        raise ExpressionError(call.span, "any, all, count, sum and mean cannot stand inside one another")
    element_checker = checker.for_elements()
    element = element_checker.check(call.arguments[0])
    if call.name == "sum" or (call.name == "mean" and element.kind != "truth"):
        body = as_number(element)
    else:
        body = element_checker.check_condition(call.arguments[0])
    slices = [node for node in walk(body) if isinstance(node, Slice)]
    if not slices:
        raise _misuse(call, body, "needs a slice to run over")
    # Two lengths can be compared only if the ends of the slices are counted from the same references.
    length_by_references: dict[tuple[str, str] | None, int] = {}
    for node in slices:
        if (node.name == "char") != (slices[0].name == "char"):
            raise ExpressionError(node.span, "slices of characters and of words do not line up")
        references, length = slice_extent(node)
        if length_by_references.setdefault(references, length) != length:
            raise ExpressionError(node.span, f"the slices in {call.name}(…) differ in length, so they do not line up")
    return body


def _check_second_argument(checker: ArgumentChecker, call: Call, node: Node) -> Node:
    match call.name:
        case "prefix" | "suffix":
            _check_length(call, node, MAX_OFFSET)
        case "bucket":
            _check_bucket_bounds(call, node)
        case "matches":
            if not isinstance(node, Text):
                raise _misuse(call, node, "takes a pattern in quotes")
            _check_pattern(node)
        case "score":
            if not isinstance(node, Name) or node.name not in checker.scored_lexicons:
                raise _misuse(call, node, "takes a lexicon that has scores, from a table with a column of numbers")
            return checker.resolve_lexicon(node)
        case _:
            return _check_search_terms(checker, call, node)
    return node


def _check_length(call: Call, node: Node, limit: int) -> int:
    """Check that an argument is a whole number from 1 to `limit`, and return it."""
    if not (isinstance(node, Number) and node.value.is_integer() and 1 <= node.value <= limit):
        raise _misuse(call, node, f"takes a whole number from 1 to {limit:,} here")
    return int(node.value)


def _check_bucket_bounds(call: Call, node: Node) -> None:
    members = node.items if isinstance(node, Items) else ()
    bounds = [member.value for member in members if isinstance(member, Number)]
    if not bounds or len(bounds) < len(members) or any(low >= high for low, high in pairwise(bounds)):
        raise _misuse(call, node, "takes a list of ascending numbers")


def _check_search_terms(checker: ArgumentChecker, call: Call, node: Node) -> Node:
    """Check what `contains` or `place` looks for."""
    if isinstance(node, Name):
        return checker.resolve_lexicon(node)
    if isinstance(node, Items) and all(isinstance(item, Text | Number) for item in node.items):
        return replace(node, items=tuple(as_text(item) for item in checker.check_list(node).items))
    if isinstance(node, Text):
        return node
    raise _misuse(call, node, "looks for a lexicon, a list of strings or a string")


def _check_pattern(pattern: Text) -> None:
    """Refuse a regular expression that does not compile, or that would take too long to compile."""
    import regex

    if "#" in pattern.value and _VERBOSE_FLAG.search(pattern.value):  # a comment could hide a repeat from the count
        raise ExpressionError(pattern.span, "a verbose pattern cannot hold '#'", r"Write \x23 to match the sign.")
    if _unrolled_size(pattern.value) > MAX_REGEX_REPEATS:
        cause = f"the repeats in this pattern multiply to more than {MAX_REGEX_REPEATS:,}"
        raise ExpressionError(pattern.span, cause, "Use smaller counts, or *.")
    try:
        regex.compile(pattern.value)
    except Exception as error:  # besides regex.error, odd patterns raise KeyError, OverflowError and RecursionError
        raise ExpressionError(pattern.span, f"this is not a regular expression: {error}") from None


def _unrolled_size(pattern: str) -> int:
    """Return an upper bound on the size of a pattern once its repeats are written out.

    `regex` copies a repeat's body once per required match. Any group may hold the others, so their counts multiply.
    """
    group_copies = []
    atom_copies = [1]
    for group_end, digits in _REPEAT.findall("".join(pattern.split())):
        n_required = int(digits.lstrip("0")[:_MAX_COUNT_DIGITS] or 0) if digits else 1  # `+` has no digits
        if group_end:
            group_copies.append(n_required + 1)
        else:
            atom_copies.append(n_required + 1)
    return math.prod(group_copies) * sum(atom_copies)
