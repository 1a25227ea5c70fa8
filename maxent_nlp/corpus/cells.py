"""What a table's cells hold, and what a column of them looks like."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_WORD = re.compile(r"[^\W\d_]\S*")
_HAN = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTED = "|".join(rf"{quote}(?:[^{quote}\\]|\\.)*{quote}" for quote in "'\"")
_NAME = re.compile(r"[\w#][\w #.:/()（）%-]{0,39}(?<!\.)")


class TypedCell(str):
    """A value that is not text, such as a number, a date or a JSON object. It reads as a person would type it."""

    value: Any

    def __new__(cls, text: str, value: Any = None) -> Self:
        cell = super().__new__(cls, text)
        cell.value = value
        return cell


class NumberCell(str):
    """A number of JSON, as it was typed: 2.10 is not 2.1."""


class ListCell(TypedCell):
    """It reads as its joined items wherever only a string is wanted."""

    items: list[str]

    @staticmethod
    def of(values: list[Any]) -> "ListCell":
        items = [*map(to_cell, values)]
        cell = ListCell(" ".join(items), values)
        cell.items = items
        return cell


class AbsentCell(str):
    """The value of a key that a JSON record lacks."""


class FaultyCell(TypedCell):
    """A spreadsheet's error, or a value that is not text. It says what it is, and is refused if its column is used."""


def to_cell(value: Any) -> str:
    """A value from JSON, a spreadsheet or Parquet, as a person would have typed it."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)  # JSON can hold half an emoji
    if value is None or value != value:
        return TypedCell("")
    if isinstance(value, list):
        return ListCell.of(value)
    if isinstance(value, bool | dict):
        return TypedCell(json.dumps(value, default=str), value)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return FaultyCell("binary data", value.hex())
    return TypedCell(str(int(value) if isinstance(value, float) and value.is_integer() else value), value)


def parsed(cell: str) -> Any:
    """The list or object in a cell, whether it came as one or was written there by JSON or Python. Otherwise None."""
    if isinstance(cell, TypedCell):
        return cell.value if isinstance(cell.value, list | dict) else None
    text = cell.strip()
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return None
    if re.fullmatch(rf"\[(?:\s*(?:{_QUOTED}|-?\d+)(?=[\s\]]))+\s*\]", text):  # numpy leaves out the commas
        text = "[" + ",".join(re.findall(rf"{_QUOTED}|-?\d+", text)) + "]"
    for parse in json.loads, ast.literal_eval:  # which runs no code
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            value = parse(text)
            return sorted(value) if isinstance(value, set) else value
    return None


def with_list(cell: str) -> str:
    """A cell such as `['a', 'b']` as a ListCell."""
    return ListCell.of(value) if cell[:1] in "[{" and isinstance(value := parsed(cell), list) else cell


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
