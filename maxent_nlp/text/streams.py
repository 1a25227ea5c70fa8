"""Streams, which hold the strings of a batch in order: its tokens, its characters, or a column."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.unicode import from_code_points
from maxent_nlp.text.normalized_tokens import NormalizedTokens, normalize_tokens
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.splitting import supplied_spans
from maxent_nlp.text.strings import N_EDGES, StringFunction, StringTable, TextEdge
from maxent_nlp.text.symbols import Symbols

_FEW_WORDS = 200  # so few are looked up faster as Python strings than by a kernel
_EDGES = tuple(TextEdge)


class Stream:
    """The strings of all texts end to end, followed by BOS at position `size` and EOS at `size + 1`.

    Example t has the positions `starts[t]:starts[t + 1]`. It has `n_fields` texts, and `field_starts` is the same for
    those, counted over the whole batch.
    """

    def __init__(
        self, field_starts: Ints, size: int, distinct: tuple[StringTable, Ints] | None, n_fields: int = 1
    ) -> None:
        self.field_starts = field_starts
        self.n_fields = n_fields
        self.starts = field_starts if n_fields == 1 else field_starts[::n_fields].copy()
        self.size = size
        self._distinct = distinct

    @staticmethod
    def of(strings: Sequence[str], field_starts: Ints, n_fields: int = 1) -> "Stream":
        """Make a stream from Python strings."""
        id_of: dict[str, int] = defaultdict(count(N_EDGES).__next__)  # a new string gets the next id
        ids_then_edges = chain(map(id_of.__getitem__, strings), range(N_EDGES))
        ids = np.fromiter(ids_then_edges, np.int32, len(strings) + N_EDGES)
        return Stream(field_starts, len(strings), (StringTable(list(id_of)), ids), n_fields)

    def distinct(self) -> tuple[StringTable, Ints]:
        """Return a table that holds the distinct strings, and the id in that table of the string at each position."""
        assert self._distinct
        return self._distinct

    def values(self, function: StringFunction) -> Array:
        """Return the function's value at each position, including BOS and EOS."""
        table, ids = self.distinct()
        return table.array(function).take(ids)

    def lengths(self) -> Ints:
        """Return the number of positions in each text."""
        return self.starts[1:] - self.starts[:-1]


class DistinctWords:
    """The tokens that batches have needed as Python strings so far. Threads may share it.

    It outlives a batch, so that a value such as a stem is not computed again for the next one.
    """

    def __init__(self) -> None:
        self._symbols = Symbols(growing=True)
        self.table = StringTable()

    def add(self, words: "Words") -> tuple[StringTable, Ints]:
        """Add a batch's tokens, and return what `Stream.distinct` does."""
        if words.size <= _FEW_WORDS:
            ids = np.array(self._symbols.encode([*words.raw_strings, *_EDGES]))
        else:
            ids = self._symbols.encode_spans(words.raw)
        with self.table.lock:
            self.table.add(self._symbols.values(first=len(self.table.strings)))
        return self.table, ids


class Words(Stream):
    """The stream of tokens: spans of their text, or the strings that the caller supplied.

    Kernels read the spans and Python reads the strings. Either is made from the other on first use.
    """

    def __init__(
        self, tokens: Spans | list[str], field_starts: Ints, distinct_words: DistinctWords, n_fields: int = 1
    ) -> None:
        super().__init__(field_starts, int(field_starts[-1]), distinct=None, n_fields=n_fields)
        self._raw = tokens if isinstance(tokens, Spans) else None
        self._strings = None if isinstance(tokens, Spans) else tokens
        self._distinct_words = distinct_words
        self._normalized: NormalizedTokens | None = None

    def distinct(self) -> tuple[StringTable, Ints]:
        if self._distinct is None:
            self._distinct = self._distinct_words.add(self)
        return self._distinct

    @property
    def raw(self) -> Spans:
        """Return the raw tokens as spans of one text."""
        if self._raw is None:
            self._raw = supplied_spans(self.raw_strings)
        return self._raw

    @property
    def normalized(self) -> NormalizedTokens:
        """Return the tokens in their normal form, which is computed on first use."""
        if self._normalized is None:
            self._normalized = normalize_tokens(self.raw, self.field_starts)
        return self._normalized

    @property
    def raw_strings(self) -> list[str]:
        """Return the raw tokens as Python strings."""
        if self._strings is None:
            self._strings = self.raw.strings()
        return self._strings

    def characters(self) -> Stream:
        """Return the stream of the normalised texts' characters."""
        words, _, text_starts = self.normalized
        return Stream.of(from_code_points(words.codes[: text_starts[-1]]), text_starts, self.n_fields)
