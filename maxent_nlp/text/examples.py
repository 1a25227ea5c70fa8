"""The forms that an example can take, and how to find its text."""

from collections.abc import Sequence
from typing import Any

# Raw text; ready-made tokens or features; or named columns (a table's row, or a sentence's token columns).
Example = str | Sequence[str] | dict[str, Any]


def content_of(example: Example) -> str | Sequence[str]:
    """Return the example's raw text or its supplied tokens. Columns with neither give an empty text."""
    if not isinstance(example, dict):
        return example
    content = example.get("word") or example.get("text")
    return content if isinstance(content, str | list) else ""


def is_feature_row(example: Example) -> bool:
    """Tell whether an example is columns alone, with neither text nor tokens."""
    if not isinstance(example, dict):
        return False
    return not isinstance(example.get("text"), str | list) and not isinstance(example.get("word"), list)


def is_blank(example: Example) -> bool:
    """Tell whether an example has nothing but white space: in its text, its tokens or all its columns."""
    if isinstance(example, str):
        return not example.strip()
    parts = example.values() if isinstance(example, dict) else example
    return all(part is None or (isinstance(part, str | list) and is_blank(part)) for part in parts)


def with_feature_tokens(row: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of a feature row whose tokens are `name=value`, one for each value in its columns."""
    tokens = []
    for name, cell in row.items():
        if cell is None:
            continue
        values = cell if isinstance(cell, list) else (cell,)
        for value in values:
            if not isinstance(value, float):
                tokens.append(f"{name}={value}")
            elif value.is_integer():
                tokens.append(f"{name}={value:.0f}")
            else:  # an exact fraction would hardly ever recur, so one significant digit is kept
                tokens.append(f"{name}={value:.1g}")
    return row | {"word": tokens}
