"""Entities given by character offsets, as doccano, Prodigy, Label Studio, spaCy and CLUENER write them."""

import functools
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from maxent_nlp.corpus.cells import UndecidedCell, parsed
from maxent_nlp.corpus.schema import Offsets
from maxent_nlp.corpus.types import NO_LABEL, check_lengths, excerpt
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.text.span_tags import tags_of_span

_STARTS = "start", "start_offset", "start_idx", "start_char", "start_pos", "begin", "startOffset"
_ENDS = "end", "end_offset", "end_idx", "end_char", "end_pos", "endOffset"
_TYPES = "label", "type", "labels", "tag", "entity_type", "entity_group", "category", "entity"
_MENTIONS = "text", "mention", "word", "value", "entity"
_SPACE = r"(?:\s|\\[nr])"  # in a mention, Label Studio writes a line break as a backslash and an n
_PROBLEMS = {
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
    value = parsed(cell) if cell.strip() else []
    try:
        if isinstance(value, dict):
            return [
                Entity(int(start), int(end), kind, mention)
                for kind, mentions in value.items()
                for mention, places in mentions.items()
                for start, end in places
            ]
        return [*map(_entity, value)]
    except (AttributeError, LookupError, TypeError, ValueError, StopIteration, OverflowError):
        return None


def _entity(value: Any) -> Entity:
    if not isinstance(value, dict):
        start, end, kind, *_ = value if isinstance(value, list | tuple) else ()
        return Entity(int(start), int(end), str(kind))
    start, end, kind = [next(key for key in keys if key in value) for keys in (_STARTS, _ENDS, _TYPES)]
    mention = next((value[key] for key in _MENTIONS if key != kind and isinstance(value.get(key), str)), None)
    name = value[kind][0] if isinstance(value[kind], list) else value[kind]
    return Entity(int(value[start]), int(value[end]), str(name), mention)


def from_utf16(offset: int, text: str) -> int:
    """Convert an offset in UTF-16 units, of which an emoji has two, to one in characters."""
    return offset - bisect_left(_wide_offsets(text), offset)


@functools.lru_cache(maxsize=1)
def _wide_offsets(text: str) -> list[int]:
    """Return where each character of two UTF-16 units begins, in those units."""
    return [wide.start() + n for n, wide in enumerate(re.finditer("[^\0-\uffff]", text))]


def _find_mention(mention: str, text: str, start: int) -> tuple[int, int] | None:
    """Find a mention whose offsets include its end, or count an emoji as two, or CRLF as one."""
    starts = [start, from_utf16(start, text)]
    starts += [at + text.replace("\r\n", "\0").count("\0", 0, at) for at in starts]
    if exact := [at for at in starts if text.startswith(mention, at)]:
        return exact[0], exact[0] + len(mention)
    words = filter(None, re.split(_SPACE, mention))
    pattern = re.compile(rf"\s*({f'{_SPACE}+'.join(map(re.escape, words))})")
    return next((match.span(1) for at in starts if (match := pattern.match(text, at))), None)


class EntityTagging:
    """Turns one file's texts into tokens and tags, and counts the entities that do not fit them."""

    def __init__(self, offsets: Offsets, name: str) -> None:
        from maxent_nlp.text.tokenizer import Tokenizer

        self._offsets, self._name = offsets, name
        self._tokenize = Tokenizer("char" if offsets.is_by_character else "hanzi", {}, repairs=False)
        self._counts, self._first_lines, self._n_entities = Counter[str](), dict[str, int](), 0

    def tag(self, lines: Sequence[int], texts: Sequence[str], cells: Sequence[str]) -> tuple[list[Any], list[Any]]:
        """Return each text's tokens, and their tags."""
        check_lengths(texts, lines, self._name)
        tokens, sentences, labels = self._tokenize(texts), [], []
        for n, (line, text, cell) in enumerate(zip(lines, texts, cells, strict=True)):
            if (entities := entities_in(cell)) is None:
                raise CorpusError(f"{self._name}:{line}: expected entities with offsets, but found {excerpt(cell)}")
            entities = self._apart([self._placed(entity, text, line) for entity in entities], line)
            spans = self._cut(tokens.spans(n), entities, line)
            starts, tags = [start for start, _ in spans], ["O"] * len(spans)
            for entity in entities:
                first, stop = bisect_left(starts, entity.start), bisect_left(starts, entity.end)
                if first < stop:
                    tags[first:stop] = tags_of_span(stop - first, entity.type, self._offsets.marks_ends)
            sentences.append([text[start:end] for start, end in spans])
            labels.append(NO_LABEL if isinstance(cell, UndecidedCell) else tags)
        return sentences, labels

    def report(self) -> None:
        """Warn of the entities that did not fit the tokens, or refuse the file if most did not."""
        for problem, count in self._counts.items():
            place = f"{self._name}:{self._first_lines[problem]}"
            if problem == "cut" and count > max(self._n_entities / 2, 5):
                raise CorpusError(
                    f"{place}: {count:,} of {self._n_entities:,} entities begin or end inside a word. Offsets must "
                    "count characters from 0, and the end is the one after the last."
                )
            warn(f"{place}: {count:,} of {self._n_entities:,} entities, the first on this line, {_PROBLEMS[problem]}.")

    def _placed(self, entity: Entity, text: str, line: int) -> Entity:
        start, end, kind, mention = entity
        if self._offsets.counts_utf16:
            start, end = from_utf16(start, text), from_utf16(end, text)
        if mention is not None and text[start:end] != mention:
            if (found := _find_mention(mention, text, entity.start)) is None:
                raise CorpusError(
                    f"{self._name}:{line}: the entity {excerpt(mention)} is not at {start} to {end}, "
                    f"where the text has {excerpt(text[start:end])}"
                )
            start, end = found
        if not 0 <= start < end <= len(text) or not kind.strip():
            raise CorpusError(
                f"{self._name}:{line}: the entity {start} to {end} ({kind}) "
                f"does not fit a text of {len(text):,} characters"
            )
        return Entity(start, end, kind.strip())

    def _apart(self, entities: list[Entity], line: int) -> list[Entity]:
        """Of entities that overlap, keep the longest."""
        kept, covered = [], set[int]()
        for entity in sorted(set(entities), key=lambda entity: (entity.start - entity.end, entity)):
            self._n_entities += 1
            if covered.isdisjoint(range(entity.start, entity.end)):
                kept.append(entity)
                covered.update(range(entity.start, entity.end))
            else:
                self._note("overlap", line)
        return kept

    def _cut(self, spans: list[tuple[int, int]], entities: list[Entity], line: int) -> list[tuple[int, int]]:
        """Cut the tokens in which an entity begins or ends."""
        inside = {at for start, end in spans for at in range(start + 1, end)}
        cuts = set()
        for entity in entities:
            if edges := inside & {entity.start, entity.end}:
                cuts |= edges
                self._note("cut", line)
        if not cuts:
            return spans
        return [
            part
            for start, end in spans
            for part in pairwise([start, *filter(cuts.__contains__, range(start + 1, end)), end])
        ]

    def _note(self, problem: str, line: int) -> None:
        self._counts[problem] += 1
        self._first_lines.setdefault(problem, line)
