"""An input that is read once, but whose start can be looked at beforehand."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import count, islice
from typing import Any, TypeVar

from maxent_nlp.corpus.decoding import PathLike, is_pipe, source_name, text_blocks, tidied

Loaded = TypeVar("Loaded")

SAMPLE_SIZE = 1000  # the lines or rows from which a schema is guessed
_MOST_SAMPLE_BLOCKS = 4


class Source:
    """A file, a folder or standard input. With `eager`, nothing waits for more of a pipe than has arrived."""

    def __init__(self, path: PathLike, encoding: str | None = None, *, eager: bool = False) -> None:
        self.path, self.encoding, self.name = path, encoding, source_name(path)
        self.suffix = os.path.splitext(self.name.lower().removesuffix(".gz"))[1]
        self.is_folder = path != "-" and os.path.isdir(path)
        self.sample_blocks = 1 if eager and is_pipe(path) else _MOST_SAMPLE_BLOCKS
        self._unread = text_blocks(path, encoding, is_live=self.sample_blocks == 1)
        self._peeked: list[str] = []
        self._is_peeking = False
        self._loaded: dict[object, Any] = {}

    @contextmanager
    def peeking(self, keeps: bool = True) -> Iterator[None]:
        """Keep whatever is read meanwhile, so that `batches` begins at the first line again."""
        was_peeking, self._is_peeking = self._is_peeking, keeps
        try:
            yield
        finally:
            self._is_peeking = was_peeking

    def batches(self, verbatim: bool = False) -> Iterator[tuple[range, list[str]]]:
        """Yield the lines in batches, with their numbers. With `verbatim`, they keep their carriage returns."""
        number = 1
        for block in self._blocks():
            text = block.removeprefix("\ufeff" if number == 1 else "") if verbatim and "\n" in block else tidied(block)
            lines = text.removesuffix("\n").split("\n")  # str.splitlines would also break at U+2028 and the like
            yield range(number, number + len(lines)), lines
            number += len(lines)

    @cached_property
    def first_lines(self) -> list[str]:
        """The lines of as many blocks as it takes to fill a sample."""
        lines: list[str] = []
        with self.peeking():
            for _, batch in islice(self.batches(), self.sample_blocks):
                lines += batch
                if len(lines) >= SAMPLE_SIZE:
                    break
        return lines

    @cached_property
    def head(self) -> list[str]:
        """The lines from which to guess, blank ones included."""
        return self.first_lines[:SAMPLE_SIZE]

    @cached_property
    def sample(self) -> list[str]:
        """The lines from which to guess that are not blank."""
        return list(filter(str.strip, self.head))

    def load_once(self, load: Callable[..., Loaded], *arguments: object) -> Loaded:
        """Return `load(self, *arguments)`, so that guessing and reading share what has to be loaded whole."""
        if (key := (load, *arguments)) not in self._loaded:
            self._loaded[key] = load(self, *arguments)
        return self._loaded[key]

    def _blocks(self) -> Iterator[str]:
        for number in count():
            if number < len(self._peeked):
                yield self._peeked[number]
            elif (block := next(self._unread, None)) is None:
                return
            else:
                if self._is_peeking:
                    self._peeked.append(block)
                yield block
