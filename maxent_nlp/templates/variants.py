"""Splits a condition into conditions that name no label, each with the labels under which it applies.

`word[i] == 'good' and y = 1` becomes the condition `word[i] == 'good'`, and a mask that is true where y is 1. So a text
is tested once, however many labels there are. The condition must have been through `binding.bind`.

A mask has the axes (y[i-2], y[i-1], y). An axis that the condition does not use has size 1. With K labels, index K on
the first two axes stands for BOS.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from maxent_nlp.errors import TemplateError
from maxent_nlp.templates import tree
from maxent_nlp.templates.limits import MAX_LABEL_CASES
from maxent_nlp.templates.tree import And, Call, Edge, Node, Not, Or, Text, Truth, names_label

# What is left of a condition once the labels are known → the mask of the labels that leave it.
_Cases = dict[Node, np.ndarray]

_MATCH_TIMEOUT_SECONDS = 1.0
_MIN_CELLS_PER_CASE = 20_000  # what the condition of a case counts for against the limit, however small its mask
_BOS = Edge("BOS")


class Variant(NamedTuple):
    """A test of the text alone, and the combinations of labels under which it stands for the whole condition."""

    condition: Node | None  # None if it is always true
    mask: np.ndarray | None  # None if the whole condition names no label


def split_by_label(condition: Node | None, labels: Sequence[str]) -> list[Variant]:
    """Return variants with disjoint masks. Under any other combination of labels the condition is false."""
    if condition is None or not names_label(condition):
        return [Variant(condition, None)]
    if variant := _split_simple_rule(condition, labels):
        text_test, mask = variant
        return [Variant(text_test, mask)] if mask.any() else []
    return [
        Variant(None if remainder == Truth(True) else remainder, mask)
        for remainder, mask in _cases(condition, labels).items()
        if remainder != Truth(False) and mask.any()
    ]


def _split_simple_rule(condition: Node, labels: Sequence[str]) -> tuple[Node, np.ndarray] | None:
    """Split the usual rule, `… and y in […]`, into its test of the text and its mask. Return None for any other.

    This is a fast path for `_cases`. Many rules share one test of the label, and so share its cached mask.
    """
    if not isinstance(condition, And):
        return None
    label_tests = [part for part in condition.parts if names_label(part)]
    if len(label_tests) != 1 or not isinstance(label_tests[0], tree.In):
        return None
    text_tests = tuple(part for part in condition.parts if part is not label_tests[0])
    if any(isinstance(part, And | Truth) for part in text_tests):
        return None
    text_test = And(text_tests, span=condition.span) if len(text_tests) > 1 else text_tests[0]
    return text_test, _label_mask(label_tests[0], tuple(labels))


@lru_cache(maxsize=64)
def _label_mask(test: Node, labels: tuple[str, ...]) -> np.ndarray:
    """Return the mask of the combinations of labels that pass a test of labels."""
    return _evaluate(test, labels).astype(bool)


def _cases(node: Node, labels: Sequence[str]) -> _Cases:
    """Return what may be left of a node once the labels are known. The masks together cover every combination."""
    everywhere = np.ones((1, 1, 1), dtype=bool)
    if not names_label(node):
        return {node: everywhere}
    if isinstance(node, Not):
        return {
            Truth(not remainder.value) if isinstance(remainder, Truth) else replace(node, part=remainder): mask
            for remainder, mask in _cases(node.part, labels).items()
        }
    if not isinstance(node, And | Or):
        mask = _label_mask(node, tuple(labels))
        return {Truth(True): mask, Truth(False): ~mask}
    cases: _Cases = {Truth(isinstance(node, And)): everywhere}  # an empty `and` is true, and an empty `or` is false
    for part in node.parts:
        cases = _join_cases(node, cases, _cases(part, labels))
    return cases


def _join_cases(connective: And | Or, left_cases: _Cases, right_cases: _Cases) -> _Cases:
    """Join each case on the left with each on the right, where their masks overlap."""
    cases: _Cases = {}
    for right, right_mask in right_cases.items():
        for left, left_mask in left_cases.items():
            mask = left_mask & right_mask
            if not mask.any():
                continue
            joined = _join(connective, left, right)
            cases[joined] = cases[joined] | mask if joined in cases else mask
            if len(cases) * max(mask.size, _MIN_CELLS_PER_CASE) > MAX_LABEL_CASES:
                raise TemplateError("a rule tells too many combinations of labels apart. Split it into several.")
    return cases


def _join(connective: And | Or, left: Node, right: Node) -> Node:
    """Return `left and right` or `left or right`, flattened, and simplified if either is True or False."""
    neutral = isinstance(connective, And)  # the constant that changes nothing
    for constant, other in ((left, right), (right, left)):
        if isinstance(constant, Truth):
            return other if constant.value == neutral else constant
    parts: list[Node] = []
    for operand in left, right:
        parts += operand.parts if isinstance(operand, type(connective)) else [operand]
    return replace(connective, parts=tuple(parts))


def _evaluate(node: Node, labels: Sequence[str]) -> np.ndarray:
    """Return the node's value for each combination of labels, on the axes of a mask.

    A value is a string, a bool, an Edge, or None for an affix that is longer than the label.
    """

    def apply(function: Callable[..., object], *operands: Node) -> np.ndarray:
        arrays = [_evaluate(operand, labels) for operand in operands]
        return np.frompyfunc(function, len(operands), 1)(*arrays)

    match node:
        case tree.Label(back):
            shape = [1, 1, 1]
            shape[2 - back] = -1
            return np.array([*labels, _BOS] if back else labels, dtype=object).reshape(shape)
        case Text() | Edge() | Truth():
            return np.array(_literal_value(node), dtype=object).reshape(1, 1, 1)
        case tree.Compare(_, left, right):
            return apply(lambda a, b: a is not None and a == b, left, right)
        case tree.In(item, tree.Items(items)):
            members = {_literal_value(member) for member in items}
            return apply(members.__contains__, item)
        case tree.In(item, container):
            return apply(lambda a, b: isinstance(a, str) and isinstance(b, str) and a in b, item, container)
        case Call("prefix" | "suffix" as name, (subject, tree.Number(length))):
            return apply(lambda label: _affix(name, label, int(length)), subject)
        case Call("matches", (subject, Text(pattern))):
            return apply(lambda label: isinstance(label, str) and _matches(pattern, label), subject)
    raise TemplateError(f"not a test of labels: {node}")


def _literal_value(node: Node) -> object:
    return node.value if isinstance(node, Text | Truth) else node


def _affix(function_name: str, label: object, length: int) -> object:
    """Return a label's prefix or suffix, or None if the label is too short. BOS and None pass through."""
    if not isinstance(label, str):
        return label
    if len(label) < length:
        return None
    return label[:length] if function_name == "prefix" else label[-length:]


def _matches(pattern: str, label: str) -> bool:
    import regex

    try:
        return regex.search(pattern, label, timeout=_MATCH_TIMEOUT_SECONDS) is not None
    except TimeoutError:
        raise TemplateError(f"the pattern '{pattern}' takes too long on the label '{label}'") from None
