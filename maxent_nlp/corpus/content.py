"""What a column of cells looks like: names, ids, categories or running text."""

import re
from collections.abc import Sequence

from maxent_nlp.corpus.cells import is_number
from maxent_nlp.corpus.types import Row

_WORD = re.compile(r"[^\W\d_]\S*")
_HAN = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_NAME = re.compile(r"[\w#][\w #.:/()（）%-]{0,39}(?<!\.)")
_DATE = re.compile(r"\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}")


def filled_cells(rows: Sequence[Row], column: int) -> list[str]:
    """Return the cells of a column that are not empty."""
    return [row[column] for row in rows if len(row) > column and row[column]]


def is_name(cell: str) -> bool:
    """Tell whether a column could be called this."""
    return _NAME.fullmatch(cell) is not None and not is_number(cell) and mean_words([cell]) <= 3


def is_date(cell: str) -> bool:
    """Tell whether a cell is a date, with or without a time."""
    return len(cell) < 36 and _DATE.match(cell) is not None and mean_words([cell]) < 2


def mean_words(cells: Sequence[str]) -> float:
    """Estimate the words per cell, from a spread of cells. Two Chinese characters count as a word."""
    spread = [cell[:100] for cell in cells[:: 1 + len(cells) // 50]]
    return sum(max(len(_WORD.findall(cell)), len(_HAN.findall(cell)) / 2) for cell in spread) / max(len(spread), 1)


def is_varied(cells: Sequence[str]) -> bool:
    """Tell whether most cells differ, as texts do and labels do not."""
    return len(set(cells)) > len(cells) / 2


def is_prose(cells: Sequence[str]) -> bool:
    """Tell whether the cells are texts of several words."""
    return mean_words(cells) >= (1.5 if is_varied(cells) else 2.5)


def is_id(cells: Sequence[str]) -> bool:
    """Tell whether the cells all differ, and each is a single token with a digit in it."""
    return (
        len(set(cells)) == len(cells) > 2
        and all(re.search(r"\d", cell) and " " not in cell for cell in cells)
        and not is_prose(cells)
    )
