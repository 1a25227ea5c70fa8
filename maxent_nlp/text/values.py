"""The values that templates read from a token, such as `word[i]` and `stem[i]`.

To add a value that depends on the token alone, add a line to TOKEN_VALUES; `TokenValue` explains the fields. Templates
can then use its name, and no other code has to change. Users add theirs at run time, with `attribute`.
"""

import functools
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from maxent_nlp.errors import TemplateError
from maxent_nlp.text.jieba_engines import JIEBA_VALUES
from maxent_nlp.text.normalize import is_han, normalize_words
from maxent_nlp.text.shapes import shapes
from maxent_nlp.text.strings import StringFunction, per_batch, per_batch_of_spans, per_string
from maxent_nlp.text.token_types import token_type

if TYPE_CHECKING:
    from nltk.stem.snowball import EnglishStemmer

ValueKind = Literal["text", "number", "truth", "any"]
LiteralForms = Callable[[Sequence[str]], list[str]]  # see `TokenValue.literal_forms`

_DIGITS = r"(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_CURRENCY = r"(?:[A-Z]{0,2}[$¥]|[£\u20a0-\u20c0]|USD|EUR|GBP|CNY|RMB|JPY|HKD)"
_NUMBER = re.compile(  # a sign may stand on either side of a currency: -$5, $-5
    rf"(?:(?P<sign>[+-]?){_CURRENCY} ?(?![+-])|{_CURRENCY} ?)?(?P<number>[+-]?{_DIGITS})(?: ?(?:{_CURRENCY}|[%元]))?"
)


@dataclass(frozen=True)
class TokenValue:
    """How a value is computed from a token, and how templates compare it with their literals.

    A value that is cut from the normal form should have its literals normalised too, so that `initial[i]=='A'` holds:

        "initial": TokenValue(per_string(WORD, lambda word: word[:1]), literal_forms=normalize_words, normalized=True),
        "is_title": TokenValue(per_string(RAW, str.istitle), kind="truth"),
        "vowels": TokenValue(per_string(WORD, lambda word: sum(map(word.count, "aeiou"))), kind="number"),

    Attributes:
        function: Computes the value, once for each distinct token. `per_string(source, f)` calls `f(string)`, which
            returns the value, or None if the token has none. The source is RAW for the token as typed, or WORD for its
            normal form. If many strings at once are faster, use `per_batch` or `per_batch_of_spans`.
        literal_forms: Turns a list of literals or lexicon entries into the values that they match. This is why
            `word[i]=='Good'` matches `good`. By default they are compared as written. The result has one value for
            each literal, in order. To let each literal match a second value, append a second such list.
        kind: What templates may do with the value: use it as "text", as a "number" or as a "truth". With "any",
            which is for users' attributes, it is converted to whatever the template needs.
        normalized: Whether the value is text in the normal form. If so, literals that are compared with its prefixes
            and suffixes are normalised too, and the patterns of `matches` are folded.
    """

    function: StringFunction
    literal_forms: LiteralForms = list
    kind: ValueKind = "text"
    normalized: bool = False


@functools.lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Return the Snowball stem of a normalised English word. A Chinese word is its own stem."""
    if not word or is_han(word[0]):
        return word
    return _english_stemmer().stem(word)


@functools.cache
def _english_stemmer() -> "EnglishStemmer":
    from nltk.stem.snowball import EnglishStemmer  # importing nltk takes about a second

    return EnglishStemmer()


def _stems_then_words(literals: Sequence[str]) -> list[str]:
    """Let each literal match both its stem and itself. It may already be a stem, and stemming twice can cut more."""
    words = normalize_words(literals)
    return [stem(word) for word in words] + words


RAW = StringFunction(source=None, compute=list)  # the token as typed
WORD = per_batch(RAW, normalize_words)  # the token in its normal form

# The values that depend on the token alone, by the name that templates use.
TOKEN_VALUES = {
    "raw": TokenValue(RAW),
    "word": TokenValue(WORD, literal_forms=normalize_words, normalized=True),
    "stem": TokenValue(per_string(WORD, stem), literal_forms=_stems_then_words, normalized=True),
    "shape": TokenValue(per_batch_of_spans(RAW, shapes)),
    "token_type": TokenValue(per_string(RAW, token_type)),
}

# The values that depend on the words around the token, in the order in which the kernel in `scopes.py` writes them.
SCOPES: dict[str, ValueKind] = {
    "clause": "number",
    "negated": "truth",
    "after_contrast": "truth",
    "valence": "number",
    "degree": "number",
}
LEAD_LENGTH = "lead_length"  # the kernel writes this last. Evidence reads it, and templates cannot
SCOPE_REGISTERS = *SCOPES, LEAD_LENGTH
SIGNED_SCOPES = "valence", "degree"  # the scopes whose values are -1, 0 and 1

# The values that depend on the example's other fields, or on its aspect. `row_values.py` computes them.
FIELD_VALUES: dict[str, ValueKind] = {"field": "text", "shared": "truth"}
ASPECT_VALUES: dict[str, ValueKind] = {"distance": "number", "aspect_clause": "number"}
ROW_VALUES = FIELD_VALUES | ASPECT_VALUES


def token_value_kinds() -> dict[str, ValueKind]:
    """Return the kind of every value that templates can read at a position, by name, including users' attributes."""
    return {
        **dict.fromkeys(["pos", "char", *JIEBA_VALUES], "text"),
        **SCOPES,
        **ROW_VALUES,
        **{name: value.kind for name, value in TOKEN_VALUES.items()},
    }


def attribute(
    function: Callable[[str], object] | str | None = None, *, name: str | None = None, raw: bool = False
) -> Any:
    """Register a function of one word as a token value: `@attribute`, `@attribute("name")` or `attribute(f, name=…)`.

    It gets the normalised word, or with `raw=True` the token as typed, and returns text, a number, a truth or None.
    """
    if not callable(function):  # only options were given, so return the decorator
        return functools.partial(attribute, name=function or name, raw=raw)
    name = name or function.__name__
    is_built_in = token_value_kinds().get(name, "any") != "any" and name not in ROW_VALUES  # those give way
    if not name.isidentifier() or is_built_in:
        raise TemplateError(f"'{name}' cannot name an attribute: it must be an identifier, and not a built-in value.")
    once_per_word = functools.lru_cache(maxsize=1 << 20)(function)
    TOKEN_VALUES[name] = TokenValue(per_string(RAW if raw else WORD, once_per_word), kind="any")
    return function


def read_number(text: str) -> float:
    """Return the number that a text stands for, such as 1,200, −３.5, $50 or 12%, or NaN unless it is a finite one."""
    plain = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    match = _NUMBER.fullmatch(plain)
    if not match:
        return math.nan
    number = float((match["sign"] or "") + match["number"].replace(",", ""))
    return number if math.isfinite(number) else math.nan
