"""Where the tokens of a text begin and end. Each token is a substring of the text."""

import functools
import re

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.runtime.trie_kernels import BOUNDARY
from maxent_nlp.text.characters import (
    APOSTROPHE,
    APOSTROPHES,
    DECIMAL,
    HAN,
    INVISIBLE,
    JOINER,
    KINDS,
    LATIN,
    LETTER,
    MODIFIER,
    NUMBER_JOINER,
    SPACE,
    WORDLIKE,
)
from maxent_nlp.text.spans import Spans

BY_SCRIPT, AT_SPACES, BY_CHARACTER = range(3)
NO_MARKS, NO_WHOLES = np.zeros(0, np.uint8), np.zeros(0, np.int64)
_STRAIGHT = str.maketrans(dict.fromkeys(APOSTROPHES, "'") | {"İ": "I"})  # İ is two characters in lower case
_FUSED = "cannot", "gimme", "gonna", "gotta", "lemme", "wanna"  # each is cut after its third letter
_CLITICS = "n't", "'s", "'m", "'d", "'ll", "'re", "'ve"
_CONTRACTION = re.compile(f"(.*[^'])(?:{'|'.join(_CLITICS)})")
_LONGEST_CONTRACTION = 64
_DOT, _HYPHEN = ord("."), ord("-")


def _signatures(words: tuple[str, ...]) -> tuple[int, ...]:
    """Five bits a letter, which are the same in either case."""
    return tuple(functools.reduce(lambda bits, c: bits << 5 | ord(c) & 31, word, 0) for word in words)


_FUSED_SIGNATURES = _signatures(_FUSED)
_CLITIC_SIGNATURES = _signatures(tuple(clitic[1:] for clitic in _CLITICS if clitic[0] == "'"))


def split(text: str, codes: Ints, mode: int, marks: Array = NO_MARKS, wholes: Ints = NO_WHOLES) -> Spans:
    """The text ends in a space. Chinese words end where `marks` has a boundary, or without marks at every character.

    `wholes` has, in order, the start and stop of each stretch that is one token.
    """
    starts, stops, doubtful = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64), np.empty_like(codes)
    size, n_doubtful = _split(codes, KINDS, mode, marks, wholes, starts, stops, doubtful, work=10 * len(codes))
    starts, stops = starts[:size], stops[:size]
    if n_doubtful:
        bounds = doubtful[: 2 * n_doubtful].tolist()
        words = zip(bounds[::2], bounds[1::2], strict=True)
        if cuts := [start + cut for start, stop in words for cut in _cuts(text[start:stop])]:
            starts, stops = np.concatenate([starts, cuts]), np.concatenate([stops, cuts])
            starts.sort(kind="stable")  # which merges the two runs
            stops.sort(kind="stable")
    return Spans(codes, starts, stops)


def is_one_word(entry: str, or_chinese: bool) -> bool:
    """A quick test that spares most lexicon entries the splitting. It may miss some."""
    if entry.isascii():
        return entry.isalpha() and entry.lower() not in _FUSED
    return or_chinese and min(entry) >= "\u4e00" and max(entry) <= "\u9fff"


@functools.lru_cache(maxsize=1 << 14)
def _cuts(word: str) -> tuple[int, ...]:
    """Where the Penn Treebank cuts a contraction: is n't, they 'd 've, can not."""
    word, cuts = word.translate(_STRAIGHT).lower(), []
    while len(word) <= _LONGEST_CONTRACTION and (match := _CONTRACTION.fullmatch(word)):
        word = match[1]
        cuts.append(len(word))
    return (3, *cuts[::-1]) if word in _FUSED else tuple(cuts[::-1])


@inlined
def _clitic_end(codes: Ints, kinds: Ints, start: int) -> int:
    """The end of a clitic that stands apart, as 's does in `it 's`; else 0."""
    at, signature = start + 1, 0
    while at < start + 3 and kinds[codes[at]] & LATIN:
        at, signature = at + 1, signature << 5 | codes[at] & 31
    is_apart = not (kinds[codes[at]] & WORDLIKE or (start > 0 and kinds[codes[start - 1]] & WORDLIKE))
    return at if is_apart and signature in _CLITIC_SIGNATURES else 0


@kernel
def _split(
    codes: Ints, kinds: Ints, mode: int, marks: Array, wholes: Ints, starts: Ints, stops: Ints, doubtful: Ints
) -> tuple[int, int]:
    """Returns the number of tokens, and of those that may be contractions, whose starts and stops go in `doubtful`."""
    at = size = n_doubtful = initials_end = whole = 0
    while at < len(codes):
        start, kind = at, kinds[codes[at & INDEX] & INDEX]
        at += 1
        if kind & SPACE or (kind & INVISIBLE and mode == BY_SCRIPT):
            continue
        while whole < len(wholes) and wholes[whole] < start:
            whole += 2
        limit = wholes[whole] if whole < len(wholes) else len(codes)
        if start == limit:
            at = wholes[whole + 1]
        elif mode != BY_SCRIPT:
            while mode == AT_SPACES and not kinds[codes[at]] & SPACE:
                at += 1
        elif kind & LETTER:
            is_abbreviation = False  # u.s.  e.g.
            if codes[at & INDEX] == _DOT and start >= initials_end:
                initials_end = start
                while kinds[codes[initials_end]] & LATIN and codes[initials_end + 1] == _DOT:
                    initials_end += 2
                is_abbreviation = initials_end >= start + 4 and not kinds[codes[initials_end]] & WORDLIKE
            if is_abbreviation:
                at = initials_end
            else:  # isn't  well-made  3.5  12:30
                signature, inside = codes[start & INDEX] & 31, 0
                while True:
                    kind = kinds[codes[at & INDEX] & INDEX]
                    if not kind & LETTER:
                        joins = kind & JOINER and at < limit and kinds[codes[at + 1]] & LETTER
                        if not joins and not (
                            kind & NUMBER_JOINER and kinds[codes[at - 1]] & kinds[codes[at + 1]] & DECIMAL
                        ):
                            break
                        inside |= kind
                    at, signature = at + 1, (signature << 5 | codes[at & INDEX] & 31) & INDEX
                if inside & APOSTROPHE or signature in _FUSED_SIGNATURES:
                    doubtful[2 * n_doubtful], doubtful[2 * n_doubtful + 1] = start, at
                    n_doubtful += 1
        elif kind & HAN:
            while (
                len(marks) > 0
                and at < limit
                and marks[at & INDEX] != BOUNDARY
                and kinds[codes[at & INDEX] & INDEX] & HAN
            ):
                at += 1
        elif kind & APOSTROPHE and _clitic_end(codes, kinds, start):
            at = _clitic_end(codes, kinds, start)
        elif codes[at] == codes[start] and (codes[at] == _DOT or codes[at] == _HYPHEN):
            while codes[at] == codes[start]:
                at += 1
        else:
            while kinds[codes[at]] & MODIFIER:
                at += 1
        starts[size & INDEX], stops[size & INDEX] = start, at
        size += 1
    return size, n_doubtful
