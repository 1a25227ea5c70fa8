"""Searching within strings: for lexicon entries, and for regular expressions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.runtime.unicode import code_points
from maxent_nlp.text.phrases import Phrases, PhraseSet

SEARCH_SECONDS = 2.0


def containing(entries: Sequence[str]) -> Callable[[list[Any]], Any]:
    """Which of some values hold one of the entries."""
    if len(entries) == 1:
        return lambda values: [type(value) is str and entries[0] in value for value in values]
    phrases = Phrases()
    root = phrases.add(PhraseSet({}, {tuple(map(ord, entry)): 1 for entry in entries if entry}))

    def search(values: list[Any]) -> Any:
        strings = [value if type(value) is str else "" for value in values]
        starts = offsets(np.fromiter(map(len, strings), np.int64, len(strings)))
        return np.diff(offsets(phrases.lengths(root, code_points("".join(strings)), starts))[starts]) > 0

    return search


def matching(pattern: str) -> Callable[[list[Any]], Any]:
    """Which of some values match. Raises TimeoutError once searches have taken far longer than the input explains."""
    import time

    import regex

    compiled = regex.compile(pattern)

    def search(values: list[Any]) -> Any:
        deadline, found = time.process_time() + SEARCH_SECONDS, []
        for n, value in enumerate(values):
            found.append(type(value) is str and compiled.search(value, timeout=SEARCH_SECONDS) is not None)
            deadline += 1e-3 + 1e-5 * len(value) if type(value) is str else 0
            if n % 8 == 7 and time.process_time() > deadline:
                raise TimeoutError
        return found

    return search
