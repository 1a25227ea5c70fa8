"""Finding the texts and the aspect among the keys of a script's examples, and checking that every example has them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from types import MappingProxyType

from maxent_nlp.corpus.column_names import (
    ANY_TEXT_NAME,
    ASPECT_NAMES,
    ID_NAMES,
    is_label_name,
    is_name_of_a_field,
    is_text_name,
)
from maxent_nlp.corpus.content import PHRASE_WORDS, is_prose, is_varied, mean_words
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.examples import Example
from maxent_nlp.text.text_rows import ASPECT, END, ONE_TEXT, START, TextColumns, TextRow, columns_of

_SAMPLE_ROWS = 200
_RUNNING_TEXT_WORDS = 4  # on average; a table of features may have names and addresses with fewer


def find_text_columns(
    examples: Sequence[Example], excluded: Collection[str] = (), needs_several: bool = False
) -> TextColumns:
    """Return the keys that hold running text, and whether there is an aspect. Ordinary examples give ONE_TEXT.

    The `excluded` keys are neither. If the templates `needs_several` texts, short strings will do too.
    """
    if not examples or not isinstance(examples[0], dict) or isinstance(examples[0], TextRow):
        return columns_of(examples)
    if isinstance(examples[0].get("word"), list):
        return ONE_TEXT
    sample = [row for row in examples[:: 1 + len(examples) // _SAMPLE_ROWS] if isinstance(row, dict)]
    counts = Counter(chain.from_iterable(sample))
    keys = [key for key, count in counts.items() if 2 * count >= len(sample) and (key == "text" or key not in excluded)]
    columns = {key: cells for key in keys if _may_name_a_text(key) and (cells := _strings_in(sample, key))}
    texts = [key for key, cells in columns.items() if key == "text" or _holds_texts(key, cells, columns.get("text"))]
    if needs_several and len(texts) < 2:
        texts = list(columns)
    if texts and ASPECT not in excluded and not ASPECT_NAMES.isdisjoint(keys):
        return TextColumns(tuple(texts), has_aspect=True)
    are_sentences = needs_several or "text" in columns or any(_are_sentences(key, columns[key]) for key in texts)
    return TextColumns(tuple(texts)) if len(texts) > 1 and are_sentences else ONE_TEXT


def as_text_rows(
    examples: Sequence[Example], columns: TextColumns, other_names: Mapping[str, object] = MappingProxyType({})
) -> Sequence[Example]:
    """Return the examples as rows with these columns. `other_names` has another key that may stand for each.

    Where one text is expected, they stay plain examples, and several texts are read as one.
    """
    if columns == ONE_TEXT:
        name = other_names.get("text")
        if not (examples and type(examples[0]) is dict and name in examples[0] and "text" not in examples[0]):
            return examples
        return [row | {"text": row.get(str(name))} if isinstance(row, dict) else row for row in examples]
    return [
        example
        if isinstance(example, TextRow) and example.columns == columns
        else _as_text_row(example, number, columns, other_names)
        for number, example in enumerate(examples)
    ]


def _as_text_row(example: Example, number: int, columns: TextColumns, other_names: Mapping[str, object]) -> TextRow:
    """Convert one example, which messages call by `number`."""
    if not isinstance(example, dict):
        kind = "a lone text" if isinstance(example, str) else "a list"
        raise CorpusError(f"Example {number} is {kind}, where {columns.describe()} are needed. {_advice(columns)}")
    for key in columns.keys:
        if key not in example:
            usual_names = sorted(ASPECT_NAMES) if key == ASPECT else ["text"] if len(columns.texts) == 1 else []
            found = [name for name in (other_names.get(key), *usual_names) if name in example]
            example = example | {key: example[str(found[0])]} if found else example
    try:
        return TextRow(example, columns)
    except KeyError as error:
        raise CorpusError(
            f"Example {number} has no key {error}; its keys are: {', '.join(example):.200}. {_advice(columns)}"
        ) from None
    except CorpusError as error:
        raise CorpusError(f"Example {number}: {error}") from None


def _advice(columns: TextColumns) -> str:
    cells = ", ".join(f'"{key}": "…"' for key in columns.keys)
    return f"Give each as {{{cells}}}. A value may be empty."


def _strings_in(rows: list[dict[str, object]], key: str) -> list[str]:
    """Return a key's strings that are not blank, or none if many of its values are of other types."""
    cells = [cell for row in rows if (cell := row.get(key)) not in (None, "")]
    strings = [cell for cell in cells if isinstance(cell, str)]
    return strings if 2 * len(strings) > len(cells) else []


def _may_name_a_text(key: str) -> bool:
    """Tell whether a key has no other role. One such as `label_text` would give the answer away."""
    return key not in (*ASPECT_NAMES, START, END) and key.casefold() not in ID_NAMES and not is_label_name(key)


def _holds_texts(key: str, cells: list[str], texts: list[str] | None) -> bool:
    """Tell texts from categories. Beside the key `text`, which holds `texts`, cells that repeat need a field's name."""
    if cells == texts:
        return False
    if is_name_of_a_field(key):
        return True
    return is_prose(cells) and (is_varied(cells) or (texts is None and _are_sentences(key, cells)))


def _are_sentences(key: str, cells: list[str]) -> bool:
    has_a_texts_name = key.casefold() in ANY_TEXT_NAME or is_name_of_a_field(key) or is_text_name(key)
    return mean_words(cells) >= (PHRASE_WORDS if has_a_texts_name else _RUNNING_TEXT_WORDS)
