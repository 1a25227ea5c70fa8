"""A batch of tokenised examples, as flat arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from maxent_nlp.arrays import Array, Ints
from maxent_nlp.sparse import offsets
from maxent_nlp.text.strings import Derived, Strings
from maxent_nlp.text.values import RAW

Example = str | Sequence[str] | dict[str, Any]


class Stream:
    """Strings end to end, then BOS and EOS at `size` and `size + 1`. Text t has positions starts[t]:starts[t+1]."""

    def __init__(self, table: Strings, ids: Ints, starts: Ints) -> None:
        self.table, self.ids, self.starts = table, ids, starts
        self.size = len(ids) - 2
        self.cache: dict[Any, Any] = {}

    @staticmethod
    def of(strings: Sequence[str], starts: Ints) -> "Stream":
        numbers = {string: number for number, string in enumerate(dict.fromkeys(strings), 2)}
        return Stream(Strings(list(numbers)), np.array([*map(numbers.__getitem__, strings), 0, 1], np.int32), starts)

    def values(self, derived: Derived) -> Array:
        """The value at each position, edges included."""
        values = self.cache.get(derived)
        if values is None:
            values = self.cache[derived] = self.table.array(derived).take(self.ids)
        return values

    def lengths(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]


class Tokens:
    def __init__(
        self, examples: Sequence[Example], words: Stream, spell: Callable[[Stream], tuple[Stream, Ints]]
    ) -> None:
        self.examples = examples
        self.words = words
        self.columns: dict[str, Stream] = {}
        self._spell = spell
        self._spelling: tuple[Stream, Ints] | None = None

    def __len__(self) -> int:
        return len(self.examples)

    def _spelled(self) -> tuple[Stream, Ints]:
        if self._spelling is None:
            self._spelling = self._spell(self.words)
        return self._spelling

    @property
    def chars(self) -> Stream:
        """The characters of the normalised tokens, with one space where the text had any."""
        return self._spelled()[0]

    @property
    def char_offsets(self) -> Ints:
        """Where in `chars` each token begins, the space before it included."""
        return self._spelled()[1]

    def clear_caches(self) -> None:
        """Free at once what templates worked out. It refers back to this batch, so it would wait for the collector."""
        self.words.cache.clear()
        if self._spelling:
            self._spelling[0].cache.clear()

    def raw(self, text: int) -> list[str]:
        return self.words.values(RAW)[self.words.starts[text] : self.words.starts[text + 1]].tolist()

    def text(self, text: int) -> str:
        """The example as typed; supplied tokens are joined by spaces."""
        content = content_of(self.examples[text])
        return content if isinstance(content, str) else " ".join(content)

    def spans(self, text: int) -> list[tuple[int, int]]:
        """Where each token stands in `text(text)`."""
        typed, end, spans = without_reserved(self.text(text)), 0, []
        for token in self.raw(text):
            start = typed.index(token, end)
            end = start + len(token)
            spans.append((start, end))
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


def content_of(example: Example) -> str | Sequence[str]:
    """The raw text, or the supplied tokens."""
    return example.get("word") or example.get("text") or "" if isinstance(example, dict) else example


def is_feature_row(example: Example) -> bool:
    """Whether an example is columns alone, with neither text nor tokens."""
    return isinstance(example, dict) and "text" not in example and not isinstance(example.get("word"), list)


def with_pairs(row: dict[str, Any]) -> dict[str, Any]:
    """The row, with a `name=value` token for each value. Fractions hardly ever recur, so they keep one digit."""
    pairs = [
        f"{name}={(f'{value:.0f}' if value.is_integer() else f'{value:.1g}') if isinstance(value, float) else value}"
        for name, cell in row.items()
        if cell is not None
        for value in (cell if isinstance(cell, list) else (cell,))
    ]
    return row | {"word": pairs}


def without_reserved(text: str) -> str:
    """Replace the two noncharacters that the tokenizer uses as markers."""
    return text.replace("\ufdd0", "\ufffd").replace("\ufdd1", "\ufffd")


def _cell_text(cell: Any) -> str:
    return "" if cell is None else str(cell)


# Gives a tag for every token of a batch, end to end. It is the source of `pos[i]` for examples that bring none.
Annotator = Callable[[Tokens], Sequence[str]]
