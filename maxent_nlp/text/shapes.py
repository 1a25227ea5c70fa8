"""Word shapes, such as `Xxd` for `Win95`."""

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.text.characters import ALPHABETIC, CAPITAL, DIGIT, HAN, KINDS
from maxent_nlp.text.spans import Spans

_HAN_SHAPE, _CAPITAL_SHAPE, _LETTER_SHAPE, _DIGIT_SHAPE = map(ord, "HXxd")


def shapes(tokens: Spans) -> Spans:
    """Return each token's shape: X for capitals, x for other letters, d for digits and H for Chinese characters.

    Other characters stay as they are. A run of one symbol is shortened to a single one.
    """
    out = Spans(np.empty_like(tokens.codes), np.empty_like(tokens.starts), np.empty_like(tokens.stops))
    shape_tokens(*tokens, KINDS, *out)
    return out


@kernel
def shape_tokens(
    codes: Ints, starts: Ints, stops: Ints, kinds: Ints, out_codes: Ints, out_starts: Ints, out_stops: Ints
) -> None:
    """Write the three arrays of `shapes`."""
    size = 0
    for token in range(len(starts)):
        out_starts[token] = size
        previous_shape = -1
        for position in range(starts[token] & INDEX, stops[token]):
            kind = kinds[codes[position] & INDEX]
            # Each line overrides those before it. In this form they compile without branches.
            shape = _DIGIT_SHAPE if kind & DIGIT else codes[position]
            shape = _LETTER_SHAPE if kind & ALPHABETIC else shape
            shape = _CAPITAL_SHAPE if kind & CAPITAL else shape
            shape = _HAN_SHAPE if kind & HAN else shape
            out_codes[size & INDEX] = shape
            size += shape != previous_shape  # a repeat is not counted, so it will be overwritten
            previous_shape = shape
        out_stops[token] = size
