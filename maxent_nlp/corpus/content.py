"""What a column of cells looks like: names, ids, categories or running text."""

import re
from collections.abc import Sequence

from maxent_nlp.corpus.cells import is_number
from maxent_nlp.corpus.types import Row

# Limits for `mean_words`.
PHRASE_WORDS = 1.5  # cells with fewer words than this are single tokens
SENTENCE_WORDS = 3  # cells with this many are unlikely to be labels or names
_REPEATED_PROSE_WORDS = 2.5  # cells that repeat need more to count as prose, since a label may have two words
_MAX_NAME_WORDS = 3

_SAMPLE_CELLS = 50
_SAMPLE_CHARACTERS = 100  # from each cell
_MAX_DATE_LENGTH = 35  # with a time and a time zone

_WORD = re.compile(r"[^\W\d_]\S*")
_HAN_OR_KANA = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_NAME = re.compile(r"[\w#][\w #.:/()（）%-]{0,39}(?<!\.)")
_DATE = re.compile(r"\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}")


def filled_cells(rows: Sequence[Row], column: int) -> list[str]:
    """Return the cells of a column that are not empty."""
    return [row[column] for row in rows if len(row) > column and row[column]]


def is_name(cell: str) -> bool:
    """Tell whether a cell could be the name of a column."""
    return _NAME.fullmatch(cell) is not None and not is_number(cell) and mean_words([cell]) <= _MAX_NAME_WORDS


def is_date(cell: str) -> bool:
    """Tell whether a cell is a date, with or without a time."""
    return len(cell) <= _MAX_DATE_LENGTH and _DATE.match(cell) is not None and mean_words([cell]) < 2


def mean_words(cells: Sequence[str]) -> float:
    """Estimate the words per cell, from an evenly spaced sample. Two Chinese characters count as a word."""
    step = 1 + len(cells) // _SAMPLE_CELLS
    sample = [cell[:_SAMPLE_CHARACTERS] for cell in cells[::step]]
    n_words = sum(max(len(_WORD.findall(cell)), len(_HAN_OR_KANA.findall(cell)) / 2) for cell in sample)
    return n_words / max(len(sample), 1)


def is_varied(cells: Sequence[str]) -> bool:
    """Tell whether most cells differ, as texts do and labels do not."""
    return len(set(cells)) > len(cells) / 2


def is_prose(cells: Sequence[str]) -> bool:
    """Tell whether the cells are texts of several words."""
    return mean_words(cells) >= (PHRASE_WORDS if is_varied(cells) else _REPEATED_PROSE_WORDS)


def is_id(cells: Sequence[str]) -> bool:
    """Tell whether the cells all differ, and each is a single token with a digit in it."""
    return (
        len(set(cells)) == len(cells) > 2
        and all(re.search(r"\d", cell) and " " not in cell for cell in cells)
        and not is_prose(cells)
    )
