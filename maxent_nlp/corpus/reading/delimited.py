"""Reading the rows of text files whose cells stand between separators."""

import csv
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from maxent_nlp.corpus.cells import is_number, unescape_formula
from maxent_nlp.corpus.formats import Format
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import BATCH_ROWS, MAX_TEXT_LENGTH, Row, RowBatch
from maxent_nlp.errors import CorpusError

if TYPE_CHECKING:
    from _csv import Reader


def delimited_rows(source: Source, schema: Schema) -> Iterator[RowBatch]:
    """Yield the rows of a CSV, or of a file in which a row is a line and a quote is text."""
    if not schema.is_quoted:
        for numbers, lines in source.batches():
            yield numbers, [line.split(schema.separator) for line in lines]
        return
    for starts, rows in _csv_rows(source, schema):
        if schema.is_output_table:
            rows = [[unescape_formula(cell) if cell[:1] == "'" else cell for cell in row] for row in rows]
        yield starts, rows


def spaced_rows(source: Source, schema: Schema) -> Iterator[RowBatch]:
    """Yield lines as a label and its features, or as a label and a text."""
    max_splits = -1 if schema.format is Format.SPACED_FEATURES else 1
    for numbers, lines in source.batches():
        yield numbers, [line.split(None, max_splits) for line in lines]


def csv_reader(lines: Iterable[str], separator: str, *, skipinitialspace: bool, strict: bool = False) -> "Reader":
    """Return a csv.reader for lines that have no line ends. It allows cells as long as MAX_TEXT_LENGTH."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_LENGTH))
    ended_lines = (line + "\n" for line in lines)
    return csv.reader(ended_lines, delimiter=separator, skipinitialspace=skipinitialspace, strict=strict)


def _csv_rows(source: Source, schema: Schema) -> Iterator[RowBatch]:
    """Yield a batch whenever the lines that have arrived are used up, so that a pipe is not kept waiting."""
    last_arrived = 0

    def lines() -> Iterator[str]:
        nonlocal last_arrived
        for numbers, batch in source.batches(verbatim=schema.is_output_table):
            last_arrived = numbers[-1]
            yield from batch

    reader = csv_reader(lines(), schema.separator, strict=True, skipinitialspace=not schema.is_output_table)
    rows, starts = [], []
    start = 1  # the line on which the next row begins
    try:
        for row in reader:
            starts.append(start)
            rows.append(row)
            start = reader.line_num + 1
            if start > last_arrived or len(rows) == BATCH_ROWS:
                has_multiline_cells = start - starts[0] > len(rows)
                if has_multiline_cells and not schema.is_output_table:
                    _refuse_swallowed_rows(starts, rows, schema.separator, source.name)
                yield starts, rows
                starts, rows = [], []
    except csv.Error as error:
        raise CorpusError(
            f"{source.name}:{start}: not valid CSV ({error}). A field that opens with a quote must close with one, "
            'and a quote inside it is written "".'
        ) from None


def _refuse_swallowed_rows(starts: list[int], rows: list[Row], separator: str, file_name: str) -> None:
    """Refuse a cell that two stray quotes made of the rows between them. Its lines begin or end as other rows do."""
    edges = _RowEdges(rows)
    for start, row in zip(starts, rows, strict=True):
        for column, cell in enumerate(row):
            if "\n" in cell and len(row) > 1 and edges.is_several_rows(row, separator):
                end = start + cell.count("\n")
                raise CorpusError(
                    f"{file_name}:{start}: the quote that opens column {column + 1} closes only on line "
                    f"{end}, and the lines between look like rows. "
                    'Remove the stray quotes, or put the whole text in quotes and write its own as "".'
                )


class _RowEdges:
    """The ids or labels with which a table's rows begin and end. They show that a line inside a cell is a row."""

    def __init__(self, rows: list[Row]) -> None:
        self.first_cells = _one_line_cells(rows, 0)
        self.last_cells = _one_line_cells(rows, -1)
        self.has_ids = sum(map(is_number, self.first_cells)) > len(self.first_cells) / 2
        if not self.has_ids:
            # Keep only cells that repeat as labels do. A line of a text may well be the same as another, short text.
            for cells in self.first_cells, self.last_cells:
                if len(cells) > len(rows) / 2 + 1:
                    cells.clear()

    def is_several_rows(self, row: Row, separator: str) -> bool:
        """Tell whether most line breaks in a row stand before the start of a row, or most stand after an end."""
        lines = [line.split(separator) for line in separator.join(row).split("\n") if line.strip()]
        n_starts = sum(len(cells) >= len(row) and self._begins_as_a_row(cells) for cells in lines[1:])
        n_ends = sum(len(cells) >= len(row) and cells[-1] in self.last_cells for cells in lines[:-1])
        return bool(lines) and max(n_starts, n_ends) > (len(lines) - 1) / 2

    def _begins_as_a_row(self, cells: Row) -> bool:
        if cells[0] in self.first_cells:
            return True
        return self.has_ids and is_number(cells[0]) and not cells[1].startswith(" ")  # prose has a space there


def _one_line_cells(rows: list[Row], column: int) -> set[str]:
    return {row[column] for row in rows if row and row[column] and "\n" not in row[column]}
