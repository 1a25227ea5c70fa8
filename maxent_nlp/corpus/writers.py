"""Tables out, a batch at a time: .csv, .tsv, .jsonl, .xlsx and .parquet. Text stays text in each."""

import csv
import datetime
import io
import json
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from maxent_nlp.corpus.cells import AbsentCell, NumberCell, TypedCell, is_number
from maxent_nlp.corpus.formats import TSV, format_by_suffix
from maxent_nlp.corpus.rows import import_extra
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Options, RowsAsRead
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime.outputs import Output, PathLike

_FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"
_PLAIN_NUMBER = re.compile(
    r"0|-?[1-9]\d{0,8}|-?(?:0|[1-9]\d{0,8})\.\d{0,5}[1-9]"
)  # one that a spreadsheet shows as typed
_MOST_SHEET_ROWS, _LONGEST_CELL, _MOST_DIGITS = 1_048_576, 32_767, 15
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class Rows(NamedTuple):
    """Cells as they were read, and further columns of Python values."""

    read: RowsAsRead
    added: Mapping[str, Sequence[Any]]

    @property
    def names(self) -> list[str]:
        return [*self.read.names, *self.added]

    def whole(self) -> Iterator[list[Any]]:
        return ([*row, *more] for row, more in zip(self.read.rows, zip(*self.added.values(), strict=True), strict=True))


Write = Callable[[Rows], None]


@contextmanager
def table_writer(output: Output) -> Iterator[Write]:
    """The format is that of the file's name. The first batch gives the header."""
    suffix = check_table_name(output.path)
    with output.open() as file, _WRITERS[suffix](file, str(output.path)) as write:
        yield write


def check_table_name(path: PathLike) -> str:
    """Returns its suffix."""
    if (suffix := Path(path).suffix.lower()) not in _WRITERS:
        raise CorpusError(f"Cannot write {path}: the name must end in one of {', '.join(_WRITERS)}.")
    return suffix


def first_rows(path: Path) -> list[list[str]]:
    """Those among which a table's header is; none if the file is no table."""
    source = Source(path)
    with suppress(CorpusError), warnings.catch_warnings(action="ignore"):
        if open_table := (format_by_suffix(source) or TSV).open_table:
            table = open_table(source, Options(labelled=False))
            return [table.names] if table.names else next(table.batches, ((), []))[1][:12]
    return []


def _as_text(value: Any) -> str:
    if isinstance(value, TypedCell):
        return (
            _as_json(value)
            if isinstance(value.value, list | dict)
            else str(value.value if type(value) is not TypedCell else value)
        )
    return ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def _as_json(value: Any) -> str:
    """Numbers that were read from JSON stay as they were typed."""
    value = value.value if isinstance(value, TypedCell) else value
    if isinstance(value, NumberCell):
        return value
    if isinstance(value, dict):
        items = (
            f"{_as_json(str(key))}: {_as_json(one)}" for key, one in value.items() if not isinstance(one, AbsentCell)
        )
        return "{" + ", ".join(items) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_json, value)) + "]"
    return _JSON.encode(int(value) if isinstance(value, float) and value.is_integer() and abs(value) > 1 else value)


_JSON = json.JSONEncoder(ensure_ascii=False, default=str)


@contextmanager
def _delimited(file: BinaryIO, name: str) -> Iterator[Write]:
    """Excel takes a CSV for UTF-8 only by its byte-order mark, and a cell that begins with ' is never a formula."""
    is_csv = name.lower().endswith(".csv")
    text = io.TextIOWrapper(file, "utf-8-sig" if is_csv else "utf-8", "replace", newline="")
    quoting, has_header = (
        csv.writer(text, "excel" if is_csv else "excel-tab", lineterminator="\r\n" if is_csv else "\n"),
        False,
    )

    def write(rows: Rows) -> None:
        nonlocal has_header
        for row in [*([] if has_header else [*rows.read.titles, rows.names]), *rows.whole()]:
            cells = [cell if type(cell) is str else _as_text(cell) for cell in row]
            cells = [f"'{cell}" if cell.startswith(_FORMULA_STARTS) and not is_number(cell) else cell for cell in cells]
            line = "" if is_csv else "\t".join(cells)
            if not is_csv and line.count("\t") == len(cells) - 1 and not re.search('[\n\r]|(?:^|\t)"', line):
                text.write(line + "\n")  # a quote inside a text needs none round it
            else:
                quoting.writerow(cells)
        has_header = True

    try:
        yield write
    finally:
        text.detach()


@contextmanager
def _json_lines(file: BinaryIO, name: str) -> Iterator[Write]:
    def write(rows: Rows) -> None:
        names = _distinct(rows.names)
        lines = [_as_json(dict(zip(names, row, strict=True))) + "\n" for row in rows.whole()]
        file.write("".join(lines).encode(errors="replace"))

    yield write


def _distinct(names: list[str]) -> list[str]:
    return [name if name and name not in names[:n] else f"{name or 'column'} {n + 1}" for n, name in enumerate(names)]


@contextmanager
def _spreadsheet(file: BinaryIO, name: str) -> Iterator[Write]:
    options = {"constant_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}
    with import_extra("xlsxwriter", name).Workbook(file, options) as book:
        sheet, n_rows = book.add_worksheet(), 0
        styles = {kind: book.add_format({"num_format": style}) for kind, style in _TIME_FORMATS.items()}

        def write_cell(column: int, cell: Any, is_typed: bool) -> None:
            value = cell.value if isinstance(cell, TypedCell) else cell
            if isinstance(value, bool):
                sheet.write_boolean(n_rows, column, value)
            elif isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**_MOST_DIGITS):
                sheet.write_number(n_rows, column, value)
            elif type(value) in styles:
                sheet.write_datetime(n_rows, column, value, styles[type(value)])
            elif (
                (isinstance(value, NumberCell) or not is_typed)
                and isinstance(value, str)
                and _PLAIN_NUMBER.fullmatch(value)
            ):
                sheet.write_number(n_rows, column, float(value))
            elif len(text := _as_text(cell)) > _LONGEST_CELL:
                raise CorpusError(
                    f"{name}: row {n_rows + 1:,} has a text of over {_LONGEST_CELL:,} characters. Write a .csv."
                )
            elif text:
                sheet.write_string(n_rows, column, text)

        def write(rows: Rows) -> None:
            nonlocal n_rows
            for row in [*([] if n_rows else [*rows.read.titles, rows.names]), *rows.whole()]:
                if n_rows == _MOST_SHEET_ROWS:
                    raise CorpusError(
                        f"{name}: a sheet holds at most {_MOST_SHEET_ROWS:,} rows. Write a .csv or a .parquet."
                    )
                for column, cell in enumerate(row):
                    write_cell(column, cell, rows.read.is_typed)
                n_rows += 1

        yield write


@contextmanager
def _parquet(file: BinaryIO, name: str) -> Iterator[Write]:
    """Columns that came from Parquet keep their types. Others are text, since a later batch may not fit a guess."""
    arrow, parquet, writers = import_extra("pyarrow", name), import_extra("pyarrow.parquet", name), list[Any]()

    def added(column: str, values: Sequence[Any]) -> Any:
        kind = (
            arrow.float64()
            if column.startswith("probability")
            else arrow.int64()
            if column in ("line", "start", "end")
            else arrow.string()
        )
        if values and isinstance(values[0], list):
            return arrow.array(
                [[*map(str, own)] if kind == arrow.string() else own for own in values], arrow.list_(kind)
            )
        return arrow.array([value if value is None or kind != arrow.string() else str(value) for value in values], kind)

    def write(rows: Rows) -> None:
        read = rows.read
        if read.arrow is None:
            columns = [
                arrow.array([_as_text(row[n]) for row in read.rows], arrow.string()) for n in range(len(read.names))
            ]
        else:
            columns = read.arrow.columns
        table = arrow.table([*columns, *map(added, rows.added, rows.added.values())], _distinct(rows.names))
        if not writers:
            writers.append(parquet.ParquetWriter(file, table.schema))
        writers[0].write_table(table)

    try:
        yield write
    finally:
        for writer in writers:
            writer.close()


_WRITERS: dict[str, Callable[[BinaryIO, str], AbstractContextManager[Write]]] = {
    ".xlsx": _spreadsheet,
    ".csv": _delimited,
    ".tsv": _delimited,
    ".jsonl": _json_lines,
    ".parquet": _parquet,
}
