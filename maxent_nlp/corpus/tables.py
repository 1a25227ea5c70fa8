"""Rows to examples and labels, whatever kind of table they came from."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from maxent_nlp.corpus.cells import AbsentCell, FaultyCell, ListCell, with_list
from maxent_nlp.corpus.header import LABEL_NAMES, column
from maxent_nlp.corpus.labels import clean_label, clean_labels
from maxent_nlp.corpus.layout import decide_layout
from maxent_nlp.corpus.offsets import EntityTagging
from maxent_nlp.corpus.rows import Batch, Row, Table, take_sample
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.token_rows import read_token_rows, token_columns
from maxent_nlp.corpus.types import Corpus, Options, RowsAsRead, check_lengths, excerpt
from maxent_nlp.errors import CorpusError, warn

REVIEW_COLUMNS = "text", "label", "suggested"
_FLAGS = dict.fromkeys(["1", "1.0", "true", "yes", "y", "x", "是"], True) | dict.fromkeys(
    ["0", "0.0", "false", "no", "n", "", "否"], False
)


def read_table(table: Table, source: Source, options: Options) -> Iterator[Corpus]:
    """A Corpus per batch of rows. Without `options.labelled` its labels are empty."""
    if sample := take_sample(table, source.eager):
        if not set(REVIEW_COLUMNS) <= set(table.names or sample[0][1]) and (
            columns := token_columns(table, sample, options, source.name)
        ):
            yield from read_token_rows(table, columns, source.name)
            return
        reader = _TableReader(table, sample, source.name, options)
        if not options.labelled and options.text is None and reader.layout.doubtful_header:
            warn(f"{source.name}: {excerpt(reader.layout.names[0])} is read as a header, and gets no prediction.")
        yield from filter(None, map(reader.read, table.batches))
        if reader.n_unlabelled:
            warn(f"{source.name}: left out {reader.n_unlabelled:,} row(s) that have no label yet.")
        if reader.entities:
            reader.entities.report()


class _TableReader:
    def __init__(self, table: Table, sample: list[tuple[int, Row]], source: str, options: Options) -> None:
        self.table, self.source, self.options = table, source, options
        self.is_review = options.labelled and set(REVIEW_COLUMNS) <= set(table.names or sample[0][1])
        self.n_unlabelled = 0
        if self.is_review:  # whatever the corpus beside it calls its columns
            options = self.options = replace(options, text="text", label="label", weight=None)
        self.layout = layout = decide_layout(table, sample, options, source)
        self.columns = {
            name: i
            for i, name in enumerate(layout.names)
            if name and i not in (layout.label, layout.weight, *layout.label_columns)
        }
        if layout.text is not None and layout.names:
            self.columns["text"] = layout.text
        self.fields = self._fields()
        self.task = options.task and ("classify" if options.task == "classify" else "tag")
        self.separator = (
            options.remembered.get("label_separator") if options.label_separator is None else options.label_separator
        )
        self.titles: list[Row] = []
        self.entities = None
        if layout.has_entities:
            if layout.text is None:
                raise CorpusError(f"{source}: the entities' offsets need a text. Name its column with --text.")
            self.entities = EntityTagging(source, column([row for _, row in sample], layout.text), options.known_labels)

    def read(self, batch: Batch) -> Corpus | None:
        layout = self.layout
        lines, rows = batch
        if lines and lines[0] < layout.first_line:
            start = bisect_left(lines, layout.first_line)
            self.titles = rows[: max(start - bool(layout.names), 0)]
            lines, rows = lines[start:], rows[start:]
        if not self._is_regular(rows):
            lines, rows = self._repair(lines, rows)
        if self.is_review:
            lines, rows = self._reviewed(lines, rows)
        if not rows:
            return None
        if self.table.is_typed:
            self._refuse_faulty_cells(lines, rows)
        if self.entities:
            self.task = "tag"
            cells = [[row[i or 0] for row in rows] for i in (layout.text, layout.label)]
            check_lengths(cells[0], lines, self.source)
            texts, labels = self.entities(lines, *cells)
        else:
            self._parse_lists(rows)
            self.task = self.task or ("tag" if self._holds_sentences(rows) else "classify")
            texts, labels = self._examples(lines, rows), self._labels(lines, rows)
        return Corpus(
            texts,
            labels,
            None if layout.weight is None else list(map(self._weight, lines, map(itemgetter(layout.weight), rows))),
            self.task,
            ["word"] if self.task == "tag" else list(self.columns),
            layout.names[layout.label] if layout.names and layout.label is not None else "label",
            list(lines),
            self._description(),
            reading=self._reading(),
            is_review=self.is_review,
            has_named_labels=self.options.label is not None,
            as_read=self._as_read(rows, getattr(batch[1], "arrow", None)) if self.options.keeps_rows else None,
        )

    def _reviewed(self, lines: Sequence[int], rows: list[Row]) -> Batch:
        """Those that have been given a label, without the mark that kept a text from being a formula."""
        label, text = self.layout.label or 0, self.layout.text or 0
        kept = [n for n, row in enumerate(rows) if row[label].strip()]
        self.n_unlabelled += len(rows) - len(kept)
        for row in rows:
            row[text] = row[text][1:] if re.match("'[-=+@]", row[text]) else row[text]
        return [lines[n] for n in kept], [rows[n] for n in kept]

    def _reading(self) -> dict[str, Any]:
        """Columns by name. With no header, by number, and only if they had to be given."""
        layout, options = self.layout, self.options

        def named(index: int | None, role: str) -> str | int | None:
            if index is None or not (layout.names or getattr(options, role)):
                return None
            return layout.names[index] if layout.names and layout.names.count(layout.names[index]) == 1 else index + 1

        return {
            "text": named(layout.text, "text"),
            "label": [named(i, "label") for i in layout.label_columns] or named(layout.label, "label"),
            "width": layout.width if options.text or options.label else None,
            "separator": None if self.table.separator == "\t" else self.table.separator,
            "sheet": options.sheet and self.table.sheet,
            "task": self.entities and "entities",
            "has_labels": not options.labelled
            and (layout.label is not None or any(name.casefold() in LABEL_NAMES[0] for name in layout.names)),
        }

    def _as_read(self, rows: list[Row], arrow: Any) -> RowsAsRead:
        layout, n_paths = self.layout, self.table.n_paths
        width = max(layout.width, *map(len, rows)) - n_paths
        names = layout.names[:width] or ["text" if i == layout.text else f"column {i + 1}" for i in range(width)]
        if n_paths or layout.is_features:
            rows = [row[:width] + [""] * (width - len(row)) for row in rows]
        return RowsAsRead(names, rows, layout.text, self.titles, self.table.is_typed or bool(self.table.names), arrow)

    def _parse_lists(self, rows: list[Row]) -> None:
        """Labels written as `['a', 'b']`; and the tokens beside them, if they are such a list too."""
        label, text = self.layout.label, self.layout.text
        if (
            label is None
            or not self.options.labelled
            or not any(cell[:1] in "[{" for cell in {row[label] for row in rows})
        ):
            return
        for row in rows:
            row[label] = with_list(row[label])
            if text is not None and _aligned(words := with_list(row[text]), row[label]):
                row[text] = words

    def _fields(self) -> dict[str, int]:
        """The columns of a dict example; none where examples are plain texts or features."""
        text, names = self.layout.text, self.layout.names
        fields = self.columns
        if text is not None:
            asked = {name: i for name, i in fields.items() if name in self.options.fields and name != "text"}
            fields = asked and {**asked, names[text] or "text": text, "text": text}
        if twice := [name for name in fields if names.count(name) > 1]:
            raise CorpusError(f"{self.source}: several columns are called '{twice[0]}'")
        return fields

    def _refuse_faulty_cells(self, lines: Sequence[int], rows: list[Row]) -> None:
        layout = self.layout
        used = {layout.text, layout.weight, layout.label if self.options.labelled else None, *self.fields.values()}
        for index in range(layout.width) if layout.is_features else sorted(i for i in used if i is not None):
            for line, row in zip(lines, rows, strict=True):
                if type(row[index]) is FaultyCell:
                    raise CorpusError(
                        f"{self.source}:{line}: the cell in {layout.title(index)} holds {row[index]}, not a text or a "
                        "number. Repair it, or remove the row."
                    )

    def _is_regular(self, rows: list[Row]) -> bool:
        """The common case, checked without a Python loop: every row has the full width and a label."""
        layout = self.layout
        if set(map(len, rows)) != {layout.width}:
            return False
        if layout.label is None or not self.options.labelled:
            return not self.options.labelled
        labels = set(map(str.strip, set(map(itemgetter(layout.label), rows))))
        return "" not in labels and not (layout.names and layout.names[layout.label] in labels)

    def _repair(self, lines: Sequence[int], rows: list[Row]) -> Batch:
        """Skip blank rows and repeats of the header, and bring the others to the table's width."""
        layout = self.layout
        kept_lines, kept = [], []
        for line, row in zip(lines, rows, strict=True):
            cells = list(map(str.strip, row))
            if not any(cells):
                if self.options.labelled:
                    continue
                row = [""] * layout.width  # predictions must stay in step with the input's rows
            elif cells == layout.names and self.options.labelled and self.table.names is None:
                continue
            elif len(row) != layout.width:
                row = self._fit(line, row)
            kept_lines.append(line)
            kept.append(row)
        return kept_lines, kept

    def _fit(self, line: int, row: Row) -> Row:
        layout = self.layout
        width, text = layout.width, layout.text
        needed = [
            i
            for i in (layout.label, text, layout.weight, *layout.label_columns, *self.fields.values())
            if i is not None
        ]
        if len(row) < width:
            if len(row) > max(needed, default=0):
                return row + [""] * (width - len(row))
        elif layout.is_features:
            return row
        elif not any(map(str.strip, row[width:])):
            return row[:width]
        elif self.table.unquoted and text is not None:
            end = text + len(row) - width + 1
            joined = [*row[:text], self.table.separator.join(row[text:end]), *row[end:]]
            # The extra tab may be anywhere. Only a familiar label shows that it was in the text.
            label = layout.label
            if label is None or (label == 0 and width == 2) or joined[label].strip() in layout.seen_labels:
                return joined
        advice = " Put quotes round a text that holds the separator." if len(row) > width else ""
        if self.table.unquoted:
            advice = " If quoted texts hold tabs or line breaks, give the file the extension .csv." * (
                '"' in "".join(row)
            )
        raise CorpusError(
            f"{self.source}:{line}: expected {width} columns ({self.table.kind}) but found {len(row)} "
            f"in the row that starts {excerpt(row[0])}.{advice}"
        )

    def _examples(self, lines: Sequence[int], rows: list[Row]) -> list[Any]:
        layout = self.layout
        if layout.text is None:
            check_lengths(list(map("".join, rows)), lines, self.source)
        if layout.is_features:
            skip = (layout.label, layout.weight)
            return [[cell for i, cell in enumerate(map(str.strip, row)) if cell and i not in skip] for row in rows]
        dicts = [{name: row[i].strip() for name, i in self.fields.items()} for row in rows] if self.fields else None
        if layout.text is None:
            return dicts or [{} for _ in rows]
        cells = list(map(itemgetter(layout.text), rows))
        check_lengths(cells, lines, self.source)
        if self.table.names is None and self.task != "tag":
            return dicts or list(map(str.strip, cells))
        for line, cell in zip(lines, cells, strict=True):
            if isinstance(cell, AbsentCell):
                raise CorpusError(f"{self.source}:{line}: this record has no {layout.title(layout.text)}")
        return dicts or [cell.items if isinstance(cell, ListCell) else cell.strip() for cell in cells]

    def _holds_sentences(self, rows: list[Row]) -> bool:
        text, label = self.layout.text, self.layout.label
        return text is not None and label is not None and all(_aligned(row[text], row[label]) for row in rows[:20])

    def _labels(self, lines: Sequence[int], rows: list[Row]) -> list[Any]:
        index, separator = self.layout.label, self.separator
        if index is None or not self.options.labelled:
            return []
        cells = list(map(itemgetter(index), rows))
        if self.task == "tag":
            return list(map(self._tags, lines, rows))
        if self.layout.label_columns:
            return list(map(self._flagged, lines, rows))
        if separator or ListCell in set(map(type, cells)):
            return [
                clean_labels(c.items if isinstance(c, ListCell) else c.split(separator) if separator else [c])
                for c in cells
            ]
        cleaned = {cell: clean_label(cell) for cell in set(cells)}
        labels = list(map(cleaned.__getitem__, cells))
        if "" in cleaned.values():
            line = lines[labels.index("")]
            raise CorpusError(f"{self.source}:{line}: the label in {self.layout.title(index)} is empty")
        return labels

    def _flagged(self, line: int, row: Row) -> list[str]:
        """The names of the label columns that say yes."""
        layout, labels = self.layout, []
        for index in layout.label_columns:
            if (flag := _FLAGS.get(row[index].strip().casefold())) is None:
                raise CorpusError(
                    f"{self.source}:{line}: {layout.title(index)} holds {excerpt(row[index])}. "
                    "Several label columns must hold 0 or 1."
                )
            if flag:
                labels.append(layout.names[index] if layout.names else str(index + 1))
        return labels

    def _tags(self, line: int, row: Row) -> list[str]:
        words, tags = (None if i is None else row[i] for i in (self.layout.text, self.layout.label))
        if not isinstance(tags, ListCell) or not _aligned(words, tags):
            raise CorpusError(f"{self.source}:{line}: tagging needs a list of words and an equally long list of tags")
        return list(map(clean_label, tags.items))

    def _weight(self, line: int, cell: str) -> float:
        try:
            if 0 <= (weight := float(cell)) < math.inf:
                return weight
        except ValueError:
            pass
        raise CorpusError(f"{self.source}:{line}: the weight {excerpt(cell)} is not a number of 0 or more")

    def _description(self) -> str:
        layout = self.layout
        roles = {"label": layout.label, "text": layout.text, "weight": layout.weight}
        parts = [f"{role} in {layout.title(i)}" for role, i in roles.items() if i is not None]
        if layout.label_columns:
            parts[0] = f"labels in {', '.join(map(layout.title, layout.label_columns))}"
        if self.entities:
            parts[0] = parts[0].replace("label", "entities", 1) + (
                ", by character" if self.entities.is_by_character else ""
            )
        if layout.text is None:
            parts.append("columns " + ", ".join(self.columns) if layout.names else "features in the other columns")
        elif ignored := [name for name, i in self.columns.items() if i != layout.text and name not in self.fields]:
            parts.append(f"not read: {', '.join(ignored):.200}")
        if layout.title_rows:
            parts.append(f"{layout.title_rows} title row{'s' * (layout.title_rows > 1)} skipped")
        if layout.doubtful_row:
            parts.append(
                f"{excerpt(', '.join(layout.doubtful_row))} read as an example; --label NAME makes it a header"
            )
        return f"{self.table.kind}, " + ", ".join(parts)


def _aligned(words: str | None, tags: str) -> bool:
    return isinstance(words, ListCell) and isinstance(tags, ListCell) and len(words.items) == len(tags.items)
