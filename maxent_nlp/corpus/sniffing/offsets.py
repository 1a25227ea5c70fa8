"""Recognising entities that are given by offsets, and what the offsets count."""

from collections.abc import Sequence

from maxent_nlp.corpus.cells import parse_collection
from maxent_nlp.corpus.options import ReadOptions
from maxent_nlp.corpus.reading.offsets import entities_in, faulty_entities, from_utf16
from maxent_nlp.corpus.schema import Offsets, Schema
from maxent_nlp.corpus.types import Row
from maxent_nlp.text.span_tags import parse_tag

_MIN_CHINESE_SHARE = 0.3  # with more of the characters Chinese, each character is a token
_SAMPLE_TEXTS = 200
_SAMPLE_ENTITY_CELLS = 20
_OUTSIDE_TEXT_SCORE = -10


def holds_entities(cells: Sequence[str]) -> bool:
    """Tell whether the first cell with anything in it is a list of entities, even if some of them are faulty."""
    first_filled = next((cell for cell in cells if cell.strip() not in ("", "[]", "{}")), "")
    return bool(entities_in(first_filled) or faulty_entities(first_filled))


def sniff_offsets(schema: Schema, rows: list[Row], options: ReadOptions) -> Offsets:
    """Decide how the entities of these rows become tags. The rows must be as they stand in the file."""
    text_column = schema.text or 0
    label_column = schema.labels[0]
    rows = [row for row in rows if len(row) > max(text_column, label_column)]
    texts = [row[text_column] for row in rows]
    entity_cells = [row[label_column] for row in rows]
    known_roles = {tag[0] for tag in map(parse_tag, options.known_labels) if tag}
    utf16_advantage = _advantage_of_utf16(texts, entity_cells)
    return Offsets(
        is_by_character=_are_chinese(texts[:_SAMPLE_TEXTS]),
        marks_ends=not known_roles or not known_roles.isdisjoint("ES"),
        counts_utf16=utf16_advantage > 0 or (utf16_advantage == 0 and _is_doccano_export(schema, entity_cells)),
    )


def _are_chinese(texts: list[str]) -> bool:
    from maxent_nlp.text.normalize import han_runs

    characters = "".join("".join(texts).split())
    n_chinese = sum(map(len, han_runs().findall(characters)))
    return n_chinese > _MIN_CHINESE_SHARE * len(characters)


def _is_doccano_export(schema: Schema, entity_cells: list[str]) -> bool:
    """Tell whether the keys are those of doccano, which counts in UTF-16."""
    if "Comments" in schema.names or "annotation_approver" in schema.names:
        return True
    return any("start_offset" in str(parse_collection(cell)) for cell in entity_cells[:_SAMPLE_ENTITY_CELLS])


def _advantage_of_utf16(texts: list[str], entity_cells: list[str]) -> int:
    """Return how much better the entities after an emoji fit their texts if the emoji counts as two characters."""
    certain_mentions = set()  # those that are the same by either count
    doubtful_spans = []
    for text, cell in zip(texts, entity_cells, strict=True):
        for entity in entities_in(cell) or ():
            if from_utf16(entity.end, text) == entity.end:
                certain_mentions.add(text[entity.start : entity.end])
            else:
                doubtful_spans.append((text, entity.start, entity.end))

    def score(text: str, start: int, end: int) -> int:
        """Count the signs that a span is a real mention, less one if it cuts a word."""
        if not 0 <= start < end <= len(text):
            return _OUTSIDE_TEXT_SCORE
        mention = text[start:end]
        edges = text[max(start - 1, 0) : start + 1], text[end - 1 : end + 1]
        cuts_a_word = any(len(edge) == 2 and edge.isascii() and edge.isalnum() for edge in edges)
        has_clean_ends = mention[0].isalnum() and mention[-1].isalnum()
        return (mention in certain_mentions) + has_clean_ends - cuts_a_word

    return sum(
        score(text, from_utf16(start, text), from_utf16(end, text)) - score(text, start, end)
        for text, start, end in doubtful_spans
    )
