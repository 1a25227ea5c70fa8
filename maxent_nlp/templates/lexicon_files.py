"""Lexicon files: an entry a line, or a table (text, CSV or spreadsheet) that may give each entry a score."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from maxent_nlp.corpus.column_names import column_index
from maxent_nlp.corpus.reading.rows import table_rows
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
_LIST_NAME = re.compile(r"(^|[ _]|key|stop)(word|term|phrase)s?$|^entries$|(..|单)词$|词[语汇条表典库]$|关键字$")
_SENSE = re.compile(r"([^\W\d_][\w'.-]*)(?:#[nvasr])?#\d+")
_SCORE_NAMES = {"score", "weight", "valence", "value", "intensity", "强度", "分值", "分数", "得分", "权重", "情感值"}


def read_entries(
    path: Path, entry: str | None, score: str | None, where: Mapping[str, Sequence[str]], sheet: str | None
) -> Entries:
    """Read a lexicon. `entry` and `score` are columns, and `where` keeps the rows with these values."""
    source = Source(path)
    rows = [[cell.strip() for cell in row] for row in _rows(source, sheet) if any(map(str.strip, row))]
    asked = {name.casefold() for name in (entry, score, *where) if name and not name.isdecimal()}
    has_header, width = bool(rows) and _has_header(rows, asked, source.suffix), max(map(len, rows), default=0)
    names, rows = rows[0] if has_header else [], [row + [""] * (width - len(row)) for row in rows[has_header:]]

    def column(choice: str | None, usual_names: set[str]) -> int | None:
        if choice is not None:
            return column_index(choice, names, width, source.name)
        return next((n for n, name in enumerate(names) if name.casefold() in usual_names), None)

    entries, scores = column(entry, _ENTRY_NAMES) or 0, column(score, _SCORE_NAMES)
    if scores is None and entries == 0 and _are_scored(rows):
        scores = 1
    for name, values in where.items():
        rows = _rows_with(values, column_index(name, names, width, source.name), rows, f"{path}: the column '{name}'")
    found: Entries = {}
    for row in rows:
        number = math.nan if scores is None else read_number(row[scores])
        if score is not None and scores is not None and row[scores] and math.isnan(number):
            raise CorpusError(f"{path}: the score of {excerpt(row[entries])} is {excerpt(row[scores])}, not a number")
        for word in without_senses(" ".join(row[entries].split())) if row[entries] else ():
            found.setdefault(word, None if math.isnan(number) else number)
    return found


def without_senses(entry: str) -> list[str]:
    """Return the words of an entry that numbers their senses, such as `GOOD#1` or `able#1 well_made#a#2`."""
    senses = [_SENSE.fullmatch(word) for word in entry.split()] if "#" in entry else []
    return [sense[1].replace("_", " ") for sense in senses if sense] if senses and all(senses) else [entry]


def _has_header(rows: list[list[str]], asked: set[str], suffix: str) -> bool:
    first = [cell.casefold() for cell in rows[0]]
    if sum(map(bool, first)) == 1 and not any(any(row[1:]) for row in rows):  # with one column, only its name can tell
        is_table = suffix in (*SUFFIXES, ".tsv")
        return first[0] in asked or (is_table and (first[0] in _ENTRY_NAMES or bool(_LIST_NAME.search(first[0]))))
    is_scored = _are_scored(rows[:1])
    has_known_name = not (_ENTRY_NAMES | asked).isdisjoint(first[:1] if is_scored else first)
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
    # A few entries with commas are sayings. Where most lines have them, each line is a list.
    lists = [reading.split_typed_list(line) for line in lines[:1000]]
    if sum(words != [line.lstrip()] for words, line in zip(lists, lines, strict=False)) > len(lists) / 2:
        return [[word] for line in lines for word in reading.split_typed_list(line)]
    return [next(csv.reader([line], delimiter="\t")) if is_csv else [line] for line in lines]


def _are_scored(rows: list[list[str]]) -> bool:
    """Whether the second column is numbers, below a header perhaps. A single `top 10` among words is an entry."""
    is_scored = [len(row) > 1 and not math.isnan(read_number(row[1])) for row in rows]
    return any(is_scored) and sum(is_scored[1:]) >= 0.9 * (len(rows) - 1)
