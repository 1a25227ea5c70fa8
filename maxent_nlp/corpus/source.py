"""An input that is read once, but whose first lines can be looked at beforehand."""

import os
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from maxent_nlp.corpus.decoding import PathLike, is_pipe, source_name, text_blocks, tidied

SAMPLE_SIZE = 1000  # the lines or rows from which a format and its layout are decided


class Source:
    """With `eager`, nothing waits for more of a pipe than has already arrived."""

    def __init__(self, path: PathLike, encoding: str | None = None, *, eager: bool = False) -> None:
        self.path = path
        self.encoding = encoding
        self.eager = eager
        self.name = source_name(path)
        self.suffix = os.path.splitext(self.name.lower().removesuffix(".gz"))[1]
        self._blocks = map(_split_lines, map(tidied, text_blocks(path, encoding, is_live=eager and is_pipe(path))))

    @cached_property
    def _first_block(self) -> list[str]:
        return next(self._blocks, [])

    @cached_property
    def head(self) -> list[str]:
        """The first lines, blank ones included."""
        return self._first_block[:SAMPLE_SIZE]

    @cached_property
    def sample(self) -> list[str]:
        """The first lines that are not blank."""
        return list(filter(str.strip, self.head))

    def batches(self) -> Iterator[tuple[range, list[str]]]:
        """All the lines, in batches, with their numbers."""
        number = 1
        for lines in chain([self._first_block], self._blocks):
            if lines:
                yield range(number, number + len(lines)), lines
                number += len(lines)


def open_input(path: PathLike | Source, encoding: str | None = None) -> Source:
    """Open the input of `predict`. The result stands in for the path, so a pipe can be examined and then read."""
    return path if isinstance(path, Source) else Source(path, encoding, eager=True)


def _split_lines(block: str) -> list[str]:
    lines = block.split("\n")  # str.splitlines would also break at U+2028, form feeds and the like
    if not lines[-1]:
        lines.pop()
    return lines
