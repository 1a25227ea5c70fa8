"""An input that is read once, but whose start can be looked at beforehand."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import count, islice
from typing import Any, TypeVar

from maxent_nlp.corpus.decoding import PathLike, is_pipe, normalize_line_ends, source_name, text_blocks

Loaded = TypeVar("Loaded")

SAMPLE_SIZE = 1000  # the lines or rows from which a schema is guessed
_MAX_SAMPLE_BLOCKS = 4


class Source:
    """A file, a folder or standard input. Its text arrives in blocks of whole lines, of a megabyte or so each.

    With `eager`, nothing waits for more of a pipe than has arrived.
    """

    def __init__(self, path: PathLike, encoding: str | None = None, *, eager: bool = False) -> None:
        self.path = path
        self.encoding = encoding
        self.name = source_name(path)
        self.suffix = os.path.splitext(self.name.lower().removesuffix(".gz"))[1]
        self.is_folder = path != "-" and os.path.isdir(path)
        is_live = eager and is_pipe(path)
        self.n_sample_blocks = 1 if is_live else _MAX_SAMPLE_BLOCKS
        self._unread = text_blocks(path, encoding, is_live=is_live)
        self._peeked: list[str] = []
        self._is_peeking = False
        self._loaded: dict[object, Any] = {}

    @contextmanager
    def peeking(self, keeps: bool = True) -> Iterator[None]:
        """Keep whatever is read inside the `with`, so that `batches` begins at the first line again.

        `keeps=False` turns that off for a while, inside an outer `with`.
        """
        was_peeking = self._is_peeking
        self._is_peeking = keeps
        try:
            yield
        finally:
            self._is_peeking = was_peeking

    def batches(self, verbatim: bool = False) -> Iterator[tuple[range, list[str]]]:
        """Yield the lines in batches, with their numbers. With `verbatim`, they keep their carriage returns."""
        number = 1
        for block in self._blocks():
            if verbatim and "\n" in block:
                text = block.removeprefix("\ufeff") if number == 1 else block
            else:
                text = normalize_line_ends(block)
            lines = text.removesuffix("\n").split("\n")  # str.splitlines would also break at U+2028 and the like
            yield range(number, number + len(lines)), lines
            number += len(lines)

    @cached_property
    def first_lines(self) -> list[str]:
        """The lines of as many blocks as it takes to fill a sample."""
        lines: list[str] = []
        with self.peeking():
            for _, batch in islice(self.batches(), self.n_sample_blocks):
                lines += batch
                if len(lines) >= SAMPLE_SIZE:
                    break
        return lines

    @cached_property
    def head(self) -> list[str]:
        """The first SAMPLE_SIZE lines, blank ones included."""
        return self.first_lines[:SAMPLE_SIZE]

    @cached_property
    def sample(self) -> list[str]:
        """The lines of `head` that are not blank. Most guesses look only at these."""
        return list(filter(str.strip, self.head))

    def load_once(self, load: Callable[..., Loaded], *arguments: object) -> Loaded:
        """Return `load(self, *arguments)` and cache it, so that sniffing and reading share what is loaded whole."""
        key = load, *arguments
        if key not in self._loaded:
            self._loaded[key] = load(self, *arguments)
        return self._loaded[key]

    def _blocks(self) -> Iterator[str]:
        """Yield the blocks that were kept while peeking, and then the rest."""
        for number in count():
            if number < len(self._peeked):
                yield self._peeked[number]
                continue
            block = next(self._unread, None)
            if block is None:
                return
            if self._is_peeking:
                self._peeked.append(block)
            yield block
