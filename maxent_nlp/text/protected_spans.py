"""Finding protected tokens, such as addresses, mentions and emoticons, without Python.

The kernel finds exactly what `PATTERNS` in `token_types.py` match, and `tests/text/test_repairs.py` holds it to them.
Each function named `_…_stop` follows one pattern. It returns where a token that begins at `start` stops, or 0 if none
begins there. The text must end in a line break.
"""

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.text.ascii_sets import (
    ALPHANUMERIC_CHARACTERS,
    ALPHANUMERICS,
    DIGITS,
    LETTERS,
    ascii_set,
    is_in,
    pack_name,
    packed_name,
    skip,
)
from maxent_nlp.text.characters import DECIMAL, KINDS, PATTERN_WORD, PROTECTED_SIGN, SPACE

_WORD = ascii_set(ALPHANUMERIC_CHARACTERS + "_")
_SCHEMES, _WWW = tuple(map(pack_name, ["http", "https", "ftp"])), pack_name("www")
_URL_BODY, _URL_END = (
    ascii_set(ALPHANUMERIC_CHARACTERS + "!#$%&*+,-./:;=?@_~"),
    ascii_set(ALPHANUMERIC_CHARACTERS + "/=#"),
)
_EMAIL_NAME, _DOMAIN = ascii_set(ALPHANUMERIC_CHARACTERS + "_.+-"), ascii_set(ALPHANUMERIC_CHARACTERS + ".-")
_EYES, _NOSES, _MOUTHS = ascii_set(":;="), ascii_set("'o^-"), ascii_set(r"DPpO[]/\|*3")
_SMILE, _FROWN, _HEART = ascii_set(")"), ascii_set("("), ascii_set("3")
_NOT_AFTER_MOUTH, _NOT_AFTER_HEART = (
    ascii_set(ALPHANUMERIC_CHARACTERS + "/\\"),
    ascii_set(ALPHANUMERIC_CHARACTERS + "."),
)
_UPRIGHT_EYES, _UNDERSCORE, _FLAT_MOUTH, _HAPPY_MOUTH = map(ascii_set, ["-T>;=", "_", "_.", "_.o-"])
_BEFORE_PROTECTED_DOT = ascii_set("wWT>")  # www.  T.T  >.<

_LONGEST_EMAIL_NAME, _LONGEST_DOMAIN = 64, 250
_LONGEST_ASCII_MENTION, _LONGEST_OTHER_MENTION = 40, 20
_LONGEST_LATIN_HASHTAG, _LONGEST_CLOSED_HASHTAG, _LONGEST_OTHER_HASHTAG = 100, 30, 10  # a closed one is #话题#
_MAX_JOINED_EMOJI = _MAX_MODIFIERS = 8
FIRST_ACCENTED, LAST_ACCENTED = map(ord, "Àɏ")
_AT, _HASH, _AMPERSAND, _DOT, _HYPHEN, _SLASH, _COLON, _WIDE_COLON, _SEMICOLON = map(ord, "@#&.-/:：;")
_CARET, _LESS_THAN, _GREATER_THAN, _NEWLINE, _JOINER, _EMOJI_STYLE = map(ord, "^<>\n\u200d\ufe0f")


def protected_spans(codes: Ints) -> Ints:
    """Return start, stop, start, stop, ... of the protected tokens of a text, from left to right."""
    spans = np.empty(len(codes), np.int64)
    return spans[: find_protected_spans(codes, KINDS, spans)]


@kernel
def find_protected_spans(codes: Ints, kinds: Ints, spans: Ints) -> int:
    """Write the `protected_spans`, and return how many numbers that is. `spans` must be as long as the text.

    The patterns are tried only in a stretch between spaces that has a character which every match must have.
    """
    n_bounds = position = stretch_start = 0
    while position < len(codes):
        code = codes[position & INDEX]
        kind = kinds[code & INDEX]
        is_dot_of_token = code == _DOT and position > 0 and is_in(codes[position - 1], _BEFORE_PROTECTED_DOT)
        if not (kind & PROTECTED_SIGN or is_dot_of_token):
            position += 1
            stretch_start = position if kind & SPACE else stretch_start
            continue
        position = stretch_start
        while not kinds[codes[position & INDEX] & INDEX] & SPACE:
            stop = _token_stop(codes, kinds, position)
            if stop:
                spans[n_bounds], spans[n_bounds + 1] = position, stop
                n_bounds += 2
            position = stop if stop else position + 1
    return n_bounds


@inlined
def _token_stop(codes: Ints, kinds: Ints, start: int) -> int:
    """Try the patterns in their order, each only if the character before `start` allows it."""
    code, before = codes[start], codes[start - 1] if start else _NEWLINE
    follows_word = is_in(before, _WORD)
    if code == _AT:
        return 0 if follows_word else _mention_stop(codes, kinds, start)
    if code == _HASH:
        return 0 if follows_word or before == _AMPERSAND else _hashtag_stop(codes, kinds, start)
    if _is_emoji(code):
        return _joined_emoji_stop(codes, start)
    stop = 0 if follows_word else _url_stop(codes, start)
    if not stop and not is_in(before, _EMAIL_NAME):
        stop = _email_stop(codes, start)
    if not stop and not is_in(before, DIGITS):
        stop = _sideways_emoticon_stop(codes, start) or _upright_emoticon_stop(codes, start, is_in(before, LETTERS))
    return stop


@inlined
def _url_stop(codes: Ints, start: int) -> int:
    first = skip(codes, start, LETTERS)
    name = packed_name(codes, start, first)
    if name == _WWW and codes[first] == _DOT:
        first += 1
    elif name in _SCHEMES and codes[first] == _COLON and codes[first + 1] == _SLASH and codes[first + 2] == _SLASH:
        first += len("://")
    else:
        return 0
    stop = skip(codes, first, _URL_BODY)
    while stop > first and not is_in(codes[stop - 1], _URL_END):
        stop -= 1
    return stop if stop > first else 0


@inlined
def _email_stop(codes: Ints, start: int) -> int:
    at = skip(codes, start, _EMAIL_NAME)
    if not 0 < at - start <= _LONGEST_EMAIL_NAME or codes[at] != _AT:
        return 0
    dot = min(skip(codes, at + 1, _DOMAIN), at + 1 + _LONGEST_DOMAIN)
    while dot > at + 1:
        if codes[dot] == _DOT and is_in(codes[dot + 1], LETTERS) and is_in(codes[dot + 2], LETTERS):
            return skip(codes, dot + 1, LETTERS)
        dot -= 1
    return 0


@inlined
def _mention_stop(codes: Ints, kinds: Ints, start: int) -> int:
    first = start + 1
    stop = skip(codes, first, _WORD)
    if stop > first:
        return min(stop, first + _LONGEST_ASCII_MENTION)
    while stop < first + _LONGEST_OTHER_MENTION and (kinds[codes[stop]] & PATTERN_WORD or codes[stop] == _HYPHEN):
        stop += 1
    ends_name = kinds[codes[stop]] & SPACE != 0 or codes[stop] == _COLON or codes[stop] == _WIDE_COLON
    return stop if stop > first and ends_name else 0


@inlined
def _hashtag_stop(codes: Ints, kinds: Ints, start: int) -> int:
    first = stop = start + 1
    if is_in(codes[first], LETTERS):
        while stop < first + _LONGEST_LATIN_HASHTAG and (
            is_in(codes[stop], _WORD) or FIRST_ACCENTED <= codes[stop] <= LAST_ACCENTED
        ):
            stop += 1
        return stop
    while stop < first + _LONGEST_CLOSED_HASHTAG and kinds[codes[stop]] & PATTERN_WORD:
        stop += 1
    if stop == first or kinds[codes[first]] & DECIMAL:
        return 0
    if codes[stop] == _HASH:
        return stop + 1
    return stop if stop - first <= _LONGEST_OTHER_HASHTAG and kinds[codes[stop]] & SPACE else 0


@inlined
def _sideways_emoticon_stop(codes: Ints, start: int) -> int:
    """Follow the pattern of >:-( and :D, and that of <3. A run of brackets gives up its last to what follows it."""
    if codes[start] == _LESS_THAN:
        first = start + 1 + (codes[start + 1] == _SLASH)
        stop = skip(codes, first, _HEART)
        return stop if stop > first and not is_in(codes[stop], _NOT_AFTER_HEART) else 0
    eyes = start + (codes[start] == _GREATER_THAN)
    if not is_in(codes[eyes], _EYES):
        return 0
    mouth = eyes + 1 + is_in(codes[eyes + 1], _NOSES)
    if is_in(codes[mouth], _MOUTHS):
        return 0 if is_in(codes[mouth + 1], _NOT_AFTER_MOUTH) else mouth + 1
    is_smile = is_in(codes[mouth], _SMILE)
    stop = skip(codes, mouth, _SMILE if is_smile else _FROWN)
    stop -= is_in(codes[stop], DIGITS if is_smile else ALPHANUMERICS)
    return stop if stop > mouth else 0


@inlined
def _upright_emoticon_stop(codes: Ints, start: int, follows_letter: bool) -> int:
    """Follow the pattern of ^_^, and those of -_- and T.T and >.< that no letter may touch."""
    left_eye = codes[start]
    if left_eye == _CARET:
        right = skip(codes, start + 1, _HAPPY_MOUTH)
        return right + 1 if codes[right] == _CARET else 0
    if follows_letter or not is_in(left_eye, _UPRIGHT_EYES):
        return 0
    right = skip(codes, start + 1, _UNDERSCORE if left_eye in (_HYPHEN, _SEMICOLON) else _FLAT_MOUTH)
    right_eye = _LESS_THAN if left_eye == _GREATER_THAN else left_eye
    is_face = right > start + 1 and codes[right] == right_eye and not is_in(codes[right + 1], LETTERS)
    return right + 1 if is_face else 0


@inlined
def _joined_emoji_stop(codes: Ints, start: int) -> int:
    stop, n_joined = start + 1, 0
    while True:
        limit = stop + _MAX_MODIFIERS
        while stop < limit and (codes[stop] == _EMOJI_STYLE or 0x1F3FB <= codes[stop] <= 0x1F3FF):  # a skin tone
            stop += 1
        if n_joined == _MAX_JOINED_EMOJI or codes[stop] != _JOINER or not _is_emoji(codes[stop + 1]):
            return stop if n_joined else 0
        stop += 2
        n_joined += 1


@inlined
def _is_emoji(code: int) -> bool:
    return 0x2190 <= code <= 0x2BFF or 0x1F000 <= code <= 0x1FAFF
