"""The strings of a batch in order: its tokens, its characters, or a column."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.unicode import from_code_points
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.spelling import Spelling, normalize_tokens
from maxent_nlp.text.strings import Beyond, Derived, Strings
from maxent_nlp.text.symbols import Symbols

_FEW_WORDS = 200  # for which a dictionary is quicker than a kernel


class Stream:
    """Strings end to end, then BOS and EOS at `size` and `size + 1`. Text t has positions starts[t]:starts[t+1]."""

    def __init__(self, starts: Ints, size: int, distinct: tuple[Strings, Ints] | None) -> None:
        self.starts, self.size, self._distinct = starts, size, distinct

    @staticmethod
    def of(strings: Sequence[str], starts: Ints) -> "Stream":
        numbers: dict[str, int] = defaultdict(count(len(Beyond)).__next__)
        ids = np.fromiter(
            chain(map(numbers.__getitem__, strings), range(len(Beyond))), np.int32, len(strings) + len(Beyond)
        )
        return Stream(starts, len(strings), (Strings(list(numbers)), ids))

    def distinct(self) -> tuple[Strings, Ints]:
        """A table that holds the strings, and the id in it of each position."""
        assert self._distinct
        return self._distinct

    def values(self, derived: Derived) -> Array:
        """The value at each position, edges included."""
        table, ids = self.distinct()
        return table.array(derived).take(ids)

    def lengths(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]


class DistinctWords:
    """The tokens that batches have needed as strings so far. Threads may share them."""

    def __init__(self) -> None:
        self._symbols, self.table = Symbols(growing=True), Strings()

    def number(self, words: Spans, typed: list[str] | None) -> tuple[Strings, Ints]:
        is_few = typed is not None and len(typed) <= _FEW_WORDS
        ids = np.array(self._symbols.add([*(typed or ()), *Beyond])) if is_few else self._symbols.encode_spans(words)
        with self.table.lock:
            self.table.add(self._symbols.values(len(self.table.strings)))
        return self.table, ids


class Words(Stream):
    """Tokens as spans of their text. They become Python strings only if a template has to run Python on them."""

    def __init__(self, raw: Spans, starts: Ints, known: DistinctWords, typed: list[str] | None = None) -> None:
        super().__init__(starts, len(raw.starts), None)
        self.raw, self._known = raw, known
        self._spelling: Spelling | None = None
        self._typed = typed

    def distinct(self) -> tuple[Strings, Ints]:
        self._distinct = self._distinct or self._known.number(self.raw, self._typed)
        return self._distinct

    @property
    def spelling(self) -> Spelling:
        self._spelling = self._spelling or normalize_tokens(self.raw, self.starts)
        return self._spelling

    @property
    def typed(self) -> list[str]:
        self._typed = self._typed or self.raw.strings()
        return self._typed

    def characters(self) -> Stream:
        words, _, starts = self.spelling
        return Stream.of(from_code_points(words.codes[: starts[-1]]), starts)
