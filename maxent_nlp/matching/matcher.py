"""Which parts of one text each firing column matched."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from maxent_nlp.engine import space
from maxent_nlp.engine.forest import Forest
from maxent_nlp.engine.machine import Batch, Machine, Records
from maxent_nlp.features.entries import looked_up
from maxent_nlp.features.extractor import FeatureBlock
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.matching.evidence import CHARACTER_RUN, FIRST_SEARCH, PLACE, Evidence
from maxent_nlp.matching.original_text import Span, TypedText, merged
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.templates import tree
from maxent_nlp.text.tokens import Tokens

_MOST_ELEMENTS = 1_000_000  # an open slice at every i is quadratic, so past this only its beginning is marked
_machines: WeakKeyDictionary[FeatureSpec, tuple[Evidence, Machine, Forest]] = WeakKeyDictionary()


class Match(NamedTuple):
    """One occurrence of a feature."""

    row: int  # the token in tagging; otherwise 0
    column: int
    spans: tuple[Span, ...]  # in the text as typed; none if the feature reads no part of it


class Matcher:
    """Over the tokens of a single example."""

    def __init__(self, spec: FeatureSpec, tokens: Tokens) -> None:
        self.spec, self.tokens, self.typed = spec, tokens, TypedText(tokens)
        if spec not in _machines:
            evidence = Evidence(spec.extractor)
            _machines[spec] = evidence, Machine(evidence.program, spec.symbols), spec.forest()
        self._evidence, self._machine, self._forest = _machines[spec]

    @cached_property
    def _batch(self) -> Batch:
        return Batch(self._machine, self.tokens)

    def matches(self, columns: Iterable[int]) -> Iterator[Match]:
        """Every occurrence of these columns."""
        wanted = set(columns)
        for block, column in {self.spec.block_of(column): column for column in sorted(wanted)}.items():
            n_places = {space.WORDS: self.tokens.words.size, space.CHARS: len(self.typed.text)}.get(block.anchor, 1)
            records = self._batch.run(self._evidence.entries[block], _MOST_ELEMENTS // max(n_places, 1) + 1)
            places = [*self._places(block, records)]
            found = self._of_items(block, records, places) if block.family else ((*one, column) for one in places)
            yield from [Match(at * self.spec.config.tagging, own, spans) for at, spans, own in found if own in wanted]

    def _places(self, block: FeatureBlock, records: Records) -> Iterator[tuple[int, tuple[Span, ...]]]:
        """Where i stood at each occurrence, and what was matched from there."""
        spans: list[Span] = []
        searched = set()  # a search of the whole text finds the same from every place, so it is told once
        for tag, length, at in zip(*(own.tolist() for own in records.notes()), strict=True):
            if tag == PLACE:
                if not spans and block.condition is not None and block.anchor != space.TEXTS:
                    spans = self._run(block.anchor == space.CHARS, at, 1)  # it says only what is absent
                yield at, merged(spans)
                spans = []
            elif tag < FIRST_SEARCH:
                spans += self._run(tag == CHARACTER_RUN, at, int(length))
            elif tag not in searched:
                searched.add(tag)
                spans += self._found_by(self._evidence.searches[tag - FIRST_SEARCH])

    def _of_items(
        self, block: FeatureBlock, records: Records, places: list[tuple[int, tuple[Span, ...]]]
    ) -> Iterator[tuple[int, tuple[Span, ...], int]]:
        assert block.family is not None
        is_item, tags = records.table[:, 2] > 0, records.table[:, 0]
        items, roots = records.table[is_item], self._forest.roots[self.spec.extractor.family_blocks.index(block) :]
        apart = Records(items, offsets(items[:, 3]), records.space)  # a row for each item tells whose column is whose
        starts, columns, _ = looked_up(apart, self._forest._replace(roots=roots), np.float32)
        owners = np.cumsum((records.table[:, 2] == 0) & (tags == PLACE))[is_item]  # the place that each comes before
        for owner, column in zip(owners.repeat(np.diff(starts)).tolist(), columns.tolist(), strict=True):
            at, spans = places[owner]
            if isinstance(block.family.values[0], tree.Ngrams):
                spans = tuple(self._run(block.anchor == space.CHARS, at, len(self.spec.values_of(column))))
            yield at, spans, column

    def _found_by(self, search: tree.Call) -> Iterable[Span]:
        entries = [*map(str, self.spec.extractor.operands.entries(search.arguments[1]))]
        return self.typed.pattern_matches(entries[0]) if search.name == "matches" else self.typed.occurrences(entries)

    def _run(self, of_characters: bool, first: int, length: int) -> list[Span]:
        """Nothing beyond the text's edges."""
        starts, ends = self.typed.char_edges if of_characters else self.typed.token_edges
        return [(int(starts[first]), int(ends[first + length - 1]))] if 0 <= first <= len(starts) - length else []
