"""Repairing text before it is split: removing markup, broken apostrophes, and the spaces of an earlier segmenter.

Each of the `REPAIRS` is a substitution, so `repair_with_origins` can replay them to find where every character was
typed. Most texts need none. A kernel, `find_repair_candidates`, rules those out before any pattern runs, and also finds
where a protected token may be. It may notice too much, but never too little: `tests/text/test_repairs.py` holds it to
the patterns.
"""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.text.characters import (
    APOSTROPHE,
    HAN,
    INVISIBLE,
    KINDS,
    LATIN,
    LOWER_CASE_BIT,
    MARKUP,
    SPACE,
    register_characters,
)
from maxent_nlp.text.hashtags import hashtag_words
from maxent_nlp.text.normalize import HAN_CLASS, han_runs, simplify_zhe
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


_BLOCK_TAGS = "br|p|div|li|ul|ol|dl|dt|dd|h[1-6]|hr|tr|td|th|table|tbody|thead|blockquote|pre|html|body|section|article"
_INLINE_TAGS = "a|b|i|u|s|em|strong|span|font|img|small|big|sub|sup|code|mark|del|ins|center|wbr"
_ENTITY = r"&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
# An attribute's name has several letters, and few go without a value. So `a<b x=1 this is awful y>2` has no tag.
_BARE_ATTRIBUTES = "allowfullscreen|download|hidden|ismap|itemscope|noshade|nowrap|reversed"
_QUOTED = r"""\\?(?:"{1,2}[^"<>]{0,1000}"{1,2}|'[^'<>]{0,1000}')"""  # an export may have escaped or doubled the quotes
_ATTRIBUTE = rf"[\w:-]{{1,40}} ?= ?{_QUOTED}|[a-z][\w:-]{{1,40}}=[^\s<>]{{1,1000}}|{_BARE_ATTRIBUTES}"
_TAG = rf"(?i)</?(?:({_BLOCK_TAGS})|{_INLINE_TAGS})\b(?>\s*(?:{_ATTRIBUTE})){{0,40}}\s*/?>"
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
_ZHE, _DOT, _NEWLINE, _BACKTICK, _N, _T, _W = map(ord, "著.\n`ntw")
_GREATER_THAN, _NO_BREAK_SPACE = map(ord, ">\xa0")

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


def _unescape_entity(entity: re.Match[str]) -> str:
    """Decode an HTML entity, even one that was escaped several times, as `&amp;lt;` was."""
    import html

    name = re.sub("^(?:amp;)+(?=.)", "", entity[0][1:])
    return html.unescape("&" + name)


def _replace_tag(tag: re.Match[str]) -> str:
    is_block_tag = tag[1] is not None
    return "\n" if is_block_tag else ""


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
    "entity": Repair("&", _ENTITY, _unescape_entity),
    "tag": Repair("<", _TAG, _replace_tag),
    "mojibake": Repair("âÃ", _MOJIBAKE, _decode_mojibake),
    "apostrophe": Repair("`'’;", _BROKEN_APOSTROPHE, lambda _: "'", hint=_APOSTROPHE_HINT),
    "escaped break": Repair("\\", _ESCAPED_BREAK, lambda _: "\n", hint=r"\\n"),
    "invisible": Repair(_INVISIBLES + _JOINERS, f"[{_INVISIBLES}]+|(?<=[A-Za-z])[{_JOINERS}]+", lambda _: ""),
    "segmented": Repair(" \u3000", "[ \u3000]+", _restore_gap, _is_segmented),
    "hashtag": Repair("#", PROTECTED_TOKEN, _expand_hashtag, hint=r"#[^\W\d]"),
    "zhe": Repair("著", f"{HAN_CLASS}+", lambda run: simplify_zhe(run[0])),
}


def needs_repair(text: str) -> bool:
    """Tell whether repair may change the text. False is certain, but True is not."""
    codes, _ = register_characters(text + "\n")
    return bool(repair_candidates(codes))


def repair_candidates(codes: Ints) -> list[Span]:
    """Return the spans of the chunks, the stretches between spaces, that may need repair or hold a protected token."""
    bounds = np.empty(len(codes) + 2, np.int64)
    n_bounds = find_repair_candidates(codes, KINDS, bounds)
    starts_and_stops = bounds[:n_bounds].tolist()
    return list(zip(starts_and_stops[::2], starts_and_stops[1::2], strict=True))


@kernel
def find_repair_candidates(codes: Ints, kinds: Ints, bounds: Ints) -> int:
    """Write the start and the stop of each of the `repair_candidates` to `bounds`, and return how many numbers that is.

    The text must end in a line break.
    """
    n_bounds = chunk_start = 0
    is_candidate = False
    kind = kinds[codes[0] & INDEX]
    for position in range(len(codes) - 1):
        next_kind = kinds[codes[position + 1] & INDEX]
        ends_chunk = next_kind & SPACE != 0
        if kind & (MARKUP | INVISIBLE | APOSTROPHE | HAN) or codes[position] == _DOT:  # most characters skip this
            if kind & HAN:  # a space after Chinese may be a segmenter's
                is_candidate |= codes[position] == _ZHE or (ends_chunk and codes[position + 1] != _NEWLINE)
            elif kind & APOSTROPHE or codes[position] == _BACKTICK:
                is_candidate |= _may_be_broken_apostrophe(codes, kinds, position, chunk_start, next_kind)
            elif codes[position] == _DOT:
                is_candidate |= not ends_chunk and _may_be_protected_dot(codes, position, chunk_start)
            else:  # in mojibake, a no-break space is part of a character
                is_candidate |= kind & INVISIBLE != 0 or not ends_chunk or codes[position + 1] == _NO_BREAK_SPACE
        chunk_start = position + 1 if kind & SPACE else chunk_start
        if is_candidate and ends_chunk:
            bounds[n_bounds], bounds[n_bounds + 1] = chunk_start, position + 1
            n_bounds += 2
            is_candidate = False
        kind = next_kind
    return n_bounds


@inlined
def _may_be_broken_apostrophe(codes: Ints, kinds: Ints, position: int, chunk_start: int, next_kind: int) -> bool:
    """Tell whether the apostrophe or backtick at `position` may be a mistyped part of a contraction."""
    ends_chunk = next_kind & SPACE != 0
    if position == chunk_start:
        if codes[position + 1] | LOWER_CASE_BIT == _T:  # isn 't
            return True
        follows_n = position > 2 and codes[position - 2] | LOWER_CASE_BIT == _N
        return ends_chunk and follows_n and kinds[codes[position - 3] & INDEX] & LATIN != 0  # isn ' t
    if not kinds[codes[position - 1] & INDEX] & LATIN:
        return False
    if codes[position] == _BACKTICK or next_kind & APOSTROPHE:  # isn`t  isn''t
        return True
    return ends_chunk and codes[position - 1] | LOWER_CASE_BIT == _N  # isn' t


@inlined
def _may_be_protected_dot(codes: Ints, position: int, chunk_start: int) -> bool:
    """Tell whether the dot at `position` may be that of `www.` or of an emoticon: `T.T`, `>.<`."""
    if position == chunk_start:
        return False
    return codes[position - 1] | LOWER_CASE_BIT in (_T, _W) or codes[position - 1] == _GREATER_THAN
