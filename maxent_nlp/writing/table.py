"""A batch of rows to be written, and its cells as text."""

import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from maxent_nlp.corpus.cells import AbsentCell, FaultyCell, NumberCell, TypedCell
from maxent_nlp.corpus.types import Cells

_JSON = json.JSONEncoder(ensure_ascii=False, default=str)


class AddedColumn(NamedTuple):
    """A column of Python values, such as predictions, to write beside the user's columns. A blank is None."""

    values: Sequence[object]
    type: type = str  # the type of the values or, if they are lists, of their items
    has_lists: bool = False


class Table(NamedTuple):
    """Cells as they were read, and the columns that are added beside them."""

    cells: Cells
    added: Mapping[str, AddedColumn]

    @property
    def names(self) -> list[str]:
        """The name of each column, in order."""
        return [*self.cells.names, *self.added]

    def distinct_names(self) -> list[str]:
        """Return the header for a format that needs distinct names. A blank or repeated one gets a number."""
        names: list[str] = []
        for number, name in enumerate(self.names, 1):
            while not name or name in names:
                name = f"{name or 'column'} {number}"
            names.append(name)
        return names

    def rows(self, with_header: bool = False) -> Iterator[Sequence[object]]:
        """Yield each row, with its added values. With `with_header`, the title rows and the header come first."""
        if with_header:
            for title in self.cells.titles:
                padding = [""] * (len(self.names) - len(title))
                yield [*title, *padding]
            yield self.names
        added_rows = zip(*(column.values for column in self.added.values()), strict=True)
        for cells, added in zip(self.cells.rows, added_rows, strict=True):
            yield [*cells, *added]


def unused_name(name: str, taken: Collection[str]) -> str:
    """Return a name for an added column, appending `_new` until it differs from the names that are taken."""
    while name in taken:
        name += "_new"
    return name


def as_text(value: object) -> str:
    """Return a cell or an added value as it stands in a text file."""
    if isinstance(value, TypedCell):
        if isinstance(value.value, (list, dict)):
            return as_json(value)
        if isinstance(value, FaultyCell):
            return str(value.value or "")
        return str(value)
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


def as_json(value: object) -> str:
    """Return a cell or an added value as strict JSON. Numbers that were read from JSON stay as they were typed."""
    if isinstance(value, TypedCell):
        value = value.value
    if isinstance(value, NumberCell):
        return value
    if isinstance(value, dict):
        present = ((key, item) for key, item in value.items() if not isinstance(item, AbsentCell))
        return "{" + ", ".join(f"{_JSON.encode(str(key))}: {as_json(item)}" for key, item in present) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_json, value)) + "]"
    if isinstance(value, float):
        if not math.isfinite(value):  # JSON has no such numbers
            return "null" if math.isnan(value) else f'"{value}"'
        if value.is_integer() and abs(value) > 1:  # 2.0 is written as 2, but a probability of 1.0 keeps its point
            value = int(value)
    return _JSON.encode(value)
