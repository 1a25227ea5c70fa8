"""Recognising entities that are given by offsets, and what the offsets count."""

from collections.abc import Sequence

from maxent_nlp.corpus.cells import parsed
from maxent_nlp.corpus.reading.offsets import entities_in, from_utf16
from maxent_nlp.corpus.schema import Offsets, ReadOptions, Schema
from maxent_nlp.corpus.types import Row
from maxent_nlp.text.span_tags import parse_tag

_LEAST_CHINESE = 0.3  # of the characters, for each of them to be a token


def holds_entities(cells: Sequence[str]) -> bool:
    """Tell whether the first cell with anything in it is a list of entities."""
    return bool(entities_in(next((cell for cell in cells if cell.strip() not in ("", "[]", "{}")), "")))


def sniff_offsets(schema: Schema, rows: list[Row], options: ReadOptions) -> Offsets:
    """Decide how the entities of these rows, as they stand in the file, become tags."""
    from maxent_nlp.text.normalize import han_runs

    text, label = schema.text or 0, schema.labels[0]
    pairs = [(row[text], row[label]) for row in rows if len(row) > max(text, label)]
    characters = "".join("".join(text.split()) for text, _ in pairs[:200])
    roles = {tag[0] for tag in map(parse_tag, options.known_labels) if tag}
    utf16_advantage = _advantage_of_utf16(pairs)
    is_doccano = {"Comments", "annotation_approver"} & {*schema.names} or any(
        "start_offset" in str(parsed(cell)) for _, cell in pairs[:20]
    )
    return Offsets(
        is_by_character=sum(map(len, han_runs().findall(characters))) > _LEAST_CHINESE * len(characters),
        marks_ends=not roles or not roles.isdisjoint("ES"),
        counts_utf16=utf16_advantage > 0 or (utf16_advantage == 0 and bool(is_doccano)),
    )


def _advantage_of_utf16(pairs: list[tuple[str, str]]) -> int:
    """Return how much better the entities after an emoji fit their texts if it counts as two."""
    spans = [(text, entity.start, entity.end) for text, cell in pairs for entity in entities_in(cell) or ()]
    moved = [(text, start, end) for text, start, end in spans if from_utf16(end, text) != end]
    known = {text[start:end] for text, start, end in set(spans) - set(moved)}

    def fit(text: str, start: int, end: int) -> int:
        if not 0 <= start < end <= len(text):
            return -10
        mention, edges = text[start:end], (text[max(start - 1, 0) : start + 1], text[end - 1 : end + 1])
        cuts_a_word = any(len(edge) == 2 and edge.isascii() and edge.isalnum() for edge in edges)
        return (mention in known) + (mention[0].isalnum() and mention[-1].isalnum()) - cuts_a_word

    return sum(fit(text, from_utf16(a, text), from_utf16(b, text)) - fit(text, a, b) for text, a, b in moved)
