"""What a table's cells hold. Each is a string, and its type tells what else it was in the file."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any, Self

_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTED = "|".join(rf"{quote}(?:[^{quote}\\]|\\.)*{quote}" for quote in "'\"")
_FORMULA = re.compile(r"'*[-+=@\t\r]")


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
    """A list, which reads as its joined items wherever only a string is wanted."""

    items: list[str]

    @staticmethod
    def of(values: list[Any]) -> "ListCell":
        items = [*map(to_cell, values)]
        cell = ListCell(" ".join(items), values)
        cell.items = items
        return cell


class AbsentCell(str):
    """The value of a key that a JSON record lacks."""


class UndecidedCell(str):
    """The label of a record that was rejected, skipped or tied in an annotation tool."""


class FaultyCell(TypedCell):
    """A spreadsheet's error, or a value that is not text. It says what it is, and is refused if its column is used."""


def to_cell(value: Any) -> str:
    """Return a value from JSON, a spreadsheet or Parquet as a person would have typed it."""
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
    """Return the list or object that a cell is, or that JSON or Python wrote in it. Otherwise return None."""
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
    """Return a cell such as `['a', 'b']`, or Label Studio's `{"choices": ["a", "b"]}`, as a ListCell."""
    match parsed(cell) if cell[:1] in "[{" else None:
        case list(values) | {"choices": list(values)}:
            return ListCell.of(values)
    return cell


def are_aligned(words: str, tags: str) -> bool:
    """Tell whether two cells are lists of one length."""
    return isinstance(words, ListCell) and isinstance(tags, ListCell) and len(words.items) == len(tags.items)


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with a decimal point or comma."""
    return _NUMBER.fullmatch(cell) is not None


def guarded(cell: str) -> str:
    """Put a ' before a text that a spreadsheet would run as a formula, or that looks as if it had been given one."""
    return f"'{cell}" if _FORMULA.match(cell) and not is_number(cell) else cell


def unguarded(cell: str) -> str:
    """Undo `guarded`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
