"""A cache of values that are computed on first use."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memo:
    """A cache in which each look-up brings the function that computes a missing value."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}  # each key has its own type of value

    def __call__(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return the value stored under `key`. The first time, get it from `compute`."""
        if key not in self._values:
            self._values[key] = compute()
        return self._values[key]
