"""Writing .xlsx. A value that a sheet cannot hold as it is becomes text, or is refused."""

import datetime
import io
import math
import re
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO, TypeGuard

from maxent_nlp.corpus.cells import NumberCell, TypedCell
from maxent_nlp.corpus.extras import import_extra
from maxent_nlp.errors import CorpusError
from maxent_nlp.writing.table import Table, as_text

if TYPE_CHECKING:
    from xlsxwriter import Workbook

# A number that a spreadsheet shows as it was typed.
_PLAIN_NUMBER = re.compile(r"0|-?[1-9]\d{0,8}|-?(?!0\.0000)(?:0|[1-9]\d{0,8})\.\d{0,5}[1-9]", re.ASCII)
_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_DIGITS = 15  # a sheet would round a longer whole number
_MAX_CELL_LENGTH = 32_767  # in UTF-16 units
_FIRST_DAY = datetime.date(1900, 3, 1).toordinal()  # spreadsheets have no earlier year, and count a 29 February 1900
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_workbook(batches: Iterator[Table], file: BinaryIO, name: str) -> None:
    """Write one sheet. Its rows wait in a temporary folder, and only the compressed workbook is held in memory."""
    xlsxwriter = import_extra("xlsxwriter", name)
    archive = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        book = xlsxwriter.Workbook(archive, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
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
    file.write(archive.getbuffer())


class _Sheet:
    """A worksheet that is written row by row."""

    def __init__(self, book: "Workbook", file_name: str) -> None:
        self.worksheet = book.add_worksheet()
        self.file_name = file_name
        self.n_rows = 0
        self.time_styles = {kind: book.add_format({"num_format": style}) for kind, style in _TIME_FORMATS.items()}

    def append(self, table: Table) -> None:
        """Write a batch below the earlier ones. The first batch also writes the header."""
        for row in table.rows(with_header=not self.n_rows):
            if self.n_rows == _MAX_ROWS or len(row) > _MAX_COLUMNS:
                raise CorpusError(
                    f"{self.file_name}: a sheet holds at most {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns. "
                    "Write a .csv or a .parquet."
                )
            for column, cell in enumerate(row):
                self._write_cell(column, cell, table.cells.is_typed)
            self.n_rows += 1

    def _write_cell(self, column: int, cell: object, is_typed: bool) -> None:
        sheet = self.worksheet
        value = cell.value if isinstance(cell, TypedCell) else cell
        if isinstance(value, bool):
            sheet.write_boolean(self.n_rows, column, value)
        elif _is_sheet_number(value, is_typed):
            sheet.write_number(self.n_rows, column, float(value))
        elif type(value) in self.time_styles and _is_sheet_time(value):
            sheet.write_datetime(self.n_rows, column, value, self.time_styles[type(value)])
        elif text := as_text(cell):
            if _is_too_long(text):
                raise CorpusError(
                    f"{self.file_name}: row {self.n_rows + 1:,} has a text of over {_MAX_CELL_LENGTH:,} characters, "
                    "counting an emoji as two. Write a .csv."
                )
            sheet.write_string(self.n_rows, column, text)


def _is_too_long(text: str) -> bool:
    """Tell whether a text is too long for a cell. A character takes one or two UTF-16 units, of two bytes each."""
    return len(text) > _MAX_CELL_LENGTH // 2 and len(text.encode("utf-16-le", "replace")) > 2 * _MAX_CELL_LENGTH


def _is_sheet_number(value: object, is_typed: bool) -> TypeGuard[str | float]:
    """Tell whether a value is a number that a sheet can hold unchanged.

    `is_typed` says that its source tells the text 7 from the number, so that plain text must stay text.
    """
    if isinstance(value, str):
        return (isinstance(value, NumberCell) or not is_typed) and _PLAIN_NUMBER.fullmatch(value) is not None
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and abs(value) < 10**_MAX_DIGITS


def _is_sheet_time(value: object) -> bool:
    """Tell whether a sheet can hold a date or a time: it has no zones, and counts in milliseconds."""
    if isinstance(value, datetime.timedelta):
        return value.days >= 0 and value.microseconds % 1000 == 0
    is_too_early = isinstance(value, datetime.date) and value.toordinal() < _FIRST_DAY
    has_zone = bool(getattr(value, "tzinfo", None))
    is_too_precise = getattr(value, "microsecond", 0) % 1000 != 0
    return not (is_too_early or has_zone or is_too_precise)
