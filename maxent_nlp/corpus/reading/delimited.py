"""Rows of text files whose cells stand between separators."""

import csv
from collections.abc import Iterable, Iterator
from typing import Any

from maxent_nlp.corpus.cells import is_number, unguarded
from maxent_nlp.corpus.schema import Format, Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import BATCH_ROWS, MAX_TEXT_LENGTH, Batch, Row
from maxent_nlp.errors import CorpusError


def delimited_rows(source: Source, schema: Schema) -> Iterator[Batch]:
    """Yield the rows of a CSV, or of a file in which a row is a line and a quote is text."""
    if not schema.is_quoted:
        for numbers, lines in source.batches():
            yield numbers, [line.split(schema.separator) for line in lines]
        return
    for starts, rows in _csv_rows(source, schema):
        if schema.is_own_table:
            rows = [[unguarded(cell) if cell[:1] == "'" else cell for cell in row] for row in rows]
        yield starts, rows


def spaced_rows(source: Source, schema: Schema) -> Iterator[Batch]:
    """Yield lines as a label and its features, or as a label and a text."""
    most_splits = -1 if schema.format is Format.SPACED_FEATURES else 1
    for numbers, lines in source.batches():
        yield numbers, [line.split(None, most_splits) for line in lines]


def csv_reader(lines: Iterable[str], separator: str, **dialect: bool) -> Any:
    """Return a csv.reader of lines that have no line ends, which allows a text of any length that we do."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_LENGTH))
    return csv.reader((line + "\n" for line in lines), delimiter=separator, **dialect)  # type: ignore[arg-type]


def _csv_rows(source: Source, schema: Schema) -> Iterator[Batch]:
    """Yield a batch whenever the lines that have arrived are used up, so that a pipe is not kept waiting."""
    last_arrived = 0

    def lines() -> Iterator[str]:
        nonlocal last_arrived
        for numbers, batch in source.batches(verbatim=schema.is_own_table):
            last_arrived = numbers[-1]
            yield from batch

    reader = csv_reader(lines(), schema.separator, strict=True, skipinitialspace=not schema.is_own_table)
    starts, rows, start = [], [], 1
    try:
        for row in reader:
            starts.append(start)
            rows.append(row)
            start = reader.line_num + 1
            if start > last_arrived or len(rows) == BATCH_ROWS:
                if start - starts[0] > len(rows) and not schema.is_own_table:
                    _refuse_swallowed_rows(starts, rows, schema.separator, source.name)
                yield starts, rows
                starts, rows = [], []
    except csv.Error as error:
        raise CorpusError(
            f"{source.name}:{start}: not valid CSV ({error}). A field that opens with a quote must close with one, "
            'and a quote inside it is written "".'
        ) from None


def _refuse_swallowed_rows(starts: list[int], rows: list[Row], separator: str, name: str) -> None:
    """Refuse a cell that two stray quotes made of the rows between them. Its lines begin or end as other rows do."""
    firsts, lasts = ({row[end] for row in rows if row and row[end] and "\n" not in row[end]} for end in (0, -1))
    has_ids = sum(map(is_number, firsts)) > len(firsts) / 2
    if not has_ids:  # a line of a text may well be the same as another, short text
        firsts, lasts = (cells if len(cells) <= len(rows) / 2 + 1 else set() for cells in (firsts, lasts))

    def opens_row(cells: Row) -> bool:
        return cells[0] in firsts or (has_ids and is_number(cells[0]) and not cells[1].startswith(" "))

    for start, row in zip(starts, rows, strict=True):
        for column, cell in enumerate(row):
            if "\n" not in cell or len(row) == 1:
                continue
            lines = [line.split(separator) for line in separator.join(row).split("\n") if line.strip()]
            n_opening = sum(len(cells) >= len(row) and opens_row(cells) for cells in lines[1:])
            n_closing = sum(len(cells) >= len(row) and cells[-1] in lasts for cells in lines[:-1])
            if lines and max(n_opening, n_closing) > (len(lines) - 1) / 2:
                raise CorpusError(
                    f"{name}:{start}: the quote that opens column {column + 1} closes only on line "
                    f"{start + cell.count(chr(10))}, and the lines between look like rows. "
                    'Remove the stray quotes, or put the whole text in quotes and write its own as "".'
                )
