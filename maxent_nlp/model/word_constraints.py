"""Where a trained segmenter must cut a text, and where it must not, whatever its weights say."""

import re
import string
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.text.examples import content_of
from maxent_nlp.text.repair import Span
from maxent_nlp.text.token_types import ADDRESS
from maxent_nlp.text.tokens import Tokens
from maxent_nlp.text.user_dict import WordFinder, dictionary_entries

FREE, CUT, JOIN = 0, 1, 2  # what may lie before a character
_LATIN = "[A-Za-zÀ-ÖØ-öø-ɏＡ-Ｚａ-ｚ]"
# The full-width characters of an address. Other full-width punctuation belongs to the sentence round it.
_NARROW = {ord(narrow) + 0xFEE0: narrow for narrow in string.ascii_letters + string.digits + "./:@_-"}
_LATIN_WORD_OR_NUMBER = rf"{_LATIN}(?:{_LATIN}|\d|['’](?={_LATIN}))+|\d(?:\d|[.．](?=\d))+"
# Several code points that are shown as one character: a letter with its accent, a flag, or an emoji with its parts.
_CLUSTER = r"(?=.[\p{Grapheme_Extend}\p{Emoji_Modifier}\p{Regional_Indicator}\u200d])\X"


class WordConstraints:
    """A segmenter's constraints, given its user dictionary and the count of each character in its corpus.

    A space is a cut. A web or e-mail address is a word, and so is an entry of the dictionary. A Latin word or a number
    is never cut, though it may be part of a longer word, as in 卡拉OK. A segmenter of Latin text is free to.
    No segmenter cuts inside what is shown as one character.
    """

    def __init__(self, user_dict: Sequence[str], counts: Mapping[str, int]) -> None:
        self._user_words = WordFinder(dictionary_entries(user_dict))
        n_latin = sum(count for token, count in counts.items() if re.match(_LATIN, token))
        self._cuts_latin = 2 * n_latin > sum(counts.values())

    def __call__(self, tokens: Tokens) -> Ints:
        """Return FREE, CUT or JOIN for each token of the batch."""
        constraints = np.full(tokens.words.size, FREE)
        for n, (first, stop) in enumerate(pairwise(tokens.words.starts.tolist())):
            content = content_of(tokens.examples[n])
            if first == stop or not (isinstance(content, str) or self._user_words):
                continue
            if isinstance(content, str):
                by_character = self._of_text(content)
                has_gaps = len(content) > stop - first
                starts = [start for start, _ in tokens.spans(n)] if has_gaps else range(len(content))
            else:  # supplied characters do not show where the spaces were, so only the dictionary applies
                text = "".join(content)
                by_character = np.full(len(text) + 1, FREE)
                _make_words(by_character, self._user_words.spans(text))
                starts = [0, *accumulate(map(len, content[:-1]))]
            constraints[first + 1 : stop] = by_character[starts[1:]]
        return constraints

    def _of_text(self, text: str) -> Ints:
        """Return the constraint before each character of a raw text, and after the last."""
        import regex

        constraints = np.full(len(text) + 1, FREE)
        unbroken = [match.span() for match in regex.finditer(_CLUSTER, text)]
        if not self._cuts_latin:
            unbroken += [match.span() for match in re.finditer(_LATIN_WORD_OR_NUMBER, text)]
        for start, stop in unbroken:
            constraints[start + 1 : stop] = JOIN
        constraints[[match.end() for match in re.finditer(r"\s+", text)]] = CUT
        addresses = []
        if re.search("[.．:：]", text):
            addresses = [match.span() for match in re.finditer(ADDRESS, text.translate(_NARROW))]
        user_words = self._user_words.spans(text) if self._user_words else []
        _make_words(constraints, user_words + addresses)  # an address stays whole even if it holds one of those
        return constraints


def _make_words(constraints: Ints, spans: list[Span]) -> None:
    for start, stop in spans:
        constraints[start + 1 : stop] = JOIN
        constraints[start] = constraints[stop] = CUT
