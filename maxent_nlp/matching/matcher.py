"""Finding the parts of one text that each of its features matched."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from maxent_nlp.engine import space
from maxent_nlp.engine.forest import Forest
from maxent_nlp.engine.machine import Batch, Machine
from maxent_nlp.engine.records import IS_NOTE, Records
from maxent_nlp.features.entries import look_up_records
from maxent_nlp.features.extractor import FeatureBlock
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.matching.evidence import CHARACTER_RUN, FIRST_SEARCH, LEAD, OCCURRENCE, EvidenceProgram
from maxent_nlp.matching.original_text import OriginalText, Span, merge_spans
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.templates import tree
from maxent_nlp.text.tokens import Tokens

_MAX_ELEMENTS = 1_000_000  # an open slice at every i is quadratic, so past this only its beginning is marked
_compiled_by_spec: WeakKeyDictionary[FeatureSpec, tuple[EvidenceProgram, Machine, Forest]] = WeakKeyDictionary()

_Occurrence = tuple[int, tuple[Span, ...]]  # where i stood, and what was matched from there


class Match(NamedTuple):
    """One occurrence of a feature."""

    row: int  # the token in tagging; otherwise 0
    column: int
    spans: tuple[Span, ...]  # in the original text; empty if the feature reads no part of it


class Matcher:
    """A finder of feature occurrences in the tokens of a single example."""

    def __init__(self, spec: FeatureSpec, tokens: Tokens) -> None:
        self.spec = spec
        self.tokens = tokens
        self.original = OriginalText(tokens)
        self.modified_phrases: set[Span] = set()  # what scopes have matched so far: words with their modifiers
        if spec not in _compiled_by_spec:
            evidence = EvidenceProgram(spec.extractor)
            _compiled_by_spec[spec] = evidence, Machine(evidence.program, spec.symbols), spec.forest()
        self._evidence, self._machine, self._forest = _compiled_by_spec[spec]

    @cached_property
    def _batch(self) -> Batch:
        return Batch(self._machine, self.tokens)

    def matches(self, columns: Iterable[int]) -> Iterator[Match]:
        """Yield every occurrence of these columns."""
        wanted = set(columns)
        column_by_block = {self.spec.block_of(column): column for column in sorted(wanted)}
        for block, column in column_by_block.items():
            records = self._run_routine(block)
            occurrences = list(self._occurrences(block, records))
            if block.family:
                # Use up the records before yielding, because they last only until the batch runs another routine.
                matches = [match for match in self._item_matches(block, records, occurrences) if match.column in wanted]
            else:
                matches = [self._match(position, column, spans) for position, spans in occurrences]
            yield from matches

    def _match(self, position: int, column: int, spans: tuple[Span, ...]) -> Match:
        return Match(position if self.spec.config.tagging else 0, column, spans)

    def _run_routine(self, block: FeatureBlock) -> Records:
        stream_lengths = {space.WORDS: self.tokens.words.size, space.CHARS: len(self.original.text)}
        n_positions = max(stream_lengths.get(block.anchor, 1), 1)
        max_loop_length = _MAX_ELEMENTS // n_positions + 1
        return self._batch.run(self._evidence.entry_points[block], max_loop_length)

    def _occurrences(self, block: FeatureBlock, records: Records) -> Iterator[_Occurrence]:
        """Group a routine's notes into occurrences."""
        spans: list[Span] = []
        leads: list[int] = []  # where those spans begin that hold a word with its lead
        reported_searches = set()  # a search of the whole text finds the same from every position, so report it once
        tags, lengths, positions = records.notes()
        for tag, length, position in zip(tags.tolist(), lengths.tolist(), positions.tolist(), strict=True):
            if tag == OCCURRENCE:
                if not spans and block.condition is not None and block.anchor != space.TEXTS:
                    # The condition says only what is absent, so point at i itself.
                    spans = self._spans_of_run(position, 1, of_characters=block.anchor == space.CHARS)
                merged = merge_spans(spans)
                self.modified_phrases.update(merged[bisect_right(merged, (start, math.inf)) - 1] for start in leads)
                yield position, merged
                spans, leads = [], []
            elif tag == LEAD:
                phrase = self._spans_of_run(position - int(length), int(length) + 1, of_characters=False)
                leads += [start for start, end in phrase if start < end]
                spans += phrase
            elif tag < FIRST_SEARCH:
                spans += self._spans_of_run(position, int(length), of_characters=tag == CHARACTER_RUN)
            elif tag not in reported_searches:
                reported_searches.add(tag)
                spans += self._spans_of_search(self._evidence.searches[tag - FIRST_SEARCH])

    def _item_matches(self, block: FeatureBlock, records: Records, occurrences: list[_Occurrence]) -> Iterator[Match]:
        """Look up the columns of a family's items, and pair each column with the occurrence of its item."""
        assert block.family is not None
        tags, _, n_symbols, n_features = records.table.T
        is_item = n_symbols > 0
        # Make each item a row of its own, so that the rows of the result tell which item a column came from.
        items = Records(records.table[is_item], offsets(n_features[is_item]), records.space)
        # The items claim to be of family 0, so put their real family's root first.
        family_number = self.spec.extractor.family_blocks.index(block)
        forest = self._forest._replace(roots=self._forest.roots[family_number:])
        starts, columns, _ = look_up_records(items, forest, np.float32)

        ends_occurrence = (n_symbols == IS_NOTE) & (tags == OCCURRENCE)
        occurrence_by_item = np.cumsum(ends_occurrence)[is_item]  # counts the occurrences that ended before it
        occurrence_by_column = occurrence_by_item.repeat(np.diff(starts))
        for number, column in zip(occurrence_by_column.tolist(), columns.tolist(), strict=True):
            position, spans = occurrences[number]
            if isinstance(block.family.values[0], tree.Ngrams):
                length = len(self.spec.values_of(column))
                spans = tuple(self._spans_of_run(position, length, of_characters=block.anchor == space.CHARS))
            yield self._match(position, column, spans)

    def _spans_of_search(self, search: tree.Call) -> Iterable[Span]:
        """Repeat a call of matches(text, …) or contains(text, …), to learn where it matched."""
        entries = [str(entry) for entry in self.spec.extractor.operands.entries(search.arguments[1])]
        return (
            self.original.pattern_matches(entries[0])
            if search.name == "matches"
            else self.original.occurrences(entries)
        )

    def _spans_of_run(self, first: int, length: int, of_characters: bool) -> list[Span]:
        """Return the one span of a run of tokens or characters, or no span if the run goes beyond the text's edges."""
        starts, ends = self.original.char_edges if of_characters else self.original.token_edges
        if not 0 <= first <= len(starts) - length:
            return []
        return [(int(starts[first]), int(ends[first + length - 1]))]
