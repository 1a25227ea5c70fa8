"""Finding where the tokens of a text begin and end. Each token is a substring of the text.

The text must end in white space. Every loop over characters stops there, so none has to test for the end of the array.
"""

import re
from collections.abc import Sequence
from itertools import filterfalse

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.text.characters import (
    APOSTROPHE,
    DECIMAL,
    HAN,
    INVISIBLE,
    JOINER,
    KINDS,
    LATIN,
    LETTER,
    LOWER_CASE_BIT,
    MODIFIER,
    NUMBER_JOINER,
    SPACE,
    WORDLIKE,
    register_characters,
)
from maxent_nlp.text.normalize import han_runs
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.word_marks import BOUNDARY

# The modes of splitting.
BY_SCRIPT = 0  # words, numbers and punctuation, by the rules of each script
AT_SPACES = 1
BY_CHARACTER = 2

NO_MARKS = np.zeros(0, np.uint8)
NO_PROTECTED_SPANS = np.zeros(0, np.int64)
FIRST_UNSPACED = 0x3000  # from this code point on, scripts are written without spaces

_CLITICS = "s", "m", "d", "ll", "re", "ve"  # each follows an apostrophe
_LONGEST_CLITIC = max(map(len, _CLITICS))
_FUSED_WORDS = "cannot", "gimme", "gonna", "gotta", "lemme", "wanna"  # contractions without an apostrophe
_FUSED_CUT = 3  # each is cut after its third letter
_SHORTEST_FUSED, _LONGEST_FUSED = min(map(len, _FUSED_WORDS)), max(map(len, _FUSED_WORDS))
_LONGEST_CONTRACTION = 64  # a longer word is not cut, which bounds the quadratic work of `_split_contraction`
_SHORTEST_ABBREVIATION = len("u.s.")
_ONE_ENGLISH_WORD = re.compile(f"(?!(?i:{'|'.join(_FUSED_WORDS)})$)[A-Za-z]+")
_DOT, _HYPHEN, _N, _T = map(ord, ".-nt")
_LETTER_BITS = 5  # the low bits of a Latin letter's code, which are the same in either case
_LETTER_MASK = (1 << _LETTER_BITS) - 1


def _pack_word(word: str) -> int:
    """Pack a short word's letters into one integer, so that a kernel can compare words, ignoring case, with `==`."""
    packed = 0
    for letter in word:
        packed = (packed << _LETTER_BITS) | (ord(letter) & _LETTER_MASK)
    return packed


_PACKED_CLITICS = tuple(map(_pack_word, _CLITICS))
_PACKED_FUSED_WORDS = tuple(map(_pack_word, _FUSED_WORDS))


def split(codes: Ints, mode: int, marks: Array = NO_MARKS, protected_spans: Ints = NO_PROTECTED_SPANS) -> Spans:
    """Split a text into tokens.

    Chinese words end where `marks` has a boundary. Without marks, every Chinese character is a token.
    `protected_spans` holds start, stop, start, stop, ... of the stretches that must be one token, from left to right.
    """
    starts, stops = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    n_tokens = split_text(codes, KINDS, mode, marks, protected_spans, starts, stops)
    return Spans(codes, starts[:n_tokens], stops[:n_tokens])


def possible_phrases(entries: Sequence[str], keeps_chinese_whole: bool) -> list[str]:
    """Return the entries that may have several tokens. This cheap test saves splitting most of a lexicon."""
    candidates = filterfalse(_ONE_ENGLISH_WORD.fullmatch, entries)
    if keeps_chinese_whole:
        candidates = filterfalse(han_runs().fullmatch, candidates)
    return list(candidates)


def joined_tokens(tokens: Sequence[str]) -> str:
    """Join supplied tokens into one text, with a space before each token and after the last."""
    return " ".join(["", *tokens, ""])


def supplied_spans(tokens: Sequence[str]) -> Spans:
    """Return supplied tokens as spans of their `joined_tokens`."""
    lengths = np.fromiter(map(len, tokens), np.int64, len(tokens))
    codes, _ = register_characters(joined_tokens(tokens))
    starts, stops = np.empty_like(lengths), np.empty_like(lengths)
    locate_joined_tokens(codes, lengths, starts, stops)
    return Spans(codes, starts, stops)


@kernel
def locate_joined_tokens(codes: Ints, lengths: Ints, starts: Ints, stops: Ints) -> None:
    """Write the start and stop of each token in the result of `joined_tokens`, given the tokens' lengths.

    The space before a token of a script without spaces is changed to code 0, which does not count as a space.
    """
    gap = 0
    for token in range(len(lengths)):
        starts[token] = gap + 1
        stops[token] = gap + 1 + lengths[token]
        codes[gap] *= codes[gap + 1] < FIRST_UNSPACED
        gap = stops[token]


@kernel
def split_text(
    codes: Ints, kinds: Ints, mode: int, marks: Array, protected_spans: Ints, starts: Ints, stops: Ints
) -> int:
    """Write the start and stop of each token, and return the number of tokens. `split` describes the arguments."""
    stop = n_tokens = next_protected = 0
    initials_stop = 0  # where the last run of initials ended, so that no run is read twice
    while stop < len(codes):
        start = stop
        stop += 1
        kind = kinds[codes[start & INDEX] & INDEX]
        if kind & SPACE or (kind & INVISIBLE and mode == BY_SCRIPT):
            continue
        next_protected, protected_start = _next_protected_span(protected_spans, next_protected, start, len(codes))
        if start == protected_start:
            stop = protected_spans[next_protected + 1]
        elif mode != BY_SCRIPT:
            while mode == AT_SPACES and not kinds[codes[stop]] & SPACE:
                stop += 1
        elif kind & LETTER:
            is_abbreviation = False
            if codes[stop & INDEX] == _DOT and start >= initials_stop:
                initials_stop, is_abbreviation = _read_initials(codes, kinds, start)
            if is_abbreviation:
                stop = initials_stop
            else:
                stop, may_be_contraction = _read_word(codes, kinds, start, protected_start)
                if may_be_contraction:
                    start, n_tokens = _split_contraction(codes, kinds, start, stop, starts, stops, n_tokens)
        elif kind & HAN:
            stop = _chinese_word_stop(codes, kinds, marks, start, protected_start)
        else:
            stop = _punctuation_stop(codes, kinds, start, kind)
        starts[n_tokens & INDEX], stops[n_tokens & INDEX] = start, stop
        n_tokens += 1
    return n_tokens


@inlined
def _next_protected_span(protected_spans: Ints, index: int, position: int, n_codes: int) -> tuple[int, int]:
    """Advance `index` to the first span that does not start before `position`. Return it, and that span's start.

    The start is `n_codes` if no span is left.
    """
    while index < len(protected_spans):
        if protected_spans[index] >= position:
            return index, protected_spans[index]
        index += 2
    return index, n_codes


@inlined
def _read_initials(codes: Ints, kinds: Ints, start: int) -> tuple[int, bool]:
    """Return the stop of a run of letters that each have a dot, and whether it is an abbreviation: u.s., e.g."""
    stop = start
    while kinds[codes[stop]] & LATIN and codes[stop + 1] == _DOT:
        stop += 2
    return stop, stop >= start + _SHORTEST_ABBREVIATION and not kinds[codes[stop]] & WORDLIKE


@inlined
def _read_word(codes: Ints, kinds: Ints, start: int, protected_start: int) -> tuple[int, bool]:
    """Return the stop of a word or number (isn't, well-made, 3.5, 12:30), and whether it may be a contraction."""
    stop = start + 1
    joiner_kinds = 0
    while True:
        kind = kinds[codes[stop & INDEX] & INDEX]
        if not kind & LETTER:
            joins_letters = kind & JOINER != 0 and stop < protected_start and kinds[codes[stop + 1]] & LETTER != 0
            joins_digits = kind & NUMBER_JOINER != 0 and kinds[codes[stop - 1]] & kinds[codes[stop + 1]] & DECIMAL != 0
            if not (joins_letters or joins_digits):
                break
            joiner_kinds |= kind
        stop += 1
    return stop, joiner_kinds & APOSTROPHE != 0 or _SHORTEST_FUSED <= stop - start <= _LONGEST_FUSED


@inlined
def _split_contraction(
    codes: Ints, kinds: Ints, word_start: int, word_stop: int, starts: Ints, stops: Ints, n_tokens: int
) -> tuple[int, int]:
    """Write every piece of a word but the last as a token. Return the last piece's start, and the new `n_tokens`.

    Cuts are found from the right, but tokens are written from the left. So each piece takes a new search from the end.
    """
    start, stop = word_start, word_stop
    while True:
        cut = _last_cut(codes, kinds, word_start, stop)
        if cut > start:
            stop = cut
        elif stop == word_stop:
            return start, n_tokens
        else:
            starts[n_tokens], stops[n_tokens] = start, stop
            n_tokens += 1
            start, stop = stop, word_stop


@inlined
def _last_cut(codes: Ints, kinds: Ints, start: int, stop: int) -> int:
    """Return where the Penn Treebank makes its last cut in a word (is n't, they 'd 've, can not), or else `start`."""
    if stop - start > _LONGEST_CONTRACTION:
        return start
    for position in range(max(stop - 1 - _LONGEST_CLITIC, start + 1), stop - 1):
        if kinds[codes[position]] & APOSTROPHE:
            if _pack_letters(codes, kinds, position + 1, stop) in _PACKED_CLITICS:
                return position
            if position == stop - 2 and position > start + 1 and _is_between_n_and_t(codes, position):
                return start if kinds[codes[position - 2]] & APOSTROPHE else position - 1
    if stop - start <= _LONGEST_FUSED and _pack_letters(codes, kinds, start, stop) in _PACKED_FUSED_WORDS:
        return start + _FUSED_CUT
    return start


@inlined
def _is_between_n_and_t(codes: Ints, position: int) -> bool:
    return codes[position - 1] | LOWER_CASE_BIT == _N and codes[position + 1] | LOWER_CASE_BIT == _T


@inlined
def _pack_letters(codes: Ints, kinds: Ints, start: int, stop: int) -> int:
    """Pack `codes[start:stop]` as `_pack_word` does. Return 0 unless all of them are Latin letters."""
    packed = 0
    for position in range(start, stop):
        if not kinds[codes[position]] & LATIN:
            return 0
        packed = (packed << _LETTER_BITS) | (codes[position] & _LETTER_MASK)
    return packed


@inlined
def _chinese_word_stop(codes: Ints, kinds: Ints, marks: Array, start: int, protected_start: int) -> int:
    stop = start + 1
    if len(marks) == 0:
        return stop
    while stop < protected_start and marks[stop & INDEX] != BOUNDARY and kinds[codes[stop & INDEX] & INDEX] & HAN:
        stop += 1
    return stop


@inlined
def _punctuation_stop(codes: Ints, kinds: Ints, start: int, kind: int) -> int:
    """Return the stop of a token that begins with no letter: a clitic, a run of dots or hyphens, or one symbol."""
    if kind & APOSTROPHE:
        clitic_stop = _clitic_stop(codes, kinds, start)
        if clitic_stop:
            return clitic_stop
    stop = start + 1
    if codes[stop] == codes[start] and (codes[stop] == _DOT or codes[stop] == _HYPHEN):
        while codes[stop] == codes[start]:
            stop += 1
    else:
        while kinds[codes[stop]] & MODIFIER:  # an emoji keeps its skin tone
            stop += 1
    return stop


@inlined
def _clitic_stop(codes: Ints, kinds: Ints, start: int) -> int:
    """Return the stop of a clitic that stands apart, as 's does in `it 's`. Return 0 if none begins here."""
    stop = start + 1
    while stop <= start + _LONGEST_CLITIC and kinds[codes[stop]] & LATIN:
        stop += 1
    if kinds[codes[stop]] & WORDLIKE or (start > 0 and kinds[codes[start - 1]] & WORDLIKE):
        return 0
    return stop if _pack_letters(codes, kinds, start + 1, stop) in _PACKED_CLITICS else 0
