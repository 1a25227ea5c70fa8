"""Text as it was meant: without markup, broken apostrophes, or the spaces of an earlier segmenter.

Each step is a substitution, so `origins` can replay them to find where every character was typed.
"""

import functools
import re
from collections.abc import Callable

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.text.characters import APOSTROPHE, HAN, INVISIBLE, KINDS, LATIN, MARKUP, SPACE, register_characters
from maxent_nlp.text.normalize import HAN_CLASS, han_runs, unstretched, with_simplified_zhe
from maxent_nlp.text.token_types import WHOLE_TOKEN
from maxent_nlp.text.word_lists import known_english

Span = tuple[int, int]
# A quick test of whether a text needs the step, a pattern, and what takes the place of a match.
Step = tuple[Callable[[str], object], str, Callable[[re.Match[str]], str]]

_BLOCK_TAGS = "br|p|div|li|ul|ol|dl|dt|dd|h[1-6]|hr|tr|td|th|table|tbody|thead|blockquote|pre|html|body|section|article"
_INLINE_TAGS = "a|b|i|u|s|em|strong|span|font|img|small|big|sub|sup|code|mark|del|ins|center|wbr"
_ENTITY = r"&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
_TAG = rf"""(?i)</?(?:({_BLOCK_TAGS})|{_INLINE_TAGS})(?:\s+[\w:-]+=[^<>]{{0,1000}}|\s*/?)>"""
_MOJIBAKE = "â€[^\x00-\x7f]|Ã[\xa0-\xbf]|â\x80[\x80-\xbf]"  # UTF-8 that was read as Windows-1252 or Latin-1
_APOSTROPHE = (
    r"""(?<=[A-Za-z])(?:`|\\+['’]|'')(?=(?i:t|s|m|d|ll|re|ve)\b)|(?<=[A-Za-z][nN])(?: ['’`] ?|['’`] |;)(?=[tT]\b)"""
)
_NEAR_APOSTROPHE = re.compile(  # it begins with a set of characters, so it is much quicker to search for
    r"[`\\'’;](?:(?<=[A-Za-z]`)|(?<=[A-Za-z]\\)[\\'’]|(?<=[A-Za-z]')'"
    r"|(?:(?<=[nN] ['’`]) ?|(?<=[nN]['’]) |(?<=[nN];))[tT])"
)
_ESCAPED_BREAK = r"(?:\\r)?\\n(?=[A-Z\s\\]|$)|(?<=[.!?,\s])\\n"
_INVISIBLE = "[\xad\u200b\u200e\u200f\u2060\ufeff]+|(?<=[A-Za-z])[\u200c\u200d]+"
_LONGEST_MEAN_WORD = 3.0  # characters. Between the spaces of raw Chinese stand whole clauses
_LEAST_KNOWN_PART = 4  # letters of a hashtag. `bad` is not in #badminton
_ZHE, _DOT, _NEWLINE, _BACKTICK, _N, _T, _W = map(ord, "著.\n`ntw")


_compiled = functools.cache(re.compile)  # when first needed, since most commands need few


def repaired(text: str) -> str:
    for is_needed, pattern, replace in _STEPS:
        if is_needed(text):
            text = _compiled(pattern).sub(replace, text)
    return text


def origins(text: str) -> tuple[str, list[Span]]:
    """The repaired text, and for each of its characters the stretch that was typed for it."""
    spans = [(at, at + 1) for at in range(len(text))]
    for is_needed, pattern, replace in _STEPS:
        if not is_needed(text):
            continue
        kept, done = [], 0
        for match in _compiled(pattern).finditer(text):
            new, (start, stop) = replace(match), match.span()
            own = spans[start:stop]
            kept += spans[done:start] + (own if len(new) == len(own) else [(own[0][0], own[-1][1])] * len(new))
            done = stop
        text, spans = _compiled(pattern).sub(replace, text), kept + spans[done:]
    return text, spans


def _unescaped(entity: re.Match[str]) -> str:
    import html

    return html.unescape("&" + re.sub("^(?:amp;)+(?=.)", "", entity[0][1:]))


def _decoded(mojibake: re.Match[str]) -> str:
    import ftfy

    return ftfy.fix_encoding(f"a{mojibake[0]}a")[1:-1]


def _with_its_words(token: re.Match[str]) -> str:
    """`#NotHappy` is followed by `Not Happy`, as a clause of its own."""
    if token.lastgroup != "hashtag":
        return token[0]
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-zÀ-ɏ]+|[^\W_A-Za-z]+", token[0])
    return f"\n{token[0]} {' '.join(map(_known_words, parts))}\n"


@functools.lru_cache(maxsize=1 << 14)
def _known_words(letters: str) -> str:
    """With spaces between the fewest known words that spell it; or else after a known word that opens it."""
    known, word = known_english(), unstretched(letters.lower())
    if word in known or not word.isascii():
        return letters
    best: dict[int, list[str]] = {0: []}
    for stop in range(2, len(word) + 1):
        if ways := [
            [*best[start], word[start:stop]] for start in best if stop - start > 1 and word[start:stop] in known
        ]:
            best[stop] = min(ways, key=len)
    if len(word) in best and max(map(len, best[len(word)])) > 2:
        return " ".join(best[len(word)])
    stop = max((n for n in best if 0 < n < len(word) - 2 and len(best[n][-1]) >= _LEAST_KNOWN_PART), default=0)
    return " ".join([*best[stop], word[stop:]]) if stop else letters


def is_segmented(text: str) -> bool:
    """Whether Chinese has spaces between its words."""
    if text.isascii() or (" " not in text and "\u3000" not in text):
        return False
    runs = han_runs().findall(text)
    if len("".join(runs)) > _LONGEST_MEAN_WORD * len(runs):
        return False
    if not re.search(f"{HAN_CLASS}[ \u3000]+(?:{HAN_CLASS}|[，。！？])", text):  # raw text too has spaces round English
        return False
    return len(re.findall(f"{HAN_CLASS}(?=[ \u3000]|$)", text)) > 0.8 * len(runs)


def _gap_in_raw_text(gap: re.Match[str]) -> str:
    """A segmenter writes a space of the text's own as three."""
    sides = gap.string[gap.start() - 1 : gap.start()] + gap.string[gap.end() : gap.end() + 1]
    return " " if len(gap[0]) == 3 or (sides.isascii() and sides.isalnum()) else ""


_STEPS: list[Step] = [
    (lambda text: "&" in text, _ENTITY, _unescaped),
    (lambda text: "<" in text, _TAG, lambda tag: "\n" if tag[1] else ""),
    (lambda text: "â" in text or "Ã" in text, _MOJIBAKE, _decoded),
    (_NEAR_APOSTROPHE.search, _APOSTROPHE, lambda _: "'"),
    (lambda text: "\\n" in text, _ESCAPED_BREAK, lambda _: "\n"),
    (lambda text: not text.isprintable(), _INVISIBLE, lambda _: ""),
    (is_segmented, "[ \u3000]+", _gap_in_raw_text),
    (lambda text: "#" in text and bool(re.search(r"#[^\W\d]", text)), WHOLE_TOKEN, _with_its_words),
    (lambda text: "著" in text, f"{HAN_CLASS}+", lambda run: with_simplified_zhe(run[0])),
]


def needs_repair(text: str) -> bool:
    return bool(repair_candidates(register_characters(text + "\n")[0]))


def repair_candidates(codes: Ints) -> list[Span]:
    """The start and stop of each stretch between spaces that may need repair, or hold a token to keep whole."""
    found = np.empty(len(codes) + 2, np.int64)
    size = find_repair_candidates(codes, KINDS, found, work=4 * len(codes))
    bounds = found[:size].tolist()
    return [*zip(bounds[::2], bounds[1::2], strict=True)]


@kernel
def find_repair_candidates(codes: Ints, kinds: Ints, found: Ints) -> int:
    """The text ends in a line break. Returns how many starts and stops there are."""
    size, start, is_suspect, kind = 0, 0, False, kinds[codes[0] & INDEX]
    for at in range(len(codes) - 1):
        after = kinds[codes[at + 1] & INDEX]
        is_last = after & SPACE != 0
        if kind & (MARKUP | INVISIBLE | APOSTROPHE | HAN) or codes[at] == _DOT:
            if kind & HAN:
                is_suspect |= codes[at] == _ZHE or (is_last and codes[at + 1] != _NEWLINE)
            elif kind & APOSTROPHE or codes[at] == _BACKTICK:  # isn 't, isn' t, isn ' t, isn''t, isn`t
                follows_letter = at > start and kinds[codes[at - 1] & INDEX] & LATIN != 0
                is_odd = codes[at] == _BACKTICK or after & APOSTROPHE != 0 or (is_last and codes[at - 1] | 32 == _N)
                stands_apart = is_last and at > 1 and codes[at - 2] | 32 == _N
                is_suspect |= (at == start and (codes[at + 1] | 32 == _T or stands_apart)) or (
                    follows_letter and is_odd
                )
            elif codes[at] == _DOT:  # www.  T.T
                is_suspect |= at > start and not is_last and codes[at - 1] | 32 in (_T, _W)
            else:
                is_suspect |= kind & INVISIBLE != 0 or not is_last
        start = at + 1 if kind & SPACE else start
        if is_suspect and is_last:
            found[size], found[size + 1] = start, at + 1
            size, is_suspect = size + 2, False
        kind = after
    return size
