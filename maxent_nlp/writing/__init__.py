"""Writing tables a batch at a time. Text stays text in each format, and our readers give it back the same."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from maxent_nlp.corpus.formats import Format
from maxent_nlp.corpus.reading.binary_tables import open_workbook, parquet_names
from maxent_nlp.corpus.reading.json_tables import record_batches
from maxent_nlp.corpus.reading.tables import table_rows
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime.outputs import Output, OutputKind, PathLike
from maxent_nlp.writing import parquet, text_files, workbook
from maxent_nlp.writing.table import Table

# Each writer takes the batches, an open file, and the name that messages call the file by.
_WRITERS: dict[str, Callable[[Iterator[Table], BinaryIO, str], None]] = {
    ".xlsx": workbook.write_workbook,
    ".csv": text_files.write_csv,
    ".tsv": text_files.write_tsv,
    ".jsonl": text_files.write_json_lines,
    ".parquet": parquet.write_parquet,
}
# The kind of a table that may replace one with the same columns. The columns are not known until the first batch, so
# this accepts any file in the early checks, and `write_table` makes the real test.
SAME_COLUMNS = OutputKind("a table with the same columns and nothing else", lambda file: True)


def write_table(batches: Iterable[Table], output: Output) -> None:
    """Write one or more batches, in the format that the file's suffix names. The first batch gives the header."""
    write = _WRITERS[table_suffix(output.path)]
    remaining = iter(batches)
    output.check()
    first = next(remaining)
    if output.kind is SAME_COLUMNS:
        kind = replace(SAME_COLUMNS, recognises=partial(_has_only_columns_of, first, output.path))
        output = replace(output, kind=kind)
    with output.open() as file:
        write(chain([first], remaining), file, str(output.path))


def table_suffix(path: PathLike) -> str:
    """Return the suffix of a table to be written, or refuse the name."""
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise CorpusError(f"Cannot write {path}: the name must end in one of {', '.join(_WRITERS)}.")
    return suffix


def _has_only_columns_of(table: Table, path: PathLike, file: BinaryIO) -> bool:
    """Tell whether a file has exactly this table's columns, with no other sheet, and no cell beside or above them."""
    source = Source(path)
    suffix = table_suffix(path)
    with suppress(CorpusError), warnings.catch_warnings(action="ignore"):
        if suffix == ".parquet":
            return list(parquet_names(source)) == table.distinct_names()
        if suffix == ".jsonl":
            return _json_keys(source) == set(table.distinct_names())
        if suffix == ".xlsx":
            sheet, *other_sheets = source.load_once(open_workbook).sheet_names
            return not other_sheets and _has_only_header_of(table, source, Schema(Format.SPREADSHEET, sheet=sheet))
        separator = "," if suffix == ".csv" else "\t"
        schema = Schema(Format.DELIMITED, separator=separator, is_quoted=True, is_output_table=True)
        return _has_only_header_of(table, source, schema)
    return False


def _json_keys(source: Source) -> set[str]:
    """Return every key that any record of a JSON Lines file has."""
    return {key for _, records in record_batches(source, Format.JSON_LINES) for record in records for key in record}


def _has_only_header_of(table: Table, source: Source, schema: Schema) -> bool:
    """Tell whether a file has the table's header in the same row, and no filled cell to the right of those columns."""
    rows = (row for _, batch in table_rows(source, schema) for row in batch)
    header = next(islice(rows, len(table.cells.titles), None), None)
    return header == table.names and not any(any(row[len(header) :]) for row in rows)
