"""Writing .xlsx. A value that a sheet cannot hold as it is becomes text, or is refused."""

import datetime
import io
import math
import re
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from maxent_nlp.corpus.cells import NumberCell, TypedCell
from maxent_nlp.corpus.extras import import_extra
from maxent_nlp.errors import CorpusError
from maxent_nlp.writing.table import Table, as_text

# A number that a spreadsheet shows as it was typed.
_PLAIN_NUMBER = re.compile(r"0|-?[1-9]\d{0,8}|-?(?!0\.0000)(?:0|[1-9]\d{0,8})\.\d{0,5}[1-9]", re.ASCII)
_MOST_ROWS, _MOST_COLUMNS, _MOST_DIGITS = 1_048_576, 16_384, 15
_LONGEST_CELL = 32_767  # UTF-16 units
_FIRST_DAY = datetime.date(1900, 3, 1).toordinal()  # spreadsheets have no earlier year, and count a 29 February 1900
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_workbook(batches: Iterator[Table], file: BinaryIO, name: str) -> None:
    """Write one sheet. Its rows wait in a temporary folder, and only the compressed workbook is held in memory."""
    xlsxwriter, packed = import_extra("xlsxwriter", name), io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = _Sheet(book, name)
        try:
            for table in batches:
                sheet.append(table)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            cause = error.args[0]  # an OSError
            traceback.clear_frames(cause.__traceback__)  # closes its zip file now; later that would print a traceback
            raise cause from None
        finally:
            with suppress(OSError):  # after a failure, the file of rows is still open
                sheet.worksheet.row_data_fh.close()
    file.write(packed.getbuffer())


class _Sheet:
    def __init__(self, book: Any, name: str) -> None:
        self.worksheet, self.name, self.n_rows = book.add_worksheet(), name, 0
        self.time_styles = {kind: book.add_format({"num_format": style}) for kind, style in _TIME_FORMATS.items()}

    def append(self, table: Table) -> None:
        for row in table.rows(with_header=not self.n_rows):
            if self.n_rows == _MOST_ROWS or len(row) > _MOST_COLUMNS:
                raise CorpusError(
                    f"{self.name}: a sheet holds at most {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns. "
                    "Write a .csv or a .parquet."
                )
            for column, cell in enumerate(row):
                self._write(column, cell, table.cells.is_typed)
            self.n_rows += 1

    def _write(self, column: int, cell: Any, is_typed: bool) -> None:
        sheet, value = self.worksheet, cell.value if isinstance(cell, TypedCell) else cell
        if isinstance(value, bool):
            sheet.write_boolean(self.n_rows, column, value)
        elif _is_sheet_number(value, is_typed):
            sheet.write_number(self.n_rows, column, float(value))
        elif type(value) in self.time_styles and _is_sheet_time(value):
            sheet.write_datetime(self.n_rows, column, value, self.time_styles[type(value)])
        elif text := as_text(cell):
            if len(text) > _LONGEST_CELL // 2 and len(text.encode("utf-16-le", "replace")) > 2 * _LONGEST_CELL:
                raise CorpusError(
                    f"{self.name}: row {self.n_rows + 1:,} has a text of over {_LONGEST_CELL:,} characters, "
                    "counting an emoji as two. Write a .csv."
                )
            sheet.write_string(self.n_rows, column, text)


def _is_sheet_number(value: Any, is_typed: bool) -> bool:
    if isinstance(value, str):
        return (isinstance(value, NumberCell) or not is_typed) and _PLAIN_NUMBER.fullmatch(value) is not None
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and abs(value) < 10**_MOST_DIGITS


def _is_sheet_time(value: Any) -> bool:
    """Tell whether a sheet can hold a date or a time: it has no zones, and counts in milliseconds."""
    if isinstance(value, datetime.timedelta):
        return value.days >= 0 and value.microseconds % 1000 == 0
    is_too_early = isinstance(value, datetime.date) and value.toordinal() < _FIRST_DAY
    return not (is_too_early or getattr(value, "tzinfo", None) or getattr(value, "microsecond", 0) % 1000)
