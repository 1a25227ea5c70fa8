"""Reading the rows of spreadsheets and Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from maxent_nlp.corpus.cells import FaultyCell, to_cell
from maxent_nlp.corpus.extras import import_extra, reading_as
from maxent_nlp.corpus.formats import Format
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import BATCH_ROWS, Row, RowBatch

if TYPE_CHECKING:
    import pyarrow
    from python_calamine import CalamineWorkbook


class ArrowRows(list[Row]):
    """Rows that remember the pyarrow batch from which they were made."""

    arrow: "pyarrow.RecordBatch"


def open_workbook(source: Source) -> "CalamineWorkbook":
    """Open a spreadsheet with calamine, from memory, so that nothing has to close it."""
    calamine = import_extra("python_calamine", source.name)
    with (
        reading_as("a spreadsheet (if it is text or HTML by that name, save it as .xlsx or .csv)", source.name),
        open(source.path, "rb") as file,
    ):
        return calamine.CalamineWorkbook.from_filelike(file)


def sheet_values(source: Source, sheet: str) -> Sequence[Sequence[object]]:
    """Load the values of one sheet, from its first row and column."""
    with reading_as(Format.SPREADSHEET, source.name):
        loaded = source.load_once(open_workbook).get_sheet_by_name(sheet, load_merged_cells=False)
        return loaded.to_python(skip_empty_area=False, preserve_errors=True) if loaded.height else []


def sheet_rows(source: Source, schema: Schema) -> Iterator[RowBatch]:
    """Yield the rows of the schema's sheet."""
    error_type = import_extra("python_calamine", source.name).CellError

    def as_cell(value: object) -> str:
        return FaultyCell(value.value, value.value) if isinstance(value, error_type) else to_cell(value)

    values = source.load_once(sheet_values, schema.sheet)
    for start in range(0, len(values), BATCH_ROWS):
        batch = values[start : start + BATCH_ROWS]
        rows = [[value if type(value) is str else as_cell(value) for value in row] for row in batch]
        yield range(start + 1, start + 1 + len(rows)), rows


def parquet_names(source: Source) -> tuple[str, ...]:
    """Return the names of a Parquet file's columns."""
    with reading_as(Format.PARQUET, source.name):
        return tuple(import_extra("pyarrow.parquet", source.name).read_schema(source.name).names)


def parquet_rows(source: Source, schema: Schema) -> Iterator[RowBatch]:
    """Yield the rows of a Parquet file."""
    parquet = import_extra("pyarrow.parquet", source.name)
    start = 1
    with reading_as(Format.PARQUET, source.name), parquet.ParquetFile(source.name) as file:
        for batch in file.iter_batches(BATCH_ROWS):
            columns = [_parquet_cells(column) for column in batch.columns]
            rows = ArrowRows(map(list, zip(*columns, strict=True)))
            rows.arrow = batch
            yield range(start, start + len(batch)), rows
            start += len(batch)


def _parquet_cells(column: "pyarrow.Array") -> list[str]:
    """Convert a column to cells. Values that Python cannot hold, such as times in nanoseconds, become faulty cells."""
    try:
        return list(map(to_cell, column.to_pylist()))
    except (ValueError, OverflowError, TypeError, LookupError):
        values = [None] * len(column)
        with suppress(ValueError, NotImplementedError):
            values = column.cast("string").to_pylist()
        return [FaultyCell(f"a value of type {column.type}", value) for value in values]
