"""Writing tables a batch at a time. Text stays text in each format, and our readers give it back the same."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from maxent_nlp.corpus.reading.binary_tables import open_workbook, parquet_names
from maxent_nlp.corpus.reading.json_tables import record_batches
from maxent_nlp.corpus.reading.tables import table_rows
from maxent_nlp.corpus.schema import Format, Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime.outputs import Output, OutputKind, PathLike
from maxent_nlp.writing import parquet, text_files, workbook
from maxent_nlp.writing.table import Table

_WRITERS: dict[str, Callable[[Iterator[Table], BinaryIO, str], None]] = {
    ".xlsx": workbook.write_workbook,
    ".csv": text_files.write_csv,
    ".tsv": text_files.write_tsv,
    ".jsonl": text_files.write_json_lines,
    ".parquet": parquet.write_parquet,
}
# Stands for whichever table is about to be written. It lets a path pass the early checks; `write_table` then decides.
SAME_COLUMNS = OutputKind("a table with the same columns and nothing else", lambda file: True)


def write_table(batches: Iterable[Table], output: Output) -> None:
    """Write one or more batches in the format of the file's name. The first gives the header."""
    write, waiting = _WRITERS[table_suffix(output.path)], iter(batches)
    output.check()
    first = next(waiting)
    if output.kind is SAME_COLUMNS:
        output = replace(
            output, kind=replace(SAME_COLUMNS, recognises=partial(_has_only_columns_of, first, output.path))
        )
    with output.open() as file:
        write(chain([first], waiting), file, str(output.path))


def table_suffix(path: PathLike) -> str:
    """Return the suffix of a table to be written, or refuse the name."""
    if (suffix := Path(path).suffix.lower()) not in _WRITERS:
        raise CorpusError(f"Cannot write {path}: the name must end in one of {', '.join(_WRITERS)}.")
    return suffix


def _has_only_columns_of(table: Table, path: PathLike, file: BinaryIO) -> bool:
    """Tell whether a file has exactly this table's columns, with no other sheet, and no cell beside or above them."""
    source, suffix = Source(path), table_suffix(path)
    with suppress(CorpusError), warnings.catch_warnings(action="ignore"):
        if suffix == ".parquet":
            return [*parquet_names(source)] == table.distinct_names()
        if suffix == ".jsonl":
            keys = {
                key for _, records in record_batches(source, Format.JSON_LINES) for record in records for key in record
            }
            return keys == set(table.distinct_names())
        schema = Schema(
            Format.DELIMITED, separator="," if suffix == ".csv" else "\t", is_quoted=True, is_own_table=True
        )
        if suffix == ".xlsx":
            sheet, *other_sheets = source.load_once(open_workbook).sheet_names
            if other_sheets:
                return False
            schema = Schema(Format.SPREADSHEET, sheet=sheet)
        rows = (row for _, batch in table_rows(source, schema) for row in batch)
        header = next((row for n, row in enumerate(rows) if n == len(table.cells.titles)), None)
        return header == table.names and not any(any(row[len(header) :]) for row in rows)
    return False
