"""A batch of tokenised examples, as flat arrays."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.repair import needs_repair, origins
from maxent_nlp.text.streams import Stream, Words


class Tokens:
    def __init__(self, examples: Sequence[Example], words: Words, is_repaired: bool = False) -> None:
        self.examples = examples
        self.words = words
        self._is_repaired = is_repaired
        self.columns: dict[str, Stream] = {}
        self._chars: Stream | None = None

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def chars(self) -> Stream:
        """The characters of the normalised tokens, with one space where the text had any."""
        if self._chars is None:
            self._chars = self.words.characters()
        return self._chars

    def raw(self, text: int) -> list[str]:
        return self.words.typed[self.words.starts[text] : self.words.starts[text + 1]]

    def text(self, text: int) -> str:
        """The example as typed; supplied tokens are joined by spaces."""
        content = content_of(self.examples[text])
        return content if isinstance(content, str) else " ".join(content)

    def spans(self, text: int) -> list[tuple[int, int]]:
        """Where each token stands in `text(text)`."""
        typed, end, spans = self.text(text), 0, []
        places = None
        if self._is_repaired and isinstance(content_of(self.examples[text]), str) and needs_repair(typed):
            typed, places = origins(typed)
        for token in self.raw(text):
            start = typed.index(token, end)
            end = start + len(token)
            spans.append((start, end) if places is None else (places[start][0], places[end - 1][1]))
        return spans

    def column(self, name: str) -> Stream:
        """A value for each token that came with the examples. Raises KeyError if one lacks it."""
        if name not in self.columns:
            strings: list[str] = []
            for example, length in zip(self.examples, self.words.lengths().tolist(), strict=True):
                cells = example.get(name, ()) if isinstance(example, dict) else ()
                if isinstance(cells, str) or len(cells) != length:
                    raise KeyError(name)
                strings.extend(map(str, cells))
            self.columns[name] = Stream.of(strings, self.words.starts)
        return self.columns[name]

    def field(self, name: str) -> Stream:
        """One string for each example. Raises KeyError if one lacks it."""
        key = f"field {name}"
        if key not in self.columns:
            if name == "text":
                strings = [self.text(text) for text in range(len(self))]
            else:
                strings = [_cell_text((e if isinstance(e, dict) else {})[name]) for e in self.examples]
            self.columns[key] = Stream.of(strings, offsets(np.ones(len(self), np.int64)))
        return self.columns[key]


def with_pairs(row: dict[str, Any]) -> dict[str, Any]:
    """The row, with a `name=value` token for each value. Fractions hardly ever recur, so they keep one digit."""
    pairs = [
        f"{name}={(f'{value:.0f}' if value.is_integer() else f'{value:.1g}') if isinstance(value, float) else value}"
        for name, cell in row.items()
        if cell is not None
        for value in (cell if isinstance(cell, list) else (cell,))
    ]
    return row | {"word": pairs}


def _cell_text(cell: Any) -> str:
    return "" if cell is None else str(cell)


class Annotator(Protocol):
    """A trained tagger, as the source of `pos[i]` for examples that bring none, or as a segmenter."""

    def word_spans(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]: ...

    def annotate(self, tokens: Tokens) -> Sequence[str]:
        """A tag for every token, end to end."""

    def to_data(self) -> dict[str, Any]: ...
