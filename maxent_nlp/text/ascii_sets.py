"""Small sets of ASCII characters and of short names, as whole numbers that a kernel can hold as constants."""

import string

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, inlined
from maxent_nlp.text.characters import LOWER_CASE_BIT

AsciiSet = tuple[int, int]  # a bit for each printable character: first those below _MIDDLE, and then the others

_FIRST, _MIDDLE, _STOP = 32, 80, 128
_CODE_BITS = 7
LONGEST_NAME = 8  # so that a packed name fits in an int64


def ascii_set(characters: str) -> AsciiSet:
    """Return the set of these printable ASCII characters."""
    bits = sum(1 << (ord(character) - _FIRST) for character in set(characters))
    high, low = divmod(bits, 1 << (_MIDDLE - _FIRST))
    return low, high


ALPHANUMERIC_CHARACTERS = string.ascii_letters + string.digits
LETTERS, DIGITS, ALPHANUMERICS = map(ascii_set, (string.ascii_letters, string.digits, ALPHANUMERIC_CHARACTERS))


@inlined
def is_in(code: int, members: AsciiSet) -> bool:
    """Tell whether the character with this code point is in the set."""
    if code < _MIDDLE:
        return code >= _FIRST and (members[0] >> (code - _FIRST)) & 1 != 0
    return code < _STOP and (members[1] >> (code - _MIDDLE)) & 1 != 0


@inlined
def skip(codes: Ints, position: int, members: AsciiSet) -> int:
    """Return the first position from this one whose character is not in the set. The text must end in a line break."""
    while is_in(codes[position & INDEX], members):
        position += 1
    return position


def pack_name(name: str) -> int:
    """Pack a name of lower-case letters and digits into one number, so that a kernel can compare it with `==`."""
    return sum(ord(character) << (_CODE_BITS * n) for n, character in enumerate(name))


@inlined
def packed_name(codes: Ints, start: int, stop: int) -> int:
    """Pack the letters and digits `codes[start:stop]` in lower case, as `pack_name` does. Too long a name gives 0."""
    packed = 0
    if stop - start <= LONGEST_NAME:
        for n in range(stop - start):
            packed |= (codes[start + n & INDEX] | LOWER_CASE_BIT) << (_CODE_BITS * n)  # a digit has that bit already
    return packed
