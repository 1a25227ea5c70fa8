"""Finding the columns of a table whose examples have several texts, or an aspect."""

from collections.abc import Sequence
from dataclasses import replace

from maxent_nlp.corpus.column_names import ASPECT_NAMES, are_names_of_a_pair, bare_name, column_index
from maxent_nlp.corpus.conflicts import Conflicts
from maxent_nlp.corpus.content import SENTENCE_WORDS, filled_cells, is_id, mean_words
from maxent_nlp.corpus.formats import Format
from maxent_nlp.corpus.options import Column, ReadOptions, as_columns
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.types import Row
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.text_rows import ASPECT, END, ONE_TEXT, START, TextColumns

_MIN_SHARE_IN_TEXT = 0.8  # of the rows, for a column to hold words of the text


def texts_and_aspect(
    schema: Schema, rows: list[Row], options: ReadOptions, file_name: str
) -> tuple[list[int], int | None]:
    """Return the columns of the texts and of the aspect, as far as the caller names them or the model needs them."""
    texts = [column_index(column, schema.names, schema.width, file_name) for column in as_columns(options.text)]
    aspect = None if options.aspect is None else column_index(options.aspect, schema.names, schema.width, file_name)
    needed = options.needed_columns()
    if aspect is not None and options.known_labels and not needed.has_aspect:
        raise CorpusError("--aspect cannot be used with a model that was trained without one.")
    if needed == ONE_TEXT:
        return texts, aspect
    if not texts:
        texts = _find_remembered(as_columns(options.remembered.get("text")), schema, options)
    if aspect is None and needed.has_aspect:
        found = _find_remembered([options.remembered["aspect"]], schema, options) or _named(schema, ASPECT_NAMES)
        aspect = found[0] if found else None
    if not texts and aspect is None:
        texts, aspect = _by_position(needed, schema, rows, options)
    if (len(needed.texts) > 1 and len(texts) != len(needed.texts)) or (needed.has_aspect and aspect is None):
        raise _missing_column_error(needed, texts, schema, options, file_name)
    return texts, aspect


def are_texts_together(columns: list[int], schema: Schema, rows: list[Row]) -> bool:
    """Tell whether columns of prose, of which none is named as the text, are plainly the texts of one example."""
    if schema.names:
        return len(columns) == 2 and are_names_of_a_pair(*(schema.names[column] for column in columns))
    return len(columns) > 1 and all(mean_words(filled_cells(rows, column)) >= SENTENCE_WORDS for column in columns)


def find_aspect(schema: Schema, free: list[int], rows: list[Row], options: ReadOptions) -> int | None:
    """Return the column that plainly holds an aspect, in a corpus whose text and label are known.

    Two of three signs are needed: its name, that its cells are words of the text, and that it tells apart the copies
    of a text whose labels differ. Its name is enough if the templates read an aspect.
    """
    if schema.text is None or schema.label is None or options.needs_aspect is False:
        return None
    rows = [row for row in rows if len(row) == schema.width]
    named = _named(schema, ASPECT_NAMES)
    texts = [row[schema.text] for row in rows]
    conflicts = Conflicts(texts, [row[schema.label] for row in rows]) if free else None
    found = []
    for column in free:
        cells = [row[column] for row in rows]
        tells_apart = conflicts is not None and conflicts.are_many and conflicts.are_resolved_by(cells)
        if (column in named and options.needs_aspect) or (column in named) + _are_words_of(
            cells, texts
        ) + tells_apart >= 2:
            found.append(column)
    return found[0] if len(found) == 1 else None


def offset_columns(schema: Schema) -> dict[str, int]:
    """Return the table's columns of offsets by the keys `start` and `end`. SemEval calls them `from` and `to`."""
    found = {key: column for key in (START, END) for column in _named(schema, {key})}
    as_in_semeval = _named(schema, {"from"}) + _named(schema, {"to"})
    return dict(zip((START, END), as_in_semeval, strict=True)) if not found and len(as_in_semeval) == 2 else found


def with_text_columns(schema: Schema, texts: list[int], aspect: int | None, options: ReadOptions) -> Schema:
    """Add the keys under which an example has its texts, its aspect and the aspect's offsets."""
    keys = [str(schema.name_or_number(column)) for column in texts] if len(texts) > 1 else ["text"]
    needed = options.needed_columns().texts
    if len(needed) == len(keys):  # a column with one of the model's names keeps it; the others take the rest in order
        others = iter([key for key in needed if key not in keys or not schema.names])
        keys = [key if key in needed and schema.names else next(others) for key in keys]
    fields = dict(zip(keys, texts, strict=True))
    if aspect is not None:
        fields |= {ASPECT: aspect} | offset_columns(schema)
    columns = TextColumns(needed if len(needed) == len(keys) else tuple(keys), has_aspect=aspect is not None)
    return replace(schema, text_columns=columns, fields=tuple((dict(schema.fields) | fields).items()))


def _named(schema: Schema, names: set[str]) -> list[int]:
    return [column for column, name in enumerate(schema.names) if bare_name(name) in names]


def _find_remembered(wanted: Sequence[Column], schema: Schema, options: ReadOptions) -> list[int]:
    """Return this table's columns for some that a model remembers, or none if it lacks any of them."""
    names = [name.casefold() for name in schema.names]
    if all(str(column).casefold() in names for column in wanted):
        return [names.index(str(column).casefold()) for column in wanted]
    do_numbers_apply = not names and options.remembered.get("width") == schema.width
    numbers = [column for column in wanted if isinstance(column, int)]
    return [number - 1 for number in numbers] if do_numbers_apply and len(numbers) == len(wanted) else []


def _by_position(
    needed: TextColumns, schema: Schema, rows: list[Row], options: ReadOptions
) -> tuple[list[int], int | None]:
    """Take the columns of a table with no header in order, if besides labels and ids it has just enough of them.

    The aspect is last, unless the first holds words of the last. Commas do not count, since a bare text has them too.
    """
    if schema.names or (schema.format is Format.DELIMITED and schema.separator != "\t" and not options.separator):
        return [], None
    cells = {column: filled_cells(rows, column) for column in range(schema.width)}
    columns = [n for n, filled in cells.items() if not is_id(filled) and not options.are_mostly_known_labels(filled)]
    if len(columns) != len(needed.keys):
        return [], None
    if not needed.has_aspect:
        return columns, None
    first, last = ([row[column] for row in rows if len(row) == schema.width] for column in (columns[0], columns[-1]))
    aspect = columns[0] if _are_words_of(first, last) else columns[-1]
    return [column for column in columns if column != aspect], aspect


def _missing_column_error(
    needed: TextColumns, texts: list[int], schema: Schema, options: ReadOptions, file_name: str
) -> CorpusError:
    names = {name.casefold() for name in schema.names}
    if len(needed.texts) == 1 or len(texts) == len(needed.texts):
        fault, way_out = f"there is no column '{options.remembered['aspect']}'", "Name the aspect's with --aspect"
    else:
        missing = next((key for key in needed.texts if key.casefold() not in names), needed.texts[0])
        fault = f"--text names {len(texts)} column(s)" if texts else f"there is no column '{missing}'"
        way_out = "Name a column for each text, in that order, by repeating --text"
    present = f"The columns are: {', '.join(schema.names):.200}." if names else "The file has no header."
    if not names:
        way_out = "Give them on each line, with tabs between, or number their columns with --text and --aspect"
    line = max(schema.header_line, 1)
    return CorpusError(f"{file_name}:{line}: {fault}, and the model reads {needed.describe()}. {present} {way_out}.")


def _are_words_of(cells: list[str], texts: list[str]) -> bool:
    """Tell whether most cells are a small part of the text in their row. A digit could be there by chance."""
    n_inside = sum(
        any(map(str.isalpha, cell)) and len(cell) < len(text) and cell.casefold() in text.casefold()
        for cell, text in zip(cells, texts, strict=True)
    )
    return n_inside > _MIN_SHARE_IN_TEXT * len(cells) and 2 * sum(map(len, cells)) < sum(map(len, texts))
