"""The strings of a batch in order: its tokens, its characters, or a column."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.spelling import Spelling, spell
from maxent_nlp.text.strings import Derived, Strings
from maxent_nlp.text.symbols import Symbols

Convert = Callable[[list[str]], list[str]]


class Stream:
    """Strings end to end, then BOS and EOS at `size` and `size + 1`. Text t has positions starts[t]:starts[t+1]."""

    def __init__(self, starts: Ints, size: int, distinct: tuple[Strings, Ints] | None) -> None:
        self.starts, self.size, self._distinct = starts, size, distinct
        self.cache: dict[Any, Any] = {}

    @staticmethod
    def of(strings: Sequence[str], starts: Ints) -> "Stream":
        numbers = {string: number for number, string in enumerate(dict.fromkeys(strings), 2)}
        ids = np.array([*map(numbers.__getitem__, strings), 0, 1], np.int32)
        return Stream(starts, len(strings), (Strings(list(numbers)), ids))

    def distinct(self) -> tuple[Strings, Ints]:
        """A table that holds the strings, and the id in it of each position."""
        assert self._distinct
        return self._distinct

    def values(self, derived: Derived) -> Array:
        """The value at each position, edges included."""
        values = self.cache.get(derived)
        if values is None:
            if derived.from_spans and derived.source and derived.source.spans:
                values = derived.from_spans(derived.source.spans(self))
            else:
                table, ids = self.distinct()
                values = table.array(derived).take(ids)
            self.cache[derived] = values
        return values

    def lengths(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]


class Tables:
    """The distinct tokens and characters that batches have needed so far. Threads may share them."""

    def __init__(self) -> None:
        self._words: dict[Convert, tuple[Symbols, Strings]] = {}
        self.n_words = 0
        self._chars, self._char_ids = Strings(), np.zeros(0x110000, np.int32)
        self._lock = threading.Lock()

    def number_words(self, words: Spans, convert: Convert = list) -> tuple[Strings, Ints]:
        """A table of what `convert` makes of each distinct word, and the ids of these words in it."""
        symbols, table = self._words.get(convert) or self._words.setdefault(convert, (Symbols(growing=True), Strings()))
        ids = symbols.encode_spans(words)
        with table.lock:
            if new := symbols.values(len(table.strings)):
                table.add(convert(new))
                self.n_words += len(new)
        return table, ids

    def number_characters(self, codes: Ints) -> tuple[Strings, Ints]:
        ids = np.empty(len(codes) + 2, np.int32)
        while _look_up(self._char_ids, codes, ids, work=2 * len(codes)):
            with self._lock:
                new = [*set(codes[self._char_ids.take(codes) == 0].tolist())]
                self._char_ids[new] = np.arange(len(new)) + self._chars.add([*map(chr, new)])
        return self._chars, ids


@kernel
def _look_up(table: Ints, codes: Ints, ids: Ints) -> bool:
    """Returns whether any is missing."""
    is_missing = False
    for at in range(len(codes)):
        ids[at] = found = table[codes[at] & INDEX]
        is_missing |= found == 0
    ids[len(codes)], ids[len(codes) + 1] = 0, 1
    return is_missing


class Words(Stream):
    """Tokens as spans of their text. They become Python strings only if a template has to run Python on them."""

    def __init__(self, raw: Spans, starts: Ints, tables: Tables) -> None:
        super().__init__(starts, len(raw.starts), None)
        self.raw, self._tables = raw, tables
        self._spelling: Spelling | None = None
        self._typed: list[str] | None = None

    def distinct(self) -> tuple[Strings, Ints]:
        self._distinct = self._distinct or self._tables.number_words(self.raw)
        return self._distinct

    @property
    def spelling(self) -> Spelling:
        self._spelling = self._spelling or spell(self.raw, self.starts)
        return self._spelling

    @property
    def typed(self) -> list[str]:
        self._typed = self._typed or self.raw.strings()
        return self._typed

    def converted(self, convert: Convert) -> Stream:
        """A string for each token, which `convert` makes once for each distinct normal form."""
        words, offsets, spaced = self.spelling
        normalized = Spans(words.codes, offsets[:-1] + spaced, offsets[1:])
        return Stream(self.starts, self.size, self._tables.number_words(normalized, convert))

    def characters(self) -> Stream:
        words, offsets, _ = self.spelling
        codes = words.codes[: offsets[-1]]
        return Stream(offsets.take(self.starts), len(codes), self._tables.number_characters(codes))
