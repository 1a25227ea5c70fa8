"""Deciding from a table's first rows which column is the label and which the text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from maxent_nlp.corpus.cells import is_id, is_number, is_prose, is_varied, mean_words
from maxent_nlp.corpus.header import ID_NAMES, LABEL_NAMES, TEXT_NAMES, column, find_header, is_text_name, may_be_header
from maxent_nlp.corpus.offsets import holds_entities
from maxent_nlp.corpus.rows import Row, Table
from maxent_nlp.corpus.types import Options, excerpt
from maxent_nlp.errors import CorpusError, did_you_mean


@dataclass
class Layout:
    """Columns count from 0. With no text column, examples are dicts if there are names, else lists of features."""

    width: int
    names: list[str] = field(default_factory=list)
    first_line: int = 0  # of the data
    title_rows: int = 0
    doubtful_row: Row | None = None  # the first example, if it could have been meant as a header
    doubtful_header: bool = False  # of a single column, known only by being unlike the texts below it
    label: int | None = None
    label_columns: list[int] = field(default_factory=list)  # several, each of 0 and 1; `label` is then the first
    has_entities: bool = False  # the label column holds character offsets
    text: int | None = None
    weight: int | None = None
    seen_labels: frozenset[str] = frozenset()

    @property
    def is_features(self) -> bool:
        return self.text is None and not self.names

    def title(self, index: int) -> str:
        return f"'{self.names[index]}'" if self.names and self.names[index] else f"column {index + 1}"


def column_index(choice: str | int, names: Sequence[str], width: int, source: str) -> int:
    """The column that a user means by a name or a 1-based number."""
    wanted = str(choice).strip()
    found = [i for i, name in enumerate(names) if name == wanted]
    found = found or [i for i, name in enumerate(names) if name.casefold() == wanted.casefold()]
    if len(found) > 1:
        raise CorpusError(f"{source}: {len(found)} columns are called '{wanted}'; give the number of one")
    if found:
        return found[0]
    if wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= width:
        return int(wanted) - 1
    have = f"The columns are: {', '.join(names)}." if names else f"There is no header; give a number from 1 to {width}."
    raise CorpusError(f"{source}: no column '{wanted}'.{did_you_mean(wanted, names)} {have}")


def decide_layout(table: Table, sample: list[tuple[int, Row]], options: Options, source: str) -> Layout:
    rows = [row for _, row in sample]
    if table.names is not None:
        layout = Layout(len(table.names), [name.strip() for name in table.names])
    else:
        titles, has_header = find_header(rows, options, source)
        names = rows[titles] if has_header else []
        rows = rows[titles + has_header :]
        widths = Counter(map(len, rows))
        width = len(names) or max(widths, key=lambda width: (widths[width], width > 1, -width))
        if not names and len(options.columns) == width:
            names = list(options.columns)
        first_line = sample[titles][0] + has_header if titles or has_header else 0
        layout = Layout(width, names, first_line, titles)
        layout.doubtful_header = has_header and width == 1 and not is_text_name(names[0])
        if not has_header and may_be_header(rows, options):
            layout.doubtful_row = rows[0]
    if not rows and options.labelled:
        raise CorpusError(f"{source}: there is a header but no examples")
    _Chooser(layout, rows, options, source).choose(table)
    return layout


class _Chooser:
    """Gives the columns their roles: by option, then by name, then by content. Refuses where that leaves a doubt."""

    def __init__(self, layout: Layout, rows: list[Row], options: Options, source: str) -> None:
        self.layout, self.rows, self.options, self.source = layout, rows, options, source
        self.cells = [column(rows, i) for i in range(layout.width)]
        self.names = [name.casefold() for name in layout.names]

    def choose(self, table: Table) -> None:
        layout, options = self.layout, self.options
        labels, texts, weights = (self.asked_for(role) for role in ("label", "text", "weight"))
        if len({*labels, *texts, *weights}) < len(labels + texts + weights):
            raise CorpusError(f"{self.source}: --text, --label and --weight must name different columns")
        layout.label, layout.text, layout.weight = (next(iter(found), None) for found in (labels, texts, weights))
        layout.label_columns = labels if len(labels) > 1 else []
        if options.labelled and options.task != "classify":
            among = labels or self.free()
            entities = next((i for i in among if holds_entities(self.cells[i])), None)
            layout.label, layout.has_entities = layout.label if entities is None else entities, entities is not None
        if layout.label is None and options.target in layout.names:  # a template file's `target:`
            layout.label = layout.names.index(str(options.target))
        if not layout.names and layout.text is None and (table.features or self.holds_features(table)):
            self.choose_feature_label()
            return
        if layout.text is None:
            layout.text = self.named(TEXT_NAMES, [i for i in self.free() if not self.holds_known_labels(i)], "text")
        if layout.label is None and options.labelled:
            layout.label = self.find_label()
        elif layout.label is None and layout.text is None:
            layout.label = self.named(LABEL_NAMES[:1], self.free(), "label")
            unread = [i for i in self.free() if not (layout.names and layout.names[i] in options.fields)]
            if layout.label is None and len(self.free()) > 1:
                layout.label = next(filter(self.holds_known_labels, unread), None)
        if layout.text is None:
            layout.text = self.find_text()
        if options.labelled and layout.text is not None and not self.cells[layout.text]:
            raise CorpusError(f"{self.source}: the text column, {layout.title(layout.text)}, is empty")
        if layout.label is not None:
            layout.seen_labels = frozenset(self.cells[layout.label])

    def asked_for(self, role: str) -> list[int]:
        """The columns that the caller names; or else those of the model's own corpus, if this table has them."""
        layout, options, choice = self.layout, self.options, getattr(self.options, role)
        if choice is None:
            remembered = options.remembered.get(role)
            names: Sequence[Any] = remembered if isinstance(remembered, list) else [remembered]
            is_alike = not layout.names and options.remembered.get("width") == layout.width
            if not all(is_alike if isinstance(name, int) else name in layout.names for name in names):
                return []
            found = [column_index(name, layout.names, layout.width, self.source) for name in names]
            other = options.text if role == "label" else options.label
            return [] if other is not None and str(other) in map(str, names) else found
        if isinstance(choice, str) and role == "label" and "," in choice and choice not in layout.names:
            choice = choice.split(",")
        names = choice if isinstance(choice, list | tuple) else [choice]
        return [column_index(name, layout.names, layout.width, self.source) for name in names]

    def free(self) -> list[int]:
        taken = (self.layout.label, self.layout.text, self.layout.weight, *self.layout.label_columns)
        return [i for i in range(self.layout.width) if i not in taken]

    def candidates(self) -> list[int]:
        """The free columns, but for empty ones and ids."""
        filled = [i for i in self.free() if self.cells[i] or not self.rows]
        if self.names:
            return [i for i in filled if self.names[i] not in ID_NAMES or not is_varied(self.cells[i])]
        needed = (self.layout.text is None) + (self.layout.label is None and self.options.labelled)
        ids = [i for i in filled if is_id(self.cells[i])][: max(len(filled) - needed, 0)]
        return [i for i in filled if i not in ids]

    def named(self, tiers: Sequence[set[str]], among: list[int], role: str) -> int | None:
        for tier in tiers if self.names else ():
            found = [i for i in among if self.names[i] in tier] or [
                i for i in among if self.names[i].rpartition(".")[2] in tier
            ]
            if len(found) > 1:
                self.refuse(role, found)
            if found:
                return found[0]
        return None

    def holds_known_labels(self, index: int) -> bool:
        cells = self.cells[index]
        return sum(cell in self.options.known_labels for cell in cells) > len(cells) / 2

    def holds_features(self, table: Table) -> bool:
        """Whether header-less rows are a label and features, as opposed to a text beside an id or with a stray tab."""
        if any(is_prose(cells) for cells in self.cells):
            return False
        filled = [i for i, cells in enumerate(self.cells) if cells and i != self.layout.weight]
        if len(filled) > 2:
            has_words = not all(is_number(cell) for i in filled[1:] for cell in self.cells[i])
            return not (len(filled) == 3 and has_words and is_id(self.cells[filled[0]]))
        longer = [row for row in self.rows if any(row[self.layout.width :])]
        if table.unquoted and 0 < len(longer) < len(self.rows) / 10:
            raise CorpusError(
                f"{self.source}: a few rows have more tabs than the rest, such as {excerpt(chr(9).join(longer[0]))}. "
                "If those tabs are part of the texts, name the text column with --text; if the cells are features, "
                "separate them with spaces."
            )
        return table.unquoted and bool(longer)

    def choose_feature_label(self) -> None:
        if self.layout.label is not None:
            return
        free = [i for i in self.free() if self.cells[i]] or [0]
        if not self.options.labelled:
            self.layout.label = next(filter(self.holds_known_labels, free), None)
            return
        label = next((i for i in free if self.holds_known_labels(i)), free[0])
        if len(self.rows) >= 10 and is_varied(self.cells[label]) and not self.holds_known_labels(label):
            self.refuse("label", free)
        self.layout.label = label

    def find_label(self) -> int:
        known = [i for i in self.free() if self.holds_known_labels(i)]
        # A file may hold mostly labels that the model has not seen.
        partly = [i for i in self.free() if not set(self.options.known_labels).isdisjoint(self.cells[i])]
        if (named := self.named(LABEL_NAMES, known or self.free(), "label")) is not None:
            return named
        known = known or (partly if len(partly) == 1 else [])
        among = self.candidates()
        if self.layout.text is None and len(among) < 2:
            self.refuse("label", self.free())
        if self.layout.text is None and len(among) == 2 and len(known) != 1:
            words = {i: mean_words(self.cells[i]) for i in among}
            return min(among, key=lambda i: (words[i] >= 3, len(set(self.cells[i])), words[i] >= 1.5))
        likely = known or among
        if len(likely) > 1:
            likely = [i for i in likely if not is_prose(self.cells[i]) and not is_id(self.cells[i])]
        if len(likely) != 1:
            flags = [i for i in likely if set(self.cells[i]) <= {"0", "1"}]
            self.refuse(
                "label", likely or self.free(), " For several columns of 0 and 1, repeat --label." if flags[1:] else ""
            )
        return likely[0]

    def find_text(self) -> int | None:
        among = self.candidates()
        if not among:
            self.refuse("text", list(range(self.layout.width)))
        prose = [i for i in among if is_prose(self.cells[i])]
        # In a bare list of texts, what follows an unquoted comma looks like a further column.
        cut_short = not self.names and not self.options.labelled and sum(is_varied(self.cells[i]) for i in among) > 1
        if len(prose) == 1 and not cut_short:
            return prose[0]
        if not self.names:
            return among[0] if len(among) == 1 else self.refuse("text", prose or among)
        if prose and not self.options.fields:
            self.refuse("text", prose)
        cells = self.cells[among[0]]
        return among[0] if len(among) == 1 and is_varied(cells) and not all(map(is_number, cells)) else None

    def refuse(self, role: str, among: list[int], hint: str = "") -> NoReturn:
        seen = ", ".join(
            f"{self.layout.title(i)} ({excerpt(self.cells[i][0]) if self.cells[i] else 'empty'})" for i in among[:8]
        )
        raise CorpusError(
            f"{self.source}: cannot tell which column is the {role}; saw {seen or 'no other column'}. "
            f"Choose it with --{role} NAME or --{role} NUMBER.{hint}"
        )
