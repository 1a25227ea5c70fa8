"""Searching within strings: for lexicon entries, for a text's own tokens, and for regular expressions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import length_offsets, offsets
from maxent_nlp.runtime.unicode import code_points
from maxent_nlp.text.phrases import Phrases, PhraseSet

# A search gives a truth for each value. That is False for a value that is not a string, such as BOS or None.
Search = Callable[[Sequence[object]], Iterable[bool]]

SEARCH_SECONDS = 2.0  # the limit of one search. A run of searches gets this, and the allowances below
_SECONDS_PER_STRING = 1e-3
_SECONDS_PER_CHARACTER = 1e-5
_MAX_SEARCHED_IN_TURN = 100  # strings of one length. One pass over a text in Python costs about so many searches
_CLOCK_INTERVAL = 8  # the number of values between two readings of the clock


def substring_search(entries: Sequence[str]) -> Search:
    """Return a function that tells which values contain one of the entries."""
    if len(entries) == 1:
        return lambda values: [type(value) is str and entries[0] in value for value in values]
    phrases = Phrases()
    root = phrases.add(PhraseSet({}, {tuple(map(ord, entry)): 1 for entry in entries if entry}))

    def search(values: Sequence[object]) -> Bools:
        strings = [value if type(value) is str else "" for value in values]
        starts = length_offsets(strings)
        match_lengths = phrases.match_lengths(root, code_points("".join(strings)), starts)
        totals_by_string = np.diff(offsets(match_lengths)[starts])
        return totals_by_string > 0

    return search


def occur_in_own_text(values: Sequence[object], starts: Ints, texts: Sequence[object]) -> Floats:
    """Return 1 for each value that is a part of its text, and else 0. Text t has the values starts[t]:starts[t + 1]."""
    truths = np.zeros(len(values))
    for text, (start, stop) in zip(texts, pairwise(starts.tolist()), strict=False):
        if type(text) is str:
            of_text = values[start:stop]
            found = _parts_among({value for value in of_text if type(value) is str}, text)
            truths[start:stop] = [value in found for value in of_text]
    return truths


def _parts_among(strings: set[str], text: str) -> set[str]:
    """Return the strings that occur in the text. However many have one length, they take time linear in the text."""
    by_length = defaultdict(set)
    for string in strings:
        by_length[len(string)].add(string)
    found = set()
    for length, sought in by_length.items():
        if len(sought) <= _MAX_SEARCHED_IN_TURN:
            found |= {string for string in sought if string in text}
        else:
            found |= sought.intersection(text[start : start + length] for start in range(len(text) - length + 1))
    return found


def pattern_search(pattern: str) -> Search:
    """Return a function that tells which values have a match of a regular expression.

    It raises TimeoutError once the searches have taken far longer than the size of the input explains.
    """
    import time

    import regex

    compiled = regex.compile(pattern)

    def search(values: Sequence[object]) -> list[bool]:
        deadline = time.process_time() + SEARCH_SECONDS
        has_match = []
        for n, value in enumerate(values, 1):
            if type(value) is str:
                has_match.append(compiled.search(value, timeout=SEARCH_SECONDS) is not None)
                deadline += _SECONDS_PER_STRING + _SECONDS_PER_CHARACTER * len(value)
            else:
                has_match.append(False)
            if n % _CLOCK_INTERVAL == 0 and time.process_time() > deadline:
                raise TimeoutError
        return has_match

    return search
