"""The patterns of protected tokens, such as URLs, which are never split; and the type of any token.

The tokenizer finds them with the kernel in `protected_spans.py`, which must change with them.
"""

import functools
import re
import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

_NOT_AFTER_WORD = r"(?<![A-Za-z0-9_])"
_EMOJI = "[\u2190-\u2bff\U0001f000-\U0001faff][\ufe0f\U0001f3fb-\U0001f3ff]{0,8}"
PATTERNS = {
    "url": _NOT_AFTER_WORD + r"(?:(?ai:https?|ftp)://|(?ai:www)\.)[!#-&*-;=?-Z_a-z~]*[A-Za-z0-9/=#]",
    "email": r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]{1,64}@[A-Za-z0-9.-]{1,250}\.[A-Za-z]{2,}",
    "mention": _NOT_AFTER_WORD + r"@(?:[A-Za-z0-9_]{1,40}|[\w-]{1,20}(?=[\s:：]|$))",
    "hashtag": r"(?<![A-Za-z0-9_&])#(?:[A-Za-z][A-Za-zÀ-ɏ0-9_]{0,99}|[^\W\d]\w{0,29}#|[^\W\d]\w{0,9}(?=\s|$))",
    "emoticon": r"(?<![0-9])(?:>?[:;=]['o^-]?(?:\)+|\(+(?![A-Za-z0-9])|[DPpO\[\]/\\|*3](?![A-Za-z0-9/\\]))(?![0-9])"
    r"|</?3+(?![0-9A-Za-z.])|\^[_.o-]*\^|(?<![A-Za-z])(?:-_+-|T[_.]+T|>[_.]+<|;_+;|=[_.]+=)(?![A-Za-z]))",
    "emoji": f"{_EMOJI}(?:\u200d{_EMOJI}){{1,8}}",  # joined emoji; a lone one is a token anyway
}
ADDRESS = f"{PATTERNS['url']}|{PATTERNS['email']}"
# Every pattern begins with one of these characters. Testing that first saves trying each on Chinese text.
_FIRST_CHARACTER = "(?=[!-~\u2190-\u2bff\U0001f000-\U0001faff])"
_ALTERNATIVES = "|".join(f"(?P<{name}>{pattern})" for name, pattern in PATTERNS.items())
PROTECTED_TOKEN = f"{_FIRST_CHARACTER}(?:{_ALTERNATIVES})"


@functools.cache
def protected_tokens() -> re.Pattern[str]:
    """Return PROTECTED_TOKEN, compiled on first use. The `lastgroup` of a match is the token's type."""
    return re.compile(PROTECTED_TOKEN)


@functools.cache
def _pictographs() -> "regex.Pattern[str]":
    import regex

    return regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}--[©®™]]", regex.V1)


def is_emoji(text: str) -> bool:
    """Tell whether a character, or the first one of a token, is an emoji."""
    return _pictographs().match(text) is not None


def token_type(token: str) -> str:
    """Return one of url, email, mention, hashtag, emoticon, emoji, word, number, punctuation and symbol."""
    if token.isalpha():
        return "word"
    if match := protected_tokens().fullmatch(token):
        return str(match.lastgroup)
    if any(map(str.isalpha, token)):
        return "word"
    if any(map(str.isalnum, token)):
        return "number"
    if not token.isascii() and is_emoji(token):
        return "emoji"
    if all(unicodedata.category(character).startswith("P") for character in token):
        return "punctuation"
    return "symbol"
