"""What a script may pass as examples, labels or weights, and how that becomes plain checked lists.

Containers from pandas, polars and pyarrow are recognised by their methods, so none of those libraries is imported.
"""

import json
import math
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, cast

import numpy as np

from maxent_nlp.corpus.column_names import is_name_of_a_field
from maxent_nlp.corpus.content import mean_words
from maxent_nlp.corpus.types import MAX_TEXT_LENGTH, Corpus, Label
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.text.examples import Example
from maxent_nlp.text.text_rows import ASPECT, TextRow

# Arrays, columns and data frames are iterables too.
Texts = Corpus | Iterable[Example] | Iterable[Iterable[float]]
Labels = Iterable[Label] | Iterable[Iterable[Label]]
Weights = Iterable[float]
Labelled = Corpus | tuple[Texts, Labels] | tuple[Texts, Labels, Weights]

_MAX_NUMBER_COLUMNS = 500
_SAMPLE_ROWS = 100  # the rows that are searched for running text
_MIN_RUNNING_TEXT_CHARACTERS = 8
_MIN_RUNNING_TEXT_WORDS = 4
_LABEL_COLLECTIONS = list, tuple, set, frozenset, np.ndarray


def labelled(texts: Texts, labels: Labels | None, weights: Weights | None = None) -> Labelled:
    """Bundle a method's texts, labels and weights into one value. A Corpus without new weights stands for itself."""
    if isinstance(texts, Corpus) and weights is None:
        return texts
    return cast(Labelled, (texts, labels, weights))


def as_list(values: Any, what: str) -> list[Any]:
    """Convert a list, a generator, an array or a column to a list. A data frame gives a dict for each row.

    `what` names the values in messages, as in "The labels".
    """
    if type(values) is list:
        return values
    if hasattr(values, "tocsr"):
        raise CorpusError(f"{what} are a sparse matrix. Pass the texts themselves: this package finds the features.")
    dtype = getattr(values, "dtype", None)
    if field_names := getattr(dtype, "names", None):  # a structured array
        return [dict(zip(field_names, row, strict=True)) for row in values.tolist()]
    if hasattr(values, "to_dicts"):  # a polars frame
        return values.to_dicts()
    if hasattr(values, "to_dict") and hasattr(values, "columns"):  # a pandas frame
        return values.to_dict("records")
    for method in "tolist", "to_list", "to_pylist":
        if hasattr(values, method):
            converted = getattr(values, method)()
            if isinstance(converted, list):  # a numpy scalar has `tolist` too
                return converted
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise CorpusError(f"{what} must be a list or a column, not a single {type(values).__name__}.")
    return list(values)


def as_examples(values: object, has_tokens: bool = False) -> list[Example]:
    """Return the examples that a classifier reads: for each row a text, a list of tokens, or a dict of columns.

    An array of one column holds texts. Rows of numbers are a table with the columns x0, x1, …, unless they are
    lists of whole numbers and either differ in length or are known, by `has_tokens`, to be tokens.
    """
    rows = as_list(values, "The texts")
    if not rows or _is_record(rows[0]) or not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return as_sentences(rows)
    rows = [as_list(row, "A row") for row in rows]
    is_2d_array = len(getattr(values, "shape", ())) == 2
    if _is_table_of_numbers(rows, may_be_tokens=has_tokens and not is_2d_array):
        return _with_numbered_columns(rows)
    # A row of one cell is a text, unless it could be a list of one token.
    rows = [row[0] if len(row) == 1 and (is_2d_array or _has_several_words(row[0])) else row for row in rows]
    _refuse_rows_of_running_text(rows)
    return as_sentences(rows)


def as_sentences(values: object) -> list[Example]:
    """Return the examples that a tagger reads. Unlike `as_examples`, this takes every list for a list of tokens."""
    examples = as_list(values, "The texts")
    if _need_no_converting(examples):
        return examples
    examples = [_as_mapping(example) if _is_record(example) else example for example in examples]
    # In an NLTK featureset, `text` is a feature like any other: {"text": True} says that this word occurs.
    cells = [example["text"] for example in examples if isinstance(example, Mapping) and "text" in example]
    has_text = any(isinstance(cell, Iterable) for cell in cells) or all(map(_is_missing, cells))
    return [_as_example(example, number, has_text) for number, example in enumerate(examples)]


def parse_example(text: str, may_be_json: bool) -> Example:
    """Turn a typed text into an example. If it `may_be_json` and begins with a brace, it is an object of columns."""
    if not (may_be_json and text.lstrip().startswith("{")):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CorpusError(f"The text starts like a JSON object of columns, but is not one: {error}.") from None


def is_one_row(value: Any, keys: Iterable[str]) -> bool:
    """Tell whether a value is one example with some of these keys: a dict, a named tuple or a data frame's row."""
    if isinstance(value, Mapping):
        return True
    names = value.keys() if _is_series(value) else getattr(value, "_fields", ())
    return any(key in names for key in keys)


def _as_mapping(row: Any) -> Mapping[str, object]:
    """Return a data frame's row, or a named tuple, as a dict."""
    cells = row._asdict() if isinstance(row, tuple) else row.to_dict()  # type: ignore[attr-defined]
    return {name: cell for name, cell in cells.items() if name != "Index"}  # pandas adds that one


def _is_record(value: Any) -> bool:
    """Tell whether a value is a data frame's row: a pandas Series with named cells, or a named tuple with a text."""
    if isinstance(value, tuple):
        names = getattr(value, "_fields", ())
        has_texts_name = any(name in ("Index", "text", ASPECT) or is_name_of_a_field(name) for name in names)
        return has_texts_name or (bool(names) and any(map(_has_several_words, value)))
    return _is_series(value) and len(value) > 0 and isinstance(value.index[0], str)


def _is_series(value: Any) -> bool:
    return hasattr(value, "iloc") and value.ndim == 1


def column_names(examples: list[Example]) -> tuple[list[str], list[str]]:
    """Return the first example's columns with one value for the whole example, and those with one for each token."""
    row = examples[0] if examples and isinstance(examples[0], dict) else {}
    example_columns = [name for name, cell in row.items() if not isinstance(cell, list)]
    token_columns = [name for name, cell in row.items() if isinstance(cell, list)]
    return example_columns, token_columns


def as_labels(values: object, n_examples: int) -> list[Any]:
    """Return for each example its label, or its list of labels. A label is a string, a number or a boolean."""
    shape: tuple[int, ...] = getattr(values, "shape", ())
    if len(shape) == 2:
        if shape[1] != 1:
            raise CorpusError(
                f"The labels are a table of {shape[1]} columns. Give a label, or a list of them, per text."
            )
        values = np.asarray(values)[:, 0]
    labels = as_list(values, "The labels")
    if len(labels) != n_examples:
        raise CorpusError(f"There are {n_examples:,} examples but {len(labels):,} labels.")
    types = set(map(type, labels))
    if types == {int} or (types == {str} and all(label and label == label.strip() for label in set(labels))):
        return labels  # the usual case, which needs no converting
    return [
        [_as_label(item, n) for item in label] if isinstance(label, _LABEL_COLLECTIONS) else _as_label(label, n)
        for n, label in enumerate(labels)
    ]


def as_weights(values: object, n_examples: int, kind: str = "example") -> Floats:
    """Return checked weights, or ones if `values` is None. `kind` tells messages what the weights belong to."""
    if values is None:
        return np.ones(n_examples)
    try:
        weights = np.array(as_list(values, "The weights"), float)
    except (TypeError, ValueError) as error:
        raise CorpusError(f"The {kind} weights must be numbers: {error}") from None
    are_in_range = (np.isfinite(weights) & (weights >= 0)).all()
    are_all_zero = n_examples > 0 and not weights.any()
    if weights.shape != (n_examples,) or not are_in_range or are_all_zero:
        raise CorpusError(f"There must be {n_examples:,} {kind} weights: finite, 0 or more, and not all 0.")
    return weights


def _is_table_of_numbers(rows: list[list[object]], may_be_tokens: bool) -> bool:
    """Tell whether rows are a table with numbers in it, rather than lists of tokens."""
    types = set(map(type, chain.from_iterable(rows))) - {type(None)}
    has_fractions = any(issubclass(cell_type, float | np.floating) for cell_type in types)
    is_rectangular = len(set(map(len, rows))) == 1
    if not types or not all(issubclass(cell_type, int | float | np.number | np.bool_) for cell_type in types):
        # There may still be numbers beside categories, as a data frame's values give them.
        return is_rectangular and any(isinstance(cell, float) and not math.isnan(cell) for cell in rows[0])
    if has_fractions and not is_rectangular:
        raise CorpusError("The examples are rows of numbers that differ in length. Give each row the same columns.")
    return is_rectangular and (has_fractions or not may_be_tokens)


def _with_numbered_columns(rows: list[list[object]]) -> list[Example]:
    """Return each row as a dict with the keys x0, x1, …"""
    n_columns = len(rows[0])
    if n_columns > _MAX_NUMBER_COLUMNS:
        raise CorpusError(
            f"The examples are rows of {n_columns:,} numbers; the limit is {_MAX_NUMBER_COLUMNS}. "
            "If they are counts or vectors made from texts, pass the texts themselves."
        )
    names = [f"x{n}" for n in range(n_columns)]
    return [{name: _as_cell(cell) for name, cell in zip(names, row, strict=True)} for row in rows]


def _refuse_rows_of_running_text(rows: list[object]) -> None:
    """Refuse lists that would be read as tokens, if most of them look like a table's rows with a text in a cell."""
    sample = [row for row in rows[:_SAMPLE_ROWS] if isinstance(row, list) and row]
    n_with_text = sum(any(map(_is_running_text, row)) for row in sample)
    if n_with_text > len(sample) / 2:
        raise CorpusError(
            "Each example is a row of several cells, some of them running text, where tokens were expected. "
            'Give each as a dict, such as {"title": "…", "body": "…"}, or pass a data frame.'
        )


def _has_several_words(cell: object) -> bool:
    return isinstance(cell, str) and (" " in cell.strip() or _is_running_text(cell))


def _is_running_text(cell: object) -> bool:
    if not isinstance(cell, str) or len(cell) < _MIN_RUNNING_TEXT_CHARACTERS:
        return False
    return mean_words([cell]) >= _MIN_RUNNING_TEXT_WORDS


def _need_no_converting(examples: list[Any]) -> bool:
    """Tell whether the examples are all strings, all lists of strings or all dicts of lists, and none is too long."""
    types = set(map(type, examples))
    if types == {TextRow}:
        return True
    if types == {dict}:
        names = set(chain.from_iterable(examples))
        cells = chain.from_iterable(map(dict.values, examples))
        if set(map(type, names)) == {str} and _are_short_plain_cells(examples):
            return True
        if "text" in names or set(map(type, names)) != {str} or set(map(type, cells)) != {list}:
            return False
        return _need_no_converting([example.get("word", []) for example in examples])
    if types == {list}:
        types = set(map(type, chain.from_iterable(examples)))
    return types <= {str} and max(map(len, examples), default=0) <= MAX_TEXT_LENGTH


def _are_short_plain_cells(rows: list[dict[str, Any]]) -> bool:
    """Tell whether every cell is a string that is not too long, or a whole number that is not in place of a text."""
    cells = list(chain.from_iterable(map(dict.values, rows)))
    if not set(map(type, cells)) <= {str, int}:
        return False
    texts = [row[key] for key in ("text", "word") for row in rows if key in row]
    longest = max((len(cell) for cell in cells if type(cell) is str), default=0)
    return set(map(type, texts)) <= {str} and longest <= MAX_TEXT_LENGTH


def _as_example(example: object, number: int, has_text: bool = True) -> Example:
    """Convert and check one example, which messages call by `number`. A missing one becomes an empty text."""
    if isinstance(example, dict | Mapping):  # testing for dict first is faster
        return _as_row(example, number, has_text)
    if _is_missing(example):
        return ""
    if isinstance(example, bytes) or not isinstance(example, Iterable):
        raise CorpusError(
            f"Example {number} is {example!r:.40}. Give a string, a list of tokens, or a dict of columns."
        )
    content = str(example) if isinstance(example, str) else as_list(example, "Tokens")
    if len(content) > MAX_TEXT_LENGTH:
        raise CorpusError(f"Example {number} has a length of {len(content):,}; the limit is {MAX_TEXT_LENGTH:,}.")
    if isinstance(content, str) or set(map(type, content)) <= {str}:
        return content
    for token in content:
        if not isinstance(token, str | int | float):
            raise CorpusError(f"Example {number} has the token {token!r:.40}. Tokens are strings.")
    return list(map(str, content))


def _as_row(example: Mapping[object, object], number: int, has_text: bool) -> dict[str, object]:
    """Convert an example of named columns. Without `has_text`, a column called `text` is like any other."""
    row = {str(name): cell if type(cell) is list else _as_cell(cell) for name, cell in example.items()}
    content_columns = {"text", "word"} if has_text else {"word"}
    for name in content_columns & row.keys():
        content = row[name]
        if not isinstance(content, list | str | None):
            content = str(content)
        row[name] = _as_example(content, number)
    return row


def _as_cell(cell: object) -> object:
    """Return a table's cell as a plain Python value: None if it is missing, and a list if it is a collection."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    if _is_missing(cell):
        return None
    if isinstance(cell, Iterable) and not isinstance(cell, str | bytes | Mapping):
        return as_list(cell, "A column")
    return cell


def _as_label(label: object, number: int) -> Label:
    """Convert and check a label of the example with this number."""
    if isinstance(label, np.generic):
        label = label.item()
    if _is_missing(label) or not isinstance(label, str | int | float) or not str(label).strip():
        raise CorpusError(f"Example {number} has the label {label!r:.40}. A label is a string or a number.")
    return str.strip(label) if isinstance(label, str) else label  # str.strip also makes a subclass a plain str


def _is_missing(value: object) -> bool:
    """Tell whether a value is None, NaN or pandas' NA."""
    return value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ == "NAType"
