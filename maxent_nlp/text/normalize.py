"""The one normal form that text, literals and lexicon entries share."""

import codecs
import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from maxent_nlp.runtime.arrays import Ints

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


def compose(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Unicode's normal form, in linear time: sorting one run of combining marks takes the square of its length."""
    if len(text) <= 1024:
        return unicodedata.normalize(form, text)
    return "".join([unicodedata.normalize(form, piece) for piece in _pieces().findall(text)])


@functools.cache
def _pieces() -> re.Pattern[str]:
    """A piece ends before a character that composes with nothing before it, if there is one near."""
    return re.compile(r"[\s\S]{1,512}[\u0300-\u33ff\ua000-\U0001ffff]{0,512}")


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


def code_points(text: str) -> Ints:
    return np.frombuffer(bytearray(codecs.utf_32_le_encode(text, "surrogatepass")[0]), np.int32)


def from_code_points(codes: Ints) -> str:
    return codecs.utf_32_le_decode(codes.data, "surrogatepass", True)[0]
