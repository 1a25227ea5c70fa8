"""How to read a file: what the caller asks for, and the frozen schema that `sniff` makes of it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple, TypedDict

Column = str | int  # a name, a number from 1, or a dotted path into JSON

TASKS = "classify", "tag", "entities", "segment"  # the last two are tagging, read from other kinds of file
NO_SEPARATOR = "\0"  # of a CSV with one column; no text file holds it
ONE_TEXT = (
    "An example has one text, and pairs are not supported. To read several columns as one text, join them in the file."
)


class SavedSchema(TypedDict, total=False):
    """The part of a schema that a model keeps, in terms that hold for other files like its corpus."""

    text: Column
    label: Column | list[Column]
    width: int  # of the table, if the columns are given by number
    separator: str
    sheet: str
    task: str
    label_separator: str
    relabel: dict[str, str]


@dataclass(frozen=True)
class ReadOptions:
    """What the caller knows about a file. `read_corpus` describes the arguments that it shares."""

    text: Column | None = None
    label: Column | Sequence[Column] | None = None
    weight: Column | None = None
    encoding: str | None = None
    task: str | None = None
    target: str | None = None
    columns: Sequence[str] = ()
    fields: Sequence[str] = ()
    label_separator: str | None = None
    known_labels: Collection[str] = ()
    separator: str | None = None
    sheet: str | int | None = None
    relabel: Mapping[Any, Any] | str | None = None
    remembered: SavedSchema = field(default_factory=lambda: SavedSchema())
    is_labelled: bool = True  # False for the input of `predict`
    input: str | None = None  # the --input of `predict`: "text", "tokens" or "conll"
    keeps_all_columns: bool = False  # to write them out again

    def named_columns(self) -> list[str]:
        """Return every column that the caller or the model names, whatever its role."""
        choices = self.text, self.label, self.weight, self.remembered.get("text"), self.remembered.get("label")
        return [str(column) for choice in choices for column in as_columns(choice)]


def as_columns(choice: Column | Sequence[Column] | None) -> list[Column]:
    """Return an option that names no column, one or several as a list."""
    return [] if choice is None else [choice] if isinstance(choice, str | int) else [*choice]


class Format(StrEnum):
    """The kinds of file, each as messages name it."""

    DELIMITED = "TSV or CSV"
    JSON_LINES = "JSON Lines"
    JSON_ARRAY = "JSON array"
    SPREADSHEET = "a spreadsheet"
    PARQUET = "Parquet"
    SPACED_TEXT = "space-separated lines"
    SPACED_FEATURES = "space-separated features"
    FASTTEXT = "fastText lines"
    SLASH_TAGS = "word/TAG lines"
    CONLL = "CoNLL"
    CONLLU = "CoNLL-U"
    WORDS = "words separated by spaces"
    LINES = "a text on each line"
    FOLDER = "a folder per label"


JSON = Format.JSON_LINES, Format.JSON_ARRAY
CONLL = Format.CONLL, Format.CONLLU
TABLES = Format.DELIMITED, *JSON, Format.SPREADSHEET, Format.PARQUET, Format.SPACED_TEXT, Format.SPACED_FEATURES


class Annotations(NamedTuple):
    """Says which of an annotation tool's answers are the labels."""

    tool: Literal["Label Studio", "Prodigy", "doccano"]
    # "binary" is Prodigy's accept or reject of each record's label, and "answer" is that word itself.
    kind: Literal["choice", "choices", "spans", "binary", "answer"]
    question: str = "label"


class Offsets(NamedTuple):
    """Says how entities given by offsets become tokens and tags."""

    is_by_character: bool
    marks_ends: bool  # BIOES, as against BIO
    counts_utf16: bool  # an emoji counts as two, as in JavaScript


class TokenRows(NamedTuple):
    """Says where sentences begin in a table with a token on each row."""

    boundary: Literal["new value", "count restarts", "blank row", "full stop"]
    sentence: int | None  # the column that shows the first two


@dataclass(frozen=True)
class Schema:
    """Everything that `read` must know about a file. Columns count from 0, and lines from 1."""

    format: Format = Format.LINES
    task: str = "classify"
    is_labelled: bool = True
    given: frozenset[str] = frozenset()  # the options that the caller gave. Only a model gives known_labels

    # How the file is cut into rows of cells.
    separator: str = "\t"
    is_quoted: bool = False  # by the rules of CSV, so that a cell may hold the separator or a line break
    is_own_table: bool = False  # `predict` or `review` wrote it, and guarded its texts against formulas
    sheet: str | None = None
    annotations: Annotations | None = None
    n_paths: int = 0  # how many of the last names are dotted paths into the other columns
    keeps_all_columns: bool = False

    # Its header.
    names: tuple[str, ...] = ()
    width: int = 0
    header: tuple[str, ...] = ()  # the names as the file has them: a row's cells, or the keys of JSON
    header_line: int = 0  # the rows before it are titles
    first_line: int = 0  # of the examples

    # The roles of its columns. With no text, examples are dicts if there are names, and else lists of features.
    text: int | None = None
    labels: tuple[int, ...] = ()  # of several, each says yes or no
    weight: int | None = None
    fields: tuple[tuple[str, int], ...] = ()  # the keys of a dict example, each with its column
    offsets: Offsets | None = None
    token_rows: TokenRows | None = None

    # Its labels.
    target: str = "label"  # the name of what is predicted
    file_label: str | None = None  # of every line, in a corpus with a file per label
    label_separator: str | None = None
    has_label_lists: bool = False  # so that a blank cell is an empty list
    relabel: tuple[tuple[str, str], ...] = ()
    sample_labels: frozenset[str] = frozenset()  # by which a stray tab is known to be inside the text
    has_bare_tags: bool = False  # entities are tagged as PER or PER-B, and not as B-PER
    has_name_tags: bool = False  # `word/TAG` lines give entities by the tags of People's Daily
    is_review: bool = False  # a table that `review` wrote, and a person filled in

    remarks: tuple[str, ...] = ()  # on guesses, for whoever reads the description

    @property
    def label(self) -> int | None:
        """The first column of labels."""
        return self.labels[0] if self.labels else None

    @property
    def is_features(self) -> bool:
        """Whether each example is the list of its row's cells."""
        return self.text is None and not self.names

    @property
    def readable_columns(self) -> list[str]:
        """The names that templates may read."""
        if self.task != "classify":
            return [name for name, _ in self.fields if self.format in CONLL or self.token_rows] or ["word"]
        names = [name for column, name in enumerate(self.names) if name and column not in (*self.labels, self.weight)]
        return [*dict.fromkeys([*names, "text"] if names and self.text is not None else names)]

    @property
    def used_columns(self) -> list[int]:
        """The columns that have a role, in order."""
        roles = self.text, self.weight, *self.labels, *(column for _, column in self.fields)
        return sorted({column for column in roles if column is not None})

    @property
    def unread_columns(self) -> list[int]:
        """The columns beside a text that have no role."""
        return [] if self.text is None else sorted({*range(self.width - self.n_paths)} - {*self.used_columns})

    def title(self, column: int) -> str:
        """Return what messages call a column."""
        return f"'{self.names[column]}'" if self.names and self.names[column] else f"column {column + 1}"

    def to_saved(self) -> SavedSchema:
        """Return what a model keeps: columns by name or, with no header, by number if they had to be given."""
        saved = SavedSchema()
        if self.format in TABLES and not self.token_rows:
            if self.text is not None and (self.names or "text" in self.given):
                saved["text"] = self._reference(self.text)
            if self.labels and (self.names or "label" in self.given):
                labels = [*map(self._reference, self.labels)]
                saved["label"] = labels if len(labels) > 1 else labels[0]
            if self.given & {"text", "label"}:
                saved["width"] = self.width
            if self.separator != "\t" and ("separator" in self.given or not self.is_quoted):
                saved["separator"] = self.separator
        if self.sheet and "sheet" in self.given:
            saved["sheet"] = self.sheet
        if self.task in ("entities", "segment"):
            saved["task"] = self.task
        if self.label_separator:
            saved["label_separator"] = self.label_separator
        if self.relabel:
            saved["relabel"] = dict(self.relabel)
        return saved

    def _reference(self, column: int) -> Column:
        name = self.names[column] if self.names else ""
        return name if name and self.names.count(name) == 1 else column + 1

    def __str__(self) -> str:
        return ", ".join([self.kind, *self._roles(), *self.remarks])

    @property
    def kind(self) -> str:
        """The format, in as much detail as helps a reader to check it."""
        if self.format is Format.DELIMITED and self.separator == "\t":
            return "TSV with quoted fields" if self.is_quoted else "TSV"
        if self.format is Format.DELIMITED:
            return "CSV" if self.is_quoted else f"lines separated by {self.separator!r}"
        if self.sheet:
            return f"sheet '{self.sheet}'"
        if self.format is Format.CONLL and self.names:
            return f"CoNLL columns [{', '.join(self.names)}]"
        if self.annotations:
            return f"{self.annotations.tool} export"
        return "a file per label" if self.file_label else self.format.value

    def _roles(self) -> Iterator[str]:
        if self.token_rows:
            yield "a token on each row"
        if self.format in CONLL or self.token_rows:
            yield "its words only" if self.task == "segment" else f"tag in '{self.target}'"
        elif self.format in TABLES:
            if self.labels and self.is_labelled:
                role = "entities" if self.offsets else "labels" if len(self.labels) > 1 else "label"
                yield f"{role} in {', '.join(map(self.title, self.labels))}"
            if self.text is not None:
                yield f"text in {self.title(self.text)}"
            else:
                yield f"columns {', '.join(self.readable_columns)}" if self.names else "features in the other columns"
            if self.weight is not None:
                yield f"weight in {self.title(self.weight)}"
            unread = [self.names[column] for column in self.unread_columns if self.names and self.names[column]]
            if unread and self.is_labelled:
                yield f"not read: {', '.join(unread):.200}"
