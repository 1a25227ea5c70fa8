"""The one normal form that text, literals and lexicon entries share."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from maxent_nlp.runtime.unicode import compose

HAN_RANGES = (0x3007, 0x3007), (0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF)
CONTRACTED, SPELLED_OUT = "n't", "not"
_STRAIGHT_QUOTES = dict.fromkeys("‘’‛ʼ", "'") | dict.fromkeys("“”„", '"')


def is_han(character: str) -> bool:
    return "\u4e00" <= character <= "\u9fff" or (
        (character >= "\U00020000" or "\u3007" <= character < "\ufb00")
        and any(low <= ord(character[0]) <= high for low, high in HAN_RANGES)
    )


@functools.cache
def han_runs() -> re.Pattern[str]:
    return re.compile("[" + "".join(f"{chr(low)}-{chr(high)}" for low, high in HAN_RANGES) + "]+")


@functools.cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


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


def normalize_text(text: str) -> str:
    if text.isascii():
        return text.lower()
    return compose("NFKC", text.replace("´", "'")).lower().translate(_FOLDING)


def normalize_all(texts: Sequence[str]) -> list[str]:
    """In one call, which is several times faster for short texts."""
    together = normalize_text("\n".join(texts)).split("\n")
    return together if len(together) == len(texts) else [*map(normalize_text, texts)]


def spell_out(normalized: Sequence[str]) -> list[str]:
    return [*map({CONTRACTED: SPELLED_OUT}.get, normalized, normalized)]


def normalize_word(word: str) -> str:
    return spell_out([normalize_text(word)])[0]
