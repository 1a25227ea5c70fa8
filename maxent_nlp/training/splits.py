"""Splits that are stratified, keep duplicate texts on one side, and do not depend on the order of the examples."""

import zlib
from collections.abc import Sequence
from itertools import chain

import numpy as np

from maxent_nlp.features.extractor import batch_bounds
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.text.normalize import code_points, compose, from_code_points
from maxent_nlp.text.tokens import Example

HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 5_000
# Wide spaces, curly quotes, dashes and ellipses, CJK punctuation (not 々 or 〇), and the full-width ASCII punctuation.
_WIDE_SPACE_AND_PUNCTUATION = (
    *((0xA0, 0xA0), (0xB7, 0xB7), (0x2000, 0x202F), (0x3000, 0x3003), (0x3008, 0x301F)),
    *((0xFF01, 0xFF0F), (0xFF1A, 0xFF20), (0xFF3B, 0xFF40), (0xFF5B, 0xFF65)),
)
_IS_IGNORED = np.zeros(0x110000, np.bool_)
_IS_IGNORED[:128] = [not chr(code).isalnum() for code in range(128)]
for _first, _last in _WIDE_SPACE_AND_PUNCTUATION:
    _IS_IGNORED[_first : _last + 1] = True


def fingerprints(examples: Sequence[Example]) -> Ints:
    """A hash of each example, shared by those that differ only in spacing, punctuation and ASCII case."""
    parts = (_plain(examples[bounds]) for bounds in batch_bounds(examples) if examples)
    # A CRC is linear; the multiplication makes the order of similar texts unrelated.
    return np.fromiter(map(zlib.crc32, chain.from_iterable(parts)), np.int64, len(examples)) * 1640531527 & 0xFFFFFFFF


def _plain(examples: Sequence[Example]) -> list[bytes]:
    texts = [*map(str, examples)]
    codes = code_points("\n".join(texts) + "\n")
    is_kept = ~_IS_IGNORED.take(codes)
    is_kept[np.cumsum([len(text) + 1 for text in texts]) - 1] = True
    return compose("NFC", from_code_points(codes[is_kept])).encode(errors="replace").lower().split(b"\n")[:-1]


def quantiles(prints: Ints, targets: Ints) -> Floats:
    """For each example, a number in (0, 1) that is spread evenly within each label and equal for duplicates."""
    order = np.lexsort((targets, prints))
    is_first = np.diff(prints[order], prepend=-1) != 0
    group = np.empty(len(prints), np.int64)
    group[order] = np.cumsum(is_first) - 1
    labels = targets[order[is_first]]  # a text that has several labels goes with the first
    sizes = np.bincount(labels)
    ranks = np.empty(len(labels))
    ranks[np.argsort(labels, kind="stable")] = np.arange(len(labels))
    return ((ranks - offsets(sizes)[labels] + 0.5) / sizes[labels])[group]


def hold_out(prints: Ints, targets: Ints) -> Bools:
    """About a fifth of each label. A label with one or two distinct texts keeps them for training."""
    return quantiles(prints, targets) > 1 - min(HELD_OUT_SHARE, MOST_HELD_OUT / len(targets))


def folds(prints: Ints, targets: Ints, n_folds: int) -> Ints:
    return (quantiles(prints, targets) * n_folds).astype(np.int64)
