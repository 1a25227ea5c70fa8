"""Giving a table's columns their roles: by option, then by name, then by content."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NoReturn

from maxent_nlp.corpus.cells import is_number
from maxent_nlp.corpus.column_names import ID_NAMES, LABEL_NAMES, TEXT_NAMES, bare_name, column_index, is_text_name
from maxent_nlp.corpus.content import (
    PHRASE_WORDS,
    SENTENCE_WORDS,
    filled_cells,
    is_date,
    is_id,
    is_prose,
    is_varied,
    mean_words,
)
from maxent_nlp.corpus.formats import Format
from maxent_nlp.corpus.options import Column, ReadOptions, as_columns
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.sniffing.offsets import holds_entities
from maxent_nlp.corpus.sniffing.text_columns import (
    are_texts_together,
    find_aspect,
    offset_columns,
    texts_and_aspect,
    with_text_columns,
)
from maxent_nlp.corpus.types import Row, excerpt
from maxent_nlp.errors import CorpusError

Role = Literal["label", "text", "weight"]

TAGGERS_READ_ONE_TEXT = "a tagger reads one text, so it can use neither --aspect nor a second --text."

_PREDICTION_NAME = re.compile(r"(predicted|probability|status)(_\d+)?(_new)*")  # the columns that `predict` adds
_MIN_ROWS_TO_REPEAT = 10  # in fewer rows, labels too may mostly differ
_MAX_LISTED_COLUMNS = 8  # in a message


def with_roles(schema: Schema, rows: list[Row], options: ReadOptions, file_name: str) -> Schema:
    """Add the columns of the label, the texts, the aspect and the weight, and those that make a dict example."""
    chooser = _RoleChooser(schema, rows, options, file_name)
    if chooser.text is not None:  # a column that the model remembers counts as given
        schema = replace(schema, given_options=schema.given_options | {"text"})
    chooser.choose()
    schema = replace(schema, text=chooser.text, labels=tuple(chooser.labels), weight=chooser.weight)
    if schema.label is not None:
        target = schema.names[schema.label] if schema.names else "label"
        schema = replace(schema, target=target, sample_labels=frozenset(chooser.cells[schema.label]))
    schema = replace(schema, fields=_example_fields(schema, options, file_name))
    aspect = chooser.aspect
    if aspect is None and options.is_labelled and not (options.known_labels or options.task or chooser.further_texts):
        aspect = find_aspect(schema, chooser.free(), rows, options)
    if aspect is None and not chooser.further_texts:
        return schema
    if chooser.text is None:
        raise CorpusError(f"{file_name}: an aspect needs a text. Name its column with --text.")
    if options.task not in (None, "classify"):
        raise CorpusError(f"{file_name}: {TAGGERS_READ_ONE_TEXT}")
    return with_text_columns(schema, [chooser.text, *chooser.further_texts], aspect, options)


def requested_columns(role: Role, schema: Schema, options: ReadOptions, file_name: str) -> list[int]:
    """Return the columns that the caller names for a role, or else those that the model's corpus had for it."""
    choice = getattr(options, role)
    if isinstance(choice, str) and role == "label" and choice not in schema.names:
        choice = choice.split(",")
    columns = as_columns(choice) if choice is not None else _remembered_columns(role, schema, options)
    return [column_index(column, schema.names, schema.width, file_name) for column in columns]


def _remembered_columns(role: Role, schema: Schema, options: ReadOptions) -> list[Column]:
    """Return the model's columns for a role, if this table has them and the caller gave them no other role."""
    if role == "weight":
        return []
    columns = as_columns(options.remembered.get(role))
    do_numbers_apply = not schema.names and options.remembered.get("width") == schema.width
    are_present = all(do_numbers_apply if isinstance(column, int) else column in schema.names for column in columns)
    taken = str(options.text if role == "label" else options.label)
    return columns if are_present and taken not in map(str, columns) else []


def _example_fields(schema: Schema, options: ReadOptions, file_name: str) -> tuple[tuple[str, int], ...]:
    """Return the keys of a dict example, each with its column.

    With no text, they are all the named columns. Beside a text, they are those that the templates read, if any.
    """
    hidden = *schema.labels, schema.weight
    fields = {name: column for column, name in enumerate(schema.names) if name and column not in hidden}
    if schema.text is not None:
        fields = {name: column for name, column in fields.items() if name in options.fields and name != "text"}
        if fields:
            fields |= {schema.names[schema.text] or "text": schema.text, "text": schema.text}
    for name in fields:
        if schema.names.count(name) > 1:
            raise CorpusError(f"{file_name}: several columns are called '{name}'")
    return tuple(fields.items())


class _RoleChooser:
    """The columns chosen so far for each role. They begin as those that were requested."""

    def __init__(self, schema: Schema, rows: list[Row], options: ReadOptions, file_name: str) -> None:
        self.schema = schema
        self.rows = rows
        self.options = options
        self.file_name = file_name
        self.cells = [filled_cells(rows, column) for column in range(schema.width)]
        self.names = [name.casefold() for name in schema.names]
        first_prediction = self.names.index("predicted") if "predicted" in self.names else schema.width
        self.predictions = [
            column for column in range(first_prediction, schema.width) if _PREDICTION_NAME.fullmatch(self.names[column])
        ]
        self.labels = requested_columns("label", schema, options, file_name)
        texts, self.aspect = texts_and_aspect(schema, rows, options, file_name)
        texts = texts or requested_columns("text", schema, options, file_name)
        weights = requested_columns("weight", schema, options, file_name)
        self.of_aspect = [] if self.aspect is None else [self.aspect, *offset_columns(schema).values()]
        requested = self.labels + texts + weights + self.of_aspect[:1]
        if len(set(requested)) < len(requested):
            raise CorpusError(f"{file_name}: --text, --aspect, --label and --weight must name different columns")
        self.text = texts[0] if texts else None
        self.further_texts = texts[1:]
        self.weight = weights[0] if weights else None

    def choose(self) -> None:
        """Fill in the roles that the options left open. Each choice leaves fewer columns for the next."""
        if not self.labels:
            self.labels = self._entities_or_target()
        if not self.names and self.text is None and self.aspect is None and self._holds_features():
            self.labels = self.labels or self._label_of_features()
            return
        if self.text is None:
            self.text = self._text_by_name()
        if not self.labels and self.options.is_labelled:
            self.labels = [self._find_label()]
        elif not self.labels and self.text is None:
            self.labels = self._label_to_ignore()
        if self.text is None:
            self.text = self._text_by_content()
        if self.options.is_labelled and self.text is not None and not (self.cells[self.text] or self.further_texts):
            raise CorpusError(f"{self.file_name}: the text column, {self.schema.describe_column(self.text)}, is empty")

    # Narrowing down the columns.

    def free(self) -> list[int]:
        """Return the columns with no role yet. What a model wrote is never taken for the truth."""
        taken = self.text, *self.further_texts, *self.of_aspect, self.weight, *self.labels, *self.predictions
        return [column for column in range(self.schema.width) if column not in taken]

    def _candidates(self) -> list[int]:
        """Return the free columns, without empty ones and ids."""
        filled = [column for column in self.free() if self.cells[column] or not self.rows]
        if self.names:
            return [n for n in filled if self.names[n] not in ID_NAMES or not is_varied(self.cells[n])]
        # Short texts can look like ids, so leave a column for each role that is still open.
        n_open_roles = sum([self.text is None, not self.labels and self.options.is_labelled])
        n_spare = max(len(filled) - n_open_roles, 0)
        ids = [column for column in filled if is_id(self.cells[column])][:n_spare]
        return [column for column in filled if column not in ids]

    def _by_name(self, tiers: Sequence[set[str]], columns: list[int], role: Role) -> int | None:
        """Return the column with a name from the first tier that has any. Refuse the table if there are several."""
        if not self.names:
            return None
        for tier in tiers:
            matches = [column for column in columns if self.names[column] in tier]
            if not matches:
                matches = [column for column in columns if bare_name(self.names[column]) in tier]
            if len(matches) > 1:
                self._refuse(role, matches)
            if matches:
                return matches[0]
        return None

    def _holds_known_labels(self, column: int) -> bool:
        return self.options.are_mostly_known_labels(self.cells[column])

    # Rows of features.

    def _holds_features(self) -> bool:
        """Tell whether rows with no header are a label and features, and not a text beside an id or a stray tab."""
        if self.schema.format is Format.SPACED_FEATURES:
            return True
        if any(map(is_prose, self.cells)):
            return False
        filled = [cells for column, cells in enumerate(self.cells) if cells and column != self.weight]
        if len(filled) <= 2:
            return self._has_ragged_features()
        has_words = not all(is_number(cell) for cells in filled[1:] for cell in cells)
        is_id_label_and_text = len(filled) == 3 and has_words and is_id(filled[0])
        return not is_id_label_and_text

    def _has_ragged_features(self) -> bool:
        """Tell whether many rows are wider than the table. Refuse it if only a few are, since those may be slips."""
        if self.schema.is_quoted:
            return False
        wider_rows = [row for row in self.rows if any(row[self.schema.width :])]
        if 0 < len(wider_rows) < len(self.rows) / 10:
            line = "\t".join(wider_rows[0])
            raise CorpusError(
                f"{self.file_name}: a few rows have more tabs than the rest, such as {excerpt(line)}. "
                "If those tabs are part of the texts, name the text column with --text; if the cells are features, "
                "separate them with spaces."
            )
        return bool(wider_rows)

    def _label_of_features(self) -> list[int]:
        """Return the first column of known labels or else, in a corpus, the first filled column."""
        filled = [column for column in self.free() if self.cells[column]] or [0]
        known = [column for column in filled if self._holds_known_labels(column)]
        if known or not self.options.is_labelled:
            return known[:1]
        if len(self.rows) >= _MIN_ROWS_TO_REPEAT and is_varied(self.cells[filled[0]]):
            self._refuse("label", filled)
        return filled[:1]

    # The label.

    def _entities_or_target(self) -> list[int]:
        """Return the first column of entities, or else the column that a template file's `target:` names."""
        if self.options.is_labelled and self.options.task != "classify":
            for column in self.free():
                if holds_entities(self.cells[column]):
                    return [column]
        if self.options.target in self.schema.names:
            return [self.schema.names.index(self.options.target)]
        return []

    def _label_to_ignore(self) -> list[int]:
        """Find the labels in the input of `predict`, so that they are not taken for its text."""
        free = self.free()
        named = self._by_name(LABEL_NAMES[:1], free, "label")
        if named is not None:
            return [named]
        if len(free) < 2:
            return []
        unread = [column for column in free if not (self.names and self.schema.names[column] in self.options.fields)]
        return [column for column in unread if self._holds_known_labels(column)][:1]

    def _find_label(self) -> int:
        """Find a corpus's labels by their name, then by the labels that the model knows, and then by content."""
        free = self.free()
        known = [column for column in free if self._holds_known_labels(column)]
        named = self._by_name(LABEL_NAMES, known or free, "label")
        if named is not None:
            return named
        known = known or self._only_column_with_a_known_label()
        candidates = self._candidates()
        if self.text is None:
            if len(candidates) < 2:
                self._refuse("label", free)
            if len(candidates) == 2 and len(known) != 1:
                return min(candidates, key=self._likeness_to_text)
        return self._label_by_content(known or candidates)

    def _only_column_with_a_known_label(self) -> list[int]:
        """Return the column with any known label, if just one has. A file may hold mostly labels that are new."""
        known_labels = set(self.options.known_labels)
        columns = [column for column in self.free() if not known_labels.isdisjoint(self.cells[column])]
        return columns if len(columns) == 1 else []

    def _likeness_to_text(self, column: int) -> tuple[bool, int, bool]:
        """Return a sort key that puts labels before texts: texts are sentences, then more varied, then phrases."""
        n_words = mean_words(self.cells[column])
        return n_words >= SENTENCE_WORDS, len(set(self.cells[column])), n_words >= PHRASE_WORDS

    def _label_by_content(self, columns: list[int]) -> int:
        """Return the one column that could hold categories, or refuse the table."""
        if len(columns) > 1:
            columns = [column for column in columns if _could_be_categories(self.cells[column])]
        if len(columns) != 1:
            n_flags = sum(set(self.cells[column]) <= {"0", "1"} for column in columns)
            hint = " For several columns of 0 and 1, repeat --label." if n_flags > 1 else ""
            self._refuse("label", columns or self.free(), hint)
        return columns[0]

    # The text.

    def _text_by_name(self) -> int | None:
        """Find the text by its name. A compound name such as `review_text` or 评价内容 outranks a title."""
        if not self.names:
            return None
        columns = [column for column in self.free() if not self._holds_known_labels(column)]
        best_names, good_names, title_names = TEXT_NAMES
        endings = tuple(best_names | good_names)
        prose_names = [self.names[column] for column in columns if is_prose(self.cells[column])]
        compound_names = {name for name in prose_names if is_text_name(name) and bare_name(name).endswith(endings)}
        return self._by_name([best_names, good_names, compound_names, title_names], columns, "text")

    def _text_by_content(self) -> int | None:
        """Find the text by its content. A table with a header may have none."""
        candidates = self._candidates()
        if not candidates:
            self._refuse("text", range(self.schema.width))
        prose = [column for column in candidates if is_prose(self.cells[column])]
        if len(prose) == 1 and not self._may_be_cut_at_commas(candidates):
            return prose[0]
        is_for_training = self.options.is_labelled and not self.options.known_labels
        is_unused = not any(self.schema.names[n] in self.options.fields for n in prose if self.names)
        if is_for_training and is_unused and are_texts_together(prose, self.schema, self.rows):
            self.further_texts = prose[1:]
            return prose[0]
        if not self.names:
            if len(candidates) > 1:
                self._refuse("text", prose or candidates)
            return candidates[0]
        if not self.options.fields:
            if prose:
                self._refuse("text", prose)
            if self.options.is_labelled:
                self._refuse_missing_texts(candidates)
        if len(candidates) == 1 and _could_be_short_texts(self.cells[candidates[0]]):
            return candidates[0]
        return None

    def _may_be_cut_at_commas(self, candidates: list[int]) -> bool:
        """Tell whether this may be a bare list of texts, where what follows an unquoted comma looks like a column."""
        is_bare_list = self.schema.separator in ",;" and not (self.names or self.options.is_labelled)
        return is_bare_list and sum(is_varied(self.cells[column]) for column in candidates) > 1

    # Refusals.

    def _refuse_missing_texts(self, candidates: list[int]) -> None:
        """Refuse a table whose texts are missing. A model would learn from its order numbers and dates."""
        has_empty_texts = any(is_text_name(self.names[column]) and not self.cells[column] for column in self.free())
        if has_empty_texts or all(map(self._holds_ids_or_dates, candidates)):
            self._refuse("text", self.free())

    def _holds_ids_or_dates(self, column: int) -> bool:
        cells = self.cells[column]
        return (self.names[column].endswith(("号", "_id", " id")) and is_id(cells)) or all(map(is_date, cells))

    def _refuse(self, role: Role, columns: Sequence[int], hint: str = "") -> NoReturn:
        """Say that the column for a role is unclear, and show the first cell of each column that it might be."""
        descriptions = []
        for column in columns[:_MAX_LISTED_COLUMNS]:
            first_cell = excerpt(self.cells[column][0]) if self.cells[column] else "empty"
            descriptions.append(f"{self.schema.describe_column(column)} ({first_cell})")
        prose = [column for column in columns if is_prose(self.cells[column])]
        if role == "text" and len(prose) > 1:
            hint = f" The others are then not read. To read them all, give {self.schema.text_options(prose)}."
        raise CorpusError(
            f"{self.file_name}: cannot tell which column is the {role}; "
            f"saw {', '.join(descriptions) or 'no other column'}. "
            f"Choose it with --{role} NAME or --{role} NUMBER.{hint}"
        )


def _could_be_categories(cells: list[str]) -> bool:
    return not (is_prose(cells) or is_id(cells) or all(map(is_date, cells)))


def _could_be_short_texts(cells: list[str]) -> bool:
    return is_varied(cells) and not all(map(is_number, cells))
