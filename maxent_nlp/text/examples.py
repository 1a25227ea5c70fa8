"""The forms that an example can take, and how to find its text."""

from collections.abc import Sequence
from typing import Any

from maxent_nlp.text.text_rows import TextRow

# Raw text; ready-made tokens or features; or named columns (a table's row, or a sentence's token columns).
Example = str | Sequence[str] | dict[str, Any]


def content_of(example: Example) -> str | Sequence[str]:
    """Return the example's raw text or its supplied tokens. Columns with neither give an empty text."""
    if not isinstance(example, dict):
        return example
    if isinstance(example, TextRow):
        return example.joined_text
    content = example.get("word") or example.get("text")
    return content if isinstance(content, str | list) else ""


def text_key(example: Example) -> str:
    """Return the string by which the same example is known in another file. With another aspect, it is not the same."""
    content = content_of(example)
    if isinstance(example, TextRow) and example.columns.has_aspect:
        place = example.aspect_place()
        is_ambiguous = place is not None and str(content).count(example.aspect) > 1
        return f"{content}\n{example.aspect}\n{place[1] if place and is_ambiguous else ''}"
    return content if isinstance(content, str) else " ".join(content)


def is_feature_row(example: Example) -> bool:
    """Tell whether an example is columns alone, with neither text nor tokens."""
    if not isinstance(example, dict) or isinstance(example, TextRow):
        return False
    return not isinstance(example.get("text"), str | list) and not isinstance(example.get("word"), list)


def is_blank(example: Example) -> bool:
    """Tell whether an example has nothing but white space: in its text, its tokens or all its columns."""
    if isinstance(example, str):
        return not example.strip()
    if isinstance(example, TextRow):
        return is_blank(example.joined_text)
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
