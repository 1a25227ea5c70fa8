"""Token values that depend on what came before: `clause`, `negated` and `after_contrast`."""

import numpy as np

from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.text.characters import ENDS_CLAUSE, HAN, KINDS
from maxent_nlp.text.streams import Words

NOT_NEGATING = ("not only", "不但", "不仅", "不得不")
_HYPHENS = tuple(map(ord, "-－﹣"))  # alone, one ends no clause


def scopes(words: Words, negators: Ints, exceptions: Ints, contrasts: Ints) -> dict[str, Array]:
    """The last three arguments give the length of the phrase of that kind at each token. The edges stay blank."""
    size = words.size + 2
    clause, negated, after_contrast = np.empty(size), np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    _scan(
        words.starts, *words.raw, words.spelling.spaced, KINDS, negators, exceptions, contrasts,
        clause, negated, after_contrast, work=15 * size,
    )  # fmt: skip
    return {"clause": clause, "negated": negated, "after_contrast": after_contrast}


@kernel
def _scan(
    text_starts: Ints, codes: Ints, starts: Ints, stops: Ints, spaced: Bools, kinds: Ints,
    negators: Ints, exceptions: Ints, contrasts: Ints, clause: Floats, negated: Bools, after_contrast: Bools,
) -> None:  # fmt: skip
    for text in range(len(text_starts) - 1):
        first, never = text_starts[text] & INDEX, text_starts[text + 1]
        number, has_words, ended, last_kind = 0, False, False, 0
        negated_from, contrast_from, exception_until = never, never, first
        for at in range(first, never):
            start = end = starts[at] & INDEX
            while end < stops[at] and kinds[codes[end] & INDEX] & ENDS_CLAUSE:
                end += 1
            if start < end == stops[at] and not (end == start + 1 and codes[start] in _HYPHENS):
                ended, negated_from = True, never
            else:
                gap = spaced[at] and last_kind & kinds[codes[start] & INDEX] & HAN != 0
                if ended or gap or contrasts[at] > 0:
                    number += has_words
                    ended, negated_from = False, never
                has_words = True
            last_kind = kinds[codes[stops[at] - 1 & INDEX] & INDEX]
            clause[at] = number
            negated[at] = at >= negated_from
            after_contrast[at] = at >= contrast_from
            exception_until = max(exception_until, at + exceptions[at])
            if contrasts[at] > 0:
                contrast_from = min(contrast_from, at + contrasts[at])
            if negators[at] > 0 and at >= exception_until:
                negated_from = min(negated_from, at + negators[at])
    clause[len(starts)] = clause[len(starts) + 1] = np.nan
