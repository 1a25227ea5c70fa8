"""Finding copies and near-copies of a text in linear time, so that a split can keep them on one side.

A near-copy shares most of its shingles, which are runs of four letters, with another text, as after adding "RT " or a
ticket number. That share is estimated by one-permutation MinHash: each shingle is hashed once, the hash chooses a
bin, and each bin keeps its least hash. Only texts that agree on a whole band of these minima are compared.

Examples with several texts, or an aspect, may share a text and yet not be copies. A split keeps those on one side too.
"""

import functools
import zlib
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from maxent_nlp.data.batches import batch_bounds
from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.runtime.unicode import code_points, from_code_points, normalize_unicode
from maxent_nlp.text.examples import Example, content_of, text_key
from maxent_nlp.text.text_rows import ONE_TEXT, TextRow, columns_of

_N_BINS = 32
_BINS_PER_BAND = 3
_N_BANDS = _N_BINS // _BINS_PER_BAND
_MIN_AGREEING_BINS = 22  # between near-copies
_BIN_SHIFT = 27  # the top 5 of a hash's 32 bits choose its bin
_MINIMUM_MASK = 0x7FFF  # a bin keeps 15 other bits of the hash, so that no minimum equals _EMPTY
_EMPTY = 0xFFFF

_SHINGLE_LETTERS = 4
_MIN_SHINGLES = 4  # a text with fewer is a copy only if it is exact
_MIN_LETTERS = _SHINGLE_LETTERS + _MIN_SHINGLES - 1
# A shingle is packed into one integer, with this many bits for each letter.
_LETTER_BITS = 14
_LETTER_MASK = (1 << _LETTER_BITS) - 1
_OVERLAP_MASK = (1 << (_SHINGLE_LETTERS - 1) * _LETTER_BITS) - 1  # the letters that the next shingle keeps

# Similar texts that pass both limits are a form letter or a shared signature. They are not copies of one example.
_MAX_GROUP_SIZE = 20
_MAX_GROUP_SHARE = 0.02

# Examples that are joined by the texts that they share may not make up more than this, or no split could be made.
_MAX_JOINED_SHARE = 0.1

_MULTIPLIER = 1640531527  # both are large and odd, so multiplying by them mixes bits
_SECOND_MULTIPLIER = 1779033703

_LINE_BREAK = ord("\n")
_ZERO, _NINE = ord("0"), ord("9")
_ASCII_LOWER_CASE_BIT = 32
_FIRST_NON_ASCII = 128
_FIRST_CJK = 0x2E80

# Wide spaces, curly quotes, dashes and ellipses, CJK punctuation (not 々 or 〇), and the full-width ASCII punctuation.
_WIDE_SPACE_AND_PUNCTUATION = (
    *((0xA0, 0xA0), (0xB7, 0xB7), (0x2000, 0x202F), (0x3000, 0x3003), (0x3008, 0x301F)),
    *((0xFF01, 0xFF0F), (0xFF1A, 0xFF20), (0xFF3B, 0xFF40), (0xFF5B, 0xFF65)),
)
_IS_IGNORED = np.zeros(0x110000, np.bool_)  # for each code point
_IS_IGNORED[:_FIRST_NON_ASCII] = [not chr(code).isalnum() for code in range(_FIRST_NON_ASCII)]
for _first, _last in _WIDE_SPACE_AND_PUNCTUATION:
    _IS_IGNORED[_first : _last + 1] = True


class MinHashSignatures(NamedTuple):
    """What is kept of each example to compare it with others."""

    fingerprints: Ints  # 32-bit hashes, shared by examples that differ only in spacing, punctuation and ASCII case
    minima: Array  # uint16, _N_BINS for each of an example's texts; all _EMPTY for a very short one, or a table's row
    # These have a column only for TextRows: the fingerprint of each text, which is 0 if it is blank; and of the aspect.
    texts: Ints
    aspects: Ints

    @staticmethod
    def of(examples: Sequence[Example]) -> "MinHashSignatures":
        """Compute the signatures of the examples, on every core."""
        batches = thread_map(lambda bounds: _batch_signatures(examples[bounds]), batch_bounds(examples))
        return MinHashSignatures.join(list(batches))

    @staticmethod
    def join(parts: "Sequence[MinHashSignatures]") -> "MinHashSignatures":
        """Concatenate the signatures of several lists of examples."""
        filled = [part for part in parts if len(part.fingerprints)] or parts  # an empty part has no columns
        return MinHashSignatures(*map(np.concatenate, zip(*filled, strict=True)))

    def copies(self) -> Ints:
        """Return a number for each example that its copies share. Their texts are all near, and the aspect is equal."""
        if not self.texts.size:
            return _near_copies(self.fingerprints, self.minima)
        return _combined(np.hstack([self._text_groups(), self.aspects]))

    def groups(self) -> Ints:
        """Return each example's group for a split, which has its copies and all that share a text with it, or nearly.

        The order of the examples plays no part. Where shared texts would join too many, only the first text counts.
        """
        if not self.texts.size:
            return self.copies()
        text_groups = self._text_groups()
        groups = _combined(text_groups)
        max_size = max(_MAX_GROUP_SIZE, _MAX_JOINED_SHARE * len(groups))
        for texts in text_groups[:, :1], text_groups:
            joined = _joined_by_texts(groups, texts, max_size)
            groups = np.where(_frequencies(joined) > max_size, groups, joined)
        return groups

    def _text_groups(self) -> Ints:
        """Return `texts`, with one number for the near-copies of a text, in whichever field they are."""
        return _near_copies(self.texts.ravel(), self.minima.reshape(-1, _N_BINS)).reshape(self.texts.shape)


def _near_copies(fingerprints: Ints, minima: Array) -> Ints:
    """Return, for each text, the least fingerprint among its copies and near-copies."""
    distinct, first_texts, inverse = np.unique(fingerprints, return_index=True, return_inverse=True)
    roots = np.arange(len(distinct))
    slots = np.zeros(1 << (2 * len(distinct)).bit_length(), np.int32)
    _link_near_copies(minima[first_texts], slots, roots)
    group_sizes = np.bincount(roots, minlength=1)[roots]
    is_too_large = group_sizes > max(_MAX_GROUP_SIZE, _MAX_GROUP_SHARE * len(roots))
    return np.where(is_too_large, distinct, distinct[roots])[inverse]


def _combined(fingerprints: Ints) -> Ints:
    """Return one fingerprint for each row of them."""
    return functools.reduce(lambda total, column: (total * _MULTIPLIER + column) & 0xFFFFFFFF, fingerprints.T)


def _frequencies(numbers: Ints) -> Ints:
    """Return how often each of the numbers occurs among them."""
    _, inverse, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    return counts[inverse]


def _joined_by_texts(groups: Ints, texts: Ints, max_size: float) -> Ints:
    """Join the groups that share a text, in whichever column, and return the least group that each is joined to.

    A blank text joins none. Nor does one that is in more than `max_size` examples, such as "no subject".
    """
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    distinct, group_nodes = np.unique(groups, return_inverse=True)
    cells = texts.ravel()
    is_link = (cells != 0) & (_frequencies(cells) <= max_size)
    text_nodes = len(distinct) + np.unique(cells[is_link], return_inverse=True)[1]
    n_nodes = len(distinct) + len(text_nodes)
    edges = group_nodes.repeat(texts.shape[1])[is_link], text_nodes
    graph = coo_matrix((np.ones(len(text_nodes)), edges), shape=(n_nodes, n_nodes))
    components = connected_components(graph, directed=False)[1][: len(distinct)]
    _, first_groups, inverse = np.unique(components, return_index=True, return_inverse=True)
    return distinct[first_groups][inverse][group_nodes]


def _batch_signatures(examples: Sequence[Example]) -> MinHashSignatures:
    columns, rows = columns_of(examples), cast(Sequence[TextRow], examples)
    texts = examples if columns == ONE_TEXT else [text for row in rows for text in row.texts]
    letters = _letters_by_line(texts)
    minima = np.full((len(texts), _N_BINS), _EMPTY, np.uint16)
    _min_hash(code_points(letters), minima)
    table_rows = [n for n, example in enumerate(texts) if type(example) is dict and not content_of(example)]
    minima[table_rows] = _EMPTY
    no_columns = np.zeros((len(examples), 0), np.int64)
    if columns == ONE_TEXT:
        return MinHashSignatures(_fingerprints(letters), minima, no_columns, no_columns)
    aspects = [row.aspect for row in rows] if columns.has_aspect else []
    return MinHashSignatures(
        fingerprints=_fingerprints(_letters_by_line(list(map(text_key, rows)))),
        minima=minima.reshape(len(rows), -1),
        texts=_fingerprints(letters).reshape(len(rows), -1),
        aspects=_fingerprints(_letters_by_line(aspects))[:, None] if aspects else no_columns,
    )


def _fingerprints(letters: str) -> Ints:
    lines = letters.encode(errors="replace").lower().split(b"\n")[:-1]
    checksums = np.fromiter(map(zlib.crc32, lines), np.int64, len(lines))
    return (checksums * _MULTIPLIER) & 0xFFFFFFFF  # a CRC is linear; this makes the order of similar texts unrelated


def _letters_by_line(examples: Sequence[Example]) -> str:
    """Return a line for each example, in NFC, with no spaces or punctuation. A table's row is read as it prints."""
    contents = [example if type(example) is str else content_of(example) or str(example) for example in examples]
    texts = [content if isinstance(content, str) else " ".join(content) for content in contents]
    codes = code_points("\n".join([*texts, ""]))
    is_kept = ~_IS_IGNORED.take(codes)
    line_ends = np.cumsum([len(text) + 1 for text in texts], dtype=int) - 1
    is_kept[line_ends] = True
    return normalize_unicode("NFC", from_code_points(codes[is_kept]))


@inlined
def _hash(key: int) -> int:
    """Return 32 well-mixed bits of a key under 2⁵⁶."""
    mixed = (key >> 28) * _MULTIPLIER + (key & 0xFFFFFFF) * _SECOND_MULTIPLIER
    mixed = ((mixed ^ (mixed >> 29)) & 0xFFFFFFFF) * _MULTIPLIER
    return (mixed ^ (mixed >> 31)) & 0xFFFFFFFF


@inlined
def _finish_signature(minima: Array, text: int, n_letters: int) -> None:
    """Give each empty bin the minimum of the bin before it. If the text is too short, empty all its bins instead."""
    for step in range(2 * _N_BINS):  # twice round, since the first bins may wait for the last
        current = step % _N_BINS
        if n_letters < _MIN_LETTERS:
            minima[text, current] = _EMPTY
        elif minima[text, current] == _EMPTY:
            minima[text, current] = minima[text, (step + _N_BINS - 1) % _N_BINS]


@kernel
def _min_hash(codes: Ints, minima: Array) -> None:
    """Fill a row of `minima` for each text of `codes`. Each text ends in a line break.

    A Chinese character counts as two letters, and a whole number as one.
    """
    text = shingle = n_letters = 0
    number = 0  # a hash of the digits just read, which is never 0 if there are any
    for code in codes:
        if _ZERO <= code <= _NINE:
            number = ((number * 11 + code) & _LETTER_MASK) | 1
            continue
        if code == _LINE_BREAK:
            repeats = 0
        elif code >= _FIRST_CJK:
            repeats = 2
        else:
            repeats = 1
        # Turn 0 adds the number that has just ended, if any. The later turns add this character.
        for turn in range(0 if number else 1, repeats + 1):
            if turn == 0:
                letter = number
            elif code < _FIRST_NON_ASCII:
                letter = code | _ASCII_LOWER_CASE_BIT
            else:
                letter = code & _LETTER_MASK
            shingle = ((shingle & _OVERLAP_MASK) << _LETTER_BITS) | letter
            n_letters += 1
            if n_letters >= _SHINGLE_LETTERS:
                hashed = _hash(shingle)
                chosen_bin = hashed >> _BIN_SHIFT
                minima[text, chosen_bin] = min(minima[text, chosen_bin], (hashed >> 8) & _MINIMUM_MASK)
        number = 0
        if code == _LINE_BREAK:
            _finish_signature(minima, text, n_letters)
            text += 1
            shingle = n_letters = 0


@inlined
def _find_root(roots: Ints, node: int) -> int:
    """Return the root of a node in a union-find forest, and shorten the path to it."""
    while roots[node] != node:
        roots[node] = roots[roots[node]]
        node = roots[node]
    return node


@inlined
def _band_key(minima: Array, text: int, band: int) -> int:
    """Pack a band's minima into one integer. Its bins lie apart, since neighbouring bins may share a minimum."""
    key = 0
    for step in range(_BINS_PER_BAND):
        key = (key << 16) | minima[text, band + step * _N_BANDS]
    return key


@kernel
def _link_near_copies(minima: Array, slots: Ints, roots: Ints) -> None:
    """Join near-copies in the union-find forest `roots`, which ends by giving each text the first of its group.

    For each band, a text is compared with the first text that has the same key. `slots` is room for a hash table of
    those first texts, and its length is a power of two.
    """
    slot_mask = len(slots) - 1
    for band in range(_N_BANDS):
        for slot in range(len(slots)):
            slots[slot] = -1
        for text in range(len(roots)):
            if minima[text, 0] == _EMPTY:
                continue
            key = _band_key(minima, text, band)
            slot = _hash(key) & slot_mask
            while slots[slot] >= 0 and _band_key(minima, slots[slot] & INDEX, band) != key:
                slot = (slot + 1) & slot_mask
            first = slots[slot]
            if first < 0:
                slots[slot] = text
                continue
            n_agreeing = 0
            for k in range(_N_BINS):
                n_agreeing += minima[text, k] == minima[first, k]
            if n_agreeing >= _MIN_AGREEING_BINS:
                root = _find_root(roots, text)
                other_root = _find_root(roots, first)
                roots[max(root, other_root)] = min(root, other_root)
    for text in range(len(roots)):
        roots[text] = roots[roots[text]]
