"""Lexicon files: an entry a line, or a table (text, CSV or spreadsheet) that may give each entry a score."""

import csv
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from maxent_nlp.corpus.column_names import column_index
from maxent_nlp.corpus.reading.tables import table_rows
from maxent_nlp.corpus.schema import Format, Schema
from maxent_nlp.corpus.sniffing.formats import SUFFIXES
from maxent_nlp.corpus.sniffing.sheets import choose_sheet
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.templates import reading
from maxent_nlp.templates.messages import listing
from maxent_nlp.text.values import read_number

Entries = dict[str, float | None]  # each with its score, if it has one

FILE_NAME = re.compile(r"[^\n]*[^\s.]\.(?:txt|[ct]sv|dict?|lst|xlsx?|ods)(?:\.gz)?", re.IGNORECASE)
_ENTRY_NAMES = {"word", "words", "term", "entry", "token", "phrase", "词", "词语", "词汇", "词条"}
_LIST_NAME = re.compile(
    r"(key|stop[ _]?|(positive|negative|sentiment)[ _])words?|terms|phrases|entries"
    r"|.*((关键|正面|负面|积极|消极|褒义|贬义|情感|否定|程度|停用|敏感|同义|单)词|关键字|词[语汇条表库])"
)
_TYPED_LIST = re.compile("[、；]|，.*，|，$|^[“‘「]")
_NUMBERING = re.compile(r"^\d+[、．）]\s*(?=\D)")
_SENSE = re.compile(r"([^\W\d_][\w'.-]*)(?:#[nvasr])?#\d+")
_SCORE_NAMES = {"score", "weight", "valence", "value", "intensity", "强度", "分值", "分数", "得分", "权重", "情感值"}


def read_entries(
    path: Path, entry: str | None, score: str | None, where: Mapping[str, Sequence[str]], sheet: str | None
) -> Entries:
    """Read a lexicon. `entry` and `score` are columns, and `where` keeps the rows with these values."""
    source = Source(path)
    rows = [[cell.strip() for cell in row] for row in _rows(source, sheet) if any(map(str.strip, row))]
    if len(rows) == 1 and not (entry or score or where or _are_scored(rows)):  # the words stand side by side
        rows = [[cell] for cell in rows[0] if cell]
    asked = {name.casefold() for name in (entry, score, *where) if name and not name.isdecimal()}
    has_header, width = bool(rows) and _has_header(rows, asked, source.suffix), max(map(len, rows), default=0)
    names, rows = rows[0] if has_header else [], [row + [""] * (width - len(row)) for row in rows[has_header:]]

    def column(choice: str | None, is_usual: Callable[[str], bool]) -> int | None:
        if choice is not None:
            return column_index(choice, names, width, source.name)
        return next((n for n, name in enumerate(names) if is_usual(name.casefold())), None)

    entries, scores = column(entry, _names_entries) or 0, column(score, _SCORE_NAMES.__contains__)
    if scores is None and entries == 0 and _are_scored(rows):
        scores = 1
    for name, values in where.items():
        rows = _rows_with(values, column_index(name, names, width, source.name), rows, f"{path}: the column '{name}'")
    found: Entries = {}
    # A comma here and there belongs to a saying. Where many cells look like lists, they are.
    n_lists = sum(_TYPED_LIST.search(row[entries]) is not None for row in rows)
    are_lists = len(rows) == 1 or n_lists > len(rows) / 5
    for row in rows:
        number = math.nan if scores is None else read_number(row[scores])
        if score is not None and scores is not None and row[scores] and math.isnan(number):
            raise CorpusError(f"{path}: the score of {excerpt(row[entries])} is {excerpt(row[scores])}, not a number")
        for word in _words_in(" ".join(row[entries].split()), are_lists):
            found.setdefault(word, None if math.isnan(number) else number)
    return found


def without_senses(entry: str) -> list[str]:
    """Return the words of an entry that numbers their senses, such as `GOOD#1` or `able#1 well_made#a#2`."""
    senses = [_SENSE.fullmatch(word) for word in entry.split()] if "#" in entry else []
    return [sense[1].replace("_", " ") for sense in senses if sense] if senses and all(senses) else [entry]


def _words_in(cell: str, is_list: bool) -> list[str]:
    """Return the entries in a cell. A list may be numbered, and its words may be quoted."""
    words = reading.split_typed_list(_NUMBERING.sub("", cell)) if is_list else [cell]
    return [word for typed in words for word in without_senses(typed.strip()) if word]


def _names_entries(name: str) -> bool:
    return name in _ENTRY_NAMES or _LIST_NAME.fullmatch(name) is not None


def _has_header(rows: list[list[str]], asked: set[str], suffix: str) -> bool:
    first = [cell.casefold() for cell in rows[0]]
    if sum(map(bool, first)) == 1 and not any(any(row[1:]) for row in rows):  # with one column, only its name can tell
        is_table = suffix in (*SUFFIXES, ".tsv")
        return first[0] in asked or (is_table and _names_entries(first[0]))
    is_scored = _are_scored(rows[:1])
    has_known_name = any(name in asked or _names_entries(name) for name in (first[:1] if is_scored else first))
    return len(first) > 1 and (has_known_name or (len(rows) > 2 and not is_scored and _are_scored(rows)))


def _rows_with(values: Sequence[str], column: int, rows: list[list[str]], place: str) -> list[list[str]]:
    """Keep the rows with one of these values. Numbers count by value, so that 1 is 1.0."""
    numbers = [number for number in map(read_number, values) if not math.isnan(number)]
    if kept := [row for row in rows if row[column] in values or (numbers and read_number(row[column]) in numbers)]:
        return kept
    held = listing([*dict.fromkeys(excerpt(row[column]) for row in rows)])
    raise CorpusError(f"{place} has no row with {' or '.join(values)}. It holds: {held}")


def _rows(source: Source, sheet: str | None) -> list[list[str]]:
    if SUFFIXES.get(source.suffix) is Format.SPREADSHEET:
        schema = Schema(Format.SPREADSHEET, sheet=choose_sheet(source, sheet, option="The key `sheet`"))
        return [row for _, batch in table_rows(source, schema) for row in batch]
    if sheet is not None:
        raise CorpusError(f"{source.name}: is not a spreadsheet, so `sheet` has nothing to choose")
    lines = [line for line in reading.split_lines(reading.read_file(Path(source.path))) if line.strip()]
    return _cells(lines, source.suffix == ".csv")


def _cells(lines: list[str], is_csv: bool) -> list[list[str]]:
    if any("\t" in line.strip() for line in lines):
        return [line.strip().split("\t") for line in lines]
    for separator in ",;，":
        is_sure = is_csv and separator.isascii()
        if sum(separator in line for line in lines) > (0.5 if is_sure else 0.9) * len(lines):
            rows = [next(csv.reader([line], delimiter=separator)) for line in lines]
            if is_sure or _are_scored(rows):
                return rows
    for rows in [line.rsplit(None, 1) for line in lines], [line.split() for line in lines]:  # `好吃 5`, `好吃 5 a`
        if _are_scored(rows):
            return rows
    return [next(csv.reader([line], delimiter="\t")) if is_csv else [line] for line in lines]


def _are_scored(rows: list[list[str]]) -> bool:
    """Whether the second column is numbers, below a header perhaps. A single `top 10` among words is an entry."""
    is_scored = [len(row) > 1 and not math.isnan(read_number(row[1])) for row in rows]
    return any(is_scored) and sum(is_scored[1:]) >= 0.9 * (len(rows) - 1)
