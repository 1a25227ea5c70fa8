"""The one normal form that text, literals and lexicon entries share."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from itertools import filterfalse, product, zip_longest
from typing import Any

from maxent_nlp.runtime.unicode import compose
from maxent_nlp.text.word_lists import known_english

HAN_RANGES = (0x3007, 0x3007), (0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF)
HAN_CLASS = "[" + "".join(f"{chr(low)}-{chr(high)}" for low, high in HAN_RANGES) + "]"
CONTRACTED, SPELLED_OUT = "n't", "not"
_STRAIGHT_QUOTES = dict.fromkeys("‘’‛ʼ", "'") | dict.fromkeys("“”„", '"')
# Zero-width characters and soft hyphens; an emoji's variation selector, skin tone and gender.
_UNSEEN = re.compile("\u200d[♀♂]|[\xad\u200b-\u200f\u2060\ufe0e\ufe0f\ufeff]|(?<=[^\\s])[\U0001f3fb-\U0001f3ff]")
_STRETCH, _STRETCHED_WORD = re.compile(r"([a-z])\1\1+"), re.compile(r"(?<![a-z])[a-z]*?([a-z])\1\1[a-z]*")
_NOT_STRETCHED = re.compile("[ivxlc]+|ieee")
_MOST_STRETCHES = 4
_FEW_TEXTS = 100


def is_han(character: str) -> bool:
    return "\u4e00" <= character <= "\u9fff" or (
        (character >= "\U00020000" or "\u3007" <= character < "\ufb00")
        and any(low <= ord(character[0]) <= high for low, high in HAN_RANGES)
    )


@functools.cache
def han_runs() -> re.Pattern[str]:
    return re.compile(f"{HAN_CLASS}+")


@functools.cache
def _converter(name: str = "t2s") -> Any:
    import opencc

    return opencc.OpenCC(name)


class _Folding(dict[int, str]):
    """A `str.translate` table, filled on demand. Folding a character alone keeps a literal and a text in agreement."""

    def __missing__(self, code: int) -> str:
        character = _STRAIGHT_QUOTES.get(chr(code), chr(code))
        if is_han(character):
            character = unicodedata.normalize("NFC", character)
            simplified = _converter().convert(_converter().convert(character))  # a few characters take two steps
            character = simplified if len(simplified) == 1 else character
        self[code] = character
        return character


_FOLDING = _Folding()


def fold(text: str) -> str:
    """Traditional characters as Simplified and curly quotes as straight ones. The length stays the same."""
    return text.translate(_FOLDING)


def with_simplified_zhe(text: str) -> str:
    """著 is 着 in 睡不著, and stays in 著名: the one common character that cannot be folded alone."""
    if "著" not in text:
        return text

    def simplified(run: re.Match[str]) -> str:
        converted = _converter("tw2s").convert(run[0])
        return "".join(new if old == "著" else old for old, new in zip_longest(run[0], converted, fillvalue="著"))[
            : len(run[0])
        ]

    return han_runs().sub(lambda run: simplified(run) if "著" in run[0] else run[0], text)


def normalize_text(text: str) -> str:
    if text.isascii():
        return unstretched(text.lower())
    plain = compose("NFKC", _UNSEEN.sub("", text).replace("´", "'")).lower()
    return unstretched(with_simplified_zhe(plain)).translate(_FOLDING)


def unstretched(text: str) -> str:
    """`soooo goooood` as `so good`. The text is in lower case."""
    return _STRETCHED_WORD.sub(lambda word: _unstretched_word(word[0]), text) if _STRETCH.search(text) else text


def _unstretched_word(word: str) -> str:
    """Each stretched letter stands twice if that makes a known word, and otherwise once."""
    parts = _STRETCH.split(word)  # the rest, and between them the stretched letters
    if len(parts) == 1 or len(set(word)) == 1 or _NOT_STRETCHED.fullmatch(word):
        return word
    choices = [(part, part * 2) if n % 2 and n < 2 * _MOST_STRETCHES else (part,) for n, part in enumerate(parts)]
    spellings = ["".join(chosen) for chosen in product(*choices)]
    known = [spelling for spelling in spellings if spelling in known_english()]
    # `goooood` is not `god`, but `soooo` is not `soo`, and `toooo` is not `to`.
    return max(known, key=len) if known else spellings[0]


def normalize_all(texts: Sequence[str]) -> list[str]:
    """In one call, which is several times faster for short texts."""
    joined = "\n".join(texts)
    if not joined.isascii() and len(plain := [*filter(str.isascii, texts)]) > _FEW_TEXTS:  # these need far less work
        parts = iter(normalize_all([*filterfalse(str.isascii, texts)])), iter(normalize_all(plain))
        return [next(parts[text.isascii()]) for text in texts]
    together = normalize_text(joined).split("\n")
    return together if len(together) == len(texts) else [*map(normalize_text, texts)]


def spell_out(normalized: Sequence[str]) -> list[str]:
    return [*map({CONTRACTED: SPELLED_OUT}.get, normalized, normalized)]


def normalize_word(word: str) -> str:
    return spell_out([normalize_text(word)])[0]
