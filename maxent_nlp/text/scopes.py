"""Token values that depend on what came before: `clause`, `negated` and `after_contrast`."""

import numpy as np

from maxent_nlp.arrays import Array, Bools, Floats, Ints
from maxent_nlp.kernels import kernel
from maxent_nlp.text.normalize import is_han, normalize_text
from maxent_nlp.text.strings import derive_scalar
from maxent_nlp.text.values import JOINED

NOT_NEGATING = ("not only", "不但", "不仅", "不得不")
_CLAUSE_PUNCTUATION = ",.;:!?~。、—–-"
_PUNCTUATION, _SPACED_CHINESE, _ENDS_CHINESE = 1, 2, 4


def _clause_role(string: str) -> int:
    if string[-1:].isalnum():
        return 0 if string[-1] < "\u3007" and string[0] < "\u3007" else _chinese_role(string)
    token = normalize_text(string.removeprefix(JOINED))
    if token and token != "-" and not token.strip(_CLAUSE_PUNCTUATION):
        return _PUNCTUATION
    return _chinese_role(string)


def _chinese_role(string: str) -> int:
    return _SPACED_CHINESE * is_han(string[:1]) + _ENDS_CHINESE * is_han(string[-1:])


CLAUSE_ROLE = derive_scalar(None, _clause_role, 0)


def scopes(starts: Ints, roles: Ints, negators: Ints, exceptions: Ints, contrasts: Ints) -> dict[str, Array]:
    """The last three arguments give the length of the phrase of that kind at each token. The edges stay blank."""
    clause = np.full(len(roles), np.nan)
    negated, after_contrast = np.zeros(len(roles), np.bool_), np.zeros(len(roles), np.bool_)
    _scan(starts, roles, negators, exceptions, contrasts, clause, negated, after_contrast, work=10 * len(roles))
    return {"clause": clause, "negated": negated, "after_contrast": after_contrast}


@kernel
def _scan(
    starts: Ints,
    roles: Ints,
    negators: Ints,
    exceptions: Ints,
    contrasts: Ints,
    clause: Floats,
    negated: Bools,
    after_contrast: Bools,
) -> None:
    for text in range(len(starts) - 1):
        first, never = starts[text], starts[text + 1]
        number, has_words, ended = 0, False, False
        negated_from, contrast_from, exception_until = never, never, first
        for at in range(first, never):
            if roles[at] == _PUNCTUATION:
                ended, negated_from = True, never
            else:
                gap = at > first and roles[at] & _SPACED_CHINESE != 0 and roles[at - 1] & _ENDS_CHINESE != 0
                if ended or gap or contrasts[at] > 0:
                    number += has_words
                    ended, negated_from = False, never
                has_words = True
            clause[at] = number
            negated[at] = at >= negated_from
            after_contrast[at] = at >= contrast_from
            exception_until = max(exception_until, at + exceptions[at])
            if contrasts[at] > 0:
                contrast_from = min(contrast_from, at + contrasts[at])
            if negators[at] > 0 and at >= exception_until:
                negated_from = min(negated_from, at + negators[at])
