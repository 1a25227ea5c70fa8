"""Finding the texts and the aspect among the keys of a script's examples, and checking that every example has them."""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType

from maxent_nlp.corpus.column_names import ANY_TEXT_NAME, ID_NAMES, is_name_of_a_field
from maxent_nlp.corpus.content import PHRASE_WORDS, is_prose, is_varied, mean_words
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.examples import Example
from maxent_nlp.text.text_rows import ASPECT, END, ONE_TEXT, START, TextColumns, TextRow, columns_of

_SAMPLE_ROWS = 200
_SENTENCE_WORDS = 4  # on average; a category has a shorter name


def find_text_columns(
    examples: Sequence[Example], other_uses: Collection[str] = (), needs_several: bool = False
) -> TextColumns:
    """Return the keys that hold running text, and whether there is an aspect. Ordinary examples give ONE_TEXT.

    `other_uses` are the keys that the templates read as columns. If they `needs_several` texts, any strings will do.
    """
    if not examples or not isinstance(examples[0], dict) or isinstance(examples[0], TextRow):
        return columns_of(examples)
    first = examples[0]
    if isinstance(first.get("word"), list):
        return ONE_TEXT
    sample = [row for row in examples[:: 1 + len(examples) // _SAMPLE_ROWS] if isinstance(row, dict)]
    columns = {
        key: cells
        for key in first
        if key not in (ASPECT, START, END) and key.casefold() not in ID_NAMES and (cells := _strings_in(sample, key))
    }
    has_text = "text" in columns
    texts = [
        key
        for key, cells in columns.items()
        if key == "text" or (key not in other_uses and _holds_texts(key, cells, columns.get("text")))
    ]
    if needs_several and len(texts) < 2:
        texts = list(columns)
    if ASPECT in first and texts:
        return TextColumns(tuple(texts), has_aspect=True)
    are_sentences = needs_several or has_text or any(_are_sentences(key, columns[key]) for key in texts)
    return TextColumns(tuple(texts)) if len(texts) > 1 and are_sentences else ONE_TEXT


def as_text_rows(
    examples: Sequence[Example], columns: TextColumns, other_names: Mapping[str, object] = MappingProxyType({})
) -> Sequence[Example]:
    """Return the examples as rows with these columns. `other_names` has another key that may stand for each.

    Where one text is expected, they stay as they are, and several texts are read as one.
    """
    if columns == ONE_TEXT:
        return examples
    return [
        example
        if isinstance(example, TextRow) and example.columns == columns
        else _as_text_row(example, number, columns, other_names)
        for number, example in enumerate(examples)
    ]


def _as_text_row(example: Example, number: int, columns: TextColumns, other_names: Mapping[str, object]) -> TextRow:
    """Convert one example, which messages call by `number`."""
    if not isinstance(example, dict):
        raise CorpusError(f"Example {number} is a lone text, where {columns.describe()} are needed. {_advice(columns)}")
    for key, name in other_names.items():
        if key not in example and name in example:
            example = example | {key: example[str(name)]}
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


def _holds_texts(key: str, cells: list[str], texts: list[str] | None) -> bool:
    """Tell texts from categories. Beside the key `text`, which holds `texts`, cells that repeat need a text's name."""
    if cells == texts:
        return False
    if _has_a_texts_name(key):
        return texts is not None or mean_words(cells) >= PHRASE_WORDS
    return is_prose(cells) and (is_varied(cells) or (texts is None and mean_words(cells) >= _SENTENCE_WORDS))


def _are_sentences(key: str, cells: list[str]) -> bool:
    """Tell whether cells are more than names and addresses, which a table of features may have too."""
    return _has_a_texts_name(key) or mean_words(cells) >= _SENTENCE_WORDS


def _has_a_texts_name(key: str) -> bool:
    return key.casefold() in ANY_TEXT_NAME or is_name_of_a_field(key)
