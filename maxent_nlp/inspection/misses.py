"""Why a template does not fire on a text: the place where it came closest, and each condition there."""

from dataclasses import dataclass

import numpy as np

from maxent_nlp.codegen.registers import Columns
from maxent_nlp.engine import space
from maxent_nlp.features.extractor import FeatureBlock
from maxent_nlp.inspection.render.terminal import shortened
from maxent_nlp.matching.matcher import Matcher
from maxent_nlp.matching.probing import probe
from maxent_nlp.templates import tree
from maxent_nlp.templates.render import quote, to_source
from maxent_nlp.text.strings import Beyond

_ENTRIES_SHOWN = 4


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


def closest_misses(matcher: Matcher, block: FeatureBlock) -> list[Miss]:
    """One for each alternative of the block's condition. None if it has no condition, or the text no position."""
    condition, extractor, has_i = block.condition, matcher.spec.extractor, block.anchor != space.TEXTS
    if condition is None or (has_i and not matcher.tokens.words.size):
        return []
    alternatives = [_parts(alternative, tree.And) for alternative in _parts(condition, tree.Or)]
    nodes: list[tree.Node] = [n for n in tree.walk(condition) if isinstance(n, tree.Token | tree.Slice | tree.Field)]
    nodes += [tree.And((part,)) for parts in alternatives for part in parts]  # as a truth, whatever its kind
    found = probe(extractor.expressions(Columns(extractor.operands), block), nodes, block.anchor, matcher.tokens)
    probed, misses = dict(zip(nodes, found, strict=True)), []
    for parts in alternatives:
        holds = np.array([probed[tree.And((part,))][0] != 0 for part in parts])
        # Most conditions met; then the rarest ones, which say most about where the author meant; then the first ones.
        rarity = (holds / holds.sum(axis=1, keepdims=True).clip(1)).sum(axis=0)
        best = int(np.lexsort((*~holds[::-1], -rarity, -holds.sum(axis=0)))[0])
        there = {node: (values[best], positions[best]) for node, (values, positions) in probed.items()}
        checks = [_check(matcher, part, bool(holds[n, best]), there) for n, part in enumerate(parts)]
        token = _typed(matcher, "char" if block.anchor == space.CHARS else "word", best, 1) if has_i else None
        misses.append(Miss(best if has_i else None, token, checks))
    return misses


def _parts(node: tree.Node, kind: type[tree.And] | type[tree.Or]) -> list[tree.Node]:
    return [leaf for part in node.parts for leaf in _parts(part, kind)] if isinstance(node, kind) else [node]


def _check(matcher: Matcher, condition: tree.Node, holds: bool, there: dict[tree.Node, tuple[float, int]]) -> Check:
    """Describe a condition. One that fails also shows its lexicons, whose entries may not be what the author meant."""
    found = _found(matcher, condition, there)
    for node in () if holds else tree.walk(condition):
        if isinstance(node, tree.Lexicon):
            entries = matcher.spec.config.file.lexicons[node.name]
            shown = [quote(shortened(entry)) for entry in entries[:_ENTRIES_SHOWN]]
            if len(entries) > len(shown):
                shown.append(f"and {len(entries) - len(shown):,} more")
            found[node.name] = f"[{', '.join(shown)}]"
    return Check(to_source(condition), holds, found)


def _found(matcher: Matcher, condition: tree.Node, there: dict[tree.Node, tuple[float, int]]) -> dict[str, str]:
    operands, found = matcher.spec.extractor.operands, {}
    for node in tree.walk(condition):
        if isinstance(node, tree.Slice):
            shown = quote(shortened(_typed(matcher, node.name, there[node][1], int(there[node][0]))))
            found[to_source(tree.Slice("char" if node.name == "char" else "word", node.start, node.stop))] = shown
        elif isinstance(node, tree.Token | tree.Field):
            kind, (number, position) = operands.kind_of(node), there[node]
            if kind in ("truth", "number"):
                shown = str(bool(number)) if kind == "truth" else f"{number:g}"
            else:
                operand = operands.of(node)
                value = operand.stream(matcher.tokens).values(operand.derived)[position]
                shown = value.name if isinstance(value, Beyond) else quote(shortened(str(value)))
            found[to_source(node)] = shown
    return found


def _typed(matcher: Matcher, name: str, first: int, length: int) -> str:
    starts, ends = matcher.typed.char_edges if name == "char" else matcher.typed.token_edges
    return matcher.typed.text[starts[first] : ends[first + length - 1]] if length else ""
