"""Reading entities that are given by offsets, as doccano, Prodigy, Label Studio, spaCy and CLUENER write them."""

import functools
import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Sequence
from itertools import pairwise
from typing import NamedTuple

from maxent_nlp.corpus.cells import UndecidedCell, parse_collection
from maxent_nlp.corpus.schema import Offsets
from maxent_nlp.corpus.types import NO_LABEL, check_lengths, excerpt
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.text.span_tags import tags_of_span

_START_KEYS = "start", "start_offset", "start_idx", "start_char", "start_pos", "begin", "startOffset"
_END_KEYS = "end", "end_offset", "end_idx", "end_char", "end_pos", "endOffset"
_TYPE_KEYS = "label", "type", "labels", "tag", "entity_type", "entity_group", "category", "entity"
_MENTION_KEYS = "text", "mention", "word", "value", "entity"
_SPACE = r"(?:\s|\\[nr])"  # in a mention, Label Studio writes a line break as a backslash and an n
_MAX_CUTS_ALWAYS_ALLOWED = 5  # beyond this, the file is refused if most of its entities cut a token
_NOT_AN_ENTITY = AttributeError, LookupError, TypeError, ValueError, OverflowError  # what reading other values raises
_MISFITS = {
    "overlap": "overlap a longer one, and are left out",
    "cut": "begin or end inside a token, which is cut there",
}


class Entity(NamedTuple):
    """A span of a text, as a file gives it."""

    start: int
    end: int
    type: str
    mention: str | None = None  # if the file repeats it, that shows whether `end` is included


def entities_in(cell: str) -> list[Entity] | None:
    """Return the entities in a cell, or None if it holds something else."""
    value = parse_collection(cell) if cell.strip() else []
    try:
        if isinstance(value, dict):  # CLUENER: {type: {mention: [[start, end]]}}
            return [
                Entity(int(start), int(end), kind, mention)
                for kind, mentions in value.items()
                for mention, places in mentions.items()
                for start, end in places
            ]
        return [_as_entity(entity) for entity in value]
    except _NOT_AN_ENTITY:
        return None


def faulty_entities(cell: str) -> list[object]:
    """Return the items that are not entities, in a list where some are. For any other cell, return none."""
    items = parse_collection(cell)
    if not isinstance(items, list):
        return []
    faulty = []
    for item in items:
        try:
            _as_entity(item)
        except _NOT_AN_ENTITY:
            faulty.append(item)
    return faulty if len(faulty) < len(items) else []


def _as_entity(value: object) -> Entity:
    """Read `[start, end, type]`, or an object with the usual keys."""
    if isinstance(value, list | tuple):
        start, end, kind, *_ = value
        return Entity(int(start), int(end), str(kind))
    if not isinstance(value, dict):
        raise TypeError("not an entity")
    start_key, end_key, type_key = (_first_key(keys, value) for keys in (_START_KEYS, _END_KEYS, _TYPE_KEYS))
    mention = next((value[key] for key in _MENTION_KEYS if key != type_key and isinstance(value.get(key), str)), None)
    kind = value[type_key][0] if isinstance(value[type_key], list) else value[type_key]
    return Entity(int(value[start_key]), int(value[end_key]), str(kind), mention)


def _first_key(keys: Sequence[str], entity: Container[str]) -> str:
    for key in keys:
        if key in entity:
            return key
    raise KeyError(keys[0])


def from_utf16(offset: int, text: str) -> int:
    """Convert an offset in UTF-16 units, of which an emoji has two, to one in characters."""
    return offset - bisect_left(_wide_offsets(text), offset)


@functools.lru_cache(maxsize=1)
def _wide_offsets(text: str) -> list[int]:
    """Return where each character of two UTF-16 units begins, in those units."""
    return [wide.start() + n for n, wide in enumerate(re.finditer("[^\0-\uffff]", text))]


def _find_mention(mention: str, text: str, start: int) -> tuple[int, int] | None:
    """Return the span of a mention whose offsets are a little off.

    They may include its end, count an emoji as two characters, or count CRLF as one.
    """
    starts = [start, from_utf16(start, text)]
    starts += [offset + text.replace("\r\n", "\0").count("\0", 0, offset) for offset in starts]
    for offset in starts:
        if text.startswith(mention, offset):
            return offset, offset + len(mention)
    # The white space in the mention may differ from that in the text.
    words = [re.escape(word) for word in re.split(_SPACE, mention) if word]
    spaced_words = f"{_SPACE}+".join(words)
    pattern = re.compile(rf"\s*({spaced_words})")
    for offset in starts:
        if match := pattern.match(text, offset):
            return match.span(1)
    return None


class EntityConverter:
    """Turns one file's texts and entities into tokens and tags, and counts the entities that do not fit the tokens."""

    def __init__(self, offsets: Offsets, file_name: str) -> None:
        from maxent_nlp.text.tokenizer import Tokenizer

        self._offsets = offsets
        self._file_name = file_name
        self._tokenize = Tokenizer("char" if offsets.is_by_character else "hanzi", {}, repairs=False)
        self._n_entities = 0
        self._misfit_counts: Counter[str] = Counter()
        self._first_lines: dict[str, int] = {}  # where each kind of misfit first occurs

    def convert(
        self, lines: Sequence[int], texts: Sequence[str], cells: Sequence[str]
    ) -> tuple[list[list[str]], list[str | list[str]]]:
        """Return each text's tokens, and their tags. An undecided cell gives NO_LABEL in place of tags."""
        check_lengths(texts, lines, self._file_name)
        tokens = self._tokenize(texts)
        sentences = []
        labels: list[str | list[str]] = []
        for n, (line, text, cell) in enumerate(zip(lines, texts, cells, strict=True)):
            entities = entities_in(cell)
            if entities is None and (faulty := faulty_entities(cell)):
                raise CorpusError(
                    f"{self._file_name}:{line}: an entity needs a start, an end and a type, but one is "
                    f"{excerpt(json.dumps(faulty[0], ensure_ascii=False, default=str))}"
                )
            if entities is None:
                raise CorpusError(
                    f"{self._file_name}:{line}: expected entities with offsets, but found {excerpt(cell)}"
                )
            entities = [self._located(entity, text, line) for entity in entities]
            entities = self._without_overlaps(entities, line)
            spans = self._cut_tokens(tokens.spans(n), entities, line)
            sentences.append([text[start:end] for start, end in spans])
            labels.append(NO_LABEL if isinstance(cell, UndecidedCell) else self._tags(spans, entities))
        return sentences, labels

    def report_misfits(self) -> None:
        """Warn of the entities that did not fit the tokens, or refuse the file if most did not."""
        for misfit, count in self._misfit_counts.items():
            place = f"{self._file_name}:{self._first_lines[misfit]}"
            if misfit == "cut" and count > max(self._n_entities / 2, _MAX_CUTS_ALWAYS_ALLOWED):
                raise CorpusError(
                    f"{place}: {count:,} of {self._n_entities:,} entities begin or end inside a word. Offsets must "
                    "count characters from 0, and the end is the one after the last."
                )
            warn(f"{place}: {count:,} of {self._n_entities:,} entities, the first on this line, {_MISFITS[misfit]}.")

    def _tags(self, spans: list[tuple[int, int]], entities: list[Entity]) -> list[str]:
        """Return a tag for the token at each span."""
        starts = [start for start, _ in spans]
        tags = ["O"] * len(spans)
        for entity in entities:
            first = bisect_left(starts, entity.start)
            stop = bisect_left(starts, entity.end)
            if first < stop:
                tags[first:stop] = tags_of_span(stop - first, entity.type, self._offsets.marks_ends)
        return tags

    def _located(self, entity: Entity, text: str, line: int) -> Entity:
        """Return the entity with offsets that index the Python string, or refuse it if it is not in the text."""
        start, end, kind, mention = entity
        if self._offsets.counts_utf16:
            start, end = from_utf16(start, text), from_utf16(end, text)
        if mention is not None and text[start:end] != mention:
            span = _find_mention(mention, text, entity.start)
            if span is None:
                raise CorpusError(
                    f"{self._file_name}:{line}: the entity {excerpt(mention)} is not at {start} to {end}, "
                    f"where the text has {excerpt(text[start:end])}"
                )
            start, end = span
        if not 0 <= start < end <= len(text) or not kind.strip():
            raise CorpusError(
                f"{self._file_name}:{line}: the entity {start} to {end} ({kind}) "
                f"does not fit a text of {len(text):,} characters"
            )
        return Entity(start, end, kind.strip())

    def _without_overlaps(self, entities: list[Entity], line: int) -> list[Entity]:
        """Keep the longest of any entities that overlap."""
        kept = []
        covered: set[int] = set()
        for entity in sorted(set(entities), key=lambda entity: (entity.start - entity.end, entity)):
            self._n_entities += 1
            if covered.isdisjoint(range(entity.start, entity.end)):
                kept.append(entity)
                covered.update(range(entity.start, entity.end))
            else:
                self._count_misfit("overlap", line)
        return kept

    def _cut_tokens(self, spans: list[tuple[int, int]], entities: list[Entity], line: int) -> list[tuple[int, int]]:
        """Cut the tokens in which an entity begins or ends."""
        inside = {offset for start, end in spans for offset in range(start + 1, end)}
        cuts = set()
        for entity in entities:
            if edges := inside & {entity.start, entity.end}:
                cuts |= edges
                self._count_misfit("cut", line)
        if not cuts:
            return spans
        pieces: list[tuple[int, int]] = []
        for start, end in spans:
            inner_cuts = [offset for offset in range(start + 1, end) if offset in cuts]
            pieces += pairwise([start, *inner_cuts, end])
        return pieces

    def _count_misfit(self, misfit: str, line: int) -> None:
        self._misfit_counts[misfit] += 1
        self._first_lines.setdefault(misfit, line)
