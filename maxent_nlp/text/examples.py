"""What an example is, and where its text is."""

from collections.abc import Sequence
from typing import Any

# Raw text; ready-made tokens or features; or named columns (a table's row, or a sentence's token columns).
Example = str | Sequence[str] | dict[str, Any]


def content_of(example: Example) -> str | Sequence[str]:
    """The raw text, or the supplied tokens."""
    if not isinstance(example, dict):
        return example
    content = example.get("word") or example.get("text")
    return content if isinstance(content, str | list) else ""


def is_feature_row(example: Example) -> bool:
    """Whether an example is columns alone, with neither text nor tokens."""
    if not isinstance(example, dict):
        return False
    return not isinstance(example.get("text"), str | list) and not isinstance(example.get("word"), list)


def is_blank(example: Example) -> bool:
    """Tell whether an example has nothing but white space: in its text, its tokens or all its columns."""
    if isinstance(example, str):
        return not example.strip()
    parts = example.values() if isinstance(example, dict) else example
    return all(part is None or (isinstance(part, str | list) and is_blank(part)) for part in parts)
