"""The two implementations of jieba, in Rust and in Python, behind one interface; and jieba's part-of-speech tags.

We make our own instances and never change them afterwards, so other users of jieba in the process are not affected.
A `user_dict` is the lines of a user's dictionary file.
"""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, filterfalse, pairwise
from typing import TYPE_CHECKING

import numpy as np

from maxent_nlp.runtime.sparse import length_offsets
from maxent_nlp.text.normalize import fold
from maxent_nlp.text.user_dict import dictionary_entries, parse_user_dict

if TYPE_CHECKING:
    import rjieba

JIEBA_VALUES = "jieba_word", "jieba_tag", "jieba_place"  # the token values that `dictionary_words` computes
_loading_lock = threading.Lock()


@dataclass(frozen=True)
class Jieba:
    """A loaded jieba. `cut` splits a text into words, and `has_word` tells whether a word is in the dictionary."""

    cut: Callable[[str], list[str]]
    has_word: Callable[[str], bool]
    added_words: frozenset[str]  # those that only the user's dictionary has


def load_engine(name: str, user_dict: tuple[str, ...]) -> Jieba:
    """Return "jieba" or "rjieba" with the user's words added. A word of frequency 0 is banned."""
    with _loading_lock:
        engine = _python_engine(user_dict) if name == "jieba" else _rust_engine(user_dict)
    banned = {word for word, frequency, _ in parse_user_dict(user_dict) if frequency == 0}
    if not banned:
        return engine

    def cut(text: str) -> list[str]:
        """Split banned words into characters, since jieba's model of unknown words can still produce them."""
        parts: list[str] = []
        for word in engine.cut(text):
            if word in banned:
                parts.extend(word)
            else:
                parts.append(word)
        return parts

    return Jieba(cut, lambda word: word not in banned and engine.has_word(word), engine.added_words)


def dictionary_tags(words: list[str], user_dict: tuple[str, ...] = ()) -> list[str]:
    """Return jieba's part of speech for each word. A word that jieba would cut takes the tag of its last part."""
    # All words are tagged in one call. A tab follows each, so the tag to keep is the one before a tab.
    text = "\t".join(["", *[word.replace("\t", " ") for word in words], ""])
    tagged = _tag(text, user_dict, finds_unknown_words=True)
    return [tag for (_, tag), (next_part, _) in pairwise(tagged) if next_part == "\t"]


def dictionary_words(sentences: list[list[str]], user_dict: tuple[str, ...]) -> dict[str, list[str]]:
    """Return a column for each of JIEBA_VALUES, with a value for every token of the sentences, end to end.

    They are jieba's word in which the token begins, that word's tag, and the token's place in the word: B, I, E or S.
    """
    pieces = [token or " " for sentence in sentences for token in (*sentence, "\n")]
    tagged = _tag(fold("".join(pieces)), user_dict, finds_unknown_words=False)
    words, tags = zip(*tagged, strict=True)
    word_bounds, piece_bounds = length_offsets(words), length_offsets(pieces)
    is_token = np.ones(len(pieces), np.bool_)
    is_token[[stop - 1 for stop in accumulate(len(sentence) + 1 for sentence in sentences)]] = False
    token_starts, token_stops = piece_bounds[:-1][is_token], piece_bounds[1:][is_token]
    word_numbers = word_bounds.searchsorted(token_starts, "right") - 1
    begins_word = token_starts == word_bounds[word_numbers]
    ends_word = token_stops >= word_bounds[word_numbers + 1]
    columns = (
        np.array(words, object)[word_numbers],
        np.array(tags, object)[word_numbers],
        np.array(["I", "E", "B", "S"], object)[2 * begins_word + ends_word],
    )
    return {name: column.tolist() for name, column in zip(JIEBA_VALUES, columns, strict=True)}


def _tag(text: str, user_dict: tuple[str, ...], finds_unknown_words: bool) -> list[tuple[str, str]]:
    """Cut a text into (word, tag) pairs."""
    with _loading_lock:
        tagger, _ = _rust_instance(user_dict)
    without_surrogates = text.encode(errors="replace").decode()
    return tagger.tag(without_surrogates, finds_unknown_words)


@functools.lru_cache(maxsize=4)
def _rust_instance(user_dict: tuple[str, ...]) -> tuple["rjieba.Jieba", frozenset[str]]:
    """Return rjieba with the user's words, and those of them that it lacked."""
    import rjieba

    instance = rjieba.Jieba()
    added_words = frozenset(filterfalse(instance.has_word, dictionary_entries(user_dict)))
    for word, frequency, tag in parse_user_dict(user_dict):
        instance.add_word(word, frequency, tag)
    return instance, added_words


def _rust_engine(user_dict: tuple[str, ...]) -> Jieba:
    instance, added_words = _rust_instance(user_dict)
    return Jieba(instance.cut, instance.has_word, added_words)


@functools.lru_cache(maxsize=4)
def _python_engine(user_dict: tuple[str, ...]) -> Jieba:
    import warnings

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # jieba's own source causes syntax and deprecation warnings
        import jieba

    instance = jieba.Tokenizer()
    # This replaces `initialize`, which would log, and would trust a cache in the shared temporary folder.
    instance.FREQ, instance.total = instance.gen_pfdict(instance.get_dict_file())
    instance.initialized = True
    added_words = frozenset(filterfalse(instance.FREQ.get, dictionary_entries(user_dict)))
    for word, frequency, tag in parse_user_dict(user_dict):
        if frequency == 0:  # `add_word` would ban the word for every tokenizer in the process
            instance.FREQ[word] = 0
        else:
            instance.add_word(word, frequency, tag)
    return Jieba(instance.lcut, lambda word: bool(instance.FREQ.get(word)), added_words)
