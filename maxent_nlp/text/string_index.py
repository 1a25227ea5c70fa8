"""A hash table from strings to their numbers, which a kernel can search without making any Python string."""

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import ALWAYS_COMPILED, INDEX, inlined, kernel
from maxent_nlp.runtime.prefetching import prefetch
from maxent_nlp.text.spans import Spans

FIRST_NUMBER = 2  # after BOS and EOS
_LONGEST_EXACT = 7  # ASCII strings up to this length have keys of their own, since 131⁷ < 2⁵⁴
_LEAST_ROOM = 4096
_AHEAD = 8


class StringIndex:
    """String n is codes[bounds[n]:bounds[n+1]]. Threads may search together, but not while one adds."""

    def __init__(self, strings: Spans) -> None:
        self._reserve(len(strings.starts), len(strings.codes))
        self.find(strings, adding=True)

    def _reserve(self, n_strings: int, n_codes: int) -> None:
        bits = (2 * max(n_strings, _LEAST_ROOM)).bit_length()
        self._slots, self._keys = np.zeros(1 << bits, np.int32), np.zeros(1 << bits - 1, np.int64)
        self._bounds = np.zeros(len(self._keys) + 1, np.int64)
        self._codes = np.empty(2 * n_codes + 8 * len(self._keys), np.int32)
        self.size = FIRST_NUMBER

    def tables(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The first arguments of `find_strings`, without their room to grow."""
        return (
            self._slots,
            self._keys[: self.size],
            self._bounds[: self.size + 1],
            self._codes[: self._bounds[self.size]],
        )

    def since(self, number: int) -> Spans:
        return Spans(self._codes, self._bounds[number : self.size], self._bounds[number + 1 : self.size + 1])

    def find(self, spans: Spans, adding: bool = False) -> Ints:
        """Each string's number or -1, followed by 0 and 1 for the edges."""
        numbers, keys, done = np.empty(len(spans.starts) + 2, np.int64), np.empty(len(spans.starts), np.int64), 0
        while True:
            size, done = find_strings(
                self._slots, self._keys, self._bounds, self._codes, self.size, adding,
                *spans, done, keys, numbers, work=ALWAYS_COMPILED,
            )  # fmt: skip
            if adding:
                self.size = size
            if done == len(keys):
                return numbers
            known = self.since(FIRST_NUMBER)
            self._reserve(2 * size, int(self._bounds[size] + spans.stops[done] - spans.starts[done]))
            self.find(known, adding=True)


@inlined
def _home(key: int, mask: int) -> int:
    return ((key >> 28) * 1640531527 + (key & 0xFFFFFFF) * 1779033703) >> 24 & mask & INDEX


@kernel
def find_strings(
    slots: Ints, keys: Ints, bounds: Ints, stored: Ints, size: int, adding: bool,
    codes: Ints, starts: Ints, stops: Ints, first: int, wanted: Array, numbers: Ints,
) -> tuple[int, int]:  # fmt: skip
    """Returns the table's size and the string it stopped at, which is not the last if the table must be enlarged.

    Hashing comes first, in a loop of its own, so that the look-ups' cache misses overlap. An odd key may be shared.
    """
    mask = len(slots) - 1
    for k in range(0 if first == 0 else len(starts), len(starts)):
        key = widest = 0
        for at in range(starts[k] & INDEX, stops[k]):
            code = codes[at] + 1
            key = (key * 131 + (code if code <= 128 else code * 1640531527)) & (1 << 54) - 1
            widest = max(widest, code)
        wanted[k] = 2 * key + ((widest > 128) | (stops[k] - starts[k] > _LONGEST_EXACT))
        prefetch(slots, _home(wanted[k], mask))
    for k in range(first & INDEX, len(starts)):
        key, start, length = wanted[k], starts[k] & INDEX, stops[k] - starts[k]
        ahead = slots[_home(wanted[min(k + _AHEAD, len(starts) - 1)], mask)]
        prefetch(keys, ahead)
        prefetch(bounds, ahead)
        slot = _home(key, mask)
        number = slots[slot & INDEX] & INDEX
        while number != 0:
            if keys[number] == key:
                if key & 1 == 0:
                    break
                own, step = bounds[number] & INDEX, 0
                if bounds[number + 1] - own == length:
                    while step < length and stored[own + step] == codes[start + step]:
                        step += 1
                    if step == length:
                        break
            slot = slot + 1 & mask
            number = slots[slot & INDEX] & INDEX
        if number == 0 and adding and length >= 0:
            if size == len(keys) or bounds[size] + length > len(stored):
                return size, k
            for step in range(length):
                stored[bounds[size] + step] = codes[start + step]
            slots[slot], keys[size], bounds[size + 1] = size, key, bounds[size] + length
            number, size = size, size + 1
        numbers[k] = number if number != 0 and length >= 0 else -1
    numbers[len(starts)], numbers[len(starts) + 1] = 0, 1
    return size, len(starts)
