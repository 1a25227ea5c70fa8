"""Lexicon files: an entry a line, or a table whose first column is the entry."""

import csv
import math
import re
from pathlib import Path

from maxent_nlp.templates import reading
from maxent_nlp.text.values import read_number

FILE_NAME = re.compile(r"[^\n]*[^\s.]\.(?:txt|[ct]sv|dict?|lst)(?:\.gz)?", re.IGNORECASE)
_ENTRY_NAMES = {"word", "words", "term", "entry", "token", "phrase", "词", "词语", "词汇", "词条"}


def read_entries(path: Path) -> list[str]:
    """Raises CorpusError."""
    lines = [line for line in reading.split_lines(reading.read_file(path)) if line.strip()]
    rows = [row for row in _cells(lines, path.name.lower().removesuffix(".gz")) if row and row[0].strip()]
    has_header = bool(rows) and len(rows[0]) > 1 and rows[0][0].strip().casefold() in _ENTRY_NAMES
    return [" ".join(row[0].split()) for row in rows[has_header:]]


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
