"""HTML in a text: the patterns of its entities and tags, and a kernel that replaces the plain ones without Python.

The kernel knows only what is common, such as `&amp;`, `&#39;` and `<br />`. A text in which it leaves any markup goes
to the patterns, as it was typed. `tests/text/test_repairs.py` holds the two to the same result.
"""

import functools
import re
import string

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.text.ascii_sets import (
    ALPHANUMERICS,
    DIGITS,
    LONGEST_NAME,
    ascii_set,
    is_in,
    pack_name,
    packed_name,
    skip,
)
from maxent_nlp.text.characters import LOWER_CASE_BIT

_BLOCK_TAGS = (
    "br|p|div|li|ul|ol|dl|dt|dd|h1|h2|h3|h4|h5|h6|hr|tr|td|th|table|tbody|thead|blockquote|pre|html|body|section"
    "|article"
)
_INLINE_TAGS = "a|b|i|u|s|em|strong|span|font|img|small|big|sub|sup|code|mark|del|ins|center|wbr"
ENTITY = r"&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
# An attribute's name has several letters, and few go without a value. So `a<b x=1 this is awful y>2` has no tag.
_BARE_ATTRIBUTES = "allowfullscreen|download|hidden|ismap|itemscope|noshade|nowrap|reversed"
_QUOTED = r"""\\?(?:"{1,2}[^"<>]{0,1000}"{1,2}|'[^'<>]{0,1000}')"""  # an export may have escaped or doubled the quotes
_ATTRIBUTE = rf"[\w:-]{{1,40}} ?= ?{_QUOTED}|[a-z][\w:-]{{1,40}}=[^\s<>]{{1,1000}}|{_BARE_ATTRIBUTES}"
TAG = rf"(?i)</?(?:({_BLOCK_TAGS})|{_INLINE_TAGS})\b(?>\s*(?:{_ATTRIBUTE})){{0,40}}\s*/?>"

_PACKED_BLOCK_TAGS, _PACKED_INLINE_TAGS = (
    tuple(pack_name(name) for name in names.split("|") if len(name) <= LONGEST_NAME)
    for names in (_BLOCK_TAGS, _INLINE_TAGS)
)
_PLAIN_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'", "nbsp": "\xa0"}
_PACKED_ENTITIES, _ENTITY_CODES = tuple(map(pack_name, _PLAIN_ENTITIES)), tuple(map(ord, _PLAIN_ENTITIES.values()))
_LOWER_CASE, _HEX_DIGITS = ascii_set(string.ascii_lowercase), ascii_set(string.hexdigits)
_ATTRIBUTE_NAME = ascii_set(string.ascii_letters + "-")
_PLAIN_VALUE = ascii_set(string.ascii_letters + string.digits + " !#$%'()*+,-./:;=?@_~")
_LONGEST_PLAIN_TAG = 200  # which keeps a tag within the pattern's limits on its attributes
_LONGEST_ATTRIBUTE_NAME = 40
_LONGEST_NUMBER = 4  # of a plain entity, in digits
_AMPERSAND, _LESS_THAN, _GREATER_THAN, _SLASH, _HASH, _SEMICOLON, _EQUALS, _QUOTE = map(ord, '&<>/#;="')
_SPACE, _TILDE, _NEWLINE, _ZERO, _NINE, _A, _X = map(ord, " ~\n09ax")
_NOTHING = -1  # in place of a code point


def unescape_entity(entity: re.Match[str]) -> str:
    """Decode an HTML entity, even one that was escaped several times, as `&amp;lt;` was."""
    return _unescape(entity[0])


@functools.lru_cache(maxsize=1024)
def _unescape(entity: str) -> str:
    import html

    return html.unescape("&" + re.sub("^(?:amp;)+(?=.)", "", entity[1:]))


def replace_tag(tag: re.Match[str]) -> str:
    """Return a line break for a tag that begins or ends a block, and nothing for any other."""
    is_block_tag = tag[1] is not None
    return "\n" if is_block_tag else ""


@kernel
def replace_plain_markup(codes: Ints, text_starts: Ints) -> None:
    """Replace the plain entities and tags in place, and move `text_starts` to match. Each text ends in a line break."""
    size = position = 0
    for text in range(1, len(text_starts)):
        while position < text_starts[text]:
            code, stop = codes[position & INDEX], position + 1
            if code == _AMPERSAND:
                code, stop = _read_entity(codes, position)
            elif code == _LESS_THAN:
                code, stop = _read_tag(codes, position)
            if code != _NOTHING:
                codes[size & INDEX] = code
                size += 1
            position = stop
        text_starts[text] = size


@inlined
def _read_entity(codes: Ints, start: int) -> tuple[int, int]:
    """Return the character that a plain entity stands for, and the entity's stop. Anything else is just a `&`."""
    code = _NOTHING
    if codes[start + 1] == _HASH:
        is_hex = codes[start + 2] | LOWER_CASE_BIT == _X
        first = start + 2 + is_hex
        stop = skip(codes, first, _HEX_DIGITS if is_hex else DIGITS)
        number = 0
        for position in range(first, min(stop, first + _LONGEST_NUMBER)):
            digit = (
                codes[position] - _ZERO if codes[position] <= _NINE else (codes[position] | LOWER_CASE_BIT) - _A + 10
            )
            number = number * (16 if is_hex else 10) + digit
        if stop - first <= _LONGEST_NUMBER and _SPACE <= number <= _TILDE:
            code = number
    else:
        stop = skip(codes, start + 1, _LOWER_CASE)
        name = packed_name(codes, start + 1, stop)
        for n in range(len(_PACKED_ENTITIES)):
            if name == _PACKED_ENTITIES[n]:
                code = _ENTITY_CODES[n]
    if code == _NOTHING or codes[stop] != _SEMICOLON:
        return _AMPERSAND, start + 1
    return code, stop + 1


@inlined
def _read_tag(codes: Ints, start: int) -> tuple[int, int]:
    """Return what replaces a plain tag, and the tag's stop. Anything else is just a `<`."""
    first = start + 1 + (codes[start + 1] == _SLASH)
    stop = skip(codes, first, ALPHANUMERICS)
    name = packed_name(codes, first, stop)
    while codes[stop] == _SPACE and is_in(codes[stop + 1], _LOWER_CASE):  # an attribute: name="value"
        equals = skip(codes, stop + 1, _ATTRIBUTE_NAME)
        if equals - stop > _LONGEST_ATTRIBUTE_NAME or codes[equals] != _EQUALS or codes[equals + 1] != _QUOTE:
            break
        closing = skip(codes, equals + 2, _PLAIN_VALUE)
        if closing == equals + 2 or codes[closing] != _QUOTE:
            break
        stop = closing + 1
    stop += codes[stop] == _SPACE
    stop += codes[stop] == _SLASH
    if codes[stop] == _GREATER_THAN and stop - start <= _LONGEST_PLAIN_TAG:
        if name in _PACKED_BLOCK_TAGS:
            return _NEWLINE, stop + 1
        if name in _PACKED_INLINE_TAGS:
            return _NOTHING, stop + 1
    return _LESS_THAN, start + 1
