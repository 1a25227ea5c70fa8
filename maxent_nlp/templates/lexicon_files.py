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
from maxent_nlp.text.values import read_number

Entries = dict[str, float | None]  # each with its score, if it has one

FILE_NAME = re.compile(r"[^\n]*[^\s.]\.(?:txt|[ct]sv|dict?|lst|xlsx?|ods)(?:\.gz)?", re.IGNORECASE)
_ENTRY_NAMES = {"word", "words", "term", "entry", "token", "phrase", "词", "词语", "词汇", "词条"}
_SCORE_NAMES = {"score", "weight", "valence", "value", "intensity", "强度", "分值", "分数", "得分", "权重", "情感值"}


def read_entries(path: Path, entry: str | None, score: str | None, where: Mapping[str, Sequence[str]]) -> Entries:
    """`entry` and `score` are columns, and `where` keeps the rows with these values. Raises CorpusError."""
    rows = [[cell.strip() for cell in row] for row in _rows(path) if any(map(str.strip, row))]
    width, first = max(map(len, rows), default=0), [cell.casefold() for cell in rows[0]] if rows else []
    asked = {name.casefold() for name in (entry, score, *where) if name and not name.isdecimal()}
    is_unscored = len(rows) > 2 and not _are_scored(rows[:1]) and _are_scored(rows)
    has_header = len(first) > 1 and (
        is_unscored or not (_ENTRY_NAMES | asked).isdisjoint(first[: 1 if _are_scored(rows[:1]) else None])
    )
    names, rows = rows[0] if has_header else [], [row + [""] * (width - len(row)) for row in rows[has_header:]]

    def column(choice: str | None, usual_names: set[str]) -> int | None:
        if choice is not None:
            return column_index(choice, names, width, str(path))
        return next((n for n, name in enumerate(names) if name.casefold() in usual_names), None)

    entries, scores = column(entry, _ENTRY_NAMES) or 0, column(score, _SCORE_NAMES)
    if scores is None and entries == 0 and _are_scored(rows):
        scores = 1
    for name, values in where.items():
        at = column_index(name, names, width, str(path))
        if not (rows := [row for row in rows if row[at] in values]):
            raise CorpusError(f"{path}: no row has {' or '.join(values)} in the column '{name}'")
    found: Entries = {}
    for row in rows:
        number = math.nan if scores is None else read_number(row[scores])
        if score is not None and scores is not None and row[scores] and math.isnan(number):
            raise CorpusError(f"{path}: the score of {excerpt(row[entries])} is {excerpt(row[scores])}, not a number")
        if row[entries]:
            found.setdefault(" ".join(row[entries].split()), None if math.isnan(number) else number)
    return found


def _rows(path: Path) -> list[list[str]]:
    if SUFFIXES.get((source := Source(path)).suffix) is Format.SPREADSHEET:
        schema = Schema(Format.SPREADSHEET, sheet=choose_sheet(source, None))
        return [row for _, batch in table_rows(source, schema) for row in batch]
    lines = [line for line in reading.split_lines(reading.read_file(path)) if line.strip()]
    return _cells(lines, path.name.lower().removesuffix(".gz"))


def _cells(lines: list[str], name: str) -> list[list[str]]:
    if any("\t" in line.strip() for line in lines):
        return [line.strip().split("\t") for line in lines]
    for separator in ",;":
        if sum(separator in line for line in lines) > (0.5 if name.endswith(".csv") else 0.9) * len(lines):
            rows = [next(csv.reader([line], delimiter=separator)) for line in lines]
            if name.endswith(".csv") or _are_scored(rows):
                return rows
    for rows in [line.rsplit(None, 1) for line in lines], [line.split() for line in lines]:  # `好吃 5`, `好吃 5 a`
        if _are_scored(rows):
            return rows
    return [next(csv.reader([line], delimiter="\t")) if name.endswith(".csv") else [line] for line in lines]


def _are_scored(rows: list[list[str]]) -> bool:
    """Whether the second column is numbers, below a header perhaps. A single `top 10` among words is an entry."""
    is_scored = [len(row) > 1 and not math.isnan(read_number(row[1])) for row in rows]
    return any(is_scored) and sum(is_scored[1:]) >= 0.9 * (len(rows) - 1)
