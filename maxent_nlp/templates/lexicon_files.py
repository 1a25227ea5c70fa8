"""Reads a lexicon file: one entry a line, or a table (text, CSV or spreadsheet) that may give each entry a score.

Published word lists come in many layouts, so the separator, the header and the columns are guessed from the content.
"""

import csv
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from maxent_nlp.corpus.column_names import column_index
from maxent_nlp.corpus.formats import Format
from maxent_nlp.corpus.reading.tables import table_rows
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.sniffing.formats import SUFFIXES
from maxent_nlp.corpus.sniffing.sheets import choose_sheet
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.templates import reading
from maxent_nlp.templates.messages import join_names
from maxent_nlp.text.values import read_number

LexiconEntries = dict[str, float | None]  # a word or phrase → its score, if it has one
_Rows = list[list[str]]

FILE_NAME = re.compile(r"[^\n]*[^\s.]\.(?:txt|[ct]sv|dict?|lst|xlsx?|ods)(?:\.gz)?", re.IGNORECASE)
_ENTRY_HEADERS = {"word", "words", "term", "entry", "token", "phrase", "词", "词语", "词汇", "词条"}
_WORD_LIST_HEADER = re.compile(
    r"(key|stop[ _]?|(positive|negative|sentiment)[ _])words?|terms|phrases|entries"
    r"|.*((关键|正面|负面|积极|消极|褒义|贬义|情感|否定|程度|停用|敏感|同义|单)词|关键字|词[语汇条表库])"
)
_SCORE_HEADERS = {"score", "weight", "valence", "value", "intensity", "强度", "分值", "分数", "得分", "权重", "情感值"}
_CHINESE_LIST_SIGN = re.compile("[、；]|，.*，|，$|^[“‘「]")
_NUMBERING = re.compile(r"^\d+[、．）]\s*(?=\D)")  # as in `1、快递`
_WORD_WITH_SENSE = re.compile(r"([^\W\d_][\w'.-]*)(?:#[nvasr])?#\d+")

_LIST_CELL_SHARE = 0.2  # if more of the cells look like lists, all are split
_SCORED_ROW_SHARE = 0.9  # of the rows below the first, at least this many must have a number for a score
_SEPARATED_LINE_SHARE = 0.9  # more of the lines than this must hold a separator
_SEPARATED_CSV_LINE_SHARE = 0.5  # the lower share that is enough for an ASCII separator in a .csv file


def read_entries(
    path: Path, entry: str | None, score: str | None, where: Mapping[str, Sequence[str]], sheet: str | None
) -> LexiconEntries:
    """Read a lexicon file.

    `entry` and `score` choose columns, by name or by number. `where` maps columns to values, and only the rows with
    those values are kept.
    """
    source = Source(path)
    rows = _strip_cells(_read_rows(source, sheet))
    chosen_columns = [name for name in (entry, score, *where) if name]
    if len(rows) == 1 and not chosen_columns and not _are_scored(rows):  # the words stand side by side
        rows = [[cell] for cell in rows[0] if cell]
    width = max(map(len, rows), default=0)
    header, rows = _split_header(rows, chosen_columns, source.suffix)
    rows = [row + [""] * (width - len(row)) for row in rows]

    def find_column(choice: str | None, is_usual_header: Callable[[str], bool]) -> int | None:
        if choice is not None:
            return column_index(choice, header, width, source.name)
        return next((column for column, name in enumerate(header) if is_usual_header(name.casefold())), None)

    entry_column = find_column(entry, _is_entry_header) or 0
    score_column = find_column(score, lambda name: name in _SCORE_HEADERS)
    if score_column is None and entry_column == 0 and _are_scored(rows):
        score_column = 1
    for name, values in where.items():
        column = column_index(name, header, width, source.name)
        rows = _filter_rows(rows, column, values, description=f"{path}: the column '{name}'")
    if score is not None and score_column is not None:  # in a column that was only guessed, other text means no score
        _require_numeric_scores(rows, entry_column, score_column, path)
    return _collect_entries(rows, entry_column, score_column)


def without_senses(entry: str) -> list[str]:
    """Return the words of an entry that numbers their senses, such as `GOOD#1` or `able#1 well_made#a#2`.

    Any other entry is returned whole.
    """
    if "#" not in entry:
        return [entry]
    matches = [_WORD_WITH_SENSE.fullmatch(word) for word in entry.split()]
    words = [match[1].replace("_", " ") for match in matches if match]
    return words if len(words) == len(matches) else [entry]


def _read_rows(source: Source, sheet: str | None) -> _Rows:
    if SUFFIXES.get(source.suffix) is Format.SPREADSHEET:
        schema = Schema(Format.SPREADSHEET, sheet=choose_sheet(source, sheet, option="The key `sheet`"))
        return [row for _, batch in table_rows(source, schema) for row in batch]
    if sheet is not None:
        raise CorpusError(f"{source.name}: is not a spreadsheet, so `sheet` has nothing to choose")
    text = reading.read_file(Path(source.path))
    lines = [line for line in reading.split_lines(text) if line.strip()]
    return _split_into_cells(lines, is_csv=source.suffix == ".csv")


def _strip_cells(rows: _Rows) -> _Rows:
    """Take the spaces off each cell, and drop the rows that are blank."""
    return [[cell.strip() for cell in row] for row in rows if any(map(str.strip, row))]


def _split_into_cells(lines: list[str], is_csv: bool) -> _Rows:
    """Split lines at tabs, at punctuation or at spaces. If none of these makes a table, each line is one cell."""
    if any("\t" in line.strip() for line in lines):
        return [line.strip().split("\t") for line in lines]
    rows = _split_at_punctuation(lines, is_csv) or _split_at_spaces(lines)
    if rows:
        return rows
    if is_csv:
        return _parse_csv(lines, separator="\t")  # this only takes off the quotes
    return [[line] for line in lines]


def _split_at_punctuation(lines: list[str], is_csv: bool) -> _Rows | None:
    """Split lines at a comma or semicolon that most of them hold. Outside a CSV file, scores must follow it."""
    for separator in ",;，":
        is_expected = is_csv and separator.isascii()
        share = _SEPARATED_CSV_LINE_SHARE if is_expected else _SEPARATED_LINE_SHARE
        if sum(separator in line for line in lines) > share * len(lines):
            rows = _parse_csv(lines, separator)
            if is_expected or _are_scored(rows):
                return rows
    return None


def _split_at_spaces(lines: list[str]) -> _Rows | None:
    """Split lines at spaces, if that gives a column of scores."""
    rows = [line.rsplit(maxsplit=1) for line in lines]  # as in `well made 5`
    if _are_scored(rows):
        return rows
    rows = [line.split() for line in lines]  # as in `好吃 5 a`
    return rows if _are_scored(rows) else None


def _parse_csv(lines: list[str], separator: str) -> _Rows:
    """Parse each line alone, so that a quote that is never closed cannot take in the lines after it."""
    return [next(csv.reader([line], delimiter=separator)) for line in lines]


def _are_scored(rows: _Rows) -> bool:
    """Tell whether the second column holds numbers, perhaps below a header. One `top 10` among words is an entry."""
    is_scored = [len(row) > 1 and not math.isnan(read_number(row[1])) for row in rows]
    return any(is_scored) and sum(is_scored[1:]) >= _SCORED_ROW_SHARE * (len(rows) - 1)


def _split_header(rows: _Rows, chosen_columns: list[str], suffix: str) -> tuple[list[str], _Rows]:
    """Return the header, which is empty if there is none, and the rows below it."""
    chosen_names = {name.casefold() for name in chosen_columns if not name.isdecimal()}
    if rows and _has_header(rows, chosen_names, suffix):
        return rows[0], rows[1:]
    return [], rows


def _has_header(rows: _Rows, chosen_names: set[str], suffix: str) -> bool:
    """Tell whether the first row is a header: it has a known name, or it alone has no score."""
    first_row = [cell.casefold() for cell in rows[0]]
    has_one_column = sum(map(bool, first_row)) == 1 and not any(any(row[1:]) for row in rows)
    if has_one_column:  # only its name can tell, and in a plain text file `word` is an entry
        is_table = suffix in (*SUFFIXES, ".tsv")
        return first_row[0] in chosen_names or (is_table and _is_entry_header(first_row[0]))
    if len(first_row) < 2:
        return False
    first_row_is_scored = _are_scored(rows[:1])
    names = first_row[:1] if first_row_is_scored else first_row
    if any(name in chosen_names or _is_entry_header(name) for name in names):
        return True
    return len(rows) > 2 and not first_row_is_scored and _are_scored(rows)


def _is_entry_header(name: str) -> bool:
    return name in _ENTRY_HEADERS or _WORD_LIST_HEADER.fullmatch(name) is not None


def _filter_rows(rows: _Rows, column: int, values: Sequence[str], description: str) -> _Rows:
    """Keep the rows that have one of these values in a column. Numbers are compared by value, so that 1 is 1.0."""
    numbers = [number for number in map(read_number, values) if not math.isnan(number)]
    kept = [row for row in rows if row[column] in values or (numbers and read_number(row[column]) in numbers)]
    if not kept:
        present = list(dict.fromkeys(excerpt(row[column]) for row in rows))
        raise CorpusError(f"{description} has no row with {' or '.join(values)}. It holds: {join_names(present)}")
    return kept


def _require_numeric_scores(rows: _Rows, entry_column: int, score_column: int, path: Path) -> None:
    for row in rows:
        score = row[score_column]
        if score and math.isnan(read_number(score)):
            raise CorpusError(f"{path}: the score of {excerpt(row[entry_column])} is {excerpt(score)}, not a number")


def _collect_entries(rows: _Rows, entry_column: int, score_column: int | None) -> LexiconEntries:
    """Return the entries of the rows. An entry that is repeated keeps its first score."""
    # A comma here and there belongs to a saying. Where many cells look like lists, they are lists.
    n_lists = sum(_CHINESE_LIST_SIGN.search(row[entry_column]) is not None for row in rows)
    cells_are_lists = len(rows) == 1 or n_lists > _LIST_CELL_SHARE * len(rows)
    entries: LexiconEntries = {}
    for row in rows:
        score = math.nan if score_column is None else read_number(row[score_column])
        for word in _entries_in_cell(row[entry_column], cells_are_lists):
            entries.setdefault(word, None if math.isnan(score) else score)
    return entries


def _entries_in_cell(cell: str, is_list: bool) -> list[str]:
    """Return the entries in a cell. A list may be numbered, and its words may be quoted."""
    cell = " ".join(cell.split())
    words = reading.split_chinese_list(_NUMBERING.sub("", cell)) if is_list else [cell]
    return [word for typed in words for word in without_senses(typed.strip()) if word]
