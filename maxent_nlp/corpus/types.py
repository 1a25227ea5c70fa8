"""The types that reading gives, and the limit on a text's length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from maxent_nlp.corpus.formats import CONLL
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.errors import CorpusError

if TYPE_CHECKING:
    import pyarrow

Label = str | int | float  # or a bool
Row = list[str]
RowBatch = tuple[Sequence[int], list[Row]]  # line numbers and rows

MAX_TEXT_LENGTH = 1_000_000  # characters
BATCH_ROWS = 10_000
NO_LABEL = ""  # marks a row whose label is blank; `checking.without_unlabelled` leaves those out
_EXCERPT_LENGTH = 40


class Cells(NamedTuple):
    """The rows of a table that some examples came from: a row for each example."""

    names: list[str]
    rows: list[Row]
    titles: Sequence[Row] = ()  # rows above the header
    is_typed: bool = False  # its format tells the text 7 from the number
    arrow: "pyarrow.RecordBatch | None" = None  # the same rows, if they came from Parquet


@dataclass
class Corpus:
    """Labelled examples. Unpacks as `texts, labels`."""

    texts: list[Any] = field(repr=False)  # each is an Example
    labels: list[Any] = field(repr=False)  # a str per text; a list of str for tagging or several labels per text
    weights: list[float] | None = field(default=None, repr=False)
    task: str = "classify"  # or "tag", for every kind of tagging
    lines: list[int] = field(default_factory=list, repr=False)  # where each example begins in its file
    name: str = ""  # what messages call its file
    description: str = ""
    schema: Schema = field(default=Schema(), repr=False)
    cells: Cells | None = field(default=None, repr=False)  # only while a part is checked, or predicted on
    files: list[str] = field(default_factory=list, repr=False)  # each example's file, if several were read
    sampling: dict[str, str] = field(default_factory=dict, repr=False)  # by text, how `review` took it from a pool

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[list[Any]]:
        return iter((self.texts, self.labels))

    @property
    def columns(self) -> list[str]:
        """The names that templates may read."""
        return self.schema.readable_columns

    @property
    def target(self) -> str:
        """The name of the column that is predicted."""
        return self.schema.target

    @property
    def file_columns(self) -> list[str]:
        """A CoNLL file's columns in order, target included."""
        return [*self.schema.names] if self.schema.format in CONLL and self.schema.task != "segment" else []

    def part(self, start: int, stop: int) -> "Corpus":
        """Return a copy that holds this run of examples."""
        return self.take(range(len(self))[start:stop])

    def take(self, indices: Sequence[int]) -> "Corpus":
        """Return a copy that holds these examples only."""
        subset = replace(self, texts=[self.texts[n] for n in indices], files=[])
        if self.labels:
            subset.labels = [self.labels[n] for n in indices]
        if self.weights:
            subset.weights = [self.weights[n] for n in indices]
        if self.lines:
            subset.lines = [self.lines[n] for n in indices]
        if self.files:
            subset.files = [self.files[n] for n in indices]
        if self.cells:
            subset.cells = self.cells._replace(rows=[self.cells.rows[n] for n in indices], arrow=None)
        return subset

    def extend(self, other: "Corpus") -> None:
        """Append a later part."""
        self.texts += other.texts
        self.labels += other.labels
        self.lines += other.lines
        self.files += other.files
        self.sampling = self.sampling | other.sampling
        if self.weights is not None:
            self.weights += other.weights or [1.0] * len(other)


def check_lengths(texts: Sequence[str], lines: Sequence[int], file_name: str) -> None:
    """Refuse a text that is longer than MAX_TEXT_LENGTH."""
    if max(map(len, texts), default=0) > MAX_TEXT_LENGTH:
        line, text = next(pair for pair in zip(lines, texts, strict=True) if len(pair[1]) > MAX_TEXT_LENGTH)
        raise CorpusError(f"{file_name}:{line}: a text of {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}")


def excerpt(text: str) -> str:
    """Return a user's text, quoted and short enough for a message."""
    return repr(text if len(text) <= _EXCERPT_LENGTH else text[: _EXCERPT_LENGTH - 1] + "…")
