"""Tokens in their normal form, end to end; and their shapes."""

from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.text.characters import (
    ALPHABETIC,
    CAPITAL,
    DIGIT,
    FORM_BITS,
    FORMS,
    HAN,
    KINDS,
    LONGEST_FORM,
    SPACE,
)
from maxent_nlp.text.normalize import CONTRACTED, SPELLED_OUT, normalize_all
from maxent_nlp.text.spans import Spans

_CONTRACTED, _SPELLED_OUT = tuple(map(ord, CONTRACTED)), tuple(map(ord, SPELLED_OUT))
_HAN_SHAPE, _CAPITAL_SHAPE, _LETTER_SHAPE, _DIGIT_SHAPE = map(ord, "HXxd")
_NONE_GIVEN = Spans.of([])


class Spelling(NamedTuple):
    """`words.codes` begins with the normalised tokens, with one space where the text had any."""

    words: Spans
    offsets: Ints  # where each token begins, the space before it included; then where the last ends
    spaced: Bools  # whether a space comes before it


def spell(raw: Spans, text_starts: Ints, given: Spans = _NONE_GIVEN) -> Spelling:
    """Characters go through their table. `given` has the normal form of each token for which that will not do."""
    size = len(raw.starts)
    codes = np.empty(LONGEST_FORM * (len(raw.codes) + 1) + len(given.codes), np.int32)
    bounds, spaced = np.empty((4, size + 1), np.int64), np.empty(size, np.bool_)
    n_hard = _spell(*raw, text_starts, KINDS, FORMS, *given, codes, bounds, spaced, work=8 * len(raw.codes))
    if n_hard > len(given.starts):
        return spell(raw, text_starts, Spans.of(normalize_all(raw.take(bounds[3, :n_hard]).strings())))
    return Spelling(Spans(codes, bounds[0, :size], bounds[1, :size]), bounds[2], spaced)


@kernel
def _spell(
    codes: Ints, starts: Ints, stops: Ints, text_starts: Ints, kinds: Ints, forms: Ints,
    given: Ints, given_starts: Ints, given_stops: Ints, out: Ints, bounds: Ints, spaced: Bools,
) -> int:  # fmt: skip
    """The rows of `bounds`: the words' starts and stops, the offsets, and the hard tokens, whose number it returns."""
    size = n_hard = 0
    for text in range(len(text_starts) - 1):
        for token in range(text_starts[text] & INDEX, text_starts[text + 1]):
            gap = 0
            if token > text_starts[text]:
                for at in range(stops[token - 1] & INDEX, starts[token]):
                    gap |= kinds[codes[at] & INDEX]
            bounds[2, token], spaced[token], out[size & INDEX] = size, gap & SPACE != 0, 32
            first = size = size + (gap & SPACE != 0)
            is_hard = False
            for at in range(starts[token] & INDEX, stops[token]):
                form = forms[codes[at] & INDEX]
                is_hard |= form == 0
                is_hard |= size > first + 1 and 97 < form <= 123 and out[size - 1] == out[size - 2] == form - 1  # sooo
                while form >> FORM_BITS:
                    out[size], size, form = (form & (1 << FORM_BITS) - 1) - 1, size + 1, form >> FORM_BITS
                out[size & INDEX], size = form - 1, size + 1
            if is_hard:
                size = first
                if n_hard < len(given_starts):
                    for at in range(given_starts[n_hard], given_stops[n_hard]):
                        out[size], size = given[at], size + 1
                bounds[3, n_hard], n_hard = token, n_hard + 1
            bounds[0, token], bounds[1, token] = first, size
            if size == first + 3 and (out[first], out[first + 1], out[first + 2]) == _CONTRACTED:
                bounds[0, token], bounds[1, token] = len(out) - 3, len(out)
    bounds[2, len(starts)] = size
    out[len(out) - 3], out[len(out) - 2], out[len(out) - 1] = _SPELLED_OUT
    return n_hard


def shapes(raw: Spans) -> Spans:
    """X for capitals, x for other letters, d for digits, H for Chinese; other characters stay; runs are cut to one."""
    codes, bounds = np.empty_like(raw.codes), np.zeros(len(raw.starts) + 1, np.int64)
    _shape(*raw, KINDS, codes, bounds, work=6 * len(codes))
    return Spans(codes, bounds[:-1], bounds[1:])


@kernel
def _shape(codes: Ints, starts: Ints, stops: Ints, kinds: Ints, out: Ints, bounds: Ints) -> None:
    size = 0
    for token in range(len(starts)):
        last = -1
        for at in range(starts[token] & INDEX, stops[token]):
            kind = kinds[codes[at] & INDEX]
            shape = _LETTER_SHAPE if kind & ALPHABETIC else _DIGIT_SHAPE if kind & DIGIT else codes[at]
            shape = _HAN_SHAPE if kind & HAN else _CAPITAL_SHAPE if kind & CAPITAL else shape
            out[size & INDEX] = shape
            size, last = size + (shape != last), shape
        bounds[token + 1] = size
