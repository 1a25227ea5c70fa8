"""The commonest tests, which compare a number at one position, and their conjunctions at every position at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from maxent_nlp.features.places import Index, Places, stream_of
from maxent_nlp.runtime.arrays import Array, Bools, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.text.streams import Stream
from maxent_nlp.text.tokens import Tokens

_MOST_CONJUNCTIONS = 32  # a batch holds all their results at once


@dataclass(frozen=True)
class Comparison:
    """Whether the value at a place equals `wanted` or, without `is_equal`, differs from it."""

    stream: Callable[[Tokens], Stream]
    values: Callable[[Stream], Array]  # whole numbers or booleans for every position, edges included
    index: Callable[[Places, Stream], Index]
    offset: int | None  # from i, if that is what `index` gives
    wanted: int = 0
    is_equal: bool = False

    def __call__(self, places: Places) -> Bools:
        stream = self.stream(places.tokens)
        values = self.values(stream)[self.index(places, stream)]
        return values == self.wanted if self.is_equal else values != self.wanted


class Conjunctions:
    """Over the words or the characters. One kernel call for all of them spares a lone text many small numpy calls."""

    def __init__(self, stream: str) -> None:
        self._stream, self._size = stream, 0
        self._rows: dict[tuple[Callable[[Tokens], Stream], Callable[[Stream], Array]], int] = {}
        self._terms = np.zeros((0, 5), np.int64)

    def add(self, parts: Sequence[Comparison]) -> Callable[[Tokens], Bools] | None:
        """Where they all hold; None if there is no more room. All are added before any batch is evaluated."""
        if self._size == _MOST_CONJUNCTIONS:
            return None
        number, rows = self._size, self._rows
        terms = [
            (number, rows.setdefault((part.stream, part.values), len(rows)), part.offset, part.wanted, part.is_equal)
            for part in parts
        ]
        self._terms, self._size = np.concatenate([self._terms, np.array(terms, np.int64)]), number + 1
        return lambda tokens: self._evaluate(tokens)[number]

    def _evaluate(self, tokens: Tokens) -> Bools:
        holds = tokens.words.cache.get(self)
        if holds is None:
            stream = stream_of(tokens, self._stream)
            values = np.concatenate([read(source(tokens)) for source, read in self._rows], dtype=np.int32)
            fails = np.zeros((self._size, stream.size), np.bool_)
            _conjoin(stream.starts, values, self._terms, fails, work=3 * len(self._terms) * stream.size)
            holds = tokens.words.cache[self] = ~fails
        return holds


@kernel
def _conjoin(starts: Ints, values: Ints, terms: Ints, fails: Bools) -> None:
    """A row of `terms`: the conjunction, a row of `values`, the offset, `wanted` and `is_equal`."""
    size = starts[len(starts) - 1]
    for term in range(len(terms)):
        own, row, offset = terms[term, 0] & INDEX, values[terms[term, 1] * (size + 2) :], terms[term, 2]
        wanted, is_equal = terms[term, 3], terms[term, 4] == 1
        for text in range(len(starts) - 1):
            start, end = starts[text] & INDEX, starts[text + 1]
            for at in range(start, end):
                place = size if at + offset < start else size + 1 if at + offset >= end else at + offset
                fails[own, at] |= (row[place & INDEX] == wanted) != is_equal
