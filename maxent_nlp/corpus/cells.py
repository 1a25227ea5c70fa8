"""The cells of a table. Every cell is a string, and a subclass tells what else it was in the file."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTED = "|".join(rf"{quote}(?:[^{quote}\\]|\\.)*{quote}" for quote in "'\"")
_FORMULA = re.compile(r"'*[-+=@\t\r]")


class TypedCell(str):
    """A value that is not text, such as a number, a date or a JSON object. It reads as a person would type it."""

    value: Any  # as JSON, the spreadsheet or Parquet gave it

    def __new__(cls, text: str, value: object = None) -> Self:
        cell = super().__new__(cls, text)
        cell.value = value
        return cell


class NumberCell(str):
    """A number of JSON, as it was typed: 2.10 is not 2.1."""


class ListCell(TypedCell):
    """A list, which reads as its joined items wherever only a string is wanted."""

    items: list[str]

    @staticmethod
    def of(values: Sequence[object]) -> "ListCell":
        """Make a cell from a list of values."""
        items = list(map(to_cell, values))
        cell = ListCell(" ".join(items), values)
        cell.items = items
        return cell


class AbsentCell(str):
    """The value of a key that a JSON record lacks."""


class UndecidedCell(str):
    """The label of a record that was rejected, skipped or tied in an annotation tool."""


class FaultyCell(TypedCell):
    """A spreadsheet's error, or a value that is not text. It says what it is, and is refused if its column is used."""


def to_cell(value: object) -> str:
    """Return a value from JSON, a spreadsheet or Parquet as a person would have typed it."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)  # JSON can hold half an emoji
    if value is None or value != value:  # only NaN differs from itself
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
    if isinstance(value, float) and value.is_integer():
        return TypedCell(str(int(value)), value)
    return TypedCell(str(value), value)


def parse_collection(cell: str) -> Any:
    """Return the list or object that a cell is, or that JSON or Python wrote in it. Otherwise return None."""
    if isinstance(cell, TypedCell):
        return cell.value if isinstance(cell.value, list | dict) else None
    text = cell.strip()
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return None
    if re.fullmatch(rf"\[(?:\s*(?:{_QUOTED}|-?\d+)(?=[\s\]]))+\s*\]", text):  # numpy leaves out the commas
        text = "[" + ",".join(re.findall(rf"{_QUOTED}|-?\d+", text)) + "]"
    for parse in json.loads, ast.literal_eval:  # neither runs any code
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            value = parse(text)
            return sorted(value) if isinstance(value, set) else value
    return None


def as_list_cell(cell: str) -> str:
    """Turn `['a', 'b']`, or Label Studio's `{"choices": ["a", "b"]}`, into a ListCell. Leave any other cell alone."""
    if cell[:1] not in "[{":
        return cell
    match parse_collection(cell):
        case list(values) | {"choices": list(values)}:
            return ListCell.of(values)
    return cell


def are_aligned(words: str, tags: str) -> bool:
    """Tell whether two cells are lists of one length."""
    return isinstance(words, ListCell) and isinstance(tags, ListCell) and len(words.items) == len(tags.items)


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with a decimal point or comma."""
    return _NUMBER.fullmatch(cell) is not None


def is_small_integer(cell: str) -> bool:
    """Tell whether a cell has one to eight digits and nothing else, so that `int` can convert it."""
    return cell.isdecimal() and len(cell) <= 8


def escape_formula(cell: str) -> str:
    """Put a ' before a text that a spreadsheet would run as a formula, or that looks as if it had been given one."""
    return f"'{cell}" if _FORMULA.match(cell) and not is_number(cell) else cell


def unescape_formula(cell: str) -> str:
    """Remove the ' that `escape_formula` put before a text."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
