"""Symbols: the integers that stand for the strings in features and literals."""

import threading
from collections.abc import Iterable
from itertools import count, islice, repeat
from typing import Any

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.string_index import StringIndex, is_index_faster
from maxent_nlp.text.strings import N_EDGES, StringFunction, TextEdge

NO_SYMBOL = -1
Value = str | TextEdge | None  # None is a missing value


class Symbols:
    """A numbering of strings, in which BOS is 0, EOS is 1 and the strings follow. Threads may share it.

    An unknown string gets a new symbol if `growing`, and otherwise NO_SYMBOL, as a missing value always does.
    With `recording`, it remembers which symbols it has found, for `seen_symbols`.

    The numbering is kept twice: in a dictionary for Python, and in a `StringIndex` for kernels. The index may lack the
    newest strings, and catches up when it is next searched.
    """

    def __init__(self, strings: Iterable[str] = (), growing: bool = False, recording: bool = False) -> None:
        self._symbols: dict[Value, int] = dict(zip([None, TextEdge.BOS, TextEdge.EOS, *strings], count(NO_SYMBOL)))
        self._index: StringIndex | None = None
        self._growing = growing
        self._recording = recording
        self._is_seen = np.zeros(0, np.bool_)  # by symbol + 1, so that NO_SYMBOL has a flag too
        self._symbol_functions: dict[StringFunction, StringFunction] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Symbols"], tuple[list[str], bool]]:
        return Symbols, (self.values(N_EDGES), self._growing)

    def __len__(self) -> int:
        return len(self._symbols) - 1  # None has no symbol

    def values(self, first: int = 0) -> list[Any]:
        """Return what each symbol from `first` on stands for. From N_EDGES on, all of these are strings."""
        with self._lock:
            return self._values_from(first)

    def add(self, values: Iterable[Value]) -> list[int]:
        """Return each value's symbol, giving new symbols to unknown values even if the numbering is not `growing`."""
        symbols = self._symbols
        with self._lock:
            return [symbols.setdefault(value, len(symbols) - 1) for value in values]

    def encode(self, values: Iterable[Value]) -> list[int]:
        """Return each value's symbol."""
        if self._growing:
            return self.add(values)
        symbols = list(map(self._symbols.get, values, repeat(NO_SYMBOL)))
        if self._recording:
            self._record(np.array(symbols, np.int64))
        return symbols

    def encode_spans(self, spans: Spans) -> Ints:
        """Return each span's symbol, followed by those of BOS and EOS."""
        if not is_index_faster():
            return np.array(self.encode([*spans.values(), *TextEdge]), np.int64)
        if self._growing:
            return self._add_spans(spans)
        symbols = self._searchable_index().find(spans)
        if self._recording:
            self._record(symbols)
        return symbols

    def symbol_function(self, source: StringFunction) -> StringFunction:
        """Return the function that gives the symbol of each of the source's values. It is made once for each source."""
        function = self._symbol_functions.get(source)
        if function is None:
            function = self._symbol_functions.setdefault(source, StringFunction(source, self.encode, np.int64))
        return function

    def tables(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Return the tables of an up-to-date index. If one has to be built for this, it is not kept."""
        index = self._index
        if index is None or index.size != len(self):
            index = StringIndex(Spans.of(self.values(N_EDGES)))
        return index.tables()

    def seen_symbols(self) -> set[int]:
        """Return the symbols that `encode` and `encode_spans` have found so far. It needs `recording`."""
        return set(self._is_seen[1:].nonzero()[0].tolist())

    def _record(self, symbols: Ints) -> None:
        with self._lock:
            n_lacking = len(self) + 1 - len(self._is_seen)
            if n_lacking > 0:
                self._is_seen = np.pad(self._is_seen, (0, n_lacking))
            self._is_seen[symbols + 1] = True

    def _add_spans(self, spans: Spans) -> Ints:
        """Add spans to the index, and then copy the new strings to the dictionary."""
        with self._lock:
            index = self._updated_index()
            self._index = None  # for now, so that an interrupt cannot leave the index ahead of the dictionary
            symbols = index.find(spans, adding=True)
            if index.size > len(self):
                new_strings = index.strings_from(len(self)).strings()
                self._symbols.update(zip(new_strings, count(len(self))))
            self._index = index
            return symbols

    def _searchable_index(self) -> StringIndex:
        """Return an up-to-date index that may be searched without the lock.

        Other threads may be searching the old index, so it is replaced and never added to.
        """
        index = self._index
        if index is None or index.size < len(self):
            with self._lock:
                index = self._index  # another thread may have replaced it
                if index is None or index.size < len(self):
                    index = self._index = StringIndex(Spans.of(self._values_from(N_EDGES)))
        return index

    def _updated_index(self) -> StringIndex:
        """Return the index, after adding to it the strings that it lacks. The caller holds the lock."""
        if self._index is None:
            return StringIndex(Spans.of(self._values_from(N_EDGES)))
        if self._index.size < len(self):
            self._index.find(Spans.of(self._values_from(self._index.size)), adding=True)
        return self._index

    def _values_from(self, first: int) -> list[Any]:
        """Read the dictionary from its end, so that a few new values cost little. The caller holds the lock."""
        newest_first = list(islice(reversed(self._symbols), len(self) - first))
        return newest_first[::-1]
