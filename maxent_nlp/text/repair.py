"""Repairing text before it is split: removing markup, broken apostrophes, and the spaces of an earlier segmenter.

Each of the `REPAIRS` is a substitution, so `repair_with_origins` can replay them to find where every character was
typed. The tokenizer gets the same result faster, from `repair_joined`. There kernels replace plain markup and add the
words of hashtags, and only a text that may need more goes through the patterns. `find_repair_candidates` may pick too
many such texts, but never too few: `tests/text/test_repairs.py` holds the kernels to the patterns.
"""

import functools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.text.ascii_sets import ALPHANUMERIC_CHARACTERS, ascii_set, skip
from maxent_nlp.text.characters import (
    ALPHABETIC,
    APOSTROPHE,
    HAN,
    INVISIBLE,
    KINDS,
    LATIN,
    LOWER_CASE_BIT,
    REPAIR_SIGN,
    SPACE,
    register_characters,
)
from maxent_nlp.text.hashtags import has_hashtag, hashtag_words, with_hashtag_words
from maxent_nlp.text.markup import ENTITY, TAG, replace_plain_markup, replace_tag, unescape_entity
from maxent_nlp.text.normalize import HAN_CLASS, han_runs, simplify_zhe
from maxent_nlp.text.protected_spans import protected_spans
from maxent_nlp.text.token_types import PROTECTED_TOKEN

Span = tuple[int, int]  # a start and a stop


class Repair(NamedTuple):
    """One kind of damage, and how to mend it."""

    signs: str  # a match that is to change has one of these characters, so a text with none is not searched
    pattern: str
    replace: Callable[[re.Match[str]], str]
    condition: Callable[[str], bool] | None = None  # what must hold of the whole text, if anything
    hint: str = ""  # a second fast check: a pattern that begins with a set of characters, which is quick to search for

    def may_apply(self, text: str) -> bool:
        """Tell whether the text passes the fast checks and the condition."""
        for sign in self.signs:  # this loop is several times as fast as `any` or a pattern
            if sign in text:
                has_hint = not self.hint or _compiled(self.hint).search(text) is not None
                return has_hint and (self.condition is None or self.condition(text))
        return False


_MOJIBAKE = "â€[^\x00-\x7f]|Ã[\xa0-\xbf]|â\x80[\x80-\xbf]"  # UTF-8 that was read as Windows-1252 or Latin-1
# it`s, it\'s, it''s; isn 't, isn' t, isn;t.
_BROKEN_APOSTROPHE = (
    r"""(?<=[A-Za-z])(?:`|\\+['’]|'')(?=(?i:t|s|m|d|ll|re|ve)\b)|(?<=[A-Za-z][nN])(?: ['’`] ?|['’`] |;)(?=[tT]\b)"""
)
_APOSTROPHE_HINT = r"[`'’;](?:(?<=[`])|(?<=[\\'].)| ?[tT]\b)"
_ESCAPED_BREAK = r"(?:\\r)?\\n(?=[A-Z\s\\]|$)|(?<=[.!?,\s])\\n"  # a line break typed as backslash and n
_INVISIBLES = "\xad\u200b\u200e\u200f\u2060\ufeff"
_JOINERS = "\u200c\u200d"  # these matter in emoji and in some scripts, but not after a Latin letter
_LONGEST_MEAN_WORD = 3.0  # characters. In unsegmented Chinese, whole clauses stand between the spaces
_MIN_SPACED_SHARE = 0.8  # of the runs of Chinese characters in segmented text, more than this end at a space
_SEGMENTED_SPACE_LENGTH = 3  # a segmenter turns one space of the original text into three
_ENTITY_NAME = ascii_set(ALPHANUMERIC_CHARACTERS + "#")
_ZHE, _SPACE, _WIDE_SPACE, _BACKTICK, _BACKSLASH, _SEMICOLON, _N, _T = map(ord, "著 \u3000`\\;nt")
_AMPERSAND, _LESS_THAN, _SLASH, _HASH, _JOINER, _LAST_ASCII = map(ord, "&</#\u200d\x7f")

_compiled = functools.cache(re.compile)  # patterns are compiled on first use, since most commands need few of them


def repair_text(text: str) -> str:
    """Return the text after every repair."""
    for repair in REPAIRS.values():
        if repair.may_apply(text):
            text = _compiled(repair.pattern).sub(repair.replace, text)
    return text


def repair_with_origins(text: str) -> tuple[str, list[Span]]:
    """Return the repaired text, and for each of its characters the span of the typed text that it came from."""
    origins = [(position, position + 1) for position in range(len(text))]
    for repair in REPAIRS.values():
        if not repair.may_apply(text):
            continue
        pattern, replace = _compiled(repair.pattern), repair.replace
        new_origins = []
        previous_stop = 0
        for match in pattern.finditer(text):
            start, stop = match.span()
            new_origins += origins[previous_stop:start]
            new_length = len(replace(match))
            if new_length == stop - start:
                new_origins += origins[start:stop]
            else:  # every new character comes from the whole match
                new_origins += [(origins[start][0], origins[stop - 1][1])] * new_length
            previous_stop = stop
        origins = new_origins + origins[previous_stop:]
        text = pattern.sub(replace, text)
    return text, origins


def _decode_mojibake(mojibake: re.Match[str]) -> str:
    import ftfy

    return ftfy.fix_encoding(f"a{mojibake[0]}a")[1:-1]  # ftfy judges by context, so it is shown a word


def _expand_hashtag(token: re.Match[str]) -> str:
    """Add a hashtag's words after it, as a clause of its own: `#NotHappy Not Happy`. Leave other tokens alone."""
    if token.lastgroup != "hashtag":
        return token[0]
    return f"\n{token[0]} {' '.join(hashtag_words(token[0]))}\n"


def _is_segmented(text: str) -> bool:
    """Tell whether a text is Chinese with spaces between its words."""
    if text.isascii():
        return False
    runs = han_runs().findall(text)
    if len("".join(runs)) > _LONGEST_MEAN_WORD * len(runs):
        return False
    # Unsegmented text has spaces around English too, so look for a space with Chinese on both sides.
    if not re.search(f"{HAN_CLASS}[ \u3000]+(?:{HAN_CLASS}|[，。！？])", text):
        return False
    n_spaced_runs = len(re.findall(f"{HAN_CLASS}(?=[ \u3000]|$)", text))
    return n_spaced_runs > _MIN_SPACED_SHARE * len(runs)


def _restore_gap(gap: re.Match[str]) -> str:
    """Return what stood in a gap of segmented text before it was segmented: one space, or nothing."""
    start, stop = gap.span()
    neighbours = gap.string[start - 1 : start] + gap.string[stop : stop + 1]
    is_between_english = neighbours.isascii() and neighbours.isalnum()
    return " " if stop - start == _SEGMENTED_SPACE_LENGTH or is_between_english else ""


REPAIRS = {  # in the order in which they are made
    "entity": Repair("&", ENTITY, unescape_entity),
    "tag": Repair("<", TAG, replace_tag),
    "mojibake": Repair("âÃ", _MOJIBAKE, _decode_mojibake),
    "apostrophe": Repair("`'’;", _BROKEN_APOSTROPHE, lambda _: "'", hint=_APOSTROPHE_HINT),
    "escaped break": Repair("\\", _ESCAPED_BREAK, lambda _: "\n", hint=r"\\n"),
    "invisible": Repair(_INVISIBLES + _JOINERS, f"[{_INVISIBLES}]+|(?<=[A-Za-z])[{_JOINERS}]+", lambda _: ""),
    "segmented": Repair(" \u3000", "[ \u3000]+", _restore_gap, _is_segmented),
    "hashtag": Repair("#", PROTECTED_TOKEN, _expand_hashtag, hint=r"#[^\W\d]"),
    "zhe": Repair("著", f"{HAN_CLASS}+", lambda run: simplify_zhe(run[0])),
}


def repair_joined(texts: Sequence[str], codes: Ints, text_starts: Ints) -> tuple[Ints, Ints]:
    """Repair texts, given their registered code points with a line break after each, and where each begins.

    Return the repaired code points and their protected spans. This overwrites `codes`, and moves `text_starts`.
    """
    replace_plain_markup(codes, text_starts)
    is_candidate = np.empty(len(texts), np.bool_)
    if find_repair_candidates(codes, KINDS, text_starts, is_candidate):
        repaired = {number: repair_text(texts[number]) + "\n" for number in is_candidate.nonzero()[0].tolist()}
        codes = _with_texts_replaced(codes, text_starts, repaired)
    codes = codes[: text_starts[-1]]
    spans = protected_spans(codes)
    if has_hashtag(codes, spans):
        codes = with_hashtag_words(codes, text_starts, is_candidate, spans)
        spans = protected_spans(codes)
    return codes, spans


def _with_texts_replaced(codes: Ints, text_starts: Ints, new_texts: dict[int, str]) -> Ints:
    """Return joined texts in which some, given by their numbers in order, are replaced. This moves `text_starts`."""
    new_codes, _ = register_characters("".join(new_texts.values()))
    lengths = np.diff(text_starts)
    pieces: list[Ints] = []
    old_stop = new_stop = 0
    for number, text in new_texts.items():
        pieces += codes[old_stop : text_starts[number]], new_codes[new_stop : new_stop + len(text)]
        old_stop, new_stop = text_starts[number + 1], new_stop + len(text)
        lengths[number] = len(text)
    pieces.append(codes[old_stop : text_starts[-1]])
    lengths.cumsum(out=text_starts[1:])
    return np.concatenate(pieces)


@kernel
def find_repair_candidates(codes: Ints, kinds: Ints, text_starts: Ints, is_candidate: Bools) -> bool:
    """Mark the texts that may need a repair which no kernel makes, and tell whether there is one."""
    has_any = False
    for text in range(len(is_candidate)):
        n_chinese = n_runs = 0
        has_gap = has_damage = False
        for position in range(text_starts[text] & INDEX, text_starts[text + 1] - 1):
            kind = kinds[codes[position] & INDEX]
            if kind & HAN:
                following = codes[position + 1]
                n_chinese += 1
                n_runs += kinds[following & INDEX] & HAN == 0
                has_gap |= (following == _SPACE) | (following == _WIDE_SPACE)
                has_damage |= codes[position] == _ZHE
            elif kind & (REPAIR_SIGN | INVISIBLE | APOSTROPHE):
                has_damage |= _may_be_damage(codes, kinds, position)
        is_candidate[text] = has_damage or (has_gap and n_chinese <= _LONGEST_MEAN_WORD * n_runs)
        has_any |= is_candidate[text]
    return has_any


@inlined
def _may_be_damage(codes: Ints, kinds: Ints, position: int) -> bool:
    """Tell whether the sign, apostrophe or invisible character at `position` may be part of what a pattern repairs."""
    code, following = codes[position], codes[position + 1]
    follows_latin = position > 0 and kinds[codes[position - 1]] & LATIN != 0
    if kinds[code] & APOSTROPHE or code in (_BACKTICK, _SEMICOLON):
        return _may_be_broken_apostrophe(codes, kinds, position, follows_latin)
    if kinds[code] & INVISIBLE:
        return code != _JOINER or follows_latin
    if code == _AMPERSAND:
        stop = skip(codes, position + 1, _ENTITY_NAME)
        return stop > position + 1 and codes[stop] == _SEMICOLON
    if code == _LESS_THAN:
        return kinds[codes[position + 1 + (following == _SLASH)]] & ALPHABETIC != 0
    if code == _HASH:
        return _has_stretched_letter(codes, kinds, position + 1)
    if code == _BACKSLASH:
        return following == _N or kinds[following] & APOSTROPHE != 0
    return following > _LAST_ASCII  # mojibake


@inlined
def _may_be_broken_apostrophe(codes: Ints, kinds: Ints, position: int, follows_latin: bool) -> bool:
    """Tell whether the apostrophe, backtick or semicolon at `position` may be a mistyped part of a contraction."""
    if follows_latin and (codes[position] == _BACKTICK or kinds[codes[position + 1]] & APOSTROPHE):  # isn`t  isn''t
        return True
    before = position - 1 - (position > 0 and codes[position - 1] == _SPACE)
    after = position + 1 + (codes[position + 1] == _SPACE)
    is_right = after - before == 2 and codes[position] != _SEMICOLON  # isn't, and not isn 't, isn' t or isn;t
    if is_right or before < 0 or codes[before] | LOWER_CASE_BIT != _N or codes[after] | LOWER_CASE_BIT != _T:
        return False
    return not kinds[codes[after + 1]] & LATIN


@inlined
def _has_stretched_letter(codes: Ints, kinds: Ints, position: int) -> bool:
    """Tell whether a letter stands three times in a row between `position` and the next space or `#`."""
    while not kinds[codes[position]] & SPACE and codes[position] != _HASH:
        letter = codes[position] | LOWER_CASE_BIT
        is_doubled = kinds[codes[position]] & LATIN != 0 and codes[position + 1] | LOWER_CASE_BIT == letter
        if is_doubled and codes[position + 2] | LOWER_CASE_BIT == letter:
            return True
        position += 1
    return False
