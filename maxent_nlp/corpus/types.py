"""What the readers are asked for, and what they give."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

from maxent_nlp.errors import CorpusError

# Raw text; ready-made tokens or features; or named columns (a table's row, or a sentence's token columns).
Example = str | Sequence[str] | dict[str, Any]
Label = str | int | float  # or a bool

MAX_TEXT_LENGTH = 1_000_000  # characters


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

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[list[Any]]:
        return iter((self.texts, self.labels))

    def part(self, start: int, stop: int) -> "Corpus":
        """A copy that holds these examples only."""
        return replace(
            self,
            texts=self.texts[start:stop],
            labels=self.labels[start:stop],
            weights=None if self.weights is None else self.weights[start:stop],
            lines=self.lines[start:stop],
        )

    def extend(self, other: "Corpus") -> None:
        """Append a later part of the same file."""
        self.texts += other.texts
        self.labels += other.labels
        self.lines += other.lines
        if self.weights is not None:
            self.weights += other.weights or []


# What a script may pass. Arrays, columns and data frames are iterables too.
Texts = Corpus | Iterable[Example] | Iterable[Iterable[float]]
Labels = Iterable[Label] | Iterable[Iterable[Label]]
Weights = Iterable[float]
Labelled = Corpus | tuple[Texts, Labels] | tuple[Texts, Labels, Weights]


@dataclass(frozen=True)
class Options:
    """The arguments of `read_corpus`, which describes them."""

    text: str | int | None = None
    label: str | int | None = None
    weight: str | int | None = None
    task: str | None = None
    target: str | None = None
    columns: Sequence[str] = ()
    fields: Sequence[str] = ()
    label_separator: str | None = None
    known_labels: Collection[str] = ()
    labelled: bool = True  # False for the input of `predict`


def labelled(texts: Texts, labels: Labels | None, weights: Weights | None = None) -> Labelled:
    """A method's three arguments as one."""
    return texts if isinstance(texts, Corpus) and weights is None else cast(Labelled, (texts, labels, weights))


def content_of(example: Example) -> str | Sequence[str]:
    """The raw text, or the supplied tokens."""
    if not isinstance(example, dict):
        return example
    content = example.get("word") or example.get("text")
    return content if isinstance(content, str | list) else ""


def is_feature_row(example: Example) -> bool:
    """Whether an example is columns alone, with neither text nor tokens."""
    if not isinstance(example, dict):
        return False
    return not isinstance(example.get("text"), str | list) and not isinstance(example.get("word"), list)


def check_lengths(texts: Sequence[str], lines: Sequence[int], name: str) -> None:
    if max(map(len, texts), default=0) > MAX_TEXT_LENGTH:
        line, text = next(pair for pair in zip(lines, texts, strict=True) if len(pair[1]) > MAX_TEXT_LENGTH)
        raise CorpusError(f"{name}:{line}: a text of {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}")


def excerpt(text: str) -> str:
    """A user's text, quoted and short enough for a message."""
    return repr(text if len(text) <= 40 else text[:39] + "…")
