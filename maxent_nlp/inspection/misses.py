"""Why a template does not fire on a text: the place where it came closest, and each condition there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from maxent_nlp.codegen.registers import Registers
from maxent_nlp.engine import space
from maxent_nlp.features.extractor import FeatureBlock
from maxent_nlp.inspection.render.terminal import shortened
from maxent_nlp.matching.matcher import Matcher
from maxent_nlp.matching.probing import probe
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.templates import tree
from maxent_nlp.templates.render import quote, to_source
from maxent_nlp.text.strings import TextEdge

_MAX_ENTRIES_SHOWN = 4  # of a lexicon
_Readings = dict[tree.Node, tuple[float, int]]  # at one place: each node's value, and the position that it reads


@dataclass(frozen=True)
class ConditionCheck:
    """Whether one of the conditions that `and` joins is true at a place."""

    condition: str
    holds: bool
    found: dict[str, str]  # each value that the condition reads → what it was


@dataclass(frozen=True)
class Miss:
    """The place where a template came closest to firing."""

    i: int | None  # None if the template has no i
    token: str | None
    checks: list[ConditionCheck]


def closest_misses(matcher: Matcher, block: FeatureBlock) -> list[Miss]:
    """Return the closest miss of each alternative that `or` joins in the block's condition.

    There is none if the block has no condition, or if the text has no position for i.
    """
    has_i = block.anchor != space.TEXTS
    if block.condition is None or (has_i and not matcher.tokens.words.size):
        return []
    alternatives = [_operands_of(alternative, tree.And) for alternative in _operands_of(block.condition, tree.Or)]
    inputs = [node for node in tree.walk(block.condition) if isinstance(node, tree.Token | tree.Slice | tree.Field)]
    truths = [_as_truth(condition) for conditions in alternatives for condition in conditions]
    probed = _probe_nodes(matcher, block, [*inputs, *truths])
    return [_closest_miss(matcher, block.anchor, conditions, probed) for conditions in alternatives]


def _operands_of(node: tree.Node, operator: type[tree.And] | type[tree.Or]) -> list[tree.Node]:
    """Flatten nested uses of the operator into a list of operands. Any other node is its own only operand."""
    if not isinstance(node, operator):
        return [node]
    return [operand for part in node.parts for operand in _operands_of(part, operator)]


def _as_truth(node: tree.Node) -> tree.Node:
    """Wrap a node so that it is evaluated as true or false, whatever its kind."""
    return tree.And((node,))


def _probe_nodes(matcher: Matcher, block: FeatureBlock, nodes: list[tree.Node]) -> dict[tree.Node, tuple[Floats, Ints]]:
    """Return each node's value, and the position that it reads, at every place of the text."""
    extractor = matcher.spec.extractor
    expressions = extractor.compiler_for(Registers(extractor.operands), block)
    return dict(zip(nodes, probe(expressions, nodes, block.anchor, matcher.tokens), strict=True))


def _closest_miss(
    matcher: Matcher, anchor: int, conditions: list[tree.Node], probed: dict[tree.Node, tuple[Floats, Ints]]
) -> Miss:
    holds = np.array([probed[_as_truth(condition)][0] != 0 for condition in conditions])
    place = _closest_place(holds)
    readings = {node: (values[place], positions[place]) for node, (values, positions) in probed.items()}
    checks = [_check(matcher, condition, bool(holds[n, place]), readings) for n, condition in enumerate(conditions)]
    if anchor == space.TEXTS:
        return Miss(None, None, checks)
    token = _original_text(matcher, "char" if anchor == space.CHARS else "word", place, length=1)
    return Miss(place, token, checks)


def _closest_place(holds: Bools) -> int:
    """Return the place where most conditions hold. `holds` has shape (n_conditions, n_places).

    A tie goes to the place with the rarest conditions, which say most about where the author meant the template to
    fire. A further tie goes to the place with the first conditions.
    """
    n_holding = holds.sum(axis=0)
    rarity = (holds / holds.sum(axis=1, keepdims=True).clip(1)).sum(axis=0)
    fails = ~holds
    return int(np.lexsort((*fails[::-1], -rarity, -n_holding))[0])  # the last key is sorted by first


def _check(matcher: Matcher, condition: tree.Node, holds: bool, readings: _Readings) -> ConditionCheck:
    """Describe a condition. One that fails also shows its lexicons, whose entries may not be what the author meant."""
    values = _values_read(matcher, condition, readings)
    if not holds:
        for node in tree.walk(condition):
            if isinstance(node, tree.Lexicon):
                values[node.name] = _first_entries(matcher.spec.config.file.lexicons[node.name])
    return ConditionCheck(to_source(condition), holds, values)


def _first_entries(entries: Sequence[str]) -> str:
    shown = [quote(shortened(entry)) for entry in entries[:_MAX_ENTRIES_SHOWN]]
    if len(entries) > len(shown):
        shown.append(f"and {len(entries) - len(shown):,} more")
    return f"[{', '.join(shown)}]"


def _values_read(matcher: Matcher, condition: tree.Node, readings: _Readings) -> dict[str, str]:
    """Return the source of each token, slice and field in the condition, with what it was at this place."""
    values = {}
    for node in tree.walk(condition):
        if isinstance(node, tree.Slice):  # shown as its text, whichever token value it reads
            length, first = readings[node]
            unit = "char" if node.name == "char" else "word"
            source = to_source(tree.Slice(unit, node.start, node.stop))
            values[source] = quote(shortened(_original_text(matcher, unit, first, int(length))))
        elif isinstance(node, tree.Token | tree.Field):
            number, position = readings[node]
            values[to_source(node)] = _format_value(matcher, node, number, position)
    return values


def _format_value(matcher: Matcher, node: tree.Token | tree.Field, number: float, position: int) -> str:
    """Return a node's value as text. A truth or a number is in `number`; a string is looked up by its `position`."""
    operands = matcher.spec.extractor.operands
    kind = operands.kind_of(node)
    if kind == "truth":
        return str(bool(number))
    if kind == "number":
        return f"{number:g}"
    operand = operands.of(node)
    value = operand.stream(matcher.tokens).values(operand.function)[position]
    return value.name if isinstance(value, TextEdge) else quote(shortened(str(value)))


def _original_text(matcher: Matcher, unit: str, first: int, length: int) -> str:
    """Return a run of characters (`unit` is "char") or of tokens ("word"), as the user typed it."""
    starts, ends = matcher.original.char_edges if unit == "char" else matcher.original.token_edges
    return matcher.original.text[starts[first] : ends[first + length - 1]] if length else ""
