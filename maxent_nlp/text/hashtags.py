"""Finding the words that a hashtag runs together, and adding them after it as a clause: `#NotHappy Not Happy`.

Capitals, digits and underscores separate a hashtag's parts, and a part may be split further. Only the words of the
built-in lexicons are known, and many a name or longer word begins with one of them. So a part is split only where all
its pieces read as a phrase: #nothappy is, but #Lovecraft, #harmless and #dragon are not.
"""

import functools
import re
import string
from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Array, Bools, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.runtime.trie import Trie
from maxent_nlp.runtime.trie_kernels import find_slot
from maxent_nlp.runtime.unicode import from_code_points
from maxent_nlp.text.ascii_sets import ALPHANUMERICS, LETTERS, ascii_set, is_in, skip
from maxent_nlp.text.characters import KINDS, LOWER_CASE_BIT, PATTERN_WORD, register_characters
from maxent_nlp.text.normalize import unstretch
from maxent_nlp.text.protected_spans import FIRST_ACCENTED, LAST_ACCENTED
from maxent_nlp.text.word_lists import built_in_lexicons, known_english

_MAX_CHANCE_LENGTH = 2  # words this short fit by chance, so at either end of a phrase only the next two sets count
_OPENINGS = ["so", "no", "my", "we", "not", "never", "too", "very", "really", "this", "dont", "cant"]
_ENDINGS = ["it", "me", "up", "you", "this", "that", "ever"]
_DETERMINERS = ["my", "your", "this", "that"]  # the word after one need not be known
_SUFFIXES = ["less", "able", "ably", "some", "wise"]  # words that mostly end a longer word
_MIN_UNKNOWN_LENGTH = 3

# The flags of a word or phrase in `KnownWords`.
_KNOWN, _OPINION, _STOP_WORD, _OPENING, _ENDING, _DETERMINER, _SUFFIX = (1 << bit for bit in range(7))

MAX_GROWTH = 3  # a text with its hashtags' words is at most this many times as long
# The scratch array has three rows, each with a number for every prefix of a part. They describe its best split.
_ROW = 104  # more than the longest hashtag
_N_WORDS, _LAST_START, _LAST_FLAGS = 0, _ROW, 2 * _ROW
HASHTAG_SCRATCH_SIZE = 3 * _ROW
_NO_SPLIT = _ROW  # in place of a number of words

_CAPITALS, _LOWER_CASE = ascii_set(string.ascii_uppercase), ascii_set(string.ascii_lowercase)
_HASH, _SPACE, _NEWLINE, _UNDERSCORE = map(ord, "# \n_")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-zÀ-ɏ]+|[^\W_A-Za-z]+")


class KnownWords(NamedTuple):
    """The arrays of a `Trie` of the English words and opinion phrases, and the flags of each of its nodes."""

    keys: Ints
    slots: Ints
    shift: int
    flags: Array


@functools.cache
def known_words() -> KnownWords:
    """Return the words that a hashtag may be split into. They are gathered on first use."""
    lexicons = built_in_lexicons()
    opinions = lexicons["positive_words"] + lexicons["negative_words"]
    flags = {word: _KNOWN for word in sorted(known_english()) if word.isascii()}
    flags |= {entry: flags.get(entry, 0) | _OPINION for entry in opinions if entry.isascii()}
    word_lists = lexicons["stop_words"], _OPENINGS, _ENDINGS, _DETERMINERS, _SUFFIXES
    for flag, words in zip((_STOP_WORD, _OPENING, _ENDING, _DETERMINER, _SUFFIX), word_lists, strict=True):
        flags |= {word: flags[word] | flag for word in words if word in flags}
    trie, nodes = Trie.of(map(str.encode, flags))
    flags_by_node = np.zeros(trie.size, np.uint8)
    flags_by_node[nodes] = list(flags.values())
    return KnownWords(trie.keys, trie.slots, trie.shift, flags_by_node)


def with_hashtag_words(codes: Ints, text_starts: Ints, is_done: Bools, spans: Ints) -> Ints:
    """Return the texts with the words of each hashtag among the protected `spans`, and move `text_starts` to match."""
    out, scratch = np.empty(MAX_GROWTH * len(codes), np.int32), np.empty(HASHTAG_SCRATCH_SIZE, np.int64)
    add_hashtag_words(codes, KINDS, text_starts, is_done, spans, known_words(), scratch, out)
    return out[: text_starts[-1]]


def hashtag_words(hashtag: str) -> list[str]:
    """Return the words of one hashtag. Unlike the kernel alone, this also splits #sooobad, with a stretched letter."""
    return [word for part in _PART.findall(hashtag) for word in _split_part(part)]


@functools.lru_cache(maxsize=1 << 14)
def _split_part(part: str) -> tuple[str, ...]:
    letters = unstretch(part.lower())
    codes, _ = register_characters(f"#{letters.title() if part.istitle() else letters}\n")
    text_starts, span = np.array([[0, len(codes)], [0, len(codes) - 1]])
    _, *words = from_code_points(with_hashtag_words(codes, text_starts, np.zeros(1, np.bool_), span)).split()
    return tuple(words) if len(words) > 1 and part.isascii() else (part,)


@inlined
def has_hashtag(codes: Ints, spans: Ints) -> bool:
    """Tell whether one of the protected spans is a hashtag."""
    n = 0
    while n < len(spans) and codes[spans[n]] != _HASH:
        n += 2
    return n < len(spans)


@kernel
def add_hashtag_words(
    codes: Ints, kinds: Ints, text_starts: Ints, is_done: Bools, spans: Ints,
    known: KnownWords, scratch: Ints, out: Ints,
) -> None:  # fmt: skip
    """Write the result of `with_hashtag_words` to `out`. A text that `is_done` has its words already."""
    size = position = n = 0
    for text in range(len(is_done)):
        while position < text_starts[text + 1]:
            has_span = n < len(spans) and spans[n] < text_starts[text + 1]
            start, stop = (spans[n], spans[n + 1]) if has_span else (text_starts[text + 1], text_starts[text + 1])
            n += 2 * has_span
            size = _copy(codes, position, start, out, size)
            if has_span and codes[start] == _HASH and not is_done[text]:
                out[size] = _NEWLINE
                size = _copy(codes, start, stop, out, size + 1)
                size = _write_parts(codes, kinds, start + 1, stop, known, scratch, out, size)
            else:
                size = _copy(codes, start, stop, out, size)
            position = stop
        text_starts[text + 1] = size


@inlined
def _copy(codes: Ints, start: int, stop: int, out: Ints, size: int) -> int:
    """Append `codes[start:stop]` to `out[:size]`, and return the new size."""
    for n in range(stop - start):
        out[size + n & INDEX] = codes[start + n & INDEX]
    return size + stop - start


@inlined
def _write_parts(
    codes: Ints, kinds: Ints, start: int, stop: int, known: KnownWords, scratch: Ints, out: Ints, size: int
) -> int:
    """Append a space, the words of `codes[start:stop]` with spaces between them, and a line break."""
    out[size] = _SPACE
    size = first = size + 1
    while start < stop:
        part_stop = _part_stop(codes, kinds, start, stop)
        if part_stop > start:
            split_size = _write_split(codes, start, part_stop, known, scratch, out, size)
            size = split_size if split_size else _copy(codes, start, part_stop, out, size)
            out[size] = _SPACE
            size += 1
        start = max(part_stop, start + 1)
    size += size == first
    out[size - 1] = _NEWLINE
    return size


@inlined
def _part_stop(codes: Ints, kinds: Ints, start: int, stop: int) -> int:
    """Return where `_PART` stops: after USA, Today, café, 2024 or 话题. A separator gives `start`."""
    position = min(skip(codes, start, _CAPITALS), stop)
    begins_word = position < stop and is_in(codes[position], _LOWER_CASE)
    if position > start + begins_word:  # capitals, of which the last may belong to the next word
        return position - begins_word
    while position < stop and (
        is_in(codes[position], _LOWER_CASE) or FIRST_ACCENTED <= codes[position] <= LAST_ACCENTED
    ):
        position += 1
    if position == start:
        while position < stop and kinds[codes[position]] & PATTERN_WORD:
            if codes[position] == _UNDERSCORE or is_in(codes[position], LETTERS):
                break
            position += 1
    return position


@inlined
def _write_split(codes: Ints, start: int, stop: int, known: KnownWords, scratch: Ints, out: Ints, size: int) -> int:
    """Append a part's words in lower case, and return the new size. Return 0 if the part is not to be split."""
    length = stop - start
    if skip(codes, start, ALPHANUMERICS) < stop:
        return 0
    _split_prefixes(codes, start, length, known, scratch)
    if scratch[_N_WORDS + length] == 1:
        return 0
    if scratch[_N_WORDS + length] != _NO_SPLIT:
        new_size, first_length = _write_prefix(codes, start, length, scratch, out, size)
        may_be_name = is_in(codes[start], _CAPITALS) and is_in(codes[start + 1], _LOWER_CASE)
        if _flags_of(known, out, size, new_size) & _OPINION or _is_phrase(scratch, first_length, length, may_be_name):
            return new_size
    for prefix in range(length - _MIN_UNKNOWN_LENGTH, 0, -1):  # lovethisphone
        if 1 < scratch[_N_WORDS + prefix] < _NO_SPLIT and scratch[_LAST_FLAGS + prefix] & _DETERMINER:
            scratch[_N_WORDS + length] = scratch[_N_WORDS + prefix] + 1
            scratch[_LAST_START + length] = prefix
            return _write_prefix(codes, start, length, scratch, out, size)[0]
    return 0


@inlined
def _split_prefixes(codes: Ints, start: int, length: int, known: KnownWords, scratch: Ints) -> None:
    """Split each prefix of a part into the fewest known words of two letters or more, if it can be split at all."""
    for prefix in range(length + 1):
        scratch[_N_WORDS + prefix] = _NO_SPLIT if prefix else 0
    for word_start in range(length):
        n_words = scratch[_N_WORDS + word_start] + 1
        node = 0
        for word_stop in range(word_start + 1, length + 1 if n_words < _NO_SPLIT else 0):
            node = _child(known, node, codes[start + word_stop - 1] | LOWER_CASE_BIT)
            if node == 0:
                break
            if known.flags[node] & _KNOWN and word_stop > word_start + 1 and n_words < scratch[_N_WORDS + word_stop]:
                scratch[_N_WORDS + word_stop] = n_words
                scratch[_LAST_START + word_stop] = word_start
                scratch[_LAST_FLAGS + word_stop] = known.flags[node]


@inlined
def _write_prefix(codes: Ints, start: int, length: int, scratch: Ints, out: Ints, size: int) -> tuple[int, int]:
    """Append a prefix's words, from the last to the first. Return the new size, and the length of the first word."""
    n_spaces = scratch[_N_WORDS + length] - 1
    new_size, word_stop = size + length + n_spaces, length
    while True:
        word_start = scratch[_LAST_START + word_stop]
        for n in range(word_start, word_stop):
            out[size + n + n_spaces] = codes[start + n] | LOWER_CASE_BIT
        if word_start == 0:
            return new_size, word_stop
        n_spaces -= 1
        out[size + word_start + n_spaces] = _SPACE
        word_stop = word_start


@inlined
def _is_phrase(scratch: Ints, first_length: int, length: int, may_be_name: bool) -> bool:
    """Tell whether known words are likelier a phrase than one longer word. A name, such as Goodwin, often is two."""
    last_flags, last_length = scratch[_LAST_FLAGS + length], length - scratch[_LAST_START + length]
    opens_phrase, ends_phrase = scratch[_LAST_FLAGS + first_length] & _OPENING != 0, last_flags & _ENDING != 0
    has_chance_edge = (first_length <= _MAX_CHANCE_LENGTH and not opens_phrase) or (
        last_length <= _MAX_CHANCE_LENGTH and not ends_phrase
    )
    is_unfinished = last_flags & _STOP_WORD != 0 and not ends_phrase  # so ftw are
    if has_chance_edge or is_unfinished or last_flags & _SUFFIX:
        return False
    return opens_phrase or ends_phrase or not may_be_name


@inlined
def _flags_of(known: KnownWords, codes: Ints, start: int, stop: int) -> int:
    """Return the flags of the word or phrase `codes[start:stop]`, or 0 if it is not in the trie."""
    node = 0
    for position in range(start, stop):
        node = _child(known, node, codes[position] & INDEX)
        if node == 0:
            break
    return known.flags[node]


@inlined
def _child(known: KnownWords, node: int, code: int) -> int:
    return known.slots[find_slot(known.keys, known.slots, known.shift, node, code)] & INDEX
