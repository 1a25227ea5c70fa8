"""The one normal form that text, literals and lexicon entries share."""

import functools
import re
import unicodedata
from typing import Any

import numpy as np

from maxent_nlp.arrays import Ints

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_STRAIGHT_QUOTES = dict.fromkeys("‘’‛ʼ", "'") | dict.fromkeys("“”„", '"')


def is_han(character: str) -> bool:
    """Whether a character is in HAN, without the milliseconds that compiling so wide a pattern takes."""
    return character >= "\u3007" and (
        "\u4e00" <= character <= "\u9fff"
        or "\u3400" <= character <= "\u4dbf"
        or "\uf900" <= character <= "\ufaff"
        or "\U00020000" <= character <= "\U000323af"
        or character == "\u3007"
    )


@functools.cache
def han_runs() -> re.Pattern[str]:
    return re.compile(f"[{HAN}]+")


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
    return unicodedata.normalize("NFKC", text.replace("´", "'")).lower().translate(_FOLDING)


def spell_out(normalized: str) -> str:
    return "not" if normalized == "n't" else normalized


def normalize_word(word: str) -> str:
    return spell_out(normalize_text(word))


def code_points(text: str) -> Ints:
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.int32)


def from_code_points(codes: Ints) -> str:
    return str(codes.data, "utf-32-le", "surrogatepass")
