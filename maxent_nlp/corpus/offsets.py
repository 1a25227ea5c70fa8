"""Entities given by character offsets, as doccano, Prodigy, Label Studio, spaCy and CLUENER write them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from maxent_nlp.corpus.cells import parsed
from maxent_nlp.corpus.span_tags import parse_tag, tags_of_span
from maxent_nlp.corpus.types import excerpt
from maxent_nlp.errors import CorpusError, warn

_STARTS = "start", "start_offset", "start_idx", "start_char", "start_pos", "begin", "startOffset"
_ENDS = "end", "end_offset", "end_idx", "end_char", "end_pos", "endOffset"
_TYPES = "label", "type", "labels", "tag", "entity_type", "entity_group", "category", "entity"
_MENTIONS = "text", "mention", "word", "value", "entity"
_LEAST_CHINESE = 0.3  # of the characters, for each of them to be a token
_PROBLEMS = {
    "overlap": "overlap a longer one, and are left out",
    "cut": "begin or end inside a token, which is cut there",
}


class Entity(NamedTuple):
    start: int
    end: int
    type: str
    mention: str | None = None  # if the file repeats it, that shows whether `end` is included


def entities_in(cell: str) -> list[Entity] | None:
    """None if the cell holds something else."""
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


def holds_entities(cells: Sequence[str]) -> bool:
    first = next((cell for cell in cells if cell.strip() not in ("", "[]", "{}")), "")
    return bool(entities_in(first))


class EntityTagging:
    """Turns one file's texts into tokens and tags, and counts the entities that do not fit them."""

    def __init__(self, source: str, sample: Sequence[str], known_tags: Collection[str]) -> None:
        from maxent_nlp.text.normalize import han_runs
        from maxent_nlp.text.tokenizer import Tokenizer

        text = "".join("".join(one.split()) for one in sample[:200])
        self.is_by_character = sum(map(len, han_runs().findall(text))) > _LEAST_CHINESE * len(text)
        self._tokenize = Tokenizer("char" if self.is_by_character else "hanzi", {}, repairs=False)
        roles = {tag[0] for tag in map(parse_tag, known_tags) if tag}
        self._source, self._marks_ends = source, not roles or not roles.isdisjoint("ES")
        self._counts, self._first_lines, self._n_entities = Counter[str](), dict[str, int](), 0

    def __call__(
        self, lines: Sequence[int], texts: Sequence[str], cells: Sequence[str]
    ) -> tuple[list[list[str]], list[list[str]]]:
        tokens, words, tags = self._tokenize(texts), [], []
        for n, (line, text, cell) in enumerate(zip(lines, texts, cells, strict=True)):
            if (entities := entities_in(cell)) is None:
                raise CorpusError(f"{self._source}:{line}: expected entities with offsets, but found {excerpt(cell)}")
            entities = self._apart([self._placed(entity, text, line) for entity in entities], line)
            spans = self._cut(tokens.spans(n), entities, line)
            starts, own = [start for start, _ in spans], ["O"] * len(spans)
            for entity in entities:
                first, stop = bisect_left(starts, entity.start), bisect_left(starts, entity.end)
                if first < stop:
                    own[first:stop] = tags_of_span(stop - first, entity.type, self._marks_ends)
            words.append([text[start:end] for start, end in spans])
            tags.append(own)
        return words, tags

    def report(self) -> None:
        for problem, count in self._counts.items():
            place = f"{self._source}:{self._first_lines[problem]}"
            if problem == "cut" and count > max(self._n_entities / 2, 5):
                raise CorpusError(
                    f"{place}: {count:,} of {self._n_entities:,} entities begin or end inside a word. Offsets must "
                    "count characters from 0, and the end is the one after the last."
                )
            warn(f"{place}: {count:,} of {self._n_entities:,} entities, the first on this line, {_PROBLEMS[problem]}.")

    def _placed(self, entity: Entity, text: str, line: int) -> Entity:
        start, end, kind, mention = entity
        if mention is not None and text[start:end] != mention:
            # The end may be included. JavaScript counts an emoji as two, which moves what follows it.
            shift = sum(character > "\uffff" for character in text[:start])
            found = text.rfind(mention, max(start - shift, 0), start + len(mention))
            if found < 0:
                raise CorpusError(
                    f"{self._source}:{line}: the entity {excerpt(mention)} is not at {start} to {end}, "
                    f"where the text has {excerpt(text[start:end])}"
                )
            start, end = found, found + len(mention)
        if not 0 <= start < end <= len(text) or not kind.strip():
            raise CorpusError(
                f"{self._source}:{line}: the entity {start} to {end} ({kind}) "
                f"does not fit a text of {len(text):,} characters"
            )
        return Entity(start, end, kind.strip())

    def _apart(self, entities: list[Entity], line: int) -> list[Entity]:
        kept, covered = [], set[int]()
        for entity in sorted(set(entities), key=lambda one: (one.start - one.end, one)):
            self._n_entities += 1
            if covered.isdisjoint(range(entity.start, entity.end)):
                kept.append(entity)
                covered.update(range(entity.start, entity.end))
            else:
                self._note("overlap", line)
        return kept

    def _cut(self, spans: list[tuple[int, int]], entities: list[Entity], line: int) -> list[tuple[int, int]]:
        inside = {at for start, end in spans for at in range(start + 1, end)}
        cuts = set()
        for entity in entities:
            if own := inside & {entity.start, entity.end}:
                cuts |= own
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
