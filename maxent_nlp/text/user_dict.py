"""Reading the lines of a user's dictionary, which are in jieba's format, and finding its words in a text."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator

from maxent_nlp.text.normalize import fold, han_runs

_JIEBA_TAGS = "[a-z]|a[dgn]|d[fg]|m[gq]|n[grstz]|nrfg|nrt|r[grz]|tg|u[dgjlvz]|v[dginq]|zg|eng"
# After a Latin letter, only one of jieba's own tags is taken for a tag, so that `machine learning` is one entry.
_LINE = re.compile(rf"(.+?)(?:\s+(\d{{1,15}}))?(?:(?:(?<![A-Za-z])|(?=\s+(?:{_JIEBA_TAGS})$))\s+([a-z]+))?")
_ALPHANUMERIC = frozenset(string.ascii_lowercase + string.digits)


def parse_user_dict(user_dict: Iterable[str]) -> Iterator[tuple[str, int | None, str | None]]:
    """Yield each line's word, frequency and tag. A line may lack the last two."""
    for line in user_dict:
        if match := _LINE.fullmatch(line.strip()):
            word, frequency, tag = match.groups()
            yield fold(word), int(frequency) if frequency else None, tag


def dictionary_entries(user_dict: Iterable[str]) -> list[str]:
    """Return the dictionary's words, without those that a frequency of 0 bans."""
    return [word for word, frequency, _ in parse_user_dict(user_dict) if frequency != 0]


def is_mixed(word: str) -> bool:
    """Tell whether a word is neither all Chinese nor all alphanumeric, as T恤, C++ and New York are."""
    return not han_runs().fullmatch(word) and not (word.isascii() and word.isalnum())


class WordFinder:
    """A search for some words, in either case and in either form of Chinese characters. It is false if it has none."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = set(map(_comparable, words))
        lengths = defaultdict(set)
        for word in self._words:
            lengths[word[0]].add(len(word))
        self._lengths = {first: sorted(of_first, reverse=True) for first, of_first in lengths.items()}

    def __bool__(self) -> bool:
        return bool(self._words)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Return the spans of the words, leftmost and then longest. None begins or ends inside a Latin word."""
        text = _comparable(text)
        spans = []
        stop = 0
        for start in [position for position, character in enumerate(text) if character in self._lengths]:
            if start < stop or _is_inside_word(text, start):
                continue
            for length in self._lengths[text[start]]:
                word = text[start : start + length]
                if word in self._words and not _is_inside_word(text, start + len(word)):
                    stop = start + len(word)
                    spans.append((start, stop))
                    break
        return spans


def _comparable(text: str) -> str:
    """Fold a text and put it in lower case, keeping its length. Only İ would grow."""
    return fold(text).replace("İ", "i").lower()


def _is_inside_word(text: str, position: int) -> bool:
    return 0 < position < len(text) and text[position - 1] in _ALPHANUMERIC and text[position] in _ALPHANUMERIC
