"""Tokens that are kept whole, and the type of any token."""

import functools
import re
import unicodedata
from typing import Any

_AFTER_WORD = r"(?<![A-Za-z0-9_])"
_EMOJI = "[\u2190-\u2bff\U0001f000-\U0001faff][\ufe0f\U0001f3fb-\U0001f3ff]*"
_PATTERNS = {
    "url": _AFTER_WORD + r"(?:(?i:https?|ftp)://|(?i:www)\.)[!#-&*-;=?-Z_a-z~]*[A-Za-z0-9/=#]",
    "email": r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]{1,64}@[A-Za-z0-9.-]{1,250}\.[A-Za-z]{2,}",
    "mention": _AFTER_WORD + r"@(?:[A-Za-z0-9_]{1,40}|[\w-]{1,20}(?=[\s:：]|$))",
    "hashtag": r"(?<![A-Za-z0-9_&])#(?:[A-Za-z][A-Za-zÀ-ɏ0-9_]{0,99}|[^\W\d]\w{0,29}#|[^\W\d]\w{0,9}(?=\s|$))",
    "emoticon": r"(?<![0-9])(?:>?[:;=]['o^-]?(?:\)+|\(+(?![A-Za-z0-9])|[DPpO\[\]/\\|*3](?![A-Za-z0-9/\\]))(?![0-9])"
    r"|</?3+(?![0-9A-Za-z.])|\^[_.o-]*\^|(?<![A-Za-z])(?:-_+-|T[_.]+T|>[_.]+<|;_+;|=[_.]+=)(?![A-Za-z]))",
    "emoji": f"{_EMOJI}(?:\u200d{_EMOJI}){{1,8}}",  # a lone one is a token anyway
}
_OPENINGS = "(?=[!-~\u2190-\u2bff\U0001f000-\U0001faff])"  # spares Chinese text the patterns
WHOLE_TOKEN = _OPENINGS + "(?:" + "|".join(f"(?P<{name}>{pattern})" for name, pattern in _PATTERNS.items()) + ")"


@functools.cache
def whole_tokens() -> re.Pattern[str]:
    """A match's last group is its type."""
    return re.compile(WHOLE_TOKEN)


@functools.cache
def _pictographs() -> Any:
    import regex

    return regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}--[©®™]]", regex.V1)


def is_emoji(character: str) -> bool:
    return _pictographs().match(character) is not None


def token_type(token: str) -> str:
    """url, email, mention, hashtag, emoticon, emoji, word, number, punctuation or symbol."""
    if token.isalpha():
        return "word"
    if match := whole_tokens().fullmatch(token):
        return str(match.lastgroup)
    if any(map(str.isalpha, token)):
        return "word"
    if any(map(str.isalnum, token)):
        return "number"
    if not token.isascii() and is_emoji(token):
        return "emoji"
    return "punctuation" if all(unicodedata.category(character)[0] == "P" for character in token) else "symbol"
