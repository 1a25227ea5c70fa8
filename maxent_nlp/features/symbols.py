"""Numbers for the values that features and literals hold."""

import threading
from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np

from maxent_nlp.text.strings import Beyond, Derived

NO_SYMBOL = -1


class Symbols:
    """BOS is 0, EOS 1, and strings follow. An unknown value gets a new number when growing, else NO_SYMBOL."""

    def __init__(self, strings: Iterable[str] = (), growing: bool = False, recording: bool = False) -> None:
        values = [None, Beyond.BOS, Beyond.EOS, *strings]
        self._numbers: dict[Any, int] = dict(zip(values, range(NO_SYMBOL, len(values)), strict=False))
        self._growing, self._recording = growing, recording
        self._derived: dict[Derived, Derived] = {}
        self._lock = threading.Lock()
        self.met: set[int] = set()  # the numbers that some batch's values have had, when recording

    def __reduce__(self) -> tuple[Any, ...]:
        return Symbols, (self.values()[2:], self._growing)

    def values(self) -> list[Any]:
        return list(self._numbers)[1:]

    def add(self, values: Iterable[Any]) -> list[int]:
        numbers = self._numbers
        with self._lock:
            return [numbers.setdefault(value, len(numbers) - 1) for value in values]

    def encode(self, values: Iterable[Any]) -> list[int]:
        if self._growing:
            return self.add(values)
        numbers = [*map(self._numbers.get, values, repeat(NO_SYMBOL))]
        if self._recording:
            self.met.update(numbers)
        return numbers

    def of(self, source: Derived) -> Derived:
        """The number of each of the source's values."""
        return self._derived.get(source) or self._derived.setdefault(source, Derived(source, self.encode, np.int32))
