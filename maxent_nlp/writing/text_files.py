"""Writing CSV, TSV and JSON Lines."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from maxent_nlp.corpus.cells import escape_formula
from maxent_nlp.errors import CorpusError
from maxent_nlp.writing.table import Table, as_json, as_text

# A spreadsheet may cut a line at any usual separator, and what follows one could be a formula. In a TSV, quotes are
# kept to the cells that need them, since many tools read it by tabs alone.
_NEEDS_QUOTES = {",": re.compile(r'[,;\t\r\n"]'), "\t": re.compile(r'[\t\r\n]|^\ufeff*"|[,;]\s*[-+=@]')}
_SPECIAL = re.compile(r'[-+=@,;\t\r\n"]')  # a cell with none of these is written as it is


def write_csv(batches: Iterator[Table], file: BinaryIO, name: str) -> None:
    """Write a CSV file. It begins with a byte-order mark, without which Excel would not read it as UTF-8."""
    file.write(codecs.BOM_UTF8)
    _write_delimited(batches, file, name, separator=",", line_end="\r\n")


def write_tsv(batches: Iterator[Table], file: BinaryIO, name: str) -> None:
    """Write a TSV file, with quotes as in a CSV."""
    _write_delimited(batches, file, name, separator="\t", line_end="\n")


def write_json_lines(batches: Iterator[Table], file: BinaryIO, name: str) -> None:
    """Write a JSON Lines file, with an object for each row."""
    for table in batches:
        names = table.distinct_names()
        lines = [as_json(dict(zip(names, row, strict=True))) + "\n" for row in table.rows()]
        text = "".join(lines).replace("\ufeff", "\\ufeff")  # a reader could take it for a byte-order mark
        file.write(text.encode(errors="replace"))


def _write_delimited(batches: Iterator[Table], file: BinaryIO, name: str, separator: str, line_end: str) -> None:
    needs_quotes = _NEEDS_QUOTES[separator].search
    n_rows = 0

    def escaped(cell: str) -> str:
        cell = escape_formula(cell)  # so that a spreadsheet does not run it as a formula
        return '"' + cell.replace('"', '""') + '"' if needs_quotes(cell) else cell

    for table in batches:
        lines = []
        for row in table.rows(with_header=not n_rows):
            cells = [cell if type(cell) is str else as_text(cell) for cell in row]
            line = separator.join([escaped(cell) if _SPECIAL.search(cell) else cell for cell in cells])
            lines.append(line + line_end)
            if "\0" in line:
                row_number = n_rows + len(lines)
                raise CorpusError(f"{name}: row {row_number:,} has a NUL character. Write a .jsonl or an .xlsx.")
        n_rows += len(lines)
        file.write("".join(lines).encode(errors="replace"))
