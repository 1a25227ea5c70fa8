"""Whatever a script passes as examples, labels or weights, as plain checked lists."""

import math
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from maxent_nlp.corpus.content import mean_words
from maxent_nlp.corpus.types import MAX_TEXT_LENGTH
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime.arrays import Array, Floats
from maxent_nlp.text.examples import Example

MOST_NUMBER_COLUMNS = 500
_COLLECTIONS = list, tuple, set, frozenset, np.ndarray


def as_list(values: Any, what: str) -> list[Any]:
    """A list, generator, array, pandas or polars column; a data frame gives a dict for each row."""
    if type(values) is list:
        return values
    if hasattr(values, "tocsr"):
        raise CorpusError(f"{what} are a sparse matrix. Pass the texts themselves: this package finds the features.")
    if names := getattr(getattr(values, "dtype", None), "names", None):
        return [dict(zip(names, row, strict=True)) for row in values.tolist()]
    if hasattr(values, "to_dicts"):
        return values.to_dicts()
    if hasattr(values, "to_dict") and hasattr(values, "columns"):
        return values.to_dict("records")
    for method in "tolist", "to_list", "to_pylist":
        if hasattr(values, method) and isinstance(result := getattr(values, method)(), list):
            return result
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise CorpusError(f"{what} must be a list or a column, not a single {type(values).__name__}.")
    return list(values)


def as_examples(values: Any, has_tokens: bool = False) -> list[Example]:
    """What a classifier reads: for each row a text, a list of tokens, or a dict of columns.

    An array of one column holds texts. Rows of numbers are a table with the columns x0, x1, …, unless they are
    lists of whole numbers and either differ in length or are known, by `has_tokens`, to be tokens.
    """
    rows, shape = as_list(values, "The texts"), getattr(values, "shape", ())
    if not rows or type(rows[0]) is str or isinstance(rows[0], Mapping):
        return as_sentences(rows)
    if all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        rows = [as_list(row, "A row") for row in rows]
        if _are_numbers(rows, may_be_tokens=has_tokens and len(shape) != 2):
            return _numbered_columns(rows)
        rows = [row[0] if len(row) == 1 and (len(shape) == 2 or _has_several_words(row[0])) else row for row in rows]
        sample = [row for row in rows[:100] if isinstance(row, list) and row]
        if sum(any(map(_is_running_text, row)) for row in sample) > len(sample) / 2:
            raise CorpusError(
                "Each example is a row of several cells, some of them running text, where tokens were expected. "
                "Pass the column of texts alone, or join the columns into one text."
            )
    return as_sentences(rows)


def as_sentences(values: Any) -> list[Example]:
    """What a tagger reads. A list is always a list of tokens."""
    examples = as_list(values, "The texts")
    if _are_plain(examples):
        return examples
    # In an NLTK featureset, `text` is a feature like any other: {"text": True} says that this word occurs.
    cells = [example["text"] for example in examples if isinstance(example, Mapping) and "text" in example]
    is_text = any(isinstance(cell, Iterable) for cell in cells) or all(map(_is_missing, cells))
    return [_example(example, n, is_text) for n, example in enumerate(examples)]


def _are_numbers(rows: list[list[Any]], may_be_tokens: bool) -> bool:
    kinds = {*map(type, chain.from_iterable(rows))} - {type(None)}
    has_fractions = any(issubclass(kind, float | np.floating) for kind in kinds)
    is_even = len({*map(len, rows)}) == 1
    if not kinds or not all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
        # Numbers beside categories, as a data frame's values give them.
        return is_even and any(isinstance(cell, float) and not math.isnan(cell) for cell in rows[0])
    if has_fractions and not is_even:
        raise CorpusError("The examples are rows of numbers that differ in length. Give each row the same columns.")
    return is_even and (has_fractions or not may_be_tokens)


def _numbered_columns(rows: list[list[Any]]) -> list[Example]:
    if len(rows[0]) > MOST_NUMBER_COLUMNS:
        raise CorpusError(
            f"The examples are rows of {len(rows[0]):,} numbers; the limit is {MOST_NUMBER_COLUMNS}. "
            "If they are counts or vectors made from texts, pass the texts themselves."
        )
    names = [f"x{n}" for n in range(len(rows[0]))]
    return [{name: _cell(cell) for name, cell in zip(names, row, strict=True)} for row in rows]


def _has_several_words(cell: Any) -> bool:
    return isinstance(cell, str) and (" " in cell.strip() or _is_running_text(cell))


def _is_running_text(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) > 7 and mean_words([cell]) >= 4


def _are_plain(examples: list[Any]) -> bool:
    """Whether all are strings, or lists of them, or dicts of lists, that need no converting."""
    kinds = {*map(type, examples)}
    if kinds == {dict}:
        names, cells = {*chain.from_iterable(examples)}, chain.from_iterable(map(dict.values, examples))
        if "text" in names or {*map(type, names)} != {str} or {*map(type, cells)} != {list}:
            return False
        return _are_plain([example.get("word", []) for example in examples])
    has_strings = kinds <= {str} or (kinds == {list} and {*map(type, chain.from_iterable(examples))} <= {str})
    return has_strings and max(map(len, examples), default=0) <= MAX_TEXT_LENGTH


def _example(example: Any, number: int, has_text: bool = True) -> Example:
    if isinstance(example, dict | Mapping):
        row = {str(name): cell if type(cell) is list else _cell(cell) for name, cell in example.items()}
        for name in ({"text", "word"} if has_text else {"word"}) & row.keys():
            row[name] = _example(row[name] if isinstance(row[name], list | str | None) else str(row[name]), number)
        return row
    if _is_missing(example):
        return ""
    if isinstance(example, bytes) or not isinstance(example, Iterable):
        raise CorpusError(
            f"Example {number} is {example!r:.40}. Give a string, a list of tokens, or a dict of columns."
        )
    content = str(example) if isinstance(example, str) else as_list(example, "Tokens")
    if len(content) > MAX_TEXT_LENGTH:
        raise CorpusError(f"Example {number} has a length of {len(content):,}; the limit is {MAX_TEXT_LENGTH:,}.")
    if isinstance(content, list) and not {*map(type, content)} <= {str}:
        if wrong := [token for token in content if not isinstance(token, str | int | float)]:
            raise CorpusError(f"Example {number} has the token {wrong[0]!r:.40}. Tokens are strings.")
        return [*map(str, content)]
    return content


def _cell(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if _is_missing(cell):
        return None
    return (
        as_list(cell, "A column")
        if isinstance(cell, Iterable) and not isinstance(cell, str | bytes | Mapping)
        else cell
    )


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ == "NAType"


def column_names(examples: list[Example]) -> tuple[list[str], list[str]]:
    """The first example's whole-example columns, and its columns with a value for each token."""
    row = examples[0] if examples and isinstance(examples[0], dict) else {}
    return [n for n in row if not isinstance(row[n], list)], [n for n in row if isinstance(row[n], list)]


def as_labels(values: Any, n_examples: int) -> list[Any]:
    """Strings, numbers or booleans, or a list of them for each example."""
    shape: Any = getattr(values, "shape", ())
    if len(shape) == 2 and shape[1] != 1:
        raise CorpusError(f"The labels are a table of {shape[1]} columns. Give a label, or a list of them, per text.")
    labels = as_list(np.asarray(values)[:, 0] if len(shape) == 2 else values, "The labels")
    if len(labels) != n_examples:
        raise CorpusError(f"There are {n_examples:,} examples but {len(labels):,} labels.")
    kinds = {*map(type, labels)}
    if kinds == {int} or (kinds == {str} and all(label and label == label.strip() for label in set(labels))):
        return labels
    return [
        [_label(one, n) for one in label] if isinstance(label, _COLLECTIONS) else _label(label, n)
        for n, label in enumerate(labels)
    ]


def _label(label: Any, number: int) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    if _is_missing(label) or not isinstance(label, str | int | float) or not str(label).strip():
        raise CorpusError(f"Example {number} has the label {label!r:.40}. A label is a string or a number.")
    return str.strip(label) if isinstance(label, str) else label


def sorted_classes(labels: Iterable[Any]) -> list[Any]:
    """The distinct labels, in the order that numpy and scikit-learn give them."""
    distinct = set(labels)
    if len({isinstance(label, str) for label in distinct}) > 1:
        text, number = (next(c for c in distinct if isinstance(c, str) == is_text) for is_text in (True, False))
        raise CorpusError(f"The labels mix strings and numbers, such as {text!r} and {number!r}. Use one kind.")
    return sorted(distinct)


def class_array(classes: list[Any]) -> Array:
    """Strings stay Python's own."""
    return np.array(classes, object if isinstance(classes[0], str) else None)


def as_weights(values: Any, n_examples: int, kind: str = "example") -> Floats:
    if values is None:
        return np.ones(n_examples)
    try:
        weights = np.array(as_list(values, "The weights"), float)
    except (TypeError, ValueError) as error:
        raise CorpusError(f"The {kind} weights must be numbers: {error}") from None
    if (
        weights.shape != (n_examples,)
        or not (np.isfinite(weights) & (weights >= 0)).all()
        or (n_examples and not weights.any())
    ):
        raise CorpusError(f"There must be {n_examples:,} {kind} weights: finite, 0 or more, and not all 0.")
    return weights
