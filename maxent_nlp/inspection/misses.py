"""Why a template does not fire on a text: the place where it came closest, and each condition there."""

from dataclasses import dataclass

import numpy as np

from maxent_nlp.features.extractor import Block
from maxent_nlp.features.matches import Matcher
from maxent_nlp.features.places import Places, stream_of
from maxent_nlp.inspection.render.terminal import shortened
from maxent_nlp.templates import tree
from maxent_nlp.templates.render import quote, to_source
from maxent_nlp.text.strings import Beyond


@dataclass(frozen=True)
class Check:
    condition: str
    holds: bool
    found: dict[str, str]  # each value that the condition reads → what it was


@dataclass(frozen=True)
class Miss:
    i: int | None  # None if the template has no i
    token: str | None
    checks: list[Check]


def closest_misses(matcher: Matcher, block: Block) -> list[Miss]:
    """One for each alternative of the block's condition. None if it has no condition, or the text no position."""
    anchor, condition = matcher.anchor(block), block.condition
    places, expressions = anchor.places(matcher.tokens), matcher.spec.extractor.expressions
    if condition is None or not len(places):
        return []
    misses = []
    for alternative in _parts(condition, tree.Or):
        parts = _parts(alternative, tree.And)
        holds = np.array([expressions.truth(part)(places) for part in parts])
        # Most conditions met; then the rarest ones, which say most about where the author meant; then the first ones.
        rarity = (holds / holds.sum(axis=1, keepdims=True).clip(1)).sum(axis=0)
        best = int(np.lexsort((*~holds[::-1], -rarity, -holds.sum(axis=0)))[0])
        place = places.take(np.array([best]))
        checks = [Check(to_source(p), bool(holds[n, best]), _found(matcher, p, place)) for n, p in enumerate(parts)]
        token = _typed(matcher, anchor.stream, best, 1) if anchor.stream else None
        misses.append(Miss(best if anchor.stream else None, token, checks))
    return misses


def _parts(node: tree.Node, kind: type[tree.And] | type[tree.Or]) -> list[tree.Node]:
    return [leaf for part in node.parts for leaf in _parts(part, kind)] if isinstance(node, kind) else [node]


def _found(matcher: Matcher, condition: tree.Node, place: Places) -> dict[str, str]:
    expressions, found = matcher.spec.extractor.expressions, {}
    for node in tree.walk(condition):
        if isinstance(node, tree.Slice):
            (first,), (length,) = place.line_up(stream_of(place.tokens, node.name), [node])
            shown = quote(shortened(_typed(matcher, node.name, first[0], length)))
            found[to_source(tree.Slice("char" if node.name == "char" else "word", node.start, node.stop))] = shown
        elif isinstance(node, tree.Token | tree.Field):
            kind = expressions.kind(node)
            if kind == "truth":
                shown = str(expressions.truth(node)(place)[0])
            elif kind == "number":
                shown = f"{expressions.number(node)(place)[0]:g}"
            else:
                operand = expressions.operands.of(node)
                value = operand.read(place, operand.derived)[0]
                shown = value.name if isinstance(value, Beyond) else quote(shortened(str(value)))
            found[to_source(node)] = shown
    return found


def _typed(matcher: Matcher, name: str, first: int, length: int) -> str:
    starts, ends = matcher.typed.char_edges if name == "char" else matcher.typed.token_edges
    return matcher.typed.text[starts[first] : ends[first + length - 1]] if length else ""
