"""The schema: a frozen description of how one file is read. `sniff` makes it, and `read` follows it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from maxent_nlp.corpus.formats import CONLL, TABLES, Format
from maxent_nlp.corpus.options import Column, SavedSchema
from maxent_nlp.text.text_rows import ASPECT, END, ONE_TEXT, START, TextColumns

TASKS = "classify", "tag", "entities", "segment"  # the last two are tagging, read from other kinds of file
NO_SEPARATOR = "\0"  # the separator of a CSV with one column; no text file holds it


class Annotations(NamedTuple):
    """The annotation tool that wrote a file, and which of its answers are the labels."""

    tool: Literal["Label Studio", "Prodigy", "doccano"]
    # "binary" is Prodigy's accept or reject of each record's label, and "answer" is that word itself.
    kind: Literal["choice", "choices", "spans", "binary", "answer"]
    question: str = "label"


class Offsets(NamedTuple):
    """How entities that are given by offsets become tokens and tags."""

    is_by_character: bool  # each character is a token
    marks_ends: bool  # the tags are BIOES, and not BIO
    counts_utf16: bool  # an emoji counts as two characters, as in JavaScript


class TokenRows(NamedTuple):
    """Where sentences begin in a table with a token on each row."""

    boundary: Literal["new value", "count restarts", "blank row", "full stop"]
    sentence_column: int | None  # the column in which the value changes, or the count restarts


@dataclass(frozen=True)
class Schema:
    """Everything that `read` must know about a file. Columns count from 0, and lines from 1."""

    format: Format = Format.LINES
    task: str = "classify"
    is_labelled: bool = True
    given_options: frozenset[str] = frozenset()  # the names of the options that were given, and so not guessed
    has_known_labels: bool = False  # the file is read for a model whose labels are known already

    # How the file is cut into rows of cells.
    separator: str = "\t"
    is_quoted: bool = False  # by the rules of CSV, so that a cell may hold the separator or a line break
    is_output_table: bool = False  # `predict` or `review` wrote it, and escaped the texts that look like formulas
    sheet: str | None = None
    annotations: Annotations | None = None
    n_paths: int = 0  # how many of the last names are dotted paths into the other columns
    keeps_all_columns: bool = False

    # Its header.
    names: tuple[str, ...] = ()
    width: int = 0  # the number of columns
    header: tuple[str, ...] = ()  # the names as the file has them: a row's cells, or the keys of JSON
    header_line: int = 0  # the rows before it are titles
    first_line: int = 0  # where the examples begin

    # The roles of its columns. With no text, examples are dicts if there are names, and else lists of features.
    text: int | None = None  # the first, if there are several
    labels: tuple[int, ...] = ()  # if there are several, each says yes or no
    weight: int | None = None
    sampling: int | None = None  # where `review` says how it chose each row
    fields: tuple[tuple[str, int], ...] = ()  # the keys of a dict example, each with its column
    text_columns: TextColumns = ONE_TEXT  # which of those keys are texts, and whether one is an aspect
    offsets: Offsets | None = None
    token_rows: TokenRows | None = None

    # Its labels.
    target: str = "label"  # the name of what is predicted
    file_label: str | None = None  # the label of every line, in a corpus with a file per label
    label_separator: str | None = None
    has_label_lists: bool = False  # so that a blank cell is an empty list
    relabel: tuple[tuple[str, str], ...] = ()  # pairs of an old name and a new one
    sample_labels: frozenset[str] = frozenset()  # the first rows' labels, which show that a stray tab is in the text
    has_bare_tags: bool = False  # entities are tagged as PER or PER-B, and not as B-PER
    has_name_tags: bool = False  # `word/TAG` lines give entities by the tags of People's Daily
    is_review: bool = False  # a table that `review` wrote, and a person filled in

    remarks: tuple[str, ...] = ()  # notes on what was guessed, which end the description

    @property
    def label(self) -> int | None:
        """The first column of labels."""
        return self.labels[0] if self.labels else None

    @property
    def texts(self) -> list[int]:
        """The columns of the texts."""
        if len(self.text_columns.texts) > 1:
            return [dict(self.fields)[key] for key in self.text_columns.texts]
        return [] if self.text is None else [self.text]

    @property
    def aspect(self) -> int | None:
        """The column of the aspect."""
        return dict(self.fields)[ASPECT] if self.text_columns.has_aspect else None

    @property
    def is_features(self) -> bool:
        """Whether each example is the list of its row's cells."""
        return self.text is None and not self.names

    @property
    def readable_columns(self) -> list[str]:
        """The names that templates may read."""
        if self.task != "classify":
            has_token_columns = self.format in CONLL or self.token_rows is not None
            return [name for name, _ in self.fields] if has_token_columns and self.fields else ["word"]
        hidden = *self.labels, self.weight
        names = [name for column, name in enumerate(self.names) if name and column not in hidden]
        if names and self.text is not None:
            names.append("text")
        return list(dict.fromkeys(names))

    @property
    def used_columns(self) -> list[int]:
        """The columns that have a role, in order."""
        columns = self.text, self.weight, *self.labels, *(column for _, column in self.fields)
        return sorted({column for column in columns if column is not None})

    @property
    def unread_columns(self) -> list[int]:
        """The columns that have no role, in a table that has a text."""
        if self.text is None:
            return []
        return sorted(set(range(self.width - self.n_paths)) - {*self.used_columns, self.sampling})

    def to_saved(self) -> SavedSchema:
        """Return the part of the schema that a model keeps."""
        saved = self._saved_table_layout() if self.format in TABLES and not self.token_rows else SavedSchema()
        if self.sheet and "sheet" in self.given_options:
            saved["sheet"] = self.sheet
        if self.task in ("entities", "segment"):
            saved["task"] = self.task
        if self.label_separator:
            saved["label_separator"] = self.label_separator
        if self.relabel:
            saved["relabel"] = dict(self.relabel)
        return saved

    def _saved_table_layout(self) -> SavedSchema:
        """Return the separator and the columns. With no header, columns are saved only if they had to be given."""
        saved = SavedSchema()
        has_text_rows = self.text_columns != ONE_TEXT
        if self.texts and (self.names or has_text_rows or "text" in self.given_options):
            texts = [self.name_or_number(column) for column in self.texts]
            saved["text"] = texts if len(texts) > 1 else texts[0]
        if self.aspect is not None:
            saved["aspect"] = self.name_or_number(self.aspect)
        if self.labels and (self.names or "label" in self.given_options):
            labels = [self.name_or_number(column) for column in self.labels]
            saved["label"] = labels if len(labels) > 1 else labels[0]
        if has_text_rows or self.given_options & {"text", "label"}:
            saved["width"] = self.width
        if self.separator != "\t" and ("separator" in self.given_options or not self.is_quoted):
            saved["separator"] = self.separator
        return saved

    def name_or_number(self, column: int) -> Column:
        """Return a column's name if that is unique, and else its number from 1."""
        name = self.names[column] if self.names else ""
        return name if name and self.names.count(name) == 1 else column + 1

    def __str__(self) -> str:
        return ", ".join([self.describe_format(), *self._describe_roles(), *self.remarks])

    def describe_column(self, column: int) -> str:
        """Return what messages call a column."""
        return f"'{self.names[column]}'" if self.names and self.names[column] else f"column {column + 1}"

    def text_options(self, columns: Iterable[int]) -> str:
        """Return the options that name these columns as the texts, as they are typed in a shell."""
        return " ".join(f"--text {self.column_argument(column)}" for column in columns)

    def column_argument(self, column: int) -> str:
        """Return a column's name as it is typed in a shell, or its number if the name would need quotes."""
        name = str(self.name_or_number(column))
        return name if re.fullmatch(r"\w[\w.-]*", name) else str(column + 1)

    def describe_format(self) -> str:
        """Name the format, in enough detail for a user to check it."""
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

    def _describe_roles(self) -> Iterator[str]:
        if self.token_rows:
            yield "a token on each row"
        if self.format in CONLL or self.token_rows:
            yield "its words only" if self.task == "segment" else f"tag in '{self.target}'"
        elif self.format in TABLES:
            yield from self._describe_table_roles()

    def _describe_table_roles(self) -> Iterator[str]:
        if self.labels and self.is_labelled:
            role = "labels" if len(self.labels) > 1 else "label"
            columns = ", ".join(map(self.describe_column, self.labels))
            yield f"entities in {columns}" if self.offsets else f"{role} in {columns}"
        if self.text is not None:
            role = "texts" if len(self.texts) > 1 else "text"
            yield f"{role} in {' and '.join(map(self.describe_column, self.texts))}"
        elif self.names:
            yield f"columns {', '.join(self.readable_columns)}"
        else:
            yield "features in the other columns"
        if self.aspect is not None:
            yield f"aspect in {self.describe_column(self.aspect)}"
            if offsets := [self.describe_column(column) for key, column in self.fields if key in (START, END)]:
                yield f"its offsets in {' and '.join(offsets)}"
        if self.weight is not None:
            yield f"weight in {self.describe_column(self.weight)}"
        if self.sampling is not None:
            yield f"how review chose each row in {self.describe_column(self.sampling)}"
        unread = [self.names[column] for column in self.unread_columns if self.names and self.names[column]]
        if unread and self.is_labelled:
            yield f"not read: {', '.join(unread):.200}"
