"""Strings as arrays of code points, and Unicode's normal forms."""

import codecs
import functools
import re
import unicodedata
from typing import Literal

import numpy as np

from maxent_nlp.runtime.arrays import Ints

_MAX_DIRECT_LENGTH = 1024  # a longer text is normalised in pieces


def code_points(text: str) -> Ints:
    """Return a text's code points as a writable array of int32. Lone surrogates are kept."""
    return np.frombuffer(bytearray(codecs.utf_32_le_encode(text, "surrogatepass")[0]), np.int32)


def from_code_points(codes: Ints) -> str:
    """Return the text that has these code points, which must be a contiguous array of int32."""
    return codecs.utf_32_le_decode(codes.data, "surrogatepass", True)[0]


def normalize_unicode(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Return a text in one of Unicode's composed normal forms, in linear time.

    unicodedata sorts a run of combining marks in quadratic time, so a long text is given to it in pieces.
    """
    if len(text) <= _MAX_DIRECT_LENGTH:
        return unicodedata.normalize(form, text)
    return "".join([unicodedata.normalize(form, piece) for piece in _piece_pattern().findall(text)])


@functools.cache
def _piece_pattern() -> re.Pattern[str]:
    """Return the pattern that cuts a long text into pieces.

    A piece ends before a character that composes with nothing before it, if there is such a character near.
    """
    return re.compile(r"[\s\S]{1,512}[\u0300-\u33ff\ua000-\U0001ffff]{0,512}")
