"""The places at which an expression is evaluated, and the positions that its indices and slices reach from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.sparse import ranges
from maxent_nlp.templates.tree import Position, Slice
from maxent_nlp.text.streams import Stream
from maxent_nlp.text.tokens import Tokens

Index = Ints | slice
HERE = Position(True, 0)
_WITHOUT_EDGES = slice(0, -2)


class TooManyElements(Exception):
    """Slices reach more elements than the stated limit."""


class Places:
    """Place p lies in text `text[p]`, with i at position `at[p]` of its stream. Without an i, `at` is not used."""

    __slots__ = ("at", "cache", "elements", "size", "text", "tokens")

    def __init__(self, tokens: Tokens, text: Ints, at: Ints) -> None:
        self.tokens, self.text, self.at, self.size = tokens, text, at, len(text)
        self.elements: dict[Any, Ints] = {}  # within a slice: the position of the current element
        self.cache: dict[Any, Any] = {}

    def __len__(self) -> int:
        return self.size

    def take(self, chosen: Ints) -> "Places":
        places = Places(self.tokens, self.text.take(chosen), self.at.take(chosen))
        places.elements = {key: positions.take(chosen) for key, positions in self.elements.items()}
        return places

    def locate(self, stream: Stream, position: Position) -> Index:
        """An index into the stream's values; beyond a text's edge it points at BOS or EOS."""
        offset = position.offset
        if position.relative and offset == 0:
            return self._here()
        key = offset, position.relative, id(stream.starts)
        index = self.cache.get(key)
        if index is None:
            index = self.cache[key] = np.empty(self.size, np.int64)
            _locate(stream.starts, self.text, self.at, position.relative, offset, index, work=4 * self.size)
        return index

    def _here(self) -> Index:
        return self.at

    def bounds(self, stream: Stream) -> tuple[Ints, Ints]:
        """Where each place's text starts and ends in the stream."""
        bounds = self.cache.get(id(stream.starts))
        if bounds is None:
            bounds = self.cache[id(stream.starts)] = stream.starts.take(self.text), stream.starts[1:].take(self.text)
        return bounds

    def line_up(self, stream: Stream, slices: Sequence[Slice]) -> tuple[list[Ints], Ints]:
        """The first position of each slice, and the number of elements for which all of them are within the text."""
        start, end = self.bounds(stream)

        def edge(position: Position | None, default: Ints) -> Ints:
            if position is None:
                return default
            if position.relative:
                return self.at + position.offset
            return start + position.offset if position.offset >= 0 else np.maximum(start, end + position.offset)

        firsts = [edge(part.start, start) for part in slices]
        skipped = np.maximum(start - np.minimum.reduce(firsts), 0)
        reach = [np.minimum(edge(part.stop, end), end) - first for part, first in zip(slices, firsts, strict=True)]
        return [first + skipped for first in firsts], np.maximum(np.minimum.reduce(reach) - skipped, 0)

    def expand(self, keys: Sequence[Any], firsts: Sequence[Ints], lengths: Ints) -> "tuple[Places, Ints, Ints]":
        """A place for each element of lined-up slices, the place each came from, and where each old place's begin."""
        begins, steps = ranges(np.zeros_like(lengths), lengths)
        owners = np.arange(len(self)).repeat(lengths)
        places = self.take(owners)
        places.elements |= {key: first.take(owners) + steps for key, first in zip(keys, firsts, strict=True)}
        return places, owners, begins


class _EveryPosition(Places):
    """All of a stream's positions, in order. Most templates never ask for `text` or `at`, so those wait."""

    def __init__(self, tokens: Tokens, stream: Stream) -> None:
        self.tokens, self.size, self._starts = tokens, stream.size, stream.starts
        self.elements, self.cache = {}, {}

    def __getattr__(self, name: str) -> Ints:
        if name not in ("text", "at"):
            raise AttributeError(name)
        self.text, self.at = np.empty(self.size, np.int64), np.arange(self.size)
        _number_texts(self._starts, self.text, work=self.size)
        return self.text if name == "text" else self.at

    def _here(self) -> Index:
        return _WITHOUT_EDGES


def every_position(tokens: Tokens, stream: Stream) -> Places:
    places = stream.cache.get("places")
    if places is None:
        places = stream.cache["places"] = _EveryPosition(tokens, stream)
    return places


def room(stream: Stream) -> Ints:
    """The number of positions from each to the end of its text."""
    found = stream.cache.get("room")
    if found is None:
        found = stream.cache["room"] = np.empty(stream.size, np.int32)
        _count_down(stream.starts, found, work=stream.size)
    return found


def every_text(tokens: Tokens) -> Places:
    places = tokens.words.cache.get("texts")
    if places is None:
        text = np.arange(len(tokens))
        places = tokens.words.cache["texts"] = Places(tokens, text, text)
    return places


def stream_of(tokens: Tokens, name: str) -> Stream:
    """The stream whose positions index a value of this name."""
    return tokens.chars if name == "char" else tokens.words


@kernel
def _number_texts(starts: Ints, texts: Ints) -> None:
    for text in range(len(starts) - 1):
        for at in range(starts[text] & INDEX, starts[text + 1]):
            texts[at] = text


@kernel
def _count_down(starts: Ints, room: Ints) -> None:
    for text in range(len(starts) - 1):
        for at in range(starts[text] & INDEX, starts[text + 1]):
            room[at] = starts[text + 1] - at


@kernel
def _locate(starts: Ints, texts: Ints, at: Ints, is_relative: bool, offset: int, index: Ints) -> None:
    size = starts[len(starts) - 1]
    for place in range(len(index)):
        start, end = starts[texts[place] & INDEX], starts[texts[place] + 1 & INDEX]
        position = (at[place] if is_relative else end if offset < 0 else start) + offset
        index[place] = size if position < start else size + 1 if position >= end else position
