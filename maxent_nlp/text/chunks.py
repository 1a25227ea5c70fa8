"""Text to numbers with no Python object for each word: distinct runs of characters are defined once, and looked up."""

import threading
from collections.abc import Callable

import numpy as np

from maxent_nlp.arrays import Array, Ints
from maxent_nlp.kernels import INDEX, kernel
from maxent_nlp.text.normalize import HAN_RANGES
from maxent_nlp.text.trie import Trie
from maxent_nlp.text.trie_kernels import HAN, SPACE, find_chunks

CLASSES = np.zeros(0x110000, np.uint8)  # by code point
CLASSES[[code for code in range(0x3001) if chr(code).isspace()]] = SPACE
for _low, _high in HAN_RANGES:
    CLASSES[_low : _high + 1] = HAN
NO_MARKS = np.zeros(0, np.int32)
_MOST_NODES = 2_000_000  # past this the table starts afresh

# From new chunks, and whether each follows no space: how many numbers each stands for, and all those numbers.
Define = Callable[[list[str], list[int]], tuple[Ints, Ints]]


class Chunks:
    """Threads may share one. A chunk stands for no more numbers than it has characters."""

    def __init__(self, define: Define, by_script: bool) -> None:
        self._define, self._by_script = define, by_script
        self._lock = threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._trie, self._chunk_of, self._n_chunks = Trie(), np.zeros(1, np.int32), 0
        self._bounds, self._numbers = np.zeros(1, np.int64), np.zeros(0, np.int32)

    def numbers(self, text: str, characters: Ints, text_starts: Ints, marks: Array = NO_MARKS) -> tuple[Ints, Ints]:
        """What the texts' chunks stand for, end to end and followed by 0 and 1; and where each text's begin."""
        starts, chunks = np.zeros(len(text_starts), np.int64), np.empty(len(characters), np.int32)
        with self._lock:
            try:
                self._find(text, characters, text_starts, marks, starts, chunks)
            except BaseException:  # an interrupt would leave chunks numbered but not defined
                self._forget()
                raise
            bounds, numbers = self._bounds, self._numbers
        out = np.empty(len(characters) + 2, np.int32)
        return out[: _expand(chunks, bounds, numbers, starts, out, work=2 * len(characters))], starts

    def _find(self, text: str, characters: Ints, text_starts: Ints, marks: Array, starts: Ints, chunks: Ints) -> None:
        if self._trie.size > _MOST_NODES:
            self._forget()
        trie, n_known, done, new = self._trie, self._n_chunks, 0, np.empty((len(characters), 3), np.int32)
        while True:
            trie.size, self._n_chunks, done = find_chunks(
                trie.keys, trie.slots, trie.shift, trie.size, self._chunk_of, self._n_chunks,
                characters, CLASSES, self._by_script, marks, text_starts, done, starts, chunks, new, n_known,
                work=15 * len(characters),
            )  # fmt: skip
            if done == len(text_starts) - 1:
                break
            trie.reserve(max(2 * trie.size, len(characters) // 8) + int(text_starts[done + 1] - text_starts[done]) + 1)
            self._chunk_of = _with_room(self._chunk_of, len(trie.keys))
        if self._n_chunks > n_known:
            begins, ends, joined = new[: self._n_chunks - n_known].T.tolist()
            lengths, numbers = self._define([text[begin:end] for begin, end in zip(begins, ends, strict=True)], joined)
            used = self._bounds[n_known]
            self._bounds = _with_room(self._bounds, self._n_chunks + 1)
            self._numbers = _with_room(self._numbers, used + len(numbers))
            self._bounds[n_known + 1 : self._n_chunks + 1] = used + lengths.cumsum()
            self._numbers[used : used + len(numbers)] = numbers


def _with_room(array: Array, length: int) -> Array:
    if length <= len(array):
        return array
    larger = np.zeros(2 * length, array.dtype)
    larger[: len(array)] = array
    return larger


@kernel
def _expand(chunks: Ints, bounds: Ints, numbers: Ints, starts: Ints, out: Ints) -> int:
    """`starts` counts chunks on the way in, and numbers on the way out."""
    size = first = 0
    for text in range(1, len(starts)):
        for at in range(first, starts[text]):
            chunk = chunks[at] & INDEX
            for entry in range(bounds[chunk] & INDEX, bounds[chunk + 1]):
                out[size] = numbers[entry]
                size += 1
        first, starts[text] = starts[text], size
    out[size], out[size + 1] = 0, 1
    return size + 2
