"""What the caller, or a saved model, says about a file before it is read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict, cast

from maxent_nlp.text.text_rows import ASPECT, ONE_TEXT, TextColumns

Column = str | int  # a name, a number from 1, or a dotted path into JSON
Relabelling = Mapping[Any, object] | str  # {1: "neg", 3: None}, or "1=neg,3="


class SavedSchema(TypedDict, total=False):
    """The part of a schema that a model keeps, in terms that hold for other files like its corpus."""

    text: Column | list[Column]
    aspect: Column
    label: Column | list[Column]
    width: int  # the table's number of columns, if they are given by number
    separator: str
    sheet: str
    task: str
    label_separator: str
    relabel: dict[str, str]


@dataclass(frozen=True)
class ReadOptions:
    """What the caller knows about a file. `read_corpus` describes all the fields but the last three."""

    text: Column | Sequence[Column] | None = None
    aspect: Column | None = None
    label: Column | Sequence[Column] | None = None
    weight: Column | None = None
    encoding: str | None = None
    task: str | None = None
    target: str | None = None
    columns: Sequence[str] = ()
    fields: Sequence[str] = ()
    needs_aspect: bool | None = None
    label_separator: str | None = None
    known_labels: Collection[str] = ()
    separator: str | None = None
    sheet: str | int | None = None
    relabel: Relabelling | None = None
    remembered: SavedSchema = field(default_factory=lambda: SavedSchema())
    is_labelled: bool = True  # False for the input of `predict`
    input: str | None = None  # the --input of `predict`: "text", "tokens" or "conll"
    keeps_all_columns: bool = False  # so that they can be written out again

    def named_columns(self) -> list[str]:
        """Return every column that the caller or the model names, whatever its role."""
        saved = self.remembered
        choices = self.text, self.aspect, self.label, self.weight, *map(saved.get, ("text", "aspect", "label"))
        return [str(column) for choice in choices for column in as_columns(cast(Column | None, choice))]

    def needed_columns(self) -> TextColumns:
        """Return the texts that the model reads, and whether it reads an aspect."""
        texts = tuple(map(str, as_columns(self.remembered.get("text"))))
        return TextColumns(texts if len(texts) > 1 else ONE_TEXT.texts, has_aspect="aspect" in self.remembered)

    def are_mostly_known_labels(self, cells: Sequence[str]) -> bool:
        """Tell whether more than half of the cells are labels that the model knows."""
        return sum(cell in self.known_labels for cell in cells) > len(cells) / 2


def remembering(saved: SavedSchema, columns: TextColumns) -> SavedSchema:
    """Return what a model remembers of its file, with the texts and the aspect even if a script gave its examples."""
    saved = saved.copy()
    if len(columns.texts) == 1 and isinstance(saved.get("text"), list):  # a model of one text has read several as one
        del saved["text"]
    if columns.texts != ONE_TEXT.texts:
        saved.setdefault("text", list(columns.texts) if len(columns.texts) > 1 else columns.texts[0])
    if columns.has_aspect:
        saved.setdefault("aspect", ASPECT)
    else:
        saved.pop("aspect", None)
    return saved


def as_columns(choice: Column | Sequence[Column] | None) -> list[Column]:
    """Return a list of the columns that an option names: none, one or several."""
    if choice is None:
        return []
    return [choice] if isinstance(choice, str | int) else list(choice)
