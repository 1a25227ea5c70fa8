"""Finding copies and near-copies of a text in linear time, so that a split can keep them on one side.

A near-copy shares most of its runs of four letters with another text, as after adding "RT " or a ticket number. That
share is estimated by one-permutation MinHash, and only texts that agree on a whole band of their minima are compared.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.data.batches import batch_bounds
from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.runtime.unicode import code_points, compose, from_code_points
from maxent_nlp.text.examples import Example, content_of

_BINS, _BAND = 32, 3
_LEAST_AGREEING_BINS = 22
_EMPTY = 0xFFFF
_LEAST_RUNS = 4  # a shorter text is a copy only if it is exact
# More similar texts than this are a form letter or a shared signature. They are not copies of one example.
_LARGEST_GROUP, _LARGEST_SHARE = 20, 0.02

# Wide spaces, curly quotes, dashes and ellipses, CJK punctuation (not 々 or 〇), and the full-width ASCII punctuation.
_WIDE_SPACE_AND_PUNCTUATION = (
    *((0xA0, 0xA0), (0xB7, 0xB7), (0x2000, 0x202F), (0x3000, 0x3003), (0x3008, 0x301F)),
    *((0xFF01, 0xFF0F), (0xFF1A, 0xFF20), (0xFF3B, 0xFF40), (0xFF5B, 0xFF65)),
)
_IS_IGNORED = np.zeros(0x110000, np.bool_)
_IS_IGNORED[:128] = [not chr(code).isalnum() for code in range(128)]
for _first, _last in _WIDE_SPACE_AND_PUNCTUATION:
    _IS_IGNORED[_first : _last + 1] = True


class MinHashSignatures(NamedTuple):
    """What is kept of each example to compare it with others."""

    fingerprints: Ints  # shared by those that differ only in spacing, punctuation and ASCII case
    minima: Array  # uint16 (n_examples, bins); all _EMPTY for a very short text, or a row of a table

    @staticmethod
    def of(examples: Sequence[Example]) -> "MinHashSignatures":
        return MinHashSignatures.join([*thread_map(lambda bounds: _sketch(examples[bounds]), batch_bounds(examples))])

    @staticmethod
    def join(parts: "Sequence[MinHashSignatures]") -> "MinHashSignatures":
        return MinHashSignatures(*map(np.concatenate, zip(*parts, strict=True)))

    def groups(self) -> Ints:
        """For each example, the least fingerprint among its copies and near-copies. The order plays no part."""
        distinct, firsts, numbers = np.unique(self.fingerprints, return_index=True, return_inverse=True)
        roots, slots = np.arange(len(distinct)), np.zeros(1 << (2 * len(distinct)).bit_length(), np.int32)
        _link(self.minima[firsts], slots, roots, work=4 * _BINS * len(roots))
        is_too_large = np.bincount(roots, minlength=1)[roots] > max(_LARGEST_GROUP, _LARGEST_SHARE * len(roots))
        return np.where(is_too_large, distinct, distinct[roots])[numbers]


def _sketch(examples: Sequence[Example]) -> MinHashSignatures:
    contents = [e if type(e) is str else content_of(e) or str(e) for e in examples]
    texts = [content if isinstance(content, str) else " ".join(content) for content in contents]
    codes = code_points("\n".join([*texts, ""]))
    is_kept = ~_IS_IGNORED.take(codes)
    is_kept[np.cumsum([len(text) + 1 for text in texts], dtype=int) - 1] = True
    plain = compose("NFC", from_code_points(codes[is_kept]))
    lines = plain.encode(errors="replace").lower().split(b"\n")[:-1]
    # A CRC is linear; the multiplication makes the order of similar texts unrelated.
    fingerprints = np.fromiter(map(zlib.crc32, lines), np.int64, len(lines)) * 1640531527 & 0xFFFFFFFF
    minima = np.full((len(lines), _BINS), _EMPTY, np.uint16)
    _min_hash(code_points(plain), minima, work=6 * len(plain))
    minima[[n for n, e in enumerate(examples) if type(e) is dict and not content_of(e)]] = _EMPTY
    return MinHashSignatures(fingerprints, minima)


@inlined
def _mix(key: int) -> int:
    """32 well-mixed bits of a key under 2⁵⁶."""
    mixed = (key >> 28) * 1640531527 + (key & 0xFFFFFFF) * 1779033703
    mixed = ((mixed ^ mixed >> 29) & 0xFFFFFFFF) * 1640531527
    return (mixed ^ mixed >> 31) & 0xFFFFFFFF


@kernel
def _min_hash(codes: Ints, minima: Array) -> None:
    """Each text ends in a line break. A Chinese character counts as two letters, and a whole number as one."""
    text = run = length = number = 0
    for code in codes:
        if 48 <= code <= 57:
            number = number * 11 + code & 0x3FFF | 1
            continue
        for turn in range(0 if number else 1, 1 if code == 10 else 3 if code > 0x2E7F else 2):
            letter = number if turn == 0 else code | 32 if code < 128 else code & 0x3FFF
            run, length = (run & 0x3FFFFFFFFFF) << 14 | letter, length + 1
            if length >= 4:
                mixed = _mix(run)
                minima[text, mixed >> 27] = min(minima[text, mixed >> 27], mixed >> 8 & 0x7FFF)
        number = 0
        if code == 10:
            for turn in range(2 * _BINS):  # an empty bin takes the minimum before it
                if length < 3 + _LEAST_RUNS:
                    minima[text, turn % _BINS] = _EMPTY
                elif minima[text, turn % _BINS] == _EMPTY:
                    minima[text, turn % _BINS] = minima[text, (turn + _BINS - 1) % _BINS]
            text, run, length = text + 1, 0, 0


@inlined
def _root(roots: Ints, node: int) -> int:
    while roots[node] != node:
        roots[node] = roots[roots[node]]
        node = roots[node]
    return node


@inlined
def _band_key(minima: Array, text: int, band: int) -> int:
    """Its bins lie apart, since neighbours may hold one minimum."""
    key = 0
    for step in range(_BAND):
        key = key << 16 | minima[text, band + step * (_BINS // _BAND)]
    return key


@kernel
def _link(minima: Array, slots: Ints, roots: Ints) -> None:
    """Band by band, compare each text with the first that has the same key. `roots` ends as each group's first."""
    for band in range(_BINS // _BAND):
        for slot in range(len(slots)):
            slots[slot] = -1
        for text in range(len(roots)):
            if minima[text, 0] == _EMPTY:
                continue
            key = _band_key(minima, text, band)
            slot = _mix(key) & len(slots) - 1
            while slots[slot] >= 0 and _band_key(minima, slots[slot] & INDEX, band) != key:
                slot = slot + 1 & len(slots) - 1
            if slots[slot] < 0:
                slots[slot] = text
                continue
            agreeing = 0
            for k in range(_BINS):
                agreeing += minima[text, k] == minima[slots[slot], k]
            if agreeing >= _LEAST_AGREEING_BINS:
                own, other = _root(roots, text), _root(roots, slots[slot])
                roots[max(own, other)] = min(own, other)
    for text in range(len(roots)):
        roots[text] = roots[roots[text]]
