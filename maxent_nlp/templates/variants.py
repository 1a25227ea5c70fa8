"""Splits a bound condition into label-free conditions, each with the label combinations under which it applies."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from maxent_nlp.errors import TemplateError
from maxent_nlp.templates import tree
from maxent_nlp.templates.labels import names_label
from maxent_nlp.templates.limits import MAX_LABEL_CASES
from maxent_nlp.templates.tree import And, Call, Edge, Node, Not, Or, Text, Truth

_MATCH_SECONDS = 1.0
_CELLS_PER_CASE = 20_000  # what the condition of a case costs, however small its mask
_BOS = Edge("BOS")


class Variant(NamedTuple):
    condition: Node | None  # None: always true
    mask: np.ndarray | None  # over (y[i-2], y[i-1], y), size 1 on unused axes; index K is BOS; None: names no label


def split_by_label(condition: Node | None, labels: Sequence[str]) -> list[Variant]:
    """Variants with disjoint masks. Under any other combination of labels the condition is false."""
    if condition is None or not names_label(condition):
        return [Variant(condition, None)]
    parts = condition.parts if isinstance(condition, And) else ()
    tests = [part for part in parts if names_label(part)]
    if len(tests) == 1 and isinstance(tests[0], tree.In):  # the usual rule, whose test of the label many others share
        rest, mask = tuple(part for part in parts if part is not tests[0]), _holds(tests[0], tuple(labels))
        if not any(isinstance(part, And | Truth) for part in rest):
            return [Variant(And(rest, span=condition.span) if rest[1:] else rest[0], mask)] if mask.any() else []
    return [
        Variant(None if rest == Truth(True) else rest, mask)
        for rest, mask in _cases(condition, labels).items()
        if rest != Truth(False) and mask.any()
    ]


@lru_cache(maxsize=64)
def _holds(test: Node, labels: tuple[str, ...]) -> np.ndarray:
    return _evaluate(test, labels).astype(bool)


def _cases(node: Node, labels: Sequence[str]) -> dict[Node, np.ndarray]:
    """What is left of the node once the labels are known → where. The masks cover every combination."""
    everywhere = np.ones((1, 1, 1), dtype=bool)
    if not names_label(node):
        return {node: everywhere}
    if isinstance(node, Not):
        return {
            Truth(not rest.value) if isinstance(rest, Truth) else replace(node, part=rest): mask
            for rest, mask in _cases(node.part, labels).items()
        }
    if not isinstance(node, And | Or):
        holds = _holds(node, tuple(labels))
        return {Truth(True): holds, Truth(False): ~holds}
    cases: dict[Node, np.ndarray] = {Truth(isinstance(node, And)): everywhere}
    for part in node.parts:
        before, cases = cases, {}
        for right, right_mask in _cases(part, labels).items():
            for left, left_mask in before.items():
                if (mask := left_mask & right_mask).any():
                    rest = _join(node, left, right)
                    cases[rest] = cases[rest] | mask if rest in cases else mask
                    if len(cases) * max(mask.size, _CELLS_PER_CASE) > MAX_LABEL_CASES:
                        raise TemplateError(
                            "a rule tells too many combinations of labels apart. Split it into several."
                        )
    return cases


def _join(node: And | Or, left: Node, right: Node) -> Node:
    neutral = isinstance(node, And)
    for constant, other in ((left, right), (right, left)):
        if isinstance(constant, Truth):
            return other if constant.value == neutral else constant
    parts = [part for side in (left, right) for part in (side.parts if isinstance(side, type(node)) else (side,))]
    return replace(node, parts=tuple(parts))


def _evaluate(node: Node, labels: Sequence[str]) -> np.ndarray:
    """A value for each combination of labels: a string, a truth, an edge, or None for an affix that does not exist."""

    def each(function: Callable[..., object], *operands: Node) -> np.ndarray:
        return np.frompyfunc(function, len(operands), 1)(*(_evaluate(operand, labels) for operand in operands))

    match node:
        case tree.Label(back):
            shape = [-1 if axis == 2 - back else 1 for axis in range(3)]
            return np.array([*labels, _BOS] if back else labels, dtype=object).reshape(shape)
        case Text() | Edge() | Truth():
            return np.array(_constant(node), dtype=object).reshape(1, 1, 1)
        case tree.Compare(_, left, right):
            return each(lambda a, b: a is not None and a == b, left, right)
        case tree.In(item, tree.Items(items)):
            return each(set(map(_constant, items)).__contains__, item)
        case tree.In(item, container):
            return each(lambda a, b: isinstance(a, str) and isinstance(b, str) and a in b, item, container)
        case Call("prefix" | "suffix" as name, (subject, tree.Number(length))):
            return each(lambda label: _affix(name, label, int(length)), subject)
        case Call("matches", (subject, Text(pattern))):
            return each(lambda label: isinstance(label, str) and _matches(pattern, label), subject)
    raise TemplateError(f"not a test of labels: {node}")


def _constant(node: Node) -> object:
    return node.value if isinstance(node, Text | Truth) else node


def _affix(name: str, label: object, length: int) -> object:
    if not isinstance(label, str):
        return label
    return None if len(label) < length else label[:length] if name == "prefix" else label[-length:]


def _matches(pattern: str, label: str) -> bool:
    import regex

    try:
        return regex.search(pattern, label, timeout=_MATCH_SECONDS) is not None
    except TimeoutError:
        raise TemplateError(f"the pattern '{pattern}' takes too long on the label '{label}'") from None
