"""The two implementations of jieba, behind one interface. Instances are private and never change once made."""

import functools
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.text.normalize import fold, han_runs

JIEBA_VALUES = "jieba_word", "jieba_tag", "jieba_place"
_USER_WORD = re.compile(r"(.+?)(?:\s+(\d{1,15}))?(?:\s+([a-z]+))?")
_loading = threading.Lock()


@dataclass(frozen=True)
class Engine:
    cut: Callable[[str], list[str]]
    has_word: Callable[[str], bool]


def engine(name: str, user_dict: tuple[str, ...]) -> Engine:
    with _loading:
        found = _python_engine(user_dict) if name == "jieba" else _rust_engine(user_dict)
    if not (banned := {word for word, frequency, _ in _user_words(user_dict) if frequency == 0}):
        return found

    def cut(text: str) -> list[str]:
        """A word of frequency 0 may still be guessed."""
        return [part for word in found.cut(text) for part in (word if word in banned else [word])]

    return Engine(cut, lambda word: word not in banned and found.has_word(word))


def mixed_script_words(user_dict: tuple[str, ...]) -> re.Pattern[str] | None:
    """A pattern for the dictionary's words that are not all Chinese or all letters, such as T恤 and C++."""
    words = {word for word, frequency, _ in _user_words(user_dict) if frequency != 0 and " " not in word}
    mixed = [word for word in words if not han_runs().fullmatch(word) and not (word.isascii() and word.isalnum())]
    if not mixed:
        return None
    longest_first = sorted(mixed, key=lambda word: (-len(word), word))
    edge = "(?!(?<=[a-z0-9])[a-z0-9])"  # not inside a run of letters
    return re.compile(f"{edge}(?:{'|'.join(map(re.escape, longest_first))}){edge}", re.IGNORECASE)


def dictionary_tags(words: list[str], user_dict: tuple[str, ...] = ()) -> list[str]:
    """jieba's part of speech for each word. One that it would cut further takes the tag of its last part."""
    with _loading:
        tagger = _rust_instance(user_dict)
    text = "\t".join(["", *[word.replace("\t", " ") for word in words], ""])
    tagged = tagger.tag(text.encode(errors="replace").decode(), True)
    return [before[1] for before, (part, _) in pairwise(tagged) if part == "\t"]


def dictionary_words(sentences: list[list[str]], user_dict: tuple[str, ...]) -> dict[str, list[str]]:
    """For each token, end to end: jieba's word in which it begins, that word's tag, and the token's place in it."""
    with _loading:
        tagger = _rust_instance(user_dict)
    tokens = [token or " " for sentence in sentences for token in (*sentence, "\n")]
    words, tags = zip(*tagger.tag(fold("".join(tokens)).encode(errors="replace").decode(), False), strict=True)
    word_bounds, token_bounds = (offsets(np.fromiter(map(len, own), np.int64, len(own))) for own in (words, tokens))
    kept = np.delete(np.arange(len(tokens)), np.cumsum([len(sentence) + 1 for sentence in sentences]) - 1)
    starts, stops = token_bounds[kept], token_bounds[kept + 1]
    owners = word_bounds.searchsorted(starts, "right") - 1
    places = 2 * (starts == word_bounds[owners]) + (stops >= word_bounds[owners + 1])
    columns = np.array(words, object)[owners], np.array(tags, object)[owners], np.array([*"IEBS"], object)[places]
    return {name: column.tolist() for name, column in zip(JIEBA_VALUES, columns, strict=True)}


def _user_words(user_dict: tuple[str, ...]) -> Iterator[tuple[str, int | None, str | None]]:
    """jieba's format: a word, then optionally its frequency and its tag."""
    for line in user_dict:
        if entry := _USER_WORD.fullmatch(line.strip()):
            yield fold(entry[1]), int(entry[2]) if entry[2] else None, entry[3]


@functools.lru_cache(maxsize=4)
def _rust_instance(user_dict: tuple[str, ...]) -> Any:
    import rjieba

    instance = rjieba.Jieba()
    for word in _user_words(user_dict):
        instance.add_word(*word)
    return instance


def _rust_engine(user_dict: tuple[str, ...]) -> Engine:
    instance = _rust_instance(user_dict)
    return Engine(instance.cut, instance.has_word)


@functools.lru_cache(maxsize=4)
def _python_engine(user_dict: tuple[str, ...]) -> Engine:
    import warnings

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # jieba's own source draws syntax and deprecation warnings
        import jieba

    instance = jieba.Tokenizer()
    # `initialize` would log, and trust a cache in the shared temporary folder.
    instance.FREQ, instance.total = instance.gen_pfdict(instance.get_dict_file())
    instance.initialized = True
    for word, frequency, tag in _user_words(user_dict):
        if frequency == 0:  # `add_word` would record this for every tokenizer in the process
            instance.FREQ[word] = 0
        else:
            instance.add_word(word, frequency, tag)
    return Engine(instance.lcut, lambda word: bool(instance.FREQ.get(word)))
