"""The templates to use when the caller names none."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from maxent_nlp.corpus.column_names import ID_NAMES
from maxent_nlp.corpus.content import is_varied, mean_words
from maxent_nlp.corpus.types import Label
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.model.splitter import is_character_level
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.templates import tree
from maxent_nlp.templates.render import to_source
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.text.examples import Example, content_of, is_feature_row
from maxent_nlp.text.span_tags import marks_spans
from maxent_nlp.text.values import read_number

_BUCKETS = 8
_WORDS_IN_RUNNING_TEXT = 4  # on average; a category has a shorter name
_NAME_THE_TEXT = "Pass the column of texts alone, or call it 'text'."
_LEAST_NUMERIC_SHARE = 0.9  # of a column's filled cells; the rest are such as `n/a`


def default_templates(
    examples: Sequence[Example], classes: Sequence[Label] = (), tagging: bool = False
) -> TemplateFile:
    """A preset for texts or sentences. For rows with no text, templates made to suit their columns.

    A table gets templates for each column. Feature dicts, whose keys vary or whose values include booleans, get one
    family over their `name=value` pairs, and templates for the numbers that all of them hold.
    """
    from maxent_nlp.templates.loader import from_mapping, load_templates

    if tagging and is_character_level(Counter(chain.from_iterable(map(content_of, examples[:1000])))):
        return load_templates("characters")
    if tagging:
        return load_templates("chunk" if marks_spans(classes) else "pos")
    if not any(map(is_feature_row, examples)):
        return load_templates("default")
    if not all(map(is_feature_row, examples)):
        if lacking := [n for n, example in enumerate(examples) if example and is_feature_row(example)]:
            raise CorpusError(
                f"Example {lacking[0]} has no 'text', and others have. Give each a text or, if these are feature "
                "dicts, use another name for that key."
            )
        return load_templates("default")
    rows: Sequence[Any] = examples
    if not any(rows):
        raise CorpusError("The examples have no text and no columns.")
    shared = set(rows[0]).intersection(*rows) - {"text"}
    columns = {name: [row[name] for row in rows] for name in sorted(shared)}
    kinds = {name: set(map(type, cells)) for name, cells in columns.items()}
    is_table = max(map(len, rows)) == len(shared) and not any(kind & {bool, list} for kind in kinds.values())
    templates = [
        template
        for name, cells in columns.items()
        if (is_table or kinds[name] <= {int, float}) and not _is_id(name, cells)
        for template in _column_templates(name, cells)
    ]
    file = from_mapping({"segmenter": "whitespace", "features": [{"name": "pair", "feature": "raw[i]"}]})
    if is_table:
        file = replace(file, templates=(), settings=replace(file.settings, segmenter="char"))
    return replace(file, templates=(*file.templates, *templates), is_automatic=True)


def measured_on(file: TemplateFile, training: Sequence[Any]) -> TemplateFile:
    """Default templates, in the same order, with their bucket bounds and spreads taken from these examples alone."""
    templates = list(file.templates)
    for at, template in enumerate(file.templates):
        match template.values:
            case (tree.Call(name="bucket", arguments=(tree.Call(arguments=(tree.Field(name=name),)), _)),):
                if not template.built_in:
                    numbers = _numbers(_filled(row.get(name) for row in training))
                    templates[at : at + 2] = _number_templates(name, numbers)
    return replace(file, templates=tuple(templates))


def require_text(examples: Sequence[Example], file: TemplateFile) -> None:
    """Refuse a table with no text where the templates read only words: every row would get the base rates."""
    if not (examples and isinstance(row := examples[0], dict) and row and is_feature_row(row)):
        return
    takes_features = file.settings.segmenter == "whitespace"
    if not takes_features and not file.fields() and any(template.is_family for template in file.templates):
        raise CorpusError(f"The templates read a text, and the columns are {', '.join(row):.200}. {_NAME_THE_TEXT}")


def name_unread_columns(examples: Sequence[Example], file: TemplateFile) -> None:
    """Warn of columns that a script passes beside the text, and no template reads."""
    if examples and isinstance(row := examples[0], dict) and isinstance(text := row.get("text"), str):
        read = file.fields()
        if unread := [name for name, cell in row.items() if name not in read and cell != text]:
            warn(f"These columns are ignored, since no template reads them: {', '.join(unread):.200}.")


def _is_id(name: str, cells: list[Any]) -> bool:
    """In a corpus sorted by label, a row's number would give its label away."""
    return name.casefold() in ID_NAMES and len(set(map(str, cells))) == len(cells)


def _column_templates(name: str, cells: list[Any]) -> Iterator[Template]:
    """Built as trees, since a column's name need not be one that the language can spell."""
    texts = _filled(cells)
    numbers = _numbers(texts)
    if len(numbers) < _LEAST_NUMERIC_SHARE * len(texts) or len(np.unique(numbers)) < 2:
        if is_varied(texts) and mean_words(texts) >= _WORDS_IN_RUNNING_TEXT:
            raise CorpusError(f"The column '{name}' holds running text, not categories. {_NAME_THE_TEXT}")
        yield _template(tree.Field(name))
        return
    yield from _number_templates(name, numbers)


def _filled(cells: Iterable[Any]) -> list[str]:
    return [text for text in map(str, cells) if text not in ("", "None")]


def _numbers(texts: list[str]) -> Floats:
    by_text = {text: read_number(text) for text in set(texts)}
    numbers = np.array([by_text[text] for text in texts])
    return numbers[~np.isnan(numbers)]


def _number_templates(name: str, numbers: Floats) -> tuple[Template, Template]:
    """Buckets follow a bend in the column's effect. The number itself gets a prior that ignores its unit."""
    distinct, clipped = np.unique(numbers), np.clip(numbers, -1e100, 1e100)
    if len(distinct) < 2:  # the column varies only among the held-out rows
        edges, spread = distinct if len(distinct) else np.zeros(1), np.abs(clipped).max(initial=0) or 1
    else:
        edges = np.unique(np.quantile(numbers, np.arange(1, _BUCKETS) / _BUCKETS, method="higher"))
        edges, spread = edges[edges > distinct[0]] if edges[-1] > distinct[0] else distinct[1:2], clipped.std()
    number = tree.Call("number", (tree.Field(name),))
    bounds = tree.Items(tuple(tree.Number(edge, f"{edge:.15g}") for edge in edges.tolist()))
    strength = max(float(spread), 1e-100) ** -2
    return _template(tree.Call("bucket", (number, bounds))), _template(number, value="real", strength=strength)


def _template(node: tree.Node, **settings: Any) -> Template:
    return Template(to_source(node), to_source(node), (node,), None, **settings)
