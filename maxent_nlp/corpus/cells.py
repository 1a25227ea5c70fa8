"""What a table's cells hold, and what a column of them looks like."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_WORD = re.compile(r"[^\W\d_]\S*")
_HAN = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NAME = re.compile(r"[\w#][\w #.:/()（）%-]{0,39}(?<!\.)")


class ListCell(str):
    """A list from JSON or Parquet. It reads as its joined items wherever only a string is wanted."""

    items: list[str]

    def __new__(cls, items: Iterable[str]) -> "ListCell":
        items = list(items)
        cell = super().__new__(cls, " ".join(items))
        cell.items = items
        return cell


class AbsentCell(str):
    """The value of a key that a JSON record lacks."""


class FaultyCell(str):
    """A spreadsheet's error, or a value that is not text. It says what it is, and is refused if its column is used."""


def to_cell(value: Any) -> str:
    """A value from JSON, a spreadsheet or Parquet, as a person would have typed it."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)  # JSON can hold half an emoji
    if value is None or value != value:
        return ""
    if isinstance(value, list):
        return ListCell(map(to_cell, value))
    if isinstance(value, bool | dict):
        return json.dumps(value, default=str)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return FaultyCell("binary data")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_name(cell: str) -> bool:
    """Whether a column could be called this."""
    return _NAME.fullmatch(cell) is not None and not is_number(cell) and mean_words([cell]) <= 3


def mean_words(cells: Sequence[str]) -> float:
    """Roughly the words per cell, from a spread of cells. Two Chinese characters count as a word."""
    spread = [cell[:100] for cell in cells[:: 1 + len(cells) // 50]]
    return sum(max(len(_WORD.findall(cell)), len(_HAN.findall(cell)) / 2) for cell in spread) / max(len(spread), 1)


def is_varied(cells: Sequence[str]) -> bool:
    return len(set(cells)) > len(cells) / 2


def is_prose(cells: Sequence[str]) -> bool:
    return mean_words(cells) >= (1.5 if is_varied(cells) else 2.5)


def is_id(cells: Sequence[str]) -> bool:
    """All different, and each a single token with a digit in it."""
    return (
        len(set(cells)) == len(cells) > 2
        and all(re.search(r"\d", cell) and " " not in cell for cell in cells)
        and not is_prose(cells)
    )
