"""A batch of tokenised examples, as flat arrays."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.repair import Span, repair_text, repair_with_origins
from maxent_nlp.text.streams import Stream, Words
from maxent_nlp.text.text_rows import FIELD_SEPARATOR, TextRow

_NO_TEXTS = np.zeros(0, np.int64)


class Tokens:
    """The examples of a batch, with the stream of their tokens and any further streams that templates have read.

    A method that takes an `index` works on the example with that index in the batch.
    """

    def __init__(
        self, examples: Sequence[Example], words: Words, is_repaired: bool = False, text_starts: Ints = _NO_TEXTS
    ) -> None:
        self.examples = examples
        self.words = words
        self.text_starts = text_starts  # for TextRows, where each field begins in `words.raw.codes`
        self.columns: dict[str, Stream] = {}  # filled on demand
        self._is_repaired = is_repaired
        self._chars: Stream | None = None

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def chars(self) -> Stream:
        """Return the characters of the normalised tokens, with one space wherever the text had any."""
        if self._chars is None:
            self._chars = self.words.characters()
        return self._chars

    def raw(self, index: int) -> list[str]:
        """Return an example's tokens, before they are normalised."""
        return self.words.raw_strings[self.words.starts[index] : self.words.starts[index + 1]]

    def text(self, index: int) -> str:
        """Return an example's text as it was typed. Supplied tokens are joined by spaces."""
        content = content_of(self.examples[index])
        return content if isinstance(content, str) else " ".join(content)

    def spans(self, index: int) -> list[Span]:
        """Return the start and stop of each of an example's tokens in `text(index)`."""
        example, words = self.examples[index], self.words
        is_repaired = self._is_repaired and isinstance(content_of(example), str)
        spans: list[Span] = []
        offset = 0
        texts = example.texts if isinstance(example, TextRow) else [self.text(index)]
        for field, text in enumerate(texts, index * words.n_fields):
            raw_tokens = words.raw_strings[words.field_starts[field] : words.field_starts[field + 1]]
            spans += [(offset + start, offset + stop) for start, stop in _locate(raw_tokens, text, is_repaired)]
            offset += len(text) + len(FIELD_SEPARATOR)
        return spans

    def column(self, name: str) -> Stream:
        """Return a column that came with the examples and has a value for each token, such as `pos`.

        Raise KeyError if an example lacks it.
        """
        if name not in self.columns:
            strings: list[str] = []
            for example, n_tokens in zip(self.examples, self.words.lengths().tolist(), strict=True):
                cells = example.get(name, ()) if isinstance(example, dict) else ()
                if isinstance(cells, str) or len(cells) != n_tokens:
                    raise KeyError(name)
                strings += cells
            are_strings = set(map(type, strings)) <= {str}
            self.columns[name] = Stream.of(strings if are_strings else list(map(str, strings)), self.words.starts)
        return self.columns[name]

    def field(self, name: str) -> Stream:
        """Return a column that has one string for each example. Raise KeyError if an example lacks it."""
        key = f"field {name}"
        if key not in self.columns:
            if name == "text":
                strings = [self.text(index) for index in range(len(self))]
            else:
                strings = [_cell_text(example, name) for example in self.examples]
            self.columns[key] = Stream.of(strings, offsets(np.ones(len(self), np.int64)))
        return self.columns[key]


def _locate(raw_tokens: list[str], text: str, is_repaired: bool) -> Iterator[Span]:
    """Yield the start and stop of each token in the text as it was typed."""
    origins = None
    if is_repaired and repair_text(text) != text:
        text, origins = repair_with_origins(text)
    stop = 0
    for token in raw_tokens:
        start = text.index(token, stop)
        stop = start + len(token)
        yield (start, stop) if origins is None else (origins[start][0], origins[stop - 1][1])


def _cell_text(example: Example, name: str) -> str:
    if not isinstance(example, dict):
        raise KeyError(name)
    cell = example[name]
    return "" if cell is None else str(cell)


class Annotator(Protocol):
    """A trained tagger, used as a segmenter or as the source of `pos[i]` for examples that have no such column."""

    def word_spans(self, texts: Sequence[str]) -> list[list[Span]]:
        """Segment each text, and return the start and stop of each of its words."""

    def annotate(self, tokens: Tokens) -> Sequence[str]:
        """Return a tag for every token of the batch, end to end."""

    def to_data(self) -> dict[str, Any]:
        """Return the tagger in the form in which a model file stores it."""
