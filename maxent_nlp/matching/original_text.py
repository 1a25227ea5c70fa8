"""From tokens, normalised characters and substrings back to the text as it was typed."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from maxent_nlp.codegen.substrings import SEARCH_SECONDS
from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.text.normalize import normalize_text
from maxent_nlp.text.tokens import Tokens

Span = tuple[int, int]
_MOST_MARKS = 32  # on one character; a longer run is cut, to keep the time linear


class TypedText:
    """The first example of `tokens`."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self.text, self.token_spans = tokens.text(0), tokens.spans(0)

    @cached_property
    def token_edges(self) -> Ints:
        """Where each token starts and ends: (2, n_tokens)."""
        return np.array(self.token_spans, int).reshape(-1, 2).T

    @cached_property
    def char_edges(self) -> Ints:
        """The same for the `char` stream. A space stands for the whole gap before its token."""
        spans: list[Span] = []
        before = 0
        for (start, end), packed in zip(self.token_spans, self._tokens.words.spelling.sizes.tolist(), strict=False):
            (size, is_spaced), own = divmod(packed, 2), self._normalized(start, end)[1]
            spans += [(min(before, start), start)] * is_spaced + (own if len(own) == size else [(start, end)] * size)
            before = end
        return np.array(spans, int).reshape(-1, 2).T

    def occurrences(self, entries: Iterable[str]) -> Iterator[Span]:
        """Where these strings stand, when both they and the text are normalised."""
        text, origins = self._normalized(0, len(self.text))
        for entry in filter(None, map(normalize_text, entries)):
            at = text.find(entry)
            while at >= 0:
                yield origins[at][0], origins[at + len(entry) - 1][1]
                at = text.find(entry, at + len(entry))

    def pattern_matches(self, pattern: str) -> Iterator[Span]:
        import regex

        try:
            yield from (match.span() for match in regex.finditer(pattern, self.text, timeout=SEARCH_SECONDS))
        except TimeoutError:  # the engine needed only the first match
            return

    def _normalized(self, start: int, end: int) -> tuple[str, list[Span]]:
        """A stretch in the normal form, and the typed span behind each of its characters."""
        text = normalize_text(self.text[start:end])
        origins = [(at, at + 1) for at in range(start, end) for _ in normalize_text(self.text[at])]
        if len(origins) != len(text):  # characters were composed: one ends wherever its marks have been absorbed
            origins, first = [], start
            for at in range(start + 1, end + 1):
                piece = normalize_text(self.text[first:at])
                if (
                    at == end
                    or at - first == _MOST_MARKS
                    or len(normalize_text(self.text[first : at + 1])) > len(piece)
                ):
                    origins += [(first, at)] * len(piece)
                    first = at
        return text, (origins + [(start, end)] * len(text))[: len(text)]


def merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    """In order, with those that overlap joined and empty ones left out."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        elif start < end:
            result.append((start, end))
    return tuple(result)
