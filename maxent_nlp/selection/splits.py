"""Splits that are stratified, keep duplicate texts on one side, and do not depend on the order of the examples."""

import re
import zlib
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from maxent_nlp.arrays import Bools, Floats, Ints
from maxent_nlp.sparse import offsets
from maxent_nlp.text.tokens import Example

HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 5_000
_SPACE_AND_PUNCTUATION = bytes(code for code in range(128) if not chr(code).isalnum())
# Wide spaces, curly quotes, dashes and ellipses, CJK punctuation (not 々 or 〇), and the full-width ASCII punctuation.
_WIDE_SPACE_AND_PUNCTUATION = re.compile(
    "[\xa0\xb7\u2000-\u202f\u3000-\u3003\u3008-\u301f\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65]"
)


def fingerprints(examples: Sequence[Example]) -> Ints:
    """A hash of each example, shared by those that differ only in spacing, punctuation and ASCII case."""
    texts = (example if type(example) is str else str(example) for example in examples)
    texts = (text if text.isascii() else normalize("NFC", _WIDE_SPACE_AND_PUNCTUATION.sub("", text)) for text in texts)
    plain = (text.encode(errors="replace").lower().translate(None, _SPACE_AND_PUNCTUATION) for text in texts)
    # A CRC is linear; the multiplication makes the order of similar texts unrelated.
    return np.fromiter(map(zlib.crc32, plain), np.int64, len(examples)) * 1640531527 & 0xFFFFFFFF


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
