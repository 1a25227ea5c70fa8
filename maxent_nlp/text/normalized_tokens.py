"""Putting a batch's tokens in their normal form, without making a Python string for each.

The result is that of `normalize_word`. A kernel looks up each character in `NORMAL_FORMS`.
That is not enough for the few irregular tokens: those with a stretched letter, or with a character that has no entry.
They are normalised in Python.
"""

from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.text.characters import FORM_BITS, KINDS, LONGEST_FORM, NORMAL_FORMS, SPACE
from maxent_nlp.text.normalize import CONTRACTED_NOT, EXPANDED_NOT, normalize_all
from maxent_nlp.text.spans import Spans

_CONTRACTED_NOT = tuple(map(ord, CONTRACTED_NOT))
_EXPANDED_NOT = tuple(map(ord, EXPANDED_NOT))
_NOT_LENGTH = 3  # of both
_SPACE_CODE = ord(" ")
_FORM_MASK = (1 << FORM_BITS) - 1
_FORM_OF_A, _FORM_OF_Z = ord("a") + 1, ord("z") + 1
_NO_FORMS = Spans.of([])


class NormalizedTokens(NamedTuple):
    """A batch's tokens in their normal form.

    `words.codes` begins with the normalised texts: their tokens, with one space wherever the text had any.
    """

    words: Spans
    packed_lengths: Ints  # for each token: 2 · its length in those texts, plus 1 if a space comes before it
    text_starts: Ints  # where each text begins in `words.codes`, and then where the last one ends


def normalize_tokens(raw: Spans, text_starts: Ints, irregular_forms: Spans = _NO_FORMS) -> NormalizedTokens:
    """Normalise the tokens of a batch, in which text t has the tokens `text_starts[t]:text_starts[t + 1]`.

    If the first pass finds irregular tokens, this calls itself again with their normal forms as `irregular_forms`.
    """
    codes = np.empty(room_for_normal_forms(len(raw.codes)) + len(irregular_forms.codes), np.int32)
    starts, stops, packed_lengths, irregular_tokens = np.empty((4, len(raw.starts)), np.int64)
    code_starts = np.empty_like(text_starts)
    n_irregular = write_normal_forms(
        *raw, text_starts, KINDS, NORMAL_FORMS, *irregular_forms,
        codes, starts, stops, packed_lengths, code_starts, irregular_tokens,
    )  # fmt: skip
    if n_irregular > len(irregular_forms.starts):
        irregular_strings = raw.take(irregular_tokens[:n_irregular]).strings()
        return normalize_tokens(raw, text_starts, Spans.of(normalize_all(irregular_strings)))
    return NormalizedTokens(Spans(codes, starts, stops), packed_lengths, code_starts)


@inlined
def room_for_normal_forms(n_codes: int) -> int:
    """Return how many codes `write_normal_forms` may write for a text of this length, not counting irregular forms."""
    return LONGEST_FORM * (n_codes + 1)


@kernel
def write_normal_forms(
    codes: Ints, starts: Ints, stops: Ints, text_starts: Ints, kinds: Ints, forms: Ints,
    irregular_codes: Ints, irregular_starts: Ints, irregular_stops: Ints,
    out: Ints, out_starts: Ints, out_stops: Ints, packed_lengths: Ints, out_text_starts: Ints, irregular_tokens: Ints,
) -> int:  # fmt: skip
    """Write the arrays of `NormalizedTokens`. List the irregular tokens, and return how many there are.

    The n-th of them gets the n-th string of `irregular_codes` as its form, or is left empty if there is no such string.
    """
    size = n_irregular = 0
    not_start = len(out) - _NOT_LENGTH  # every `n't` points at one `not`, which is kept at the end of `out`
    for text in range(len(text_starts) - 1):
        out_text_starts[text] = size
        for token in range(text_starts[text] & INDEX, text_starts[text + 1]):
            gap_kinds = 0
            if token > text_starts[text]:
                for position in range(stops[token - 1] & INDEX, starts[token]):
                    gap_kinds |= kinds[codes[position] & INDEX]
            follows_space = gap_kinds & SPACE != 0
            out[size & INDEX] = _SPACE_CODE  # overwritten unless it is counted, which spares a branch
            start = size + follows_space
            size, is_irregular = _write_from_table(codes, starts[token], stops[token], forms, out, start)
            if is_irregular:
                size = start
                if n_irregular < len(irregular_starts):
                    for position in range(irregular_starts[n_irregular], irregular_stops[n_irregular]):
                        out[size] = irregular_codes[position]
                        size += 1
                irregular_tokens[n_irregular] = token
                n_irregular += 1
            out_starts[token], out_stops[token] = start, size
            packed_lengths[token] = 2 * (size - start) + follows_space
            if size == start + _NOT_LENGTH and (out[start], out[start + 1], out[start + 2]) == _CONTRACTED_NOT:
                out_starts[token], out_stops[token] = not_start, len(out)
    out_text_starts[len(text_starts) - 1] = size
    out[not_start], out[not_start + 1], out[not_start + 2] = _EXPANDED_NOT
    return n_irregular


@inlined
def _write_from_table(codes: Ints, start: int, stop: int, forms: Ints, out: Ints, size: int) -> tuple[int, bool]:
    """Append the forms of one token's characters to `out[:size]`. Return the new size, and whether it is irregular."""
    is_irregular = False
    last = second_last = 0
    for position in range(start & INDEX, stop):
        form = forms[codes[position] & INDEX]
        is_stretched = (form == last) & (form == second_last) & (form >= _FORM_OF_A) & (form <= _FORM_OF_Z)  # sooo
        is_irregular |= (form == 0) | is_stretched
        while form >> FORM_BITS:  # the form has several characters, as that of ﬁ has
            last = form & _FORM_MASK
            out[size] = last - 1
            size += 1
            form >>= FORM_BITS
        out[size & INDEX] = form - 1
        size += 1
        second_last, last = last, form
    return size, is_irregular
