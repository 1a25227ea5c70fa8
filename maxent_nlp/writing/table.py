"""A batch of rows to be written, and its cells as text."""

import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from maxent_nlp.corpus.cells import AbsentCell, FaultyCell, NumberCell, TypedCell
from maxent_nlp.corpus.types import Cells

_JSON = json.JSONEncoder(ensure_ascii=False, default=str)


class AddedColumn(NamedTuple):
    """A column of Python values. A blank is None."""

    values: Sequence[Any]
    type: type = str  # of the values, or of their items
    has_lists: bool = False


class Table(NamedTuple):
    """Cells as they were read, and the columns that are added beside them."""

    cells: Cells
    added: Mapping[str, AddedColumn]

    @property
    def names(self) -> list[str]:
        """The header."""
        return [*self.cells.names, *self.added]

    def distinct_names(self) -> list[str]:
        """Return the header for a format in which each column needs a name of its own."""
        names: list[str] = []
        for number, name in enumerate(self.names, 1):
            while not name or name in names:
                name = f"{name or 'column'} {number}"
            names.append(name)
        return names

    def rows(self, with_header: bool = False) -> Iterator[list[Any]]:
        """Yield whole rows, if wanted after the titles and the header."""
        if with_header:
            yield from ([*title, *[""] * (len(self.names) - len(title))] for title in self.cells.titles)
            yield self.names
        added = zip(*(column.values for column in self.added.values()), strict=True)
        yield from ([*row, *more] for row, more in zip(self.cells.rows, added, strict=True))


def unused_name(name: str, taken: Collection[str]) -> str:
    """Return the name of an added column, with `_new` after it while the user's own columns have it."""
    return unused_name(f"{name}_new", taken) if name in taken else name


def as_text(value: Any) -> str:
    """Return a cell or an added value as it stands in a text file."""
    if isinstance(value, TypedCell):
        if isinstance(value.value, (list, dict)):
            return as_json(value)
        return str(value.value or "") if isinstance(value, FaultyCell) else str(value)
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


def as_json(value: Any) -> str:
    """Return strict JSON. Numbers that were read from JSON stay as they were typed."""
    value = value.value if isinstance(value, TypedCell) else value
    if isinstance(value, NumberCell):
        return value
    if isinstance(value, dict):
        present = ((key, item) for key, item in value.items() if not isinstance(item, AbsentCell))
        return "{" + ", ".join(f"{_JSON.encode(str(key))}: {as_json(item)}" for key, item in present) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_json, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):  # JSON has no such numbers
        return "null" if math.isnan(value) else f'"{value}"'
    return _JSON.encode(int(value) if isinstance(value, float) and value.is_integer() and abs(value) > 1 else value)
