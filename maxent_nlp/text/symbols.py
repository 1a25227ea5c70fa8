"""Numbers for the values that features and literals hold."""

import threading
from collections.abc import Iterable
from itertools import count, islice, repeat
from typing import Any

import numpy as np

from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.string_index import FIRST_NUMBER, StringIndex
from maxent_nlp.text.strings import Beyond, Derived

NO_SYMBOL = -1


class Symbols:
    """BOS is 0, EOS 1, and strings follow. An unknown value gets a new number when growing, else NO_SYMBOL."""

    def __init__(self, strings: Iterable[str] = (), growing: bool = False, recording: bool = False) -> None:
        self._numbers: dict[Any, int] = dict(zip([None, Beyond.BOS, Beyond.EOS, *strings], count(NO_SYMBOL)))
        self._index: StringIndex | None = None  # of the same strings; it catches up when it is next searched
        self._growing, self._recording = growing, recording
        self._derived: dict[Derived, Derived] = {}
        self._lock = threading.Lock()
        self._met = np.zeros(0, np.bool_)

    def __reduce__(self) -> tuple[Any, ...]:
        return Symbols, (self.values()[2:], self._growing)

    def __len__(self) -> int:
        return len(self._numbers) - 1

    def values(self, first: int = 0) -> list[Any]:
        with self._lock:
            return self._since(first)

    def add(self, values: Iterable[Any]) -> list[int]:
        numbers = self._numbers
        with self._lock:
            return [numbers.setdefault(value, len(numbers) - 1) for value in values]

    def encode(self, values: Iterable[Any]) -> list[int]:
        if self._growing:
            return self.add(values)
        numbers = [*map(self._numbers.get, values, repeat(NO_SYMBOL))]
        if self._recording:
            self._recorded(np.array(numbers, np.int64))
        return numbers

    def encode_spans(self, spans: Spans) -> Ints:
        """The same, followed by the numbers of the edges."""
        if kernels.interprets(10 * len(spans.starts)):  # the interpreter does better with the dictionary
            return np.array(self.encode([*spans.values(), *Beyond]), np.int64)
        if not self._growing:
            return self._recorded(self.index().find(spans))
        with self._lock:
            index, self._index = self._caught_up(), None  # an interrupt must not leave it ahead of the dictionary
            numbers = index.find(spans, adding=True)
            if index.size > len(self):
                self._numbers.update(zip(index.since(len(self)).strings(), count(len(self))))
            self._index = index
            return numbers

    def index(self) -> StringIndex:
        """One to search without the lock. Other threads may be in the old one, so it is replaced and not added to."""
        index = self._index
        if index is None or index.size < len(self._numbers) - 1:
            with self._lock:
                if (index := self._index) is None or index.size < len(self):
                    index = self._index = StringIndex(Spans.of(self._since(FIRST_NUMBER)))
        return index

    def tables(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Of an index that is not kept."""
        index = self._index
        is_whole = index is not None and index.size == len(self)
        return (index if index and is_whole else StringIndex(Spans.of(self.values(FIRST_NUMBER)))).tables()

    def of(self, source: Derived) -> Derived:
        """The number of each of the source's values."""
        return self._derived.get(source) or self._derived.setdefault(source, Derived(source, self.encode, np.int64))

    def _recorded(self, numbers: Ints) -> Ints:
        if self._recording:
            with self._lock:
                if len(self._met) <= len(self):  # the first flag is that of NO_SYMBOL
                    self._met = np.pad(self._met, (0, len(self) + 1 - len(self._met)))
                self._met[numbers + 1] = True
        return numbers

    def met(self) -> set[int]:
        """The numbers that some value has had, when recording."""
        return set(self._met[1:].nonzero()[0].tolist())

    def _caught_up(self) -> StringIndex:
        if self._index is None:
            return StringIndex(Spans.of(self._since(FIRST_NUMBER)))
        if self._index.size < len(self):
            self._index.find(Spans.of(self._since(self._index.size)), adding=True)
        return self._index

    def _since(self, first: int) -> list[Any]:
        return [*islice(reversed(self._numbers), len(self) - first)][::-1]
