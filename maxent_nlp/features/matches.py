"""Which parts of one text each firing column matched. The engine's own closures decide what holds where."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from maxent_nlp.features.anchors import Anchor
from maxent_nlp.features.expressions import Expressions
from maxent_nlp.features.extractor import Block
from maxent_nlp.features.places import HERE, Places, stream_of
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.features.typed import Span, TypedText, merged
from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import OPINIONS
from maxent_nlp.text.tokens import Tokens

_LITERALS = (tree.Text, tree.Items, tree.Lexicon)
_MOST_ELEMENTS = 1_000_000
Evidence = Iterator[tuple[int, Span]]  # the number of a place, and something that was matched from it


class Match(NamedTuple):
    """One occurrence of a feature."""

    row: int  # the token in tagging; otherwise 0
    column: int
    spans: tuple[Span, ...]  # in the text as typed; none if the feature reads no part of it


class Matcher:
    """Over the tokens of a single example."""

    def __init__(self, spec: FeatureSpec, tokens: Tokens) -> None:
        self.spec, self.tokens, self.typed = spec, tokens, TypedText(tokens)
        self._whole = spec.extractor.expressions

    @cached_property
    def _elementwise(self) -> Expressions:
        return Expressions(self._whole.operands, self.spec.recipe.frequencies, elementwise=True)

    def matches(self, columns: Iterable[int]) -> Iterator[Match]:
        """Every occurrence of these columns."""
        wanted = set(columns)
        blocks = {self.spec.block_of(column): column for column in sorted(wanted)}
        for block, column in blocks.items():
            found = self._of_family(block) if block.family else self._of_rule(block, column)
            yield from (match for match in found if match.column in wanted)

    def anchor(self, block: Block) -> Anchor:
        return Anchor.of([*block.template.values, block.template.condition], self.spec.recipe.tagging)

    def _of_rule(self, block: Block, column: int) -> Iterator[Match]:
        anchor, values = self.anchor(block), [] if block.template.is_family else list(block.template.values)
        places = anchor.places(self.tokens)
        holds = self._whole.truth(block.condition or tree.Truth(True))(places)
        for value in values:
            holds = holds & (np.nan_to_num(self._whole.number(value)(places)) != 0)
        places = places.take(holds.nonzero()[0])
        for row, spans in zip(anchor.rows(places).tolist(), self._spans(block, values, places), strict=True):
            yield Match(row, column, spans)

    def _of_family(self, block: Block) -> Iterator[Match]:
        spec, family = self.spec, block.family
        assert family is not None
        number, items = spec.extractor.families.index(family), family.items(self.tokens, spec.symbols)
        apart = items._replace(
            row_starts=np.arange(len(items.room) + 1)
        )  # a row for each item tells whose column is whose
        starts, columns, _ = family.look_up(apart, spec.tries[number], spec.node_columns[number])
        places = items.places.take(np.arange(len(items.room)).repeat(np.diff(starts)))
        spans: list[tuple[Span, ...]]
        if isinstance(first := family.values[0], tree.Ngrams):
            distinct, index = np.unique(columns, return_inverse=True)
            lengths = np.array([len(spec.values_of(column)) for column in distinct.tolist()], int)[index]
            spans = [(span,) for _, span in self._runs(first.name, places.at, lengths)]
        else:
            spans = self._spans(block, list(family.values), places)
        yield from map(Match, family.anchor.rows(places).tolist(), columns.tolist(), spans)

    def _spans(self, block: Block, values: list[tree.Node], places: Places) -> list[tuple[Span, ...]]:
        found = [] if block.condition is None else list(self._deciding(block.condition, places, self._whole, True))
        for number, value in enumerate(values):
            if block.family and (slices := block.family.slices[number]):
                found += self._runs(slices[0].name, places.elements[number])
            else:
                found += self._read(value, places, self._whole)
        by_place: dict[int, list[Span]] = defaultdict(list)
        if block.condition is not None and (stream := self.anchor(block).stream):
            # A condition that only says what is absent matches the position itself.
            silent = np.setdiff1d(np.arange(len(places)), [place for place, _ in found])
            found += _renumbered(self._runs(stream, places.at[silent]), silent)
        for place, span in found:
            by_place[place].append(span)
        return [merged(by_place.get(place, ())) for place in range(len(places))]

    def _deciding(self, node: tree.Node, places: Places, expressions: Expressions, wanted: bool) -> Evidence:
        """What the tests that hold have matched, at the places where the node is `wanted`."""
        if isinstance(node, tree.Not):
            yield from self._deciding(node.part, places, expressions, not wanted)
            return
        chosen = (expressions.truth(node)(places) == wanted).nonzero()[0]
        places = places.take(chosen)
        if isinstance(node, tree.And | tree.Or):
            for part in node.parts:
                yield from _renumbered(self._deciding(part, places, expressions, wanted), chosen)
        elif wanted and len(places):
            yield from _renumbered(self._read(node, places, expressions), chosen)

    def _read(self, node: tree.Node, places: Places, expressions: Expressions) -> Evidence:
        operands = expressions.operands
        match node:
            case tree.Call("sum", (body,)):
                is_scored = tree.Compare("!=", body, tree.Number(0))
                yield from self._read(tree.Call("count", (is_scored,)), places, expressions)
            case tree.Call("any" | "all" | "count", (body,)):
                slices = list({(n.start, n.stop): n for n in tree.walk(body) if isinstance(n, tree.Slice)}.values())
                firsts, lengths = places.line_up(stream_of(self.tokens, slices[0].name), slices)
                if lengths.sum() > _MOST_ELEMENTS:  # an open slice at every i is quadratic: mark only its beginning
                    lengths = lengths.clip(max=max(_MOST_ELEMENTS // len(places), 1))
                elements, owners, _ = places.expand([(part.start, part.stop) for part in slices], firsts, lengths)
                yield from _renumbered(self._deciding(body, elements, self._elementwise, True), owners)
            case tree.In(item, tree.Slice() as part):
                yield from self._read(tree.Call("any", (tree.Compare("==", part, item),)), places, expressions)
            case tree.Compare("==", tree.Slice(name) as part, tree.Items()):
                (first,), lengths = places.line_up(stream_of(self.tokens, name), [part])
                yield from self._runs(name, first, lengths)
            case tree.In(tree.Token() | tree.Slice() as item, entries) | tree.Compare(
                "==", tree.Token() | tree.Slice() as item, entries
            ) if isinstance(entries, _LITERALS) and expressions.kind(item) == "text":
                operand, at = operands.of(item), self._positions(item, places)
                reach = operands.match_lengths(operand, entries, operands.entries(entries))(operand.stream(self.tokens))
                yield from self._runs(item.name, at, reach[at])  # an entry of several words
            case tree.In(tree.Text() as entries, tree.Field("text")) | tree.Call(
                "contains", (tree.Field("text"), entries)
            ) if isinstance(entries, _LITERALS):
                yield from _at_first(places, self.typed.occurrences(map(str, operands.entries(entries))))
            case tree.Call("matches", (tree.Field("text"), tree.Text(pattern))):
                yield from _at_first(places, self.typed.pattern_matches(pattern))
            case tree.Token("valence") | tree.Slice("valence"):
                word, at = operands.of(tree.Token("word", HERE)), self._positions(node, places)
                lexicons = [tree.Lexicon(name) for name in OPINIONS]
                each = [operands.match_lengths(word, one, operands.entries(one))(self.tokens.words) for one in lexicons]
                yield from self._runs("word", at, np.maximum.reduce(each)[at].clip(1))
            case tree.Slice() if expressions is not self._elementwise:
                pass  # measured, not read
            case tree.Token(name) | tree.Slice(name):
                yield from self._runs(name, self._positions(node, places))
            case _:
                for child in tree.children(node):
                    yield from self._read(child, places, expressions)

    def _positions(self, node: tree.Token | tree.Slice, places: Places) -> Ints:
        index = self._whole.operands.index(node)(places, stream_of(self.tokens, node.name))
        return places.at if isinstance(index, slice) else index

    def _runs(self, name: str, firsts: Ints, lengths: Ints | int = 1) -> Evidence:
        """Runs of positions in the stream of this value. Those beyond the text's edges are left out."""
        starts, ends = self.typed.char_edges if name == "char" else self.typed.token_edges
        lasts = firsts + lengths - 1
        inside = ((lasts < len(starts)) & (lasts >= firsts)).nonzero()[0]
        spans = zip(starts[firsts[inside]].tolist(), ends[lasts[inside]].tolist(), strict=True)
        return zip(inside.tolist(), spans, strict=True)


def _renumbered(evidence: Evidence, numbers: Ints) -> Evidence:
    return ((int(numbers[place]), span) for place, span in evidence)


def _at_first(places: Places, spans: Iterable[Span]) -> Evidence:
    """A search of the whole text finds the same from every place, so it is told once."""
    return ((0, span) for span in spans if len(places))
