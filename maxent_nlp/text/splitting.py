"""Where the tokens of a text begin and end. Each token is a substring of the text."""

import functools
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
    MODIFIER,
    NUMBER_JOINER,
    SPACE,
    WORDLIKE,
)
from maxent_nlp.text.normalize import han_runs
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.word_marks import BOUNDARY

BY_SCRIPT, AT_SPACES, BY_CHARACTER = range(3)
NO_MARKS, NO_PROTECTED_SPANS = np.zeros(0, np.uint8), np.zeros(0, np.int64)
_FUSED = "cannot", "gimme", "gonna", "gotta", "lemme", "wanna"  # each is cut after its third letter
_WORD = re.compile(f"(?!(?i:{'|'.join(_FUSED)})$)[A-Za-z]+")
_LONGEST_CONTRACTION = 64
_DOT, _HYPHEN, _N, _T = map(ord, ".-nt")
FIRST_UNSPACED = 0x3000  # from here on, scripts are written without spaces


def _signatures(words: tuple[str, ...]) -> tuple[int, ...]:
    """Five bits a letter, which are the same in either case."""
    return tuple(functools.reduce(lambda bits, c: bits << 5 | ord(c) & 31, word, 0) for word in words)


_FUSED_SIGNATURES = _signatures(_FUSED)
_CLITIC_SIGNATURES = _signatures(("s", "m", "d", "ll", "re", "ve"))  # after an apostrophe


def split(codes: Ints, mode: int, marks: Array = NO_MARKS, wholes: Ints = NO_PROTECTED_SPANS) -> Spans:
    """The text ends in a space. Chinese words end where `marks` has a boundary, or without marks at every character.

    `wholes` has, in order, the start and stop of each stretch that is one token.
    """
    starts, stops = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    size = split_text(codes, KINDS, mode, marks, wholes, starts, stops, work=10 * len(codes))
    return Spans(codes, starts[:size], stops[:size])


def joined_tokens(tokens: Sequence[str]) -> str:
    return " ".join(["", *tokens, ""])


@kernel
def lay_out(codes: Ints, lengths: Ints, starts: Ints, stops: Ints) -> None:
    """The spans of `joined_tokens`. A script without spaces gets a blank gap."""
    at = 0
    for token in range(len(lengths)):
        starts[token], stops[token] = at + 1, at + 1 + lengths[token]
        codes[at] *= codes[at + 1] < FIRST_UNSPACED
        at = stops[token]


def may_part(entries: Sequence[str], keeps_chinese_whole: bool) -> list[str]:
    """A quick test that spares most lexicon entries the splitting. It may pass some that are one word."""
    others = filterfalse(_WORD.fullmatch, entries)
    return [*(filterfalse(han_runs().fullmatch, others) if keeps_chinese_whole else others)]


@inlined
def _signature(codes: Ints, kinds: Ints, start: int, stop: int) -> int:
    """0 unless all are Latin letters."""
    signature = 0
    for at in range(start, stop):
        if not kinds[codes[at]] & LATIN:
            return 0
        signature = signature << 5 | codes[at] & 31
    return signature


@inlined
def _last_cut(codes: Ints, kinds: Ints, start: int, stop: int) -> int:
    """Where the Penn Treebank last cuts a contraction, or else `start`: is n't, they 'd 've, can not."""
    for at in range(max(stop - 3, start + 1), stop - 1 if stop - start <= _LONGEST_CONTRACTION else 0):
        if kinds[codes[at]] & APOSTROPHE:
            if _signature(codes, kinds, at + 1, stop) in _CLITIC_SIGNATURES:
                return at
            if at == stop - 2 and at > start + 1 and codes[at - 1] | 32 == _N and codes[at + 1] | 32 == _T:
                return start if kinds[codes[at - 2]] & APOSTROPHE else at - 1
    return start + 3 if stop - start <= 6 and _signature(codes, kinds, start, stop) in _FUSED_SIGNATURES else start


@inlined
def _clitic_end(codes: Ints, kinds: Ints, start: int) -> int:
    """The end of a clitic that stands apart, as 's does in `it 's`; else 0."""
    at, signature = start + 1, 0
    while at < start + 3 and kinds[codes[at]] & LATIN:
        at, signature = at + 1, signature << 5 | codes[at] & 31
    is_apart = not (kinds[codes[at]] & WORDLIKE or (start > 0 and kinds[codes[start - 1]] & WORDLIKE))
    return at if is_apart and signature in _CLITIC_SIGNATURES else 0


@kernel
def split_text(codes: Ints, kinds: Ints, mode: int, marks: Array, wholes: Ints, starts: Ints, stops: Ints) -> int:
    """Returns the number of tokens."""
    at = size = initials_end = whole = 0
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
                done = at  # the pieces are found from the right, and listed from the left
                first = start if inside & APOSTROPHE or signature in _FUSED_SIGNATURES else at
                while first < at:
                    cut = _last_cut(codes, kinds, first, done)
                    if cut > start:
                        done = cut
                    elif done == at:
                        break
                    else:
                        starts[size], stops[size] = start, done
                        start, done, size = done, at, size + 1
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
    return size
