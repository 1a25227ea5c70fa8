"""Recognising a table with a token on each row."""

from dataclasses import replace
from typing import NamedTuple

from maxent_nlp.corpus.cells import ListCell, as_list_cell, is_number
from maxent_nlp.corpus.column_names import TAG_NAMES, WORD_NAMES, column_index
from maxent_nlp.corpus.content import PHRASE_WORDS, filled_cells, mean_words
from maxent_nlp.corpus.options import ReadOptions
from maxent_nlp.corpus.schema import Schema, TokenRows
from maxent_nlp.corpus.sniffing.offsets import holds_entities
from maxent_nlp.corpus.types import Row
from maxent_nlp.text.span_tags import marks_spans

_WORD_OR_TEXT_NAMES = *WORD_NAMES, "text"


class _TokenColumns(NamedTuple):
    """The columns that a table would have if its rows were tokens."""

    word: int
    tag: int
    sentence: int | None  # it names the sentences, or counts their tokens


def as_token_rows(
    schema: Schema, lines: list[int], rows: list[Row], options: ReadOptions, file_name: str
) -> Schema | None:
    """Return the schema of a table with a token on each row, or None if this is another kind of table.

    Every text must be one token. Also the task, a column of sentences or the tags must show that it is for tagging.
    """
    first_line = 0
    if not schema.names and any(cell.casefold() in _WORD_OR_TEXT_NAMES for cell in rows[0]):
        schema = replace(schema, names=tuple(rows[0]))
        first_line = lines[0] + 1
        rows = rows[1:]
    if not rows:
        return None
    schema = replace(schema, width=len(schema.names or rows[0]), first_line=first_line)
    if schema.width < 2:
        return None
    columns = _find_columns(schema, rows, options, file_name)
    if not _are_tagged_tokens(rows, columns):
        return None
    names = [name.casefold() for name in schema.names]
    if not (options.task or _shows_tagging(rows, columns, names)):
        return None
    fields = [("word", columns.word)]
    if "pos" in names and names.index("pos") != columns.tag:
        fields.append(("pos", names.index("pos")))
    return replace(
        schema,
        task=options.task or "tag",
        text=columns.word,
        labels=(columns.tag,),
        fields=tuple(fields),
        target=names[columns.tag] if names else "tag",
        token_rows=_sentence_boundaries(lines, rows, columns.sentence),
    )


def _find_columns(schema: Schema, rows: list[Row], options: ReadOptions, file_name: str) -> _TokenColumns:
    """Find each column by its option, then by its usual names, and then by its position."""
    names = [name.casefold() for name in schema.names]

    def find(choice: object, usual_names: tuple[str, ...], default: int) -> int:
        if isinstance(choice, str | int) and (str(choice).casefold() in names or str(choice).isdecimal()):
            return column_index(choice, schema.names, schema.width, file_name)
        return next((names.index(name) for name in usual_names if name in names), default)

    is_numbered = not names and schema.width > 2 and all(map(is_number, filled_cells(rows, 0)))
    word = find(options.text, _WORD_OR_TEXT_NAMES, default=1 if is_numbered else 0)
    tag = find(options.label or options.target, TAG_NAMES, default=schema.width - 1)
    if is_numbered:
        return _TokenColumns(word, tag, sentence=0)
    sentence_columns = (n for n, name in enumerate(names) if n not in (word, tag) and _is_sentence_name(name))
    return _TokenColumns(word, tag, sentence=next(sentence_columns, None))


def _is_sentence_name(name: str) -> bool:
    """Tell whether a column of this name identifies sentences or documents. `sentiment` does not."""
    return any(part in name for part in ("sent", "doc", "句")) and "sentim" not in name


def _are_tagged_tokens(rows: list[Row], columns: _TokenColumns) -> bool:
    """Tell whether each row has one token and one tag, and not a whole sentence with its entities or tags."""
    words = filled_cells(rows, columns.word)
    tags = filled_cells(rows, columns.tag)
    if columns.word == columns.tag or not words or not tags:
        return False
    if mean_words(words) >= PHRASE_WORDS or holds_entities(tags):
        return False
    return not (isinstance(as_list_cell(words[0]), ListCell) and isinstance(as_list_cell(tags[0]), ListCell))


def _shows_tagging(rows: list[Row], columns: _TokenColumns, names: list[str]) -> bool:
    """Tell whether the header names words and their sentences, or the tags mark spans."""
    if columns.sentence is not None and names and names[columns.word] != "text":
        return True
    tags = set(filled_cells(rows, columns.tag))
    return marks_spans(sorted(tags)) and len(rows) > len(tags) > 1


def _sentence_boundaries(lines: list[int], rows: list[Row], sentence_column: int | None) -> TokenRows:
    if sentence_column is None:
        has_blank_rows = lines[-1] - lines[0] >= len(lines)  # the sample skips them
        return TokenRows("blank row" if has_blank_rows else "full stop", None)
    counts_tokens = filled_cells(rows[:3], sentence_column) in (["0", "1", "2"], ["1", "2", "3"])
    return TokenRows("count restarts" if counts_tokens else "new value", sentence_column)
