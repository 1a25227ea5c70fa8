"""Distinct strings, and values worked out once for each of them."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from maxent_nlp.runtime.arrays import Array
from maxent_nlp.text.spans import Spans


class Beyond(Enum):
    """What stands outside a text. The values are these two entries' ids in every table."""

    BOS = 0
    EOS = 1


@dataclass(frozen=True, eq=False)
class Derived:
    """A value of a string. `compute` maps a list of the source's values: str, Beyond, or None for no value."""

    source: "Derived | None"  # None: the table's own strings
    compute: Callable[[list[Any]], Iterable[Any]]
    dtype: Any = object


def derive_text(source: Derived | None, function: Callable[[str], Any]) -> Derived:
    """Edges, and the lack of a value, pass through."""
    return Derived(source, lambda values: [function(v) if type(v) is str else v for v in values])


def derive_together(source: Derived, function: Callable[[list[str]], Sequence[Any]]) -> Derived:
    """From a function of many strings at once. Edges, and the lack of a value, pass through."""

    def compute(values: list[Any]) -> list[Any]:
        results = iter(function([value for value in values if type(value) is str]))
        return [next(results) if type(value) is str else value for value in values]

    return Derived(source, compute)


def derive_spans(source: Derived, function: Callable[[Spans], Spans]) -> Derived:
    return derive_together(source, lambda strings: function(Spans.of(strings)).values())


def derive_scalar(source: Derived | None, function: Callable[[str], Any], otherwise: Any) -> Derived:
    return Derived(source, lambda values: [function(v) if type(v) is str else otherwise for v in values], np.float64)


class Strings:
    """A growing table that threads may share. Ids follow the order of arrival, so nothing lasting may use them."""

    def __init__(self, strings: Sequence[str] = ()) -> None:
        self.strings: list[Any] = [Beyond.BOS, Beyond.EOS, *strings]
        self.lock = threading.RLock()
        self._lists: dict[Derived, list[Any]] = {}
        self._arrays: dict[Derived, tuple[int, Array]] = {}

    def add(self, strings: Sequence[str]) -> int:
        """Returns the id of the first."""
        with self.lock:
            self.strings += strings
            return len(self.strings) - len(strings)

    def array(self, derived: Derived) -> Array:
        """The value of every string so far, by id; spare room may follow."""
        filled, array = self._arrays.get(derived, _NOTHING_YET)
        if filled == len(self.strings):
            return array
        with self.lock:
            filled, array = self._arrays.get(derived, _NOTHING_YET)
            size = len(self.strings)
            if size > len(array):
                array = np.concatenate(
                    [array[:filled].astype(derived.dtype), np.zeros(size * 2 - filled, derived.dtype)]
                )
            if derived.dtype is object:
                array[filled:size] = self._values(derived)[filled:]
            else:
                array[filled:size] = list(derived.compute(self._values(derived.source)[filled:]))
            self._arrays[derived] = size, array
            return array

    def _values(self, derived: Derived | None) -> list[Any]:
        if derived is None:
            return self.strings
        values = self._lists.setdefault(derived, [])
        if len(values) < len(self.strings):
            values.extend(derived.compute(self._values(derived.source)[len(values) :]))
        return values


_NOTHING_YET = 0, np.zeros(0)
