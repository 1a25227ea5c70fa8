"""Reading a table of any format: first as numbered rows of cells, and then as examples and labels."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any

from maxent_nlp.corpus.cells import AbsentCell, FaultyCell, ListCell, UndecidedCell, are_aligned, as_list_cell
from maxent_nlp.corpus.formats import JSON, Format
from maxent_nlp.corpus.labels import clean_label, clean_labels
from maxent_nlp.corpus.reading import binary_tables, delimited, json_tables
from maxent_nlp.corpus.reading.offsets import EntityConverter
from maxent_nlp.corpus.reviews import read_sampling
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import NO_LABEL, Cells, Corpus, Row, RowBatch, check_lengths, excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.examples import Example
from maxent_nlp.text.text_rows import END, ONE_TEXT, START, TextColumns, TextRow

_Labels = list[str | list[str]]  # for each example: its label, its several labels or its tags

_TYPED_FORMATS = Format.SPREADSHEET, Format.PARQUET, *JSON  # they tell the text 7 from the number
_YES = {"1", "1.0", "true", "yes", "y", "x", "是"}
_NO = {"0", "0.0", "false", "no", "n", "", "否"}
_LIST_PUNCTUATION = re.compile(r"[\s\[\]()（）【】［］,，、;；|]")
_ROW_READERS: dict[Format, Callable[[Source, Schema], Iterator[RowBatch]]] = {
    **dict.fromkeys(JSON, json_tables.json_rows),
    Format.DELIMITED: delimited.delimited_rows,
    Format.SPACED_TEXT: delimited.spaced_rows,
    Format.SPACED_FEATURES: delimited.spaced_rows,
    Format.SPREADSHEET: binary_tables.sheet_rows,
    Format.PARQUET: binary_tables.parquet_rows,
}


def table_rows(source: Source, schema: Schema) -> Iterator[RowBatch]:
    """Yield every row, with titles and header, as the schema's format cuts it."""
    return _ROW_READERS[schema.format](source, schema)


def read_table(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield a part for each batch of rows. Without `schema.is_labelled` it has no labels, and skips no row."""
    reader = _TableReader(schema, source.name)
    titles: list[Row] = []
    for lines, rows in table_rows(source, schema):
        arrow = getattr(rows, "arrow", None)
        if lines[0] < schema.first_line:
            titles += rows[: bisect_left(lines, schema.header_line)]
            start = bisect_left(lines, schema.first_line)
            lines, rows = lines[start:], rows[start:]
        lines, rows = reader.regular_rows(lines, rows)
        if rows:
            part = reader.to_corpus(lines, rows)
            part.sampling = read_sampling(schema, part.texts, rows)
            part.cells = _cells_to_write(rows, schema)._replace(titles=titles, arrow=arrow)
            yield part
    if reader.entity_converter:
        reader.entity_converter.report_misfits()


def _cells_to_write(rows: list[Row], schema: Schema) -> Cells:
    """Return the rows as they would be written out again: all equally wide, and without the paths into them."""
    width = max(map(len, rows)) if schema.is_features else schema.width - schema.n_paths
    names = list(schema.names[:width]) or ["text" if n == schema.text else f"column {n + 1}" for n in range(width)]
    if schema.n_paths or schema.is_features:
        rows = [row[:width] + [""] * (width - len(row)) for row in rows]
    return Cells(names, rows, is_typed=schema.format in _TYPED_FORMATS)


class _TableReader:
    """Turns batches of one table's rows into examples, labels and weights."""

    def __init__(self, schema: Schema, file_name: str) -> None:
        self.schema = schema
        self.file_name = file_name
        self.entity_converter = EntityConverter(schema.offsets, file_name) if schema.offsets else None
        self.used_columns = schema.used_columns

    def regular_rows(self, lines: Sequence[int], rows: list[Row]) -> RowBatch:
        """Bring the rows to the table's width. A corpus also loses its blank rows and the repeats of its header."""
        schema = self.schema
        if set(map(len, rows)) == {schema.width} and not (schema.is_labelled and self._may_need_skipping(rows)):
            return lines, rows
        kept_lines, kept_rows = [], []
        for line, row in zip(lines, rows, strict=True):
            cells = tuple(cell.strip().removeprefix("\ufeff") for cell in row)
            if schema.is_labelled and (not any(cells) or (schema.header_line and cells == schema.header)):
                continue
            kept_lines.append(line)
            kept_rows.append(row if len(row) == schema.width else self._fit_to_width(line, row))
        return kept_lines, kept_rows

    def to_corpus(self, lines: Sequence[int], rows: list[Row]) -> Corpus:
        """Return the examples, labels and weights of the rows that `regular_rows` gave."""
        schema = self.schema
        if schema.format in _TYPED_FORMATS:
            self._refuse_unusable_cells(lines, rows)
        weights = None
        if schema.weight is not None:
            weights = list(map(self._weight, lines, _column(rows, schema.weight)))
        if not schema.is_labelled:
            return Corpus(self._examples(lines, rows), [], weights, lines=list(lines))
        if self.entity_converter:
            texts = _column(rows, schema.text)
            sentences, tags = self.entity_converter.convert(lines, texts, _column(rows, schema.label))
        elif schema.task != "classify":
            sentences, tags = self._tagged_sentences(lines, rows)
        else:
            return Corpus(self._examples(lines, rows), self._labels(lines, rows), weights, lines=list(lines))
        return Corpus(sentences, tags, weights, lines=list(lines))

    def _may_need_skipping(self, rows: list[Row]) -> bool:
        """Tell from the labels alone, with no loop in Python, whether a row may be blank or a header."""
        labels = {label.strip() for label in set(_column(rows, self.schema.label))}
        return not labels.isdisjoint(["", *self.schema.header])

    def _fit_to_width(self, line: int, row: Row) -> Row:
        """Pad, trim or rejoin a row of another width. Refuse it if that could lose or misplace a cell."""
        schema = self.schema
        width = schema.width
        if len(row) < width:
            if len(row) > max(self.used_columns, default=0) or not any(map(str.strip, row)):
                return row + [""] * (width - len(row))
        elif schema.is_features:
            return row
        elif not any(map(str.strip, row[width:])):
            return row[:width]
        elif rejoined := self._with_text_rejoined(row):
            return rejoined
        advice = "Repair the line, or remove it."
        if schema.is_quoted and len(row) > width:
            advice = "Put quotes round a text that holds the separator."
        elif not schema.is_quoted and '"' in "".join(row):
            advice = "If quoted texts hold tabs or line breaks, give the file the extension .csv."
        raise CorpusError(
            f"{self.file_name}:{line}: expected {width} columns ({schema.describe_format()}) but found {len(row)} "
            f"in the row that starts {excerpt(row[0])}. {advice}"
        )

    def _with_text_rejoined(self, row: Row) -> Row | None:
        """Take a row's extra separators as part of its text, or return None if they may be elsewhere."""
        schema = self.schema
        if schema.is_quoted or schema.text is None or schema.text_columns != ONE_TEXT:
            return None
        start = schema.text
        end = start + len(row) - schema.width + 1
        rejoined = [*row[:start], schema.separator.join(row[start:end]), *row[end:]]
        if schema.label is None or (schema.label == 0 and schema.width == 2):
            return rejoined
        # The extra tab may be anywhere. Only a familiar label shows that it was in the text.
        return rejoined if rejoined[schema.label].strip() in schema.sample_labels else None

    def _refuse_unusable_cells(self, lines: Sequence[int], rows: list[Row]) -> None:
        """Refuse a faulty cell in a column that is used, and a record that has no text."""
        schema = self.schema
        columns = range(schema.width) if schema.is_features else self.used_columns
        for column in columns:
            types = list(map(type, _column(rows, column)))
            if FaultyCell in types and (schema.is_labelled or column not in schema.labels):
                index = types.index(FaultyCell)
                raise CorpusError(
                    f"{self.file_name}:{lines[index]}: the cell in {schema.describe_column(column)} "
                    f"holds {rows[index][column]}, not a text or a number. Repair it, or remove the row."
                )
            if AbsentCell in types and column in (*schema.texts, schema.aspect):
                for line, row in zip(lines, rows, strict=True):
                    if isinstance(row[column], AbsentCell) and any(row):
                        raise CorpusError(
                            f"{self.file_name}:{line}: this record has no {schema.describe_column(column)}. "
                            'If it is empty, write "" or null.'
                        )

    def _examples(self, lines: Sequence[int], rows: list[Row]) -> list[Example]:
        """Return each row as a list of features, a dict of fields, or a text."""
        schema = self.schema
        if schema.text_columns != ONE_TEXT:
            return self._text_rows(lines, rows)
        texts = list(map("".join, rows)) if schema.text is None else _column(rows, schema.text)
        check_lengths(texts, lines, self.file_name)
        if schema.is_features:
            skipped = *schema.labels, schema.weight
            return [[cell for n, cell in enumerate(map(str.strip, row)) if cell and n not in skipped] for row in rows]
        if schema.fields or schema.text is None:
            return [{name: row[column].strip() for name, column in schema.fields} for row in rows]
        if schema.format in _TYPED_FORMATS:
            return [text.items if isinstance(text, ListCell) else text.strip() for text in texts]
        return list(map(str.strip, texts))

    def _text_rows(self, lines: Sequence[int], rows: list[Row]) -> list[Example]:
        """Return rows that have several texts, or an aspect. Offsets count the spaces that open a text."""
        schema = self.schema
        for column in schema.texts:
            check_lengths(_column(rows, column), lines, self.file_name)
        has_offsets = schema.aspect is not None and not {START, END}.isdisjoint(dict(schema.fields))
        keys = [key for key, _ in schema.fields]
        columns = [
            map(_as_typed if has_offsets and column in schema.texts else _stripped, _column(rows, column))
            for _, column in schema.fields
        ]
        examples: list[Example] = []
        for line, *cells in zip(lines, *columns, strict=True):
            try:
                examples.append(_text_row(dict(zip(keys, cells, strict=True)), schema.text_columns))
            except CorpusError as error:
                raise CorpusError(f"{self.file_name}:{line}: {error}") from None
        return examples

    def _tagged_sentences(self, lines: Sequence[int], rows: list[Row]) -> tuple[list[list[str]], _Labels]:
        """Return the words and the tags of rows that hold a list of each."""
        word_cells = _column(rows, self.schema.text)
        tag_cells = _column(rows, self.schema.label)
        check_lengths(word_cells, lines, self.file_name)
        sentences = []
        labels: _Labels = []
        for line, words, tags in zip(lines, map(as_list_cell, word_cells), map(as_list_cell, tag_cells), strict=True):
            if tags.strip() and not are_aligned(words, tags):
                raise CorpusError(
                    f"{self.file_name}:{line}: tagging needs a list of words and an equally long list of tags"
                )
            sentences.append(words.items if isinstance(words, ListCell) else [])
            labels.append(list(map(clean_label, tags.items)) if isinstance(tags, ListCell) else NO_LABEL)
        return sentences, labels

    def _labels(self, lines: Sequence[int], rows: list[Row]) -> _Labels:
        """Return a label for each row or, if any row may have several, a list for each."""
        schema = self.schema
        if len(schema.labels) > 1:
            return list(map(self._flagged_labels, lines, rows))
        cells = _column(rows, schema.label)
        if any(cell.startswith(("[", "{")) for cell in set(cells)):
            cells = list(map(as_list_cell, cells))
        if schema.label_separator or schema.has_label_lists or ListCell in set(map(type, cells)):
            label_lists = list(map(self._label_list, cells))
            if schema.is_review:
                self._refuse_mistyped_lists(lines, cells, label_lists)
            return label_lists
        cleaned = {cell: clean_label(cell) for cell in set(cells)}  # each distinct label is cleaned once
        return list(map(cleaned.__getitem__, cells))

    def _refuse_mistyped_lists(self, lines: Sequence[int], cells: list[str], label_lists: _Labels) -> None:
        """Refuse a cell among lists that a person meant as a list, and that would become one strange label."""
        rows = list(zip(lines, cells, label_lists, strict=True))
        listed = {label for _, cell, labels in rows if isinstance(cell, ListCell) for label in labels}
        if not listed:
            return
        for line, cell, labels in rows:
            if labels == NO_LABEL:
                continue
            if any(label not in listed and _LIST_PUNCTUATION.search(label) for label in labels):
                raise CorpusError(
                    f"{self.file_name}:{line}: cannot tell which labels {excerpt(cell)} names. Write them as the other "
                    'rows do, with ASCII quotes and commas: ["a", "b"], or [] for none.'
                )

    def _label_list(self, cell: str) -> list[str] | str:
        """Split a cell into labels. A blank one says that no label applies, unless it is waiting to be filled in."""
        if isinstance(cell, ListCell):
            return clean_labels(cell.items)
        if isinstance(cell, UndecidedCell) or (self.schema.is_review and not cell.strip()):
            return NO_LABEL
        return clean_labels(cell.split(self.schema.label_separator) if self.schema.label_separator else [cell])

    def _flagged_labels(self, line: int, row: Row) -> list[str]:
        """Return the names of the label columns that say yes. A survey says so by repeating the name."""
        schema = self.schema
        labels = []
        for column in schema.labels:
            name = schema.names[column] if schema.names else str(column + 1)
            cell = row[column].strip()
            if cell.casefold() in _YES or (cell and cell == name and cell.casefold() not in _NO):
                labels.append(name)
            elif cell.casefold() not in _NO:
                raise CorpusError(
                    f"{self.file_name}:{line}: {schema.describe_column(column)} holds {excerpt(cell)}. "
                    "Several label columns must hold 0 or 1."
                )
        return labels

    def _weight(self, line: int, cell: str) -> float:
        try:
            weight = float(cell)
        except ValueError:
            weight = math.nan
        if not 0 <= weight < math.inf:
            raise CorpusError(f"{self.file_name}:{line}: the weight {excerpt(cell)} is not a number of 0 or more")
        return weight


def _text_row(cells: dict[str, Any], columns: TextColumns) -> TextRow:
    """Return a row. If its offsets fit only with Windows line breaks, which reading has shortened, put those back."""
    try:
        return TextRow(cells, columns)
    except CorpusError:
        with suppress(CorpusError):
            texts = {key: cells[key].replace("\n", "\r\n") for key in columns.texts if isinstance(cells[key], str)}
            return TextRow(cells | texts, columns)
        raise


def _as_typed(cell: str) -> str | list[str]:
    return cell.items if isinstance(cell, ListCell) else cell[:]


def _stripped(cell: str) -> str | list[str]:
    return cell.items if isinstance(cell, ListCell) else cell.strip()


def _column(rows: list[Row], column: int | None) -> list[str]:
    return [""] * len(rows) if column is None else list(map(itemgetter(column), rows))
