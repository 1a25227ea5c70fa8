"""Tokens in their normal form, end to end; and their shapes."""

from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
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
    sizes: Ints  # twice the characters that each token has there, plus 1 if a space comes before it
    text_starts: Ints  # where each text begins there; then where the last ends


def normalize_tokens(raw: Spans, text_starts: Ints, given: Spans = _NONE_GIVEN) -> Spelling:
    """Characters go through their table. `given` has the normal form of each token for which that will not do."""
    codes = np.empty(room_to_spell(len(raw.codes)) + len(given.codes), np.int32)
    (starts, stops, sizes, hard), bounds = np.empty((4, len(raw.starts)), np.int64), np.empty_like(text_starts)
    outputs = codes, starts, stops, sizes, bounds, hard
    n_hard = spell_tokens(*raw, text_starts, KINDS, FORMS, *given, *outputs, work=8 * len(raw.codes))
    if n_hard > len(given.starts):
        return normalize_tokens(raw, text_starts, Spans.of(normalize_all(raw.take(hard[:n_hard]).strings())))
    return Spelling(Spans(codes, starts, stops), sizes, bounds)


@inlined
def room_to_spell(n_codes: int) -> int:
    return LONGEST_FORM * (n_codes + 1)


@kernel
def spell_tokens(
    codes: Ints, starts: Ints, stops: Ints, text_starts: Ints, kinds: Ints, forms: Ints,
    given: Ints, given_starts: Ints, given_stops: Ints,
    out: Ints, out_starts: Ints, out_stops: Ints, sizes: Ints, out_text_starts: Ints, hard: Ints,
) -> int:  # fmt: skip
    """Returns the number of tokens that `hard` lists, as needing a given form."""
    size = n_hard = 0
    for text in range(len(text_starts) - 1):
        out_text_starts[text] = size
        for token in range(text_starts[text] & INDEX, text_starts[text + 1]):
            gap = 0
            if token > text_starts[text]:
                for at in range(stops[token - 1] & INDEX, starts[token]):
                    gap |= kinds[codes[at] & INDEX]
            out[size & INDEX] = 32
            first = size = size + (gap & SPACE != 0)
            is_hard, last, before = False, 0, 0
            for at in range(starts[token] & INDEX, stops[token]):
                form = forms[codes[at] & INDEX]
                is_hard |= (form == 0) | ((form == last) & (form == before) & (form > 97) & (form <= 123))  # sooo
                while form >> FORM_BITS:
                    last = form & (1 << FORM_BITS) - 1
                    out[size], size, form = last - 1, size + 1, form >> FORM_BITS
                out[size & INDEX], size, last, before = form - 1, size + 1, form, last
            if is_hard:
                size = first
                if n_hard < len(given_starts):
                    for at in range(given_starts[n_hard], given_stops[n_hard]):
                        out[size], size = given[at], size + 1
                hard[n_hard], n_hard = token, n_hard + 1
            out_starts[token], out_stops[token], sizes[token] = first, size, 2 * (size - first) + (gap & SPACE != 0)
            if size == first + 3 and (out[first], out[first + 1], out[first + 2]) == _CONTRACTED:
                out_starts[token], out_stops[token] = len(out) - 3, len(out)
    out_text_starts[len(text_starts) - 1] = size
    out[len(out) - 3], out[len(out) - 2], out[len(out) - 1] = _SPELLED_OUT
    return n_hard


def shapes(raw: Spans) -> Spans:
    """X for capitals, x for other letters, d for digits, H for Chinese; other characters stay; runs are cut to one."""
    found = Spans(*map(np.empty_like, raw))
    shape_tokens(*raw, KINDS, *found, work=6 * len(raw.codes))
    return found


@kernel
def shape_tokens(
    codes: Ints, starts: Ints, stops: Ints, kinds: Ints, out: Ints, out_starts: Ints, out_stops: Ints
) -> None:
    size = 0
    for token in range(len(starts)):
        out_starts[token], last = size, -1
        for at in range(starts[token] & INDEX, stops[token]):
            kind = kinds[codes[at] & INDEX]
            shape = _LETTER_SHAPE if kind & ALPHABETIC else _DIGIT_SHAPE if kind & DIGIT else codes[at]
            shape = _HAN_SHAPE if kind & HAN else _CAPITAL_SHAPE if kind & CAPITAL else shape
            out[size & INDEX] = shape
            size, last = size + (shape != last), shape
        out_stops[token] = size
