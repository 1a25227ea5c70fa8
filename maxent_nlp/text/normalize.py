"""The one normal form that text, literals and lexicon entries share.

It is Unicode's NFKC in lower case, with Simplified characters and straight quotes, and without invisible characters
or stretched letters. As a word, `n't` also becomes `not`.
"""

import functools
import re
import unicodedata
from collections.abc import Sequence
from itertools import filterfalse, product
from typing import TYPE_CHECKING

from maxent_nlp.runtime.unicode import normalize_unicode
from maxent_nlp.text.word_lists import known_english

if TYPE_CHECKING:
    import opencc

HAN_RANGES = (0x3007, 0x3007), (0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF)
HAN_CLASS = "[" + "".join(f"{chr(low)}-{chr(high)}" for low, high in HAN_RANGES) + "]"  # for regular expressions
CONTRACTED_NOT, EXPANDED_NOT = "n't", "not"
_STRAIGHT_QUOTES = dict.fromkeys("‘’‛ʼ", "'") | dict.fromkeys("“”„", '"')
# Zero-width characters and soft hyphens; an emoji's variation selector, skin tone and gender.
_INVISIBLE = re.compile("\u200d[♀♂]|[\xad\u200b-\u200f\u2060\ufe0e\ufe0f\ufeff]|(?<=[^\\s])[\U0001f3fb-\U0001f3ff]")
_STRETCH = re.compile(r"([a-z])\1\1+")  # one letter three times or more
_STRETCHED_WORD = re.compile(r"(?<![a-z])[a-z]*?([a-z])\1\1[a-z]*")
_NOT_STRETCHED = re.compile("[ivxlc]+|ieee")  # words that really have a letter three times, such as Roman numerals
_MAX_STRETCHES = 4  # so many runs in a word are tried as one letter and as two; each doubles the candidates
_FEW_TEXTS = 100


def is_han(character: str) -> bool:
    """Tell whether a character is Chinese. The first comparisons settle the common cases without a loop."""
    return "\u4e00" <= character <= "\u9fff" or (
        (character >= "\U00020000" or "\u3007" <= character < "\ufb00")
        and any(low <= ord(character[0]) <= high for low, high in HAN_RANGES)
    )


@functools.cache
def han_runs() -> re.Pattern[str]:
    """Return the pattern for a run of Chinese characters. It is compiled on first use."""
    return re.compile(f"{HAN_CLASS}+")


@functools.cache
def _converter(name: str = "t2s") -> "opencc.OpenCC":
    """Return a converter to Simplified characters: "t2s" from Traditional ones, or "tw2s" from those of Taiwan."""
    import opencc

    return opencc.OpenCC(name)


class _Folding(dict[int, str]):
    """A `str.translate` table, filled on demand. Folding a character alone keeps a literal and a text in agreement."""

    def __missing__(self, code: int) -> str:
        character = _STRAIGHT_QUOTES.get(chr(code), chr(code))
        if is_han(character):
            character = unicodedata.normalize("NFC", character)
            simplified = _converter().convert(_converter().convert(character))  # a few characters take two steps
            if len(simplified) == 1:
                character = simplified
        self[code] = character
        return character


_FOLDING = _Folding()


def fold(text: str) -> str:
    """Replace Traditional characters by Simplified ones, and curly quotes by straight ones. The length is kept."""
    return text.translate(_FOLDING)


def simplify_zhe(text: str) -> str:
    """Replace 著 by 着 where that is its Simplified form: in 睡不著, but not in 著名.

    It is the one common character that cannot be folded without its neighbours.
    """
    if "著" not in text:
        return text
    return han_runs().sub(_simplify_zhe_in_run, text)


def _simplify_zhe_in_run(match: re.Match[str]) -> str:
    run = match[0]
    if "著" not in run:
        return run
    converted = _converter("tw2s").convert(run).ljust(len(run), "著")  # in case the conversion is shorter
    return "".join(new if old == "著" else old for old, new in zip(run, converted, strict=False))


def normalize_text(text: str) -> str:
    """Return the text's normal form. Its length may differ."""
    if text.isascii():
        return unstretch(text.lower())
    visible = _INVISIBLE.sub("", text).replace("´", "'")  # NFKC would turn ´ into a space and an accent
    lowered = normalize_unicode("NFKC", visible).lower()
    return unstretch(simplify_zhe(lowered)).translate(_FOLDING)


def unstretch(text: str) -> str:
    """Shorten stretched letters, so that `soooo goooood` becomes `so good`. The text must be in lower case."""
    if not _STRETCH.search(text):
        return text
    return _STRETCHED_WORD.sub(lambda match: _unstretch_word(match[0]), text)


def _unstretch_word(word: str) -> str:
    """Keep each stretched letter twice if that makes a known word, and otherwise once."""
    parts = _STRETCH.split(word)  # the stretched letters have the odd indices, with the rest of the word around them
    if len(parts) == 1 or len(set(word)) == 1 or _NOT_STRETCHED.fullmatch(word):
        return word
    choices = [[part] for part in parts]
    for letter_choices in choices[1 : 2 * _MAX_STRETCHES : 2]:
        letter_choices.append(2 * letter_choices[0])
    candidates = ["".join(chosen) for chosen in product(*choices)]
    known = [candidate for candidate in candidates if candidate in known_english()]
    # The longest known word wins: `goooood` is not `god` and `toooo` is not `to`, but `soooo` is not `soo`.
    return max(known, key=len) if known else candidates[0]


def normalize_all(texts: Sequence[str]) -> list[str]:
    """Return the normal form of each text. They are joined for one call, which is several times faster if short."""
    joined = "\n".join(texts)
    if not joined.isascii():
        ascii_texts = list(filter(str.isascii, texts))
        if len(ascii_texts) > _FEW_TEXTS:  # ASCII needs far less work, so it is worth a call of its own
            other_forms = iter(normalize_all(list(filterfalse(str.isascii, texts))))
            ascii_forms = iter(normalize_all(ascii_texts))
            return [next(ascii_forms if text.isascii() else other_forms) for text in texts]
    forms = normalize_text(joined).split("\n")
    if len(forms) != len(texts):  # a text has a line break in it
        return [normalize_text(text) for text in texts]
    return forms


def normalize_words(words: Sequence[str]) -> list[str]:
    """Return the normal form of each word, with `n't` as `not`."""
    forms = normalize_all(words)
    expansions = {CONTRACTED_NOT: EXPANDED_NOT}
    return list(map(expansions.get, forms, forms))  # `expansions.get(form, form)` for each, with no Python loop


def normalize_word(word: str) -> str:
    """Return the normal form of one word, with `n't` as `not`."""
    form = normalize_text(word)
    return EXPANDED_NOT if form == CONTRACTED_NOT else form
