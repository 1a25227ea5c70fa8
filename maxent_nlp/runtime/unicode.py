"""Strings as arrays of code points, and Unicode's normal forms."""

import codecs
import functools
import re
import unicodedata
from typing import Literal

import numpy as np

from maxent_nlp.runtime.arrays import Ints


def code_points(text: str) -> Ints:
    return np.frombuffer(bytearray(codecs.utf_32_le_encode(text, "surrogatepass")[0]), np.int32)


def from_code_points(codes: Ints) -> str:
    return codecs.utf_32_le_decode(codes.data, "surrogatepass", True)[0]


def compose(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Unicode's normal form, in linear time: sorting one run of combining marks takes the square of its length."""
    if len(text) <= 1024:
        return unicodedata.normalize(form, text)
    return "".join([unicodedata.normalize(form, piece) for piece in _pieces().findall(text)])


@functools.cache
def _pieces() -> re.Pattern[str]:
    """A piece ends before a character that composes with nothing before it, if there is one near."""
    return re.compile(r"[\s\S]{1,512}[\u0300-\u33ff\ua000-\U0001ffff]{0,512}")
