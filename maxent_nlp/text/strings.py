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


class Beyond(Enum):
    """The markers for what lies before and after a text. Their values are their ids in every table."""

    BOS = 0
    EOS = 1


@dataclass(frozen=True, eq=False)
class Derived:
    """A function of a string, whose results a `Strings` caches.

    The four functions below are the easy way to make one. The cache goes by identity, so reuse what they return.
    """

    # The function whose results are this one's inputs, or None for the table's strings themselves.
    source: "Derived | None"
    # Maps a list of inputs to as many results. Besides strings, it gets BOS, EOS, and None for a missing value.
    compute: Callable[[list[Any]], Iterable[object]]
    # The type of the array of results.
    dtype: type = object


def derive_text(source: Derived | None, function: Callable[[str], object]) -> Derived:
    """Apply `function` to each string that `source` gives. BOS, EOS and missing values pass through unchanged."""
    return Derived(source, lambda values: [function(value) if type(value) is str else value for value in values])


def derive_together(source: Derived, function: Callable[[list[str]], Sequence[object]]) -> Derived:
    """Apply `function` to a list of many strings at once. BOS, EOS and missing values pass through unchanged."""

    def compute(values: list[object]) -> list[object]:
        results = iter(function([value for value in values if type(value) is str]))
        return [next(results) if type(value) is str else value for value in values]

    return Derived(source, compute)


def derive_spans(source: Derived, function: Callable[[Spans], Spans]) -> Derived:
    """Apply `function` to many strings at once, as `Spans`. This suits a function that calls a kernel."""
    return derive_together(source, lambda strings: function(Spans.of(strings)).values())


def derive_scalar(source: Derived | None, function: Callable[[str], float], otherwise: float) -> Derived:
    """Compute a number from each string that `source` gives. BOS, EOS and missing values get `otherwise`."""

    def compute(values: list[object]) -> list[float]:
        return [function(value) if type(value) is str else otherwise for value in values]

    return Derived(source, compute, np.float64)


class Strings:
    """A growing table of distinct strings, with the cached results of functions on them. Threads may share it.

    A string's id is its index in `strings`. Ids follow the order of arrival, so nothing lasting may depend on them.
    """

    def __init__(self, strings: Sequence[str] = ()) -> None:
        self.strings: list[str | Beyond] = [Beyond.BOS, Beyond.EOS, *strings]
        self.lock = threading.RLock()
        self._lists: dict[Derived, list[object]] = {}
        self._arrays: dict[Derived, tuple[int, Array]] = {}  # each after the number of its cells that are filled

    def add(self, strings: Sequence[str]) -> None:
        """Append strings that are not yet in the table."""
        with self.lock:
            self.strings += strings

    def array(self, function: Derived) -> Array:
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

    def _results(self, function: Derived | None) -> list[Any]:
        """Return the function's value for every string as a list, computing only those that are new."""
        if function is None:
            return self.strings
        results = self._lists.setdefault(function, [])
        if len(results) < len(self.strings):
            new_inputs = self._results(function.source)[len(results) :]
            results.extend(function.compute(new_inputs))
        return results
