"""Splitting a hashtag with Python's strings and sets: the oracle for the kernel in maxent_nlp/text/hashtags.py."""

import functools
import re

from maxent_nlp.text.normalize import unstretch
from maxent_nlp.text.word_lists import built_in_lexicons, known_english

_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-zÀ-ɏ]+|[^\W_A-Za-z]+")  # capitals, digits and underscores separate parts
_MAX_CHANCE_LENGTH = 2  # words this short fit by chance, so at either end of a phrase only the next two sets count
_OPENINGS = frozenset(["so", "no", "my", "we", "not", "never", "too", "very", "really", "this", "dont", "cant"])
_ENDINGS = frozenset(["it", "me", "up", "you", "this", "that", "ever"])
_DETERMINERS = frozenset(["my", "your", "this", "that"])  # the word after one need not be known
_SUFFIXES = frozenset(["less", "able", "ably", "some", "wise"])  # words that mostly end a longer word
_MIN_UNKNOWN_LENGTH = 3


def hashtag_words(hashtag: str) -> list[str]:
    """Return the words of a hashtag."""
    return [word for part in _PART.findall(hashtag) for word in _split_letters(part)]


def _split_letters(letters: str) -> tuple[str, ...]:
    """Return the fewest words that make up the letters, or the letters themselves unless those read as a phrase."""
    run = unstretch(letters.lower())
    if run in known_english() or not run.isascii():
        return (letters,)
    splits = _splits_of_prefixes(run)
    words = splits.get(len(run))
    if words and _is_phrase(words, may_be_name=letters.istitle()):
        return words
    for stop in reversed(splits):
        if len(splits[stop]) > 1 and splits[stop][-1] in _DETERMINERS and len(run) - stop >= _MIN_UNKNOWN_LENGTH:
            return *splits[stop], run[stop:]  # lovethisphone
    return (letters,)


def _is_phrase(words: tuple[str, ...], may_be_name: bool) -> bool:
    """Tell whether known words are likelier a phrase than one longer word. A name, such as Goodwin, often is two."""
    if " ".join(words) in _opinions():
        return True
    first, *_, last = words
    opens_phrase, ends_phrase = first in _OPENINGS, last in _ENDINGS
    has_chance_edge = (len(first) <= _MAX_CHANCE_LENGTH and not opens_phrase) or (
        len(last) <= _MAX_CHANCE_LENGTH and not ends_phrase
    )
    is_unfinished = last in built_in_lexicons()["stop_words"] and not ends_phrase  # so ftw are
    if has_chance_edge or is_unfinished or last in _SUFFIXES:
        return False
    return opens_phrase or ends_phrase or not may_be_name


@functools.cache
def _opinions() -> frozenset[str]:
    lexicons = built_in_lexicons()
    return frozenset(lexicons["positive_words"] + lexicons["negative_words"])


def _splits_of_prefixes(run: str) -> dict[int, tuple[str, ...]]:
    """Map `stop`, in rising order, to the fewest known words of two letters or more that make up `run[:stop]`."""
    known = known_english()
    splits: dict[int, tuple[str, ...]] = {0: ()}
    for stop in range(2, len(run) + 1):
        starts = [start for start in splits if stop - start > 1 and run[start:stop] in known]
        if starts:
            best_start = min(starts, key=lambda start: len(splits[start]))
            splits[stop] = *splits[best_start], run[best_start:stop]
    return splits
