"""Spreadsheets and Parquet files as tables."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from maxent_nlp.corpus.cells import FaultyCell, to_cell
from maxent_nlp.corpus.header import is_text_name
from maxent_nlp.corpus.rows import BATCH_ROWS, Batch, Row, Table, import_extra, read_as
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Options
from maxent_nlp.errors import CorpusError, did_you_mean, warn

SPREADSHEETS = ".xlsx", ".xlsm", ".xls", ".ods"
_MOST_COVER_ROWS = 20


class ArrowRows(list[Row]):
    arrow: Any  # the batch that they were made from


def spreadsheet_table(source: Source, options: Options) -> Table:
    calamine = import_extra("python_calamine", source.name)

    def cell(value: Any) -> str:
        if type(value) is str:
            return value
        return FaultyCell(value.value, value.value) if isinstance(value, calamine.CellError) else to_cell(value)

    with read_as(source, "a spreadsheet"), calamine.CalamineWorkbook.from_path(source.name) as book:
        visible = [one.name for one in book.sheets_metadata if one.visible == calamine.SheetVisibleEnum.Visible]
        sheet = _chosen_sheet(book, visible, options, source.name)
        values = sheet.to_python(skip_empty_area=False, preserve_errors=True) if sheet else []
    batches = (
        (range(start + 1, start + 1 + len(part)), [[*map(cell, row)] for row in part])
        for start in range(0, len(values), BATCH_ROWS)
        for part in [values[start : start + BATCH_ROWS]]
    )
    return Table(f"sheet '{sheet.name if sheet else ''}'", batches, is_typed=True, sheet=sheet and sheet.name)


def _chosen_sheet(book: Any, visible: list[str], options: Options, source: str) -> Any:
    """The one asked for; or else the first visible one that has anything in it and is not a cover."""
    names, wanted = book.sheet_names, options.sheet
    if wanted is None and options.remembered.get("sheet") in visible:
        wanted = options.remembered["sheet"]
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(visible, 1)}
        if (name := wanted if wanted in names else by_number.get(str(wanted))) is None:
            raise CorpusError(
                f"{source}: no sheet '{wanted}'.{did_you_mean(str(wanted), names)} It has: {', '.join(names)}."
            )
        return book.get_sheet_by_name(name, load_merged_cells=False)
    sheets = (sheet for name in visible if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height)
    first = next(sheets, None)
    if first is None or first.height > _MOST_COVER_ROWS:
        return first
    if any(is_text_name(str(cell)) for row in first.to_python()[:3] for cell in row):
        return first
    filled = sum(any(row) for row in first.to_python())
    if (later := next((sheet for sheet in sheets if sheet.height >= 3 * filled), None)) is None:
        return first
    warn(f"{source}: '{first.name}' looks like a cover, so the sheet '{later.name}' is read. --sheet chooses another.")
    return later


def parquet_table(source: Source, options: Options) -> Table:
    parquet = import_extra("pyarrow.parquet", source.name)
    with read_as(source, "Parquet"):
        file = parquet.ParquetFile(source.name)
        names = file.schema_arrow.names

    def batches() -> Iterator[Batch]:
        start = 1
        with read_as(source, "Parquet"), file:
            for batch in file.iter_batches(BATCH_ROWS):
                rows = ArrowRows(map(list, zip(*map(_parquet_cells, batch.columns), strict=True)))
                rows.arrow = batch
                yield range(start, start + len(batch)), rows
                start += len(batch)

    return Table("Parquet", batches(), names=names, is_typed=True)


def _parquet_cells(column: Any) -> list[str]:
    """A column that Python cannot hold, such as times in nanoseconds, matters only if it is used."""
    try:
        return [*map(to_cell, column.to_pylist())]
    except (ValueError, OverflowError, TypeError, LookupError):
        values = [None] * len(column)
        with suppress(ValueError, NotImplementedError):
            values = column.cast("string").to_pylist()
        return [FaultyCell(f"a value of type {column.type}", value) for value in values]
