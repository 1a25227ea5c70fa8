"""Giving a table's columns their roles: by option, then by name, then by content."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from maxent_nlp.corpus.cells import is_number
from maxent_nlp.corpus.column_names import ID_NAMES, LABEL_NAMES, TEXT_NAMES, bare_name, column_index, is_text_name
from maxent_nlp.corpus.content import filled_cells, is_date, is_id, is_prose, is_varied, mean_words
from maxent_nlp.corpus.schema import ONE_TEXT, Column, Format, ReadOptions, Schema, as_columns
from maxent_nlp.corpus.sniffing.offsets import holds_entities
from maxent_nlp.corpus.types import Row, excerpt
from maxent_nlp.errors import CorpusError

_ANSWER = re.compile(r"(predicted|probability|status)(_\d+)?(_new)*")


def with_roles(schema: Schema, rows: list[Row], options: ReadOptions, source: str) -> Schema:
    """Add the columns of the label, the text and the weight, and those that make a dict example."""
    chooser = _Chooser(schema, rows, options, source)
    if chooser.text is not None:  # a column that the model remembers counts as given
        schema = replace(schema, given=schema.given | {"text"})
    chooser.choose()
    schema = replace(schema, text=chooser.text, labels=tuple(chooser.labels), weight=chooser.weight)
    if schema.label is not None:
        target = schema.names[schema.label] if schema.names else "label"
        schema = replace(schema, target=target, sample_labels=frozenset(chooser.cells[schema.label]))
    return replace(schema, fields=_fields(schema, options, source))


def asked_columns(role: str, schema: Schema, options: ReadOptions, source: str) -> list[int]:
    """Return the columns that the caller names; or else those of the model's own corpus, if this table has them."""
    choice = getattr(options, role)
    if isinstance(choice, str) and role == "label" and choice not in schema.names:
        choice = choice.split(",")
    columns = as_columns(choice) if choice is not None else _remembered(role, schema, options)
    if role == "text" and len(columns) > 1:
        raise CorpusError(f"{source}: --text names one column. {ONE_TEXT}")
    return [column_index(column, schema.names, schema.width, source) for column in columns]


def _remembered(role: str, schema: Schema, options: ReadOptions) -> list[Column]:
    saved = options.remembered
    columns = as_columns({"text": saved.get("text"), "label": saved.get("label")}.get(role))
    is_alike = not schema.names and saved.get("width") == schema.width
    taken = str(options.text if role == "label" else options.label)
    fit = all(is_alike if isinstance(column, int) else column in schema.names for column in columns)
    return columns if fit and taken not in map(str, columns) else []


def _fields(schema: Schema, options: ReadOptions, source: str) -> tuple[tuple[str, int], ...]:
    """Return all named columns where there is no text; beside a text, those that the templates read, if any."""
    fields = {name: n for n, name in enumerate(schema.names) if name and n not in (*schema.labels, schema.weight)}
    if schema.text is not None:
        fields = {name: n for name, n in fields.items() if name in options.fields and name != "text"}
        if fields:
            fields |= {schema.names[schema.text] or "text": schema.text, "text": schema.text}
    if twice := [name for name in fields if schema.names.count(name) > 1]:
        raise CorpusError(f"{source}: several columns are called '{twice[0]}'")
    return tuple(fields.items())


class _Chooser:
    def __init__(self, schema: Schema, rows: list[Row], options: ReadOptions, source: str) -> None:
        self.schema, self.rows, self.options, self.source = schema, rows, options, source
        self.cells = [filled_cells(rows, column) for column in range(schema.width)]
        self.names = [name.casefold() for name in schema.names]
        first_answer = next((n for n, name in enumerate(self.names) if name == "predicted"), schema.width)
        self.predictions = [n for n in range(first_answer, schema.width) if _ANSWER.fullmatch(self.names[n])]
        self.labels, texts, weights = (
            asked_columns(role, schema, options, source) for role in ("label", "text", "weight")
        )
        if len({*self.labels, *texts, *weights}) < len(self.labels + texts + weights):
            raise CorpusError(f"{source}: --text, --label and --weight must name different columns")
        self.text, self.weight = next(iter(texts), None), next(iter(weights), None)

    def choose(self) -> None:
        """Fill in the roles that the options left open."""
        options = self.options
        if not self.labels and options.is_labelled and options.task != "classify":
            self.labels = [column for column in self.free() if holds_entities(self.cells[column])][:1]
        if not self.labels and options.target in self.schema.names:  # a template file's `target:`
            self.labels = [self.schema.names.index(str(options.target))]
        if not self.names and self.text is None and self.holds_features():
            self.labels = self.labels or self.label_of_features()
            return
        if self.text is None:
            self.text = self.named_text()
        if not self.labels and options.is_labelled:
            self.labels = [self.find_label()]
        elif not self.labels and self.text is None:
            self.labels = self.label_to_ignore()
        if self.text is None:
            self.text = self.find_text()
        if options.is_labelled and self.text is not None and not self.cells[self.text]:
            raise CorpusError(f"{self.source}: the text column, {self.schema.title(self.text)}, is empty")

    def free(self) -> list[int]:
        """Return the columns with no role yet. What a model wrote is never taken for the truth."""
        taken = self.text, self.weight, *self.labels, *self.predictions
        return [column for column in range(self.schema.width) if column not in taken]

    def candidates(self) -> list[int]:
        """Return the free columns, but for empty ones and ids."""
        filled = [column for column in self.free() if self.cells[column] or not self.rows]
        if self.names:
            return [n for n in filled if self.names[n] not in ID_NAMES or not is_varied(self.cells[n])]
        n_needed = (self.text is None) + (not self.labels and self.options.is_labelled)
        ids = [column for column in filled if is_id(self.cells[column])][: max(len(filled) - n_needed, 0)]
        return [column for column in filled if column not in ids]

    def named(self, tiers: Sequence[set[str]], among: list[int], role: str) -> int | None:
        """Return the one column with a name from the first tier that has any."""
        for tier in tiers if self.names else ():
            found = [n for n in among if self.names[n] in tier]
            found = found or [n for n in among if bare_name(self.names[n]) in tier]
            if found:
                return found[0] if len(found) == 1 else self.refuse(role, found)
        return None

    def named_text(self) -> int | None:
        """Find the text by its name. One such as `review_text` or 评价内容 outranks a title."""
        among = [column for column in self.free() if not self.holds_known_labels(column)]
        endings = tuple(TEXT_NAMES[0] | TEXT_NAMES[1])
        prose = [self.names[column] for column in among if self.names and is_prose(self.cells[column])]
        compounds = {name for name in prose if is_text_name(name) and bare_name(name).endswith(endings)}
        return self.named([*TEXT_NAMES[:2], compounds, TEXT_NAMES[2]], among, "text")

    def holds_known_labels(self, column: int) -> bool:
        cells = self.cells[column]
        return sum(cell in self.options.known_labels for cell in cells) > len(cells) / 2

    def holds_features(self) -> bool:
        """Tell whether rows with no header are a label and features, as against a text beside an id or a stray tab."""
        if self.schema.format is Format.SPACED_FEATURES:
            return True
        if any(map(is_prose, self.cells)):
            return False
        filled = [column for column, cells in enumerate(self.cells) if cells and column != self.weight]
        if len(filled) > 2:
            has_words = not all(is_number(cell) for column in filled[1:] for cell in self.cells[column])
            return not (len(filled) == 3 and has_words and is_id(self.cells[filled[0]]))
        longer = [] if self.schema.is_quoted else [row for row in self.rows if any(row[self.schema.width :])]
        if 0 < len(longer) < len(self.rows) / 10:
            raise CorpusError(
                f"{self.source}: a few rows have more tabs than the rest, such as {excerpt(chr(9).join(longer[0]))}. "
                "If those tabs are part of the texts, name the text column with --text; if the cells are features, "
                "separate them with spaces."
            )
        return bool(longer)

    def label_of_features(self) -> list[int]:
        free = [column for column in self.free() if self.cells[column]] or [0]
        if (known := [*filter(self.holds_known_labels, free)]) or not self.options.is_labelled:
            return known[:1]
        return self.refuse("label", free) if len(self.rows) >= 10 and is_varied(self.cells[free[0]]) else free[:1]

    def label_to_ignore(self) -> list[int]:
        """Find the labels in the input of `predict`, so that they are not taken for its text."""
        if (named := self.named(LABEL_NAMES[:1], self.free(), "label")) is not None:
            return [named]
        unread = [n for n in self.free() if not (self.names and self.schema.names[n] in self.options.fields)]
        return [*filter(self.holds_known_labels, unread)][:1] if len(self.free()) > 1 else []

    def find_label(self) -> int:
        known = [*filter(self.holds_known_labels, self.free())]
        if (named := self.named(LABEL_NAMES, known or self.free(), "label")) is not None:
            return named
        # A file may hold mostly labels that the model has not seen.
        partly_known = [n for n in self.free() if not set(self.options.known_labels).isdisjoint(self.cells[n])]
        known, among = known or (partly_known if len(partly_known) == 1 else []), self.candidates()
        if self.text is None and len(among) < 2:
            self.refuse("label", self.free())
        if self.text is None and len(among) == 2 and len(known) != 1:
            words = {column: mean_words(self.cells[column]) for column in among}
            return min(among, key=lambda n: (words[n] >= 3, len(set(self.cells[n])), words[n] >= 1.5))
        likely = known or among
        if len(likely) > 1:
            cells = self.cells
            likely = [n for n in likely if not (is_prose(cells[n]) or is_id(cells[n]) or all(map(is_date, cells[n])))]
        if len(likely) != 1:
            n_flags = sum(set(self.cells[column]) <= {"0", "1"} for column in likely)
            self.refuse(
                "label", likely or self.free(), " For several columns of 0 and 1, repeat --label." * (n_flags > 1)
            )
        return likely[0]

    def find_text(self) -> int | None:
        """Find the text by its content. A table with a header may have none."""
        if not (among := self.candidates()):
            self.refuse("text", [*range(self.schema.width)])
        prose = [column for column in among if is_prose(self.cells[column])]
        # In a bare list of texts, what follows an unquoted comma looks like a further column.
        is_bare_list = self.schema.separator in ",;" and not (self.names or self.options.is_labelled)
        may_be_cut = is_bare_list and sum(is_varied(self.cells[n]) for n in among) > 1
        if len(prose) == 1 and not may_be_cut:
            return prose[0]
        if not self.names:
            return among[0] if len(among) == 1 else self.refuse("text", prose or among)
        if prose and not self.options.fields:
            self.refuse("text", prose)
        if not self.options.fields and self.options.is_labelled:
            self.refuse_without_features(among)
        cells = self.cells[among[0]]
        return among[0] if len(among) == 1 and is_varied(cells) and not all(map(is_number, cells)) else None

    def refuse_without_features(self, among: list[int]) -> None:
        """Refuse a table whose texts are missing, which would be learned from its order numbers and dates."""
        has_lost_texts = any(is_text_name(self.names[column]) and not self.cells[column] for column in self.free())
        if has_lost_texts or all(map(self.holds_ids_or_dates, among)):
            self.refuse("text", self.free())

    def holds_ids_or_dates(self, column: int) -> bool:
        cells = self.cells[column]
        return (self.names[column].endswith(("号", "_id", " id")) and is_id(cells)) or all(map(is_date, cells))

    def refuse(self, role: str, among: list[int], hint: str = "") -> NoReturn:
        seen = [
            f"{self.schema.title(n)} ({excerpt(self.cells[n][0]) if self.cells[n] else 'empty'})" for n in among[:8]
        ]
        if role == "text" and sum(is_prose(self.cells[column]) for column in among) > 1:
            hint = f" The others are then not read. {ONE_TEXT}"
        raise CorpusError(
            f"{self.source}: cannot tell which column is the {role}; saw {', '.join(seen) or 'no other column'}. "
            f"Choose it with --{role} NAME or --{role} NUMBER.{hint}"
        )
