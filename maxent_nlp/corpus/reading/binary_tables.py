"""Rows of spreadsheets and Parquet files."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from maxent_nlp.corpus.cells import FaultyCell, to_cell
from maxent_nlp.corpus.extras import import_extra, reading_as
from maxent_nlp.corpus.schema import Format, Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import BATCH_ROWS, Batch, Row


class ArrowRows(list[Row]):
    """Rows that remember the pyarrow batch from which they were made."""

    arrow: Any


def open_workbook(source: Source) -> Any:
    """Open a spreadsheet with calamine, from memory, so that nothing has to close it."""
    calamine = import_extra("python_calamine", source.name)
    with (
        reading_as("a spreadsheet (if it is text or HTML by that name, save it as .xlsx or .csv)", source.name),
        open(source.path, "rb") as file,
    ):
        return calamine.CalamineWorkbook.from_filelike(file)


def sheet_values(source: Source, sheet: str) -> list[list[Any]]:
    """Load the values of one sheet, from its first row and column."""
    with reading_as(Format.SPREADSHEET, source.name):
        loaded = source.load_once(open_workbook).get_sheet_by_name(sheet, load_merged_cells=False)
        return loaded.to_python(skip_empty_area=False, preserve_errors=True) if loaded.height else []


def sheet_rows(source: Source, schema: Schema) -> Iterator[Batch]:
    """Yield the rows of the schema's sheet."""
    error = import_extra("python_calamine", source.name).CellError

    def as_cell(value: Any) -> str:
        return FaultyCell(value.value, value.value) if isinstance(value, error) else to_cell(value)

    values = source.load_once(sheet_values, schema.sheet)
    for start in range(0, len(values), BATCH_ROWS):
        rows = [[v if type(v) is str else as_cell(v) for v in row] for row in values[start : start + BATCH_ROWS]]
        yield range(start + 1, start + 1 + len(rows)), rows


def parquet_names(source: Source) -> tuple[str, ...]:
    """Return the names of a Parquet file's columns."""
    with reading_as(Format.PARQUET, source.name):
        return tuple(import_extra("pyarrow.parquet", source.name).read_schema(source.name).names)


def parquet_rows(source: Source, schema: Schema) -> Iterator[Batch]:
    """Yield the rows of a Parquet file."""
    parquet, start = import_extra("pyarrow.parquet", source.name), 1
    with reading_as(Format.PARQUET, source.name), parquet.ParquetFile(source.name) as file:
        for batch in file.iter_batches(BATCH_ROWS):
            rows = ArrowRows(map(list, zip(*map(_parquet_cells, batch.columns), strict=True)))
            rows.arrow = batch
            yield range(start, start + len(batch)), rows
            start += len(batch)


def _parquet_cells(column: Any) -> list[str]:
    """Convert a column. One that Python cannot hold, such as times in nanoseconds, matters only if it is used."""
    try:
        return [*map(to_cell, column.to_pylist())]
    except (ValueError, OverflowError, TypeError, LookupError):
        values = [None] * len(column)
        with suppress(ValueError, NotImplementedError):
            values = column.cast("string").to_pylist()
        return [FaultyCell(f"a value of type {column.type}", value) for value in values]
