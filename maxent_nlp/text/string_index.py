"""A hash table from strings to their numbers, which a kernel can search without making any Python string.

A string's key is twice its hash, plus 1 if another string could have the same hash. So when two even keys are equal,
the characters need not be compared. The table uses open addressing with linear probing, and is at most half full.
"""

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel, runs_compiled
from maxent_nlp.runtime.prefetching import prefetch
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.strings import N_EDGES

_BOS, _EOS = 0, 1
_NOT_FOUND = -1

# The hash reads a string as a number in base 131, with each code point plus 1 as a digit.
_HASH_BASE = 131
_HASH_MASK = (1 << 54) - 1
_LARGEST_ASCII_DIGIT = 128
_LONGEST_EXACT = 7  # no two ASCII strings up to this length have the same hash, since 131⁷ < 2⁵⁴
_SCRAMBLE_HIGH, _SCRAMBLE_LOW = 1640531527, 1779033703  # large odd multipliers that spread bits

_MIN_CAPACITY = 4096  # strings
_SPARE_CODES_PER_STRING = 8
_PREFETCH_DISTANCE = 8  # strings


def is_index_faster() -> bool:
    """Tell whether an index is now faster than a dictionary. It is not while the interpreter would search it."""
    return find_strings.is_loaded or runs_compiled()


class StringIndex:
    """Strings, numbered in order of arrival. Threads may search together, but not while one of them adds strings."""

    def __init__(self, strings: Spans) -> None:
        self._reset(len(strings.starts), len(strings.codes))
        self.find(strings, adding=True)

    def _reset(self, n_strings: int, n_codes: int) -> None:
        """Empty the table, and make room for at least this many strings and code points."""
        n_slots = 1 << (2 * max(n_strings, _MIN_CAPACITY)).bit_length()
        capacity = n_slots // 2
        self._slots = np.zeros(n_slots, np.int32)  # a string's number, or 0 if the slot is empty
        self._keys = np.zeros(capacity, np.int64)  # by number
        self._bounds = np.zeros(capacity + 1, np.int64)  # string n is codes[bounds[n]:bounds[n + 1]]
        self._codes = np.empty(2 * n_codes + _SPARE_CODES_PER_STRING * capacity, np.int32)
        self.size = N_EDGES

    def tables(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Return the first arguments of `find_strings`, without their room to grow."""
        return (
            self._slots,
            self._keys[: self.size],
            self._bounds[: self.size + 1],
            self._codes[: self._bounds[self.size]],
        )

    def strings_from(self, first: int) -> Spans:
        """Return the strings whose numbers are `first` or higher."""
        return Spans(self._codes, self._bounds[first : self.size], self._bounds[first + 1 : self.size + 1])

    def find(self, spans: Spans, adding: bool = False) -> Ints:
        """Return each string's number, followed by those of BOS and EOS.

        An unknown string is added if `adding`, and otherwise gets -1. A missing value always gets -1.
        """
        n_strings = len(spans.starts)
        numbers = np.empty(n_strings + 2, np.int64)
        query_keys = np.empty(n_strings, np.int64)
        n_done = 0
        while True:
            size, n_done = find_strings(
                self._slots, self._keys, self._bounds, self._codes, self.size, adding,
                *spans, n_done, query_keys, numbers,
            )  # fmt: skip
            if adding:
                self.size = size
            if n_done == n_strings:
                return numbers
            self._grow(next_length=int(spans.stops[n_done] - spans.starts[n_done]))

    def _grow(self, next_length: int) -> None:
        """Move the strings to a larger table, which also has room for the string that did not fit."""
        strings = self.strings_from(N_EDGES)
        self._reset(2 * self.size, int(self._bounds[self.size]) + next_length)
        self.find(strings, adding=True)


@kernel
def find_strings(
    slots: Ints, keys: Ints, bounds: Ints, stored_codes: Ints, size: int, adding: bool,
    codes: Ints, starts: Ints, stops: Ints, first: int, query_keys: Ints, numbers: Ints,
) -> tuple[int, int]:  # fmt: skip
    """Write the `numbers` of `StringIndex.find`, from string `first` on. Return the table's size and the strings done.

    It stops early if the table is full. The caller then enlarges the table, and calls again with the same `query_keys`.
    """
    mask = len(slots) - 1
    if first == 0:  # all keys are computed first, so that the cache misses of their slots overlap
        for k in range(len(starts)):
            hashed = largest_digit = 0
            for position in range(starts[k] & INDEX, stops[k]):
                digit = codes[position] + 1
                term = digit if digit <= _LARGEST_ASCII_DIGIT else digit * _SCRAMBLE_HIGH
                hashed = (hashed * _HASH_BASE + term) & _HASH_MASK
                largest_digit = max(largest_digit, digit)
            may_collide = (largest_digit > _LARGEST_ASCII_DIGIT) | (stops[k] - starts[k] > _LONGEST_EXACT)
            query_keys[k] = 2 * hashed + may_collide
            prefetch(slots, _first_slot(query_keys[k], mask))
    for k in range(first & INDEX, len(starts)):
        key = query_keys[k]
        is_exact = key & 1 == 0
        start = starts[k] & INDEX
        length = stops[k] - starts[k]  # negative for a missing value
        later_key = query_keys[min(k + _PREFETCH_DISTANCE, len(starts) - 1)]
        later_number = slots[_first_slot(later_key, mask)]
        prefetch(keys, later_number)
        prefetch(bounds, later_number)
        slot = _first_slot(key, mask)
        number = slots[slot & INDEX] & INDEX
        while number != 0:
            if keys[number] == key and (is_exact or _is_stored_as(number, bounds, stored_codes, codes, start, length)):
                break
            slot = (slot + 1) & mask
            number = slots[slot & INDEX] & INDEX
        if number == 0 and adding and length >= 0:
            if size == len(keys) or bounds[size] + length > len(stored_codes):
                return size, k
            number = size
            size += 1
            slots[slot] = number
            keys[number] = key
            _store_as(number, bounds, stored_codes, codes, start, length)
        numbers[k] = number if number != 0 and length >= 0 else _NOT_FOUND
    numbers[len(starts)], numbers[len(starts) + 1] = _BOS, _EOS
    return size, len(starts)


@inlined
def _first_slot(key: int, mask: int) -> int:
    """Return the slot at which the search for a key begins. The key is scrambled in halves, so nothing overflows."""
    high, low = key >> 28, key & 0xFFFFFFF
    return ((high * _SCRAMBLE_HIGH + low * _SCRAMBLE_LOW) >> 24) & mask & INDEX


@inlined
def _is_stored_as(number: int, bounds: Ints, stored_codes: Ints, codes: Ints, start: int, length: int) -> bool:
    """Tell whether the table's string `number` equals `codes[start : start + length]`."""
    stored_start = bounds[number & INDEX]
    if bounds[(number + 1) & INDEX] - stored_start != length:
        return False
    offset = 0
    while offset < length and stored_codes[(stored_start + offset) & INDEX] == codes[(start + offset) & INDEX]:
        offset += 1
    return offset == length


@inlined
def _store_as(number: int, bounds: Ints, stored_codes: Ints, codes: Ints, start: int, length: int) -> None:
    """Append `codes[start : start + length]` to the stored characters, as the table's string `number`."""
    for offset in range(length):
        stored_codes[bounds[number] + offset] = codes[(start & INDEX) + offset]
    bounds[number + 1] = bounds[number] + length
