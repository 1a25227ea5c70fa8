"""What the readers are asked for, and what they give."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from maxent_nlp.errors import CorpusError

Label = str | int | float  # or a bool

MAX_TEXT_LENGTH = 1_000_000  # characters


TASKS = "classify", "tag", "entities", "segment"  # the last two are tagging, read from other kinds of file


class RowsAsRead(NamedTuple):
    """The cells behind some examples, a row for each."""

    names: list[str]
    rows: list[list[str]]
    text: int | None  # the column
    titles: Sequence[list[str]] = ()  # rows above the header
    is_typed: bool = False  # its format tells the text 7 from the number
    arrow: Any = None  # the same as a pyarrow batch, if they came as one


@dataclass
class Corpus:
    """Labelled examples. Unpacks as `texts, labels`."""

    texts: list[Any] = field(repr=False)  # of Example
    labels: list[Any] = field(repr=False)  # a str per text; a list of str for tagging or several labels per text
    weights: list[float] | None = field(default=None, repr=False)
    task: str = "classify"
    columns: list[str] = field(default_factory=list)  # the names that templates may read
    target: str = "label"
    lines: list[int] = field(default_factory=list, repr=False)
    description: str = ""
    file_columns: list[str] = field(default_factory=list)  # a CoNLL file's columns in order, target included
    name: str = ""  # what messages call its file
    reading: dict[str, Any] = field(default_factory=dict, repr=False)  # how it was read, for a model to remember
    is_review: bool = field(default=False, repr=False)  # a table that `review` wrote, and a person filled in
    has_named_labels: bool = field(default=True, repr=False)  # as against a column of labels that was guessed
    as_read: "RowsAsRead | None" = field(default=None, repr=False)  # only in the input of `predict`

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[list[Any]]:
        return iter((self.texts, self.labels))

    def part(self, start: int, stop: int) -> "Corpus":
        return self.take(range(len(self))[start:stop])

    def take(self, chosen: Sequence[int]) -> "Corpus":
        """A copy that holds these examples only."""
        return replace(
            self,
            texts=[self.texts[n] for n in chosen],
            labels=self.labels and [self.labels[n] for n in chosen],
            weights=self.weights and [self.weights[n] for n in chosen],
            lines=self.lines and [self.lines[n] for n in chosen],
        )

    def extend(self, other: "Corpus") -> None:
        """Append a later part."""
        self.texts += other.texts
        self.labels += other.labels
        self.lines += other.lines
        if self.weights is not None:
            self.weights += other.weights or [1.0] * len(other)


@dataclass(frozen=True)
class Options:
    """The arguments of `read_corpus`, which describes them."""

    text: str | int | None = None
    label: str | int | Sequence[str | int] | None = None
    weight: str | int | None = None
    task: str | None = None
    target: str | None = None
    columns: Sequence[str] = ()
    fields: Sequence[str] = ()
    label_separator: str | None = None
    known_labels: Collection[str] = ()
    separator: str | None = None
    sheet: str | int | None = None
    relabel: Mapping[Any, Any] | str | None = None
    remembered: Mapping[str, Any] = field(default_factory=dict)
    labelled: bool = True  # False for the input of `predict`
    keeps_rows: bool = False  # to write them out again


def check_lengths(texts: Sequence[str], lines: Sequence[int], name: str) -> None:
    if max(map(len, texts), default=0) > MAX_TEXT_LENGTH:
        line, text = next(pair for pair in zip(lines, texts, strict=True) if len(pair[1]) > MAX_TEXT_LENGTH)
        raise CorpusError(f"{name}:{line}: a text of {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}")


def excerpt(text: str) -> str:
    """A user's text, quoted and short enough for a message."""
    return repr(text if len(text) <= 40 else text[:39] + "…")
