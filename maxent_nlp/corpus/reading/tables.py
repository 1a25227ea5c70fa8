"""Any table as numbered rows of cells, and those as examples and labels."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from maxent_nlp.corpus.cells import AbsentCell, FaultyCell, ListCell, UndecidedCell, are_aligned, with_list
from maxent_nlp.corpus.labels import clean_label, clean_labels
from maxent_nlp.corpus.reading import binary_tables, delimited, json_tables
from maxent_nlp.corpus.reading.offsets import EntityTagging
from maxent_nlp.corpus.schema import JSON, Format, Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import NO_LABEL, Batch, Cells, Corpus, Row, check_lengths, excerpt
from maxent_nlp.errors import CorpusError

_TYPED = Format.SPREADSHEET, Format.PARQUET, *JSON
_YES = {"1", "1.0", "true", "yes", "y", "x", "是"}
_NO = {"0", "0.0", "false", "no", "n", "", "否"}
_ROW_READERS: dict[Format, Callable[[Source, Schema], Iterator[Batch]]] = {
    **dict.fromkeys(JSON, json_tables.json_rows),
    Format.DELIMITED: delimited.delimited_rows,
    Format.SPACED_TEXT: delimited.spaced_rows,
    Format.SPACED_FEATURES: delimited.spaced_rows,
    Format.SPREADSHEET: binary_tables.sheet_rows,
    Format.PARQUET: binary_tables.parquet_rows,
}


def table_rows(source: Source, schema: Schema) -> Iterator[Batch]:
    """Yield every row, with titles and header, as the schema's format cuts it."""
    return _ROW_READERS[schema.format](source, schema)


def read_table(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield a part for each batch of rows. Without `schema.is_labelled` it has no labels, and skips no row."""
    reader, titles = _TableReader(schema, source.name), list[Row]()
    for lines, rows in table_rows(source, schema):
        arrow = getattr(rows, "arrow", None)
        if lines[0] < schema.first_line:
            titles += rows[: bisect_left(lines, schema.header_line)]
            start = bisect_left(lines, schema.first_line)
            lines, rows = lines[start:], rows[start:]
        lines, rows = reader.regular(lines, rows)
        if rows:
            part = reader.corpus(lines, rows)
            part.cells = _cells(rows, schema)._replace(titles=titles, arrow=arrow)
            yield part
    if reader.entities:
        reader.entities.report()


def _cells(rows: list[Row], schema: Schema) -> Cells:
    """Return the rows as they would be written out again: all as wide, and without the paths into them."""
    width = max(map(len, rows)) if schema.is_features else schema.width - schema.n_paths
    names = [*schema.names[:width]] or ["text" if n == schema.text else f"column {n + 1}" for n in range(width)]
    if schema.n_paths or schema.is_features:
        rows = [row[:width] + [""] * (width - len(row)) for row in rows]
    return Cells(names, rows, is_typed=schema.format in _TYPED)


class _TableReader:
    def __init__(self, schema: Schema, name: str) -> None:
        self.schema, self.name = schema, name
        self.entities = schema.offsets and EntityTagging(schema.offsets, name)
        self.used_columns = schema.used_columns

    def regular(self, lines: Sequence[int], rows: list[Row]) -> Batch:
        """Bring the rows to the table's width. A corpus also loses its blank rows and the repeats of its header."""
        schema = self.schema
        if set(map(len, rows)) == {schema.width} and not (schema.is_labelled and self._has_gaps(rows)):
            return lines, rows
        kept_lines, kept = [], []
        for line, row in zip(lines, rows, strict=True):
            cells = tuple(cell.strip().removeprefix("\ufeff") for cell in row)
            if schema.is_labelled and (not any(cells) or (schema.header_line and cells == schema.header)):
                continue
            kept_lines.append(line)
            kept.append(row if len(row) == schema.width else self._fitted(line, row))
        return kept_lines, kept

    def corpus(self, lines: Sequence[int], rows: list[Row]) -> Corpus:
        """Return the examples of regular rows."""
        schema = self.schema
        if schema.format in _TYPED:
            self._refuse_unusable_cells(lines, rows)
        weights = None if schema.weight is None else [*map(self._weight, lines, _column(rows, schema.weight))]
        if not schema.is_labelled:
            texts, labels = self._examples(lines, rows), list[Any]()
        elif self.entities:
            texts, labels = self.entities.tag(lines, _column(rows, schema.text), _column(rows, schema.label))
        elif schema.task != "classify":
            texts, labels = self._sentences(lines, rows)
        else:
            texts, labels = self._examples(lines, rows), self._labels(lines, rows)
        return Corpus(texts, labels, weights, lines=list(lines))

    def _has_gaps(self, rows: list[Row]) -> bool:
        """Tell from the labels alone, with no loop in Python, whether a row may be blank or a header."""
        labels = {label.strip() for label in set(_column(rows, self.schema.label))}
        return not labels.isdisjoint(["", *self.schema.header])

    def _fitted(self, line: int, row: Row) -> Row:
        schema = self.schema
        width, text, label = schema.width, schema.text, schema.label
        if len(row) < width:
            if len(row) > max(self.used_columns, default=0) or not any(map(str.strip, row)):
                return row + [""] * (width - len(row))
        elif schema.is_features:
            return row
        elif not any(map(str.strip, row[width:])):
            return row[:width]
        elif not schema.is_quoted and text is not None:
            end = text + len(row) - width + 1
            joined = [*row[:text], schema.separator.join(row[text:end]), *row[end:]]
            # The extra tab may be anywhere. Only a familiar label shows that it was in the text.
            if label is None or (label == 0 and width == 2) or joined[label].strip() in schema.sample_labels:
                return joined
        advice = "Repair the line, or remove it."
        if schema.is_quoted and len(row) > width:
            advice = "Put quotes round a text that holds the separator."
        elif not schema.is_quoted and '"' in "".join(row):
            advice = "If quoted texts hold tabs or line breaks, give the file the extension .csv."
        raise CorpusError(
            f"{self.name}:{line}: expected {width} columns ({schema.kind}) but found {len(row)} "
            f"in the row that starts {excerpt(row[0])}. {advice}"
        )

    def _refuse_unusable_cells(self, lines: Sequence[int], rows: list[Row]) -> None:
        schema = self.schema
        for column in range(schema.width) if schema.is_features else self.used_columns:
            kinds = [*map(type, _column(rows, column))]
            if FaultyCell in kinds and (schema.is_labelled or column not in schema.labels):
                at = kinds.index(FaultyCell)
                raise CorpusError(
                    f"{self.name}:{lines[at]}: the cell in {schema.title(column)} holds {rows[at][column]}, "
                    "not a text or a number. Repair it, or remove the row."
                )
            if AbsentCell in kinds and column == schema.text:
                for line, row in zip(lines, rows, strict=True):
                    if isinstance(row[column], AbsentCell) and any(row):
                        raise CorpusError(f"{self.name}:{line}: this record has no {schema.title(column)}")

    def _examples(self, lines: Sequence[int], rows: list[Row]) -> list[Any]:
        schema = self.schema
        texts = [*map("".join, rows)] if schema.text is None else _column(rows, schema.text)
        check_lengths(texts, lines, self.name)
        if schema.is_features:
            skipped = *schema.labels, schema.weight
            return [[cell for n, cell in enumerate(map(str.strip, row)) if cell and n not in skipped] for row in rows]
        if schema.fields or schema.text is None:
            return [{name: row[column].strip() for name, column in schema.fields} for row in rows]
        if schema.format in _TYPED:
            return [text.items if isinstance(text, ListCell) else text.strip() for text in texts]
        return [*map(str.strip, texts)]

    def _sentences(self, lines: Sequence[int], rows: list[Row]) -> tuple[list[Any], list[Any]]:
        check_lengths(_column(rows, self.schema.text), lines, self.name)
        sentences, labels = [], list[Any]()
        columns = (map(with_list, _column(rows, column)) for column in (self.schema.text, self.schema.label))
        for line, words, tags in zip(lines, *columns, strict=True):
            if tags.strip() and not are_aligned(words, tags):
                raise CorpusError(f"{self.name}:{line}: tagging needs a list of words and an equally long list of tags")
            sentences.append(words.items if isinstance(words, ListCell) else [])
            labels.append([*map(clean_label, tags.items)] if isinstance(tags, ListCell) else NO_LABEL)
        return sentences, labels

    def _labels(self, lines: Sequence[int], rows: list[Row]) -> list[Any]:
        schema = self.schema
        if len(schema.labels) > 1:
            return [*map(self._flagged, lines, rows)]
        cells = _column(rows, schema.label)
        if any(cell.startswith(("[", "{")) for cell in set(cells)):
            cells = [*map(with_list, cells)]
        if schema.label_separator or schema.has_label_lists or ListCell in set(map(type, cells)):
            return [*map(self._label_list, cells)]
        cleaned = {cell: clean_label(cell) for cell in set(cells)}
        return [*map(cleaned.__getitem__, cells)]

    def _label_list(self, cell: str) -> list[str] | str:
        """Split a cell. A blank one says that no label applies, unless it is waiting to be filled in."""
        if isinstance(cell, ListCell):
            return clean_labels(cell.items)
        if isinstance(cell, UndecidedCell) or (self.schema.is_review and not cell.strip()):
            return NO_LABEL
        return clean_labels(cell.split(self.schema.label_separator) if self.schema.label_separator else [cell])

    def _flagged(self, line: int, row: Row) -> list[str]:
        """Return the names of the label columns that say yes. A survey says so by repeating the name."""
        schema, labels = self.schema, []
        for column in schema.labels:
            name = schema.names[column] if schema.names else str(column + 1)
            cell = row[column].strip()
            if cell.casefold() in _YES or (cell and cell == name and cell.casefold() not in _NO):
                labels.append(name)
            elif cell.casefold() not in _NO:
                raise CorpusError(
                    f"{self.name}:{line}: {schema.title(column)} holds {excerpt(cell)}. "
                    "Several label columns must hold 0 or 1."
                )
        return labels

    def _weight(self, line: int, cell: str) -> float:
        try:
            if 0 <= (weight := float(cell)) < math.inf:
                return weight
        except ValueError:
            pass
        raise CorpusError(f"{self.name}:{line}: the weight {excerpt(cell)} is not a number of 0 or more")


def _column(rows: list[Row], column: int | None) -> list[str]:
    return [""] * len(rows) if column is None else [*map(itemgetter(column), rows)]
