"""Tables of distinct strings, and functions whose value is computed only once for each string in a table.

The functions form chains. For example, the function for stems reads the results of the one that normalises a token.
"""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from maxent_nlp.runtime.arrays import Array
from maxent_nlp.text.spans import Spans

_NOTHING_COMPUTED = 0, np.zeros(0)


class TextEdge(Enum):
    """The markers for what lies before and after a text. Their values are their ids in every table."""

    BOS = 0
    EOS = 1


N_EDGES = len(TextEdge)  # BOS and EOS are the first symbols, and strings follow


@dataclass(frozen=True, eq=False)
class StringFunction:
    """A function of a string, whose results a `StringTable` caches.

    The four functions below are the easy way to make one. The cache goes by identity, so reuse what they return.
    """

    # The function whose results are this one's inputs, or None for the table's strings themselves.
    source: "StringFunction | None"
    # Maps a list of inputs to as many results. Besides strings, it gets BOS, EOS, and None for a missing value.
    compute: Callable[[list[Any]], Iterable[object]]
    # The type of the array of results.
    dtype: type = object


def per_string(source: StringFunction | None, function: Callable[[str], object]) -> StringFunction:
    """Apply `function` to each string that `source` gives. BOS, EOS and missing values pass through unchanged."""
    return StringFunction(source, lambda values: [function(value) if type(value) is str else value for value in values])


def per_batch(source: StringFunction, function: Callable[[list[str]], Sequence[object]]) -> StringFunction:
    """Apply `function` to a list of many strings at once. BOS, EOS and missing values pass through unchanged."""

    def compute(values: list[object]) -> list[object]:
        results = iter(function([value for value in values if type(value) is str]))
        return [next(results) if type(value) is str else value for value in values]

    return StringFunction(source, compute)


def per_batch_of_spans(source: StringFunction, function: Callable[[Spans], Spans]) -> StringFunction:
    """Apply `function` to many strings at once, as `Spans`. This suits a function that calls a kernel."""
    return per_batch(source, lambda strings: function(Spans.of(strings)).values())


def number_per_string(
    source: StringFunction | None, function: Callable[[str], float], otherwise: float
) -> StringFunction:
    """Compute a number from each string that `source` gives. BOS, EOS and missing values get `otherwise`."""

    def compute(values: list[object]) -> list[float]:
        return [function(value) if type(value) is str else otherwise for value in values]

    return StringFunction(source, compute, np.float64)


class StringTable:
    """A growing table of distinct strings, with the cached results of functions on them. Threads may share it.

    A string's id is its index in `strings`. Ids follow the order of arrival, so nothing lasting may depend on them.
    """

    def __init__(self, strings: Sequence[str] = ()) -> None:
        self.strings: list[str | TextEdge] = [TextEdge.BOS, TextEdge.EOS, *strings]
        self.lock = threading.RLock()
        self._lists: dict[StringFunction, list[object]] = {}
        self._arrays: dict[StringFunction, tuple[int, Array]] = {}  # each after the number of its cells that are filled

    def add(self, strings: Sequence[str]) -> None:
        """Append strings that are not yet in the table."""
        with self.lock:
            self.strings += strings

    def array(self, function: StringFunction) -> Array:
        """Return the function's value for every string so far, by id. The array may end in spare room."""
        n_filled, array = self._arrays.get(function, _NOTHING_COMPUTED)
        if n_filled == len(self.strings):
            return array
        with self.lock:
            n_filled, array = self._arrays.get(function, _NOTHING_COMPUTED)  # another thread may have filled more
            size = len(self.strings)
            if size > len(array):
                room: Array = np.zeros(2 * size - n_filled, function.dtype)
                array = np.concatenate([array[:n_filled].astype(function.dtype), room])
            if function.dtype is object:
                array[n_filled:size] = self._results(function)[n_filled:]
            else:
                new_inputs = self._results(function.source)[n_filled:]
                array[n_filled:size] = list(function.compute(new_inputs))
            self._arrays[function] = size, array
            return array

    def _results(self, function: StringFunction | None) -> list[Any]:
        """Return the function's value for every string as a list, computing only those that are new."""
        if function is None:
            return self.strings
        results = self._lists.setdefault(function, [])
        if len(results) < len(self.strings):
            new_inputs = self._results(function.source)[len(results) :]
            results.extend(function.compute(new_inputs))
        return results
