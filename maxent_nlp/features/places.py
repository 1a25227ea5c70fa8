"""The places at which an expression is evaluated, and the positions that its indices and slices reach from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from maxent_nlp.arrays import Ints
from maxent_nlp.sparse import ranges
from maxent_nlp.templates.tree import Position, Slice
from maxent_nlp.text.streams import Stream
from maxent_nlp.text.tokens import Tokens

Index = Ints | slice
HERE = Position(True, 0)


class TooManyElements(Exception):
    """Slices reach more elements than the stated limit."""


class Places:
    """Place p lies in text `text[p]`, with i at position `at[p]` of its stream. Without an i, `at` is not used."""

    __slots__ = ("at", "cache", "elements", "is_whole", "text", "tokens")

    def __init__(self, tokens: Tokens, text: Ints, at: Ints, is_whole: bool = False) -> None:
        self.tokens, self.text, self.at = tokens, text, at
        self.is_whole = is_whole  # every position of the stream, in order
        self.elements: dict[Any, Ints] = {}  # within a slice: the position of the current element
        self.cache: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self.text)

    def take(self, chosen: Ints) -> "Places":
        places = Places(self.tokens, self.text.take(chosen), self.at.take(chosen))
        places.elements = {key: positions.take(chosen) for key, positions in self.elements.items()}
        return places

    def locate(self, stream: Stream, position: Position) -> Index:
        """An index into the stream's values; beyond a text's edge it points at BOS or EOS."""
        offset = position.offset
        if position.relative and offset == 0:
            return slice(0, -2) if self.is_whole else self.at
        key = position, id(stream.starts)
        index = self.cache.get(key)
        if index is None:
            start, end = self.bounds(stream)
            index = self.cache[key] = (self.at if position.relative else end if offset < 0 else start) + offset
            if offset < 0:
                index[index < start] = stream.size
            else:
                index[index >= end] = stream.size + 1
        return index

    def bounds(self, stream: Stream) -> tuple[Ints, Ints]:
        """Where each place's text starts and ends in the stream."""
        bounds = self.cache.get(id(stream.starts))
        if bounds is None:
            bounds = self.cache[id(stream.starts)] = stream.starts.take(self.text), stream.starts[1:].take(self.text)
        return bounds

    def room(self, stream: Stream) -> Ints:
        """The number of positions from i to the end of its text."""
        room = self.cache.get("room")
        if room is None:
            room = self.cache["room"] = self.bounds(stream)[1] - self.at
        return room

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


def every_position(tokens: Tokens, stream: Stream) -> Places:
    places = stream.cache.get("places")
    if places is None:
        text = np.arange(len(tokens)).repeat(stream.lengths())
        places = stream.cache["places"] = Places(tokens, text, np.arange(stream.size), is_whole=True)
    return places


def every_text(tokens: Tokens) -> Places:
    places = tokens.words.cache.get("texts")
    if places is None:
        text = np.arange(len(tokens))
        places = tokens.words.cache["texts"] = Places(tokens, text, text)
    return places


def stream_of(tokens: Tokens, name: str) -> Stream:
    """The stream whose positions index a value of this name."""
    return tokens.chars if name == "char" else tokens.words
