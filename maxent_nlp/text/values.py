"""Token values that depend on the token alone. To add one, add it to TOKEN_VALUES."""

import functools
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from maxent_nlp.errors import TemplateError
from maxent_nlp.text.jieba_engines import JIEBA_VALUES
from maxent_nlp.text.normalize import is_han, normalize_all, spell_out
from maxent_nlp.text.spelling import shapes
from maxent_nlp.text.strings import Derived, derive_spans, derive_text, derive_together
from maxent_nlp.text.token_types import token_type

Kind = Literal["text", "number", "truth", "any"]
Spellings = Callable[[Sequence[str]], list[str]]  # the value that each literal stands for, then any further ones

SCOPES: dict[str, Kind] = {
    "clause": "number",
    "negated": "truth",
    "after_contrast": "truth",
    "valence": "number",
    "degree": "number",
}
SIGNS = "valence", "degree"  # the scopes whose values are -1, 0 and 1
_NUMBER = re.compile(r"[+-]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?")


@functools.lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    return word if not word or is_han(word[0]) else _english_stemmer().stem(word)


@functools.cache
def _english_stemmer() -> Any:
    from nltk.stem.snowball import EnglishStemmer  # importing nltk takes about a second

    return EnglishStemmer()


def read_number(text: str) -> float:
    """NaN for anything but a finite number."""
    plain = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    number = float(plain.replace(",", "")) if _NUMBER.fullmatch(plain) else math.nan
    return number if math.isfinite(number) else math.nan


def _as_words(literals: Sequence[str]) -> list[str]:
    return spell_out(normalize_all(literals))


def _as_stems(literals: Sequence[str]) -> list[str]:
    """A literal may be a word or already a stem, and stemming twice can cut more."""
    words = _as_words(literals)
    return [*map(stem, words), *words]


@dataclass(frozen=True)
class TokenValue:
    derived: Derived
    spellings: Spellings = list
    kind: Kind = "text"
    normalized: bool = False


RAW = Derived(None, list)
WORD = derive_together(RAW, _as_words)

TOKEN_VALUES = {
    "raw": TokenValue(RAW),
    "word": TokenValue(WORD, _as_words, normalized=True),
    "stem": TokenValue(derive_text(WORD, stem), _as_stems, normalized=True),
    "shape": TokenValue(derive_spans(RAW, shapes)),
    "token_type": TokenValue(derive_text(RAW, token_type)),
}


def token_value_kinds() -> dict[str, Kind]:
    return {
        **dict.fromkeys(["pos", "char", *JIEBA_VALUES], "text"),
        **SCOPES,
        **{name: value.kind for name, value in TOKEN_VALUES.items()},
    }


def attribute(function: Callable[[str], Any] | str | None = None, *, name: str | None = None, raw: bool = False) -> Any:
    """Register a function of one word as a token value: `@attribute`, `@attribute("name")` or `attribute(f, name=…)`.

    It gets the normalised word, or with `raw=True` the token as typed, and returns text, a number, a truth or None.
    """
    if not callable(function):
        return functools.partial(attribute, name=function or name, raw=raw)
    name = name or function.__name__
    if not name.isidentifier() or token_value_kinds().get(name, "any") != "any":
        raise TemplateError(f"'{name}' cannot name an attribute: it must be an identifier, and not a built-in value.")
    once_per_word = functools.lru_cache(maxsize=1 << 20)(function)
    TOKEN_VALUES[name] = TokenValue(derive_text(RAW if raw else WORD, once_per_word), kind="any")
    return function
