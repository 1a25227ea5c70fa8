"""Tables, indexed by code point, of what kernels need to know about each character.

Filling them for all of Unicode would take too long. So they start with ASCII, and `register_characters` adds the other
characters of each text before a kernel reads it.
"""

import unicodedata

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.unicode import code_points
from maxent_nlp.text.normalize import fold, is_han, normalize_text
from maxent_nlp.text.token_types import is_emoji

# A character's kind is a set of these bits.
SPACE = 1 << 0
INVISIBLE = 1 << 1  # a zero-width character or a soft hyphen
MODIFIER = 1 << 2  # an emoji's skin tone or variation selector
APOSTROPHE = 1 << 3
JOINER = 1 << 4  # stays inside a word when it stands between letters: isn't, R&D, well-made
NUMBER_JOINER = 1 << 5  # stays inside a number when it stands between digits: 3.5, 12:30
ENDS_CLAUSE = 1 << 6
WORDLIKE = 1 << 7  # alphanumeric or an underscore
LETTER = 1 << 8  # anything that words are made of: WORDLIKE, or a mark that a letter carries
DECIMAL = 1 << 9  # str.isdecimal
LATIN = 1 << 10  # A to Z, in either case
CAPITAL = 1 << 11  # str.isupper
ALPHABETIC = 1 << 12  # str.isalpha
DIGIT = 1 << 13  # str.isdigit
EMOJI = 1 << 14
REPAIR_SIGN = 1 << 15  # may begin an entity, a tag, an escape, a hashtag, mojibake or a mistyped apostrophe
PROTECTED_SIGN = 1 << 16  # every protected token, such as an address or an emoticon, has one of these or a dot
HAN = 1 << 17  # a Chinese character, which has none of the bits above
PATTERN_WORD = 1 << 18  # what `\w` matches in a regular expression, which includes Chinese characters
_REGISTERED = 1 << 19  # makes the kind of every registered character differ from 0
UNREGISTERED = 1 << 20  # never in KINDS: `union_of_kinds` reports it for a character whose kind is still 0

LOWER_CASE_BIT = 32  # `code | LOWER_CASE_BIT` is the lower case of a LATIN letter
FORM_BITS = 21  # the bits that one code point takes in `NORMAL_FORMS`
LONGEST_FORM = 3  # the code points that fit in one entry of `NORMAL_FORMS`

_N_CODE_POINTS = 0x110000
KINDS = np.zeros(_N_CODE_POINTS, np.int32)
# The character's normal form: its code points, each plus 1, packed from the lowest bits up.
# The entry is 0 if the form is empty, is too long, or depends on the neighbouring characters.
NORMAL_FORMS = np.zeros(_N_CODE_POINTS, np.int64)
# The one character that jieba is shown in its place. That is a comma for any character that jieba cannot take.
FOLDED = np.zeros(_N_CODE_POINTS, np.int32)

_APOSTROPHES = "'’‘ʼ＇´"
_CLAUSE_PUNCTUATION = ",.;:!?~。、—–-|"
_REPAIR_SIGNS = "&<\\`;#âÃ"
_PROTECTED_SIGNS = "@#:;=<^_\u200d"
# Ranges of letters and the marks that they carry. Python does not count the marks as alphanumeric.
_MARKED_SCRIPTS = (0x300, 0x36F), (0x591, 0x5C7), (0x64B, 0x65F), (0x900, 0x963), (0x966, 0xEFF)
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_SURROGATES = range(0xD800, 0xE000)


def register_characters(text: str) -> tuple[Ints, bool]:
    """Add the text's characters to the tables. Return its code points, and whether any of them is Chinese."""
    codes = code_points(text)
    if text.isascii():
        return codes, False
    text_kinds = union_of_kinds(codes, KINDS)
    if text_kinds & UNREGISTERED:
        new_codes = codes[KINDS.take(codes) == 0]
        for code in set(new_codes.tolist()):
            text_kinds |= _register(code)
    return codes, text_kinds & HAN != 0


@kernel
def union_of_kinds(codes: Ints, kinds: Ints) -> int:
    """Return the union of the characters' kinds. It includes UNREGISTERED if one is not yet in the tables."""
    union = 0
    for code in codes:
        kind = kinds[code & INDEX]
        union |= kind if kind else UNREGISTERED
    return union


def _register(code: int) -> int:
    """Fill in one character's entry in each table, and return its kind."""
    character = chr(code)
    is_chinese = is_han(character)
    form = normalize_text(character)
    needs_context = character == "著" if is_chinese else _depends_on_neighbours(character)
    if len(form) <= LONGEST_FORM and not needs_context:
        NORMAL_FORMS[code] = sum((ord(part) + 1) << (FORM_BITS * n) for n, part in enumerate(form))
    is_unfit_for_jieba = code == 0 or code in _SURROGATES or character.isspace()
    FOLDED[code] = ord("," if is_unfit_for_jieba else fold(character))
    kind = _REGISTERED | (HAN if is_chinese else _kind(character, form))
    kind |= PATTERN_WORD * (character.isalnum() or character == "_")
    KINDS[code] = kind  # written last, because it tells other threads that the other entries are ready
    return kind


def _kind(character: str, normal_form: str) -> int:
    """Return the bits of a character that is not Chinese."""
    code = ord(character)
    is_apostrophe = character in _APOSTROPHES
    is_wordlike = (character.isalnum() or character == "_") and not is_apostrophe
    has_bit = {
        SPACE: character.isspace(),
        INVISIBLE: 0x200B <= code <= 0x200F or code in (0xAD, 0x2060, 0xFEFF),
        MODIFIER: code in (0xFE0E, 0xFE0F) or code in _SKIN_TONES,
        APOSTROPHE: is_apostrophe,
        JOINER: is_apostrophe or character in "&-",
        NUMBER_JOINER: character in ".,:/",
        ENDS_CLAUSE: normal_form != "" and normal_form.strip(_CLAUSE_PUNCTUATION) == "",
        WORDLIKE: is_wordlike,
        LETTER: is_wordlike or _is_in_marked_script(code),
        DECIMAL: character.isdecimal(),
        LATIN: character.isascii() and character.isalpha(),
        CAPITAL: character.isupper(),
        ALPHABETIC: character.isalpha(),
        DIGIT: character.isdigit(),
        EMOJI: unicodedata.category(character) in ("So", "Cn") and is_emoji(character),
        REPAIR_SIGN: character in _REPAIR_SIGNS,
        PROTECTED_SIGN: character in _PROTECTED_SIGNS,
    }
    return sum(bit for bit, is_set in has_bit.items() if is_set)


def _is_in_marked_script(code: int) -> bool:
    return code >= 0x300 and any(low <= code <= high for low, high in _MARKED_SCRIPTS)


def _depends_on_neighbours(character: str) -> bool:
    """Tell whether the character's normal form can change with the characters beside it.

    Marks and Hangul jamo compose with what precedes them, as may letters of rare scripts. A final Σ becomes ς.
    """
    parts = unicodedata.normalize("NFKD", character)
    is_mark = unicodedata.category(parts[0]).startswith("M") or ord(character) in _SKIN_TONES
    is_jamo = "\u1160" <= parts[0] <= "\u11ff"
    is_rare_script = "\U00010000" <= parts[0] < "\U0001f000"
    return is_mark or is_jamo or is_rare_script or "Σ" in parts


for _code in *range(128), 0xA0:  # ASCII is always registered, and so is the no-break space that `&nbsp;` becomes
    _register(_code)
