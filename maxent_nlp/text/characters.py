"""What kernels need to know of each character, in tables by code point that fill as characters are met."""

import unicodedata

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.unicode import code_points
from maxent_nlp.text.normalize import fold, is_han, normalize_text
from maxent_nlp.text.token_types import is_emoji

# The bits of KINDS. A Chinese character has HAN and none before it.
SPACE, INVISIBLE, MODIFIER, APOSTROPHE, JOINER, NUMBER_JOINER, ENDS_CLAUSE = (1 << n for n in range(7))
WORDLIKE, LETTER, DECIMAL, LATIN, CAPITAL, ALPHABETIC, DIGIT, EMOJI, MARKUP = (1 << n for n in range(7, 16))
HAN, _MET, NEW = (1 << n for n in range(16, 19))
APOSTROPHES = "'’‘ʼ＇´"
# Letters with the marks that they carry, which Python does not count as alphanumeric.
_MARKED_SCRIPTS = (0x300, 0x36F), (0x591, 0x5C7), (0x64B, 0x65F), (0x900, 0x963), (0x966, 0xEFF)
_MAY_OPEN_MARKUP = "&<\\`@#:;=^_âÃ\u200d"  # an entity, a tag, an address, an emoticon, mojibake or a joined emoji
FORM_BITS, LONGEST_FORM = 21, 3

KINDS = np.zeros(0x110000, np.int32)
# The normal form, as code points plus 1 from the lowest bits up. 0 if it is long or depends on the neighbours.
FORMS = np.zeros(0x110000, np.int64)
FOLDED = np.zeros(0x110000, np.int32)  # what jieba sees: one character for one, and a comma for any it cannot take


def register_characters(text: str) -> tuple[Ints, bool]:
    """The text's code points, all of them now in the tables, and whether any is Chinese."""
    codes = code_points(text)
    if text.isascii():
        return codes, False
    found = survey(codes, KINDS, work=2 * len(codes))
    if found & NEW:
        for code in set(codes[KINDS.take(codes) == 0].tolist()):
            found |= _enter(code)
    return codes, found & HAN != 0


@kernel
def survey(codes: Ints, kinds: Ints) -> int:
    found = 0
    for code in codes:
        kind = kinds[code & INDEX]
        found |= kind if kind else NEW
    return found


def _enter(code: int) -> int:
    character = chr(code)
    han, form = is_han(character), normalize_text(character)
    if len(form) <= LONGEST_FORM and (character != "著" if han else not _depends_on_neighbours(character)):
        FORMS[code] = sum(ord(part) + 1 << FORM_BITS * n for n, part in enumerate(form))
    FOLDED[code] = ord("," if code == 0 or 0xD800 <= code < 0xE000 or character.isspace() else fold(character))
    kind = KINDS[code] = _MET | (HAN if han else _kind(character))  # last, for it tells other threads that all is set
    return kind


def _kind(character: str) -> int:
    code, is_apostrophe = ord(character), character in APOSTROPHES
    wordlike = (character.isalnum() or character == "_") and not is_apostrophe
    return (
        SPACE * character.isspace()
        | INVISIBLE * (0x200B <= code <= 0x200F or code in (0xAD, 0x2060, 0xFEFF))
        | MODIFIER * (code in (0xFE0E, 0xFE0F) or 0x1F3FB <= code <= 0x1F3FF)  # of an emoji
        | EMOJI * (unicodedata.category(character) in ("So", "Cn") and is_emoji(character))
        | MARKUP * (character in _MAY_OPEN_MARKUP)
        | APOSTROPHE * is_apostrophe
        | JOINER * (is_apostrophe or character in "&-")
        | NUMBER_JOINER * (character in ".,:/")
        | ENDS_CLAUSE * (not normalize_text(character).strip(",.;:!?~。、—–-|") and not _is_unseen(character))
        | WORDLIKE * wordlike
        | LETTER * (wordlike or (code >= 0x300 and any(low <= code <= high for low, high in _MARKED_SCRIPTS)))
        | DECIMAL * character.isdecimal()
        | LATIN * (character.isascii() and character.isalpha())
        | CAPITAL * character.isupper()
        | ALPHABETIC * character.isalpha()
        | DIGIT * character.isdigit()
    )


def _is_unseen(character: str) -> bool:
    return not normalize_text(character)


def _depends_on_neighbours(character: str) -> bool:
    """Marks and Hangul jamo compose with what precedes them, as may letters of rare scripts; a final Σ becomes ς."""
    parts = unicodedata.normalize("NFKD", character)
    is_mark = unicodedata.category(parts[0])[0] == "M" or "\U0001f3fb" <= character <= "\U0001f3ff"
    return is_mark or "Σ" in parts or "\u1160" <= parts[0] <= "\u11ff" or "\U00010000" <= parts[0] < "\U0001f000"


for _code in range(128):
    _enter(_code)
