"""Examples that have several texts, or an aspect. Each text is a *field*, and their tokens make one stream."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from maxent_nlp.errors import CorpusError

ASPECT, START, END = "aspect", "start", "end"  # the keys of an aspect's words, and of its offsets in a text
FIELD_SEPARATOR = "\n"  # between the fields, wherever they are shown or read as one text

_NO_OFFSETS = (None, None), (0, 0), (-1, -1)  # data sets give the last two to an aspect that is not in the text


class TextColumns(NamedTuple):
    """The keys of an example that hold its texts, and whether it has an aspect."""

    texts: tuple[str, ...] = ("text",)
    has_aspect: bool = False

    @property
    def keys(self) -> tuple[str, ...]:
        """The keys that every example must have."""
        return (*self.texts, ASPECT) if self.has_aspect else self.texts

    def describe(self) -> str:
        """Return a phrase such as "the texts 'title' and 'body'" or "a text and an aspect"."""
        *others, last = map(repr, self.texts)
        texts = f"the texts {', '.join(others)} and {last}" if others else "a text"
        return f"{texts} and an aspect" if self.has_aspect else texts


ONE_TEXT = TextColumns()  # the columns of an ordinary example, which is not a TextRow
AspectPlace = tuple[int, int, int]  # the number of a field, and the start and end in it


class TextRow(dict[str, Any]):
    """An example's cells by their keys, with the `columns` that say which of them are its texts."""

    __slots__ = ("columns",)

    def __init__(self, cells: Mapping[str, Any], columns: TextColumns) -> None:
        """Copy the cells. Raise KeyError if one is missing, and CorpusError if the aspect's offsets do not fit."""
        dict.__init__(self, cells)
        self.columns = columns
        for key in columns.keys:
            if type(self[key]) is not str:
                self[key] = _as_text(key, self[key])
        if columns.has_aspect and (START in self or END in self):
            for key in START, END:
                if type(self.get(key)) is not int:
                    self[key] = _as_offset(key, self.get(key))
            if (place := self.aspect_place()) and not self[ASPECT].strip():
                field, start, end = place
                self[ASPECT] = self.texts[field][start:end]

    @property
    def texts(self) -> list[str]:
        """The text of each field."""
        return [self[key] for key in self.columns.texts]

    @property
    def joined_text(self) -> str:
        """The fields as one text."""
        keys = self.columns.texts
        return self[keys[0]] if len(keys) == 1 else FIELD_SEPARATOR.join(self.texts)

    @property
    def aspect(self) -> str:
        """The aspect's words, which are empty if there is none."""
        return self[ASPECT].strip() if self.columns.has_aspect else ""

    def field_spans(self) -> dict[str, tuple[int, int]]:
        """Return where each field starts and ends in `joined_text`, by its name. A lone text is not listed."""
        spans, start = {}, 0
        for key in self.columns.texts:
            spans[key] = start, start + len(self[key])
            start += len(self[key]) + len(FIELD_SEPARATOR)
        return spans if len(spans) > 1 else {}

    def aspect_place(self) -> AspectPlace | None:
        """Return the first field in which the offsets hold the aspect, or None if there are no offsets."""
        if not self.columns.has_aspect or (self.get(START), self.get(END)) in _NO_OFFSETS:
            return None
        aspect, start, end = self[ASPECT].strip(), self[START], self[END]
        start = end - len(aspect) if start is None else start
        end = start + len(aspect) if end is None else end
        for field, key in enumerate(self.columns.texts):
            text = self[key]
            if 0 <= start < end <= len(text) and (text[start:end] == aspect or _fits(text[start:end], aspect)):
                return field, start, end
        raise CorpusError(_misfit_message(self.texts, aspect, start, end))


def columns_of(examples: Sequence[object]) -> TextColumns:
    """Return the text columns of some examples. The first one decides."""
    return examples[0].columns if examples and isinstance(examples[0], TextRow) else ONE_TEXT


def _as_text(key: str, cell: object) -> str:
    if isinstance(cell, list | dict):
        raise CorpusError(f"'{key}' holds a {type(cell).__name__}, where one text is needed. Give a row for each.")
    if isinstance(cell, float) and cell.is_integer():  # as a data frame holds whole numbers beside missing ones
        return str(int(cell))
    return "" if cell is None else str(cell)


def _as_offset(key: str, cell: object) -> int | None:
    if cell is None or not (typed := str(cell).strip()):
        return None
    try:
        return int(typed.removesuffix(".0"))
    except ValueError:
        raise CorpusError(
            f"the aspect's '{key}' is {typed!r:.40}, which is not a whole number. "
            f"If that column does not hold offsets, rename it."
        ) from None


def _fits(found: str, aspect: str) -> bool:
    """Tell whether what offsets hold differs from the aspect at most in case and spacing. Anything fits a blank one."""
    return not aspect or "".join(found.casefold().split()) == "".join(aspect.casefold().split())


def _misfit_message(texts: list[str], aspect: str, start: int, end: int) -> str:
    text = next((text for text in texts if aspect in text), max(texts, key=len))
    if 0 <= start < end <= len(text):
        fault = f"they hold {text[start:end]!r:.40}"
    else:
        fault = f"the text has {len(text):,} characters"
    if aspect and aspect in text:
        fault += f", and the aspect is at {text.index(aspect)} to {text.index(aspect) + len(aspect)}"
    return (
        f"the offsets {start} to {end} do not fit the aspect {aspect!r:.40}: {fault}. "
        f"Offsets count characters from 0, and '{END}' is the one after the last. Correct them, or leave both blank."
    )
