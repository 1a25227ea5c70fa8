"""Mapping tokens, normalised characters and substrings back to spans of the original text."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np

from maxent_nlp.codegen.substrings import SEARCH_SECONDS
from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.text.normalize import normalize_text
from maxent_nlp.text.text_rows import TextRow
from maxent_nlp.text.tokens import Tokens

Span = tuple[int, int]  # start and end, in characters
_MAX_COMBINING_MARKS = 32  # on one character; a longer run is cut, to keep the time linear


class OriginalText:
    """The text of the first example in `tokens`, as it was before normalising."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self.text = tokens.text(0)
        self.token_spans = tokens.spans(0)
        example = tokens.examples[0]
        self.fields: dict[str, Span] = example.field_spans() if isinstance(example, TextRow) else {}

    @cached_property
    def token_edges(self) -> Ints:
        """Return where each token starts and ends, with shape (2, n_tokens)."""
        return np.array(self.token_spans, int).reshape(-1, 2).T

    @cached_property
    def char_edges(self) -> Ints:
        """Return where each character of the `char` stream starts and ends, with shape (2, n_characters).

        A space stands for the whole gap before its token.
        """
        spans: list[Span] = []
        previous_end = 0
        packed_lengths = self._tokens.words.normalized.packed_lengths.tolist()
        for (start, end), packed_size in zip(self.token_spans, packed_lengths, strict=False):
            n_characters, follows_space = divmod(packed_size, 2)
            if follows_space:
                spans.append((min(previous_end, start), start))
            _, origins = self._normalized(start, end)
            # If the characters cannot be told apart, each stands for the whole token.
            spans += origins if len(origins) == n_characters else [(start, end)] * n_characters
            previous_end = end
        return np.array(spans, int).reshape(-1, 2).T

    def occurrences(self, entries: Iterable[str]) -> Iterator[Span]:
        """Yield the spans where these strings occur, when both they and the text are normalised."""
        text, origins = self._normalized(0, len(self.text))
        for entry in filter(None, map(normalize_text, entries)):
            position = text.find(entry)
            while position >= 0:
                yield origins[position][0], origins[position + len(entry) - 1][1]
                position = text.find(entry, position + len(entry))

    def pattern_matches(self, pattern: str) -> Iterator[Span]:
        """Yield the spans that a regular expression matches, or as many as can be found in time."""
        import regex

        try:
            yield from (match.span() for match in regex.finditer(pattern, self.text, timeout=SEARCH_SECONDS))
        except TimeoutError:  # not an error, because the engine needed only the first match
            return

    def _normalized(self, start: int, end: int) -> tuple[str, list[Span]]:
        """Return text[start:end] in the normal form, and the original span behind each of its characters."""
        text = normalize_text(self.text[start:end])
        origins = [(n, n + 1) for n in range(start, end) for _ in normalize_text(self.text[n])]
        if len(origins) != len(text):
            origins = self._composed_origins(start, end)
        padding = [(start, end)] * (len(text) - len(origins))
        return text, origins[: len(text)] + padding

    def _composed_origins(self, start: int, end: int) -> list[Span]:
        """Return the original span of each normalised character, where some were composed from several."""
        origins: list[Span] = []
        first = start
        for stop in range(start + 1, end + 1):
            length = len(normalize_text(self.text[first:stop]))
            must_end = stop == end or stop - first == _MAX_COMBINING_MARKS
            # A character goes on for as long as it absorbs the marks that follow it.
            if must_end or len(normalize_text(self.text[first : stop + 1])) > length:
                origins += [(first, stop)] * length
                first = stop
        return origins


def field_at(fields: Mapping[str, Span], position: int) -> str | None:
    """Return the name of the field that holds a position of the text, or None if the text has no fields."""
    return next((name for name, (_, end) in fields.items() if position <= end), None)


def merge_spans(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Sort the spans, join those that overlap, and leave out empty ones."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            last_start, last_end = result[-1]
            result[-1] = last_start, max(end, last_end)
        elif start < end:
            result.append((start, end))
    return tuple(result)
