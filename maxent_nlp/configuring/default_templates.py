"""Chooses the templates to use when the caller names none, and checks that templates suit a table's columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from maxent_nlp.corpus.column_names import ASPECT_NAMES, ID_NAMES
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
from maxent_nlp.text.text_rows import END, ONE_TEXT, START, TextRow, columns_of
from maxent_nlp.text.values import read_number

_SAMPLE_SENTENCES = 1_000  # enough to tell whether a corpus's tokens are characters
_N_BUCKETS = 8
_MIN_WORDS_IN_RUNNING_TEXT = 4  # on average; a category has a shorter name
_MIN_WORDS_IN_REPEATED_TEXT = 9  # a text is repeated for each of its aspects
_MIN_NUMERIC_SHARE = 0.9  # of a numeric column's filled cells; the rest are such as `n/a`
# These keep a spread's square, and its inverse, within the range of a float.
_MAX_MAGNITUDE = 1e100
_MIN_SPREAD = 1e-100
_TEXT_COLUMN_HINT = "Pass the column of texts alone, or call it 'text'. For several texts, use the templates 'fields'."


def default_templates(
    examples: Sequence[Example], classes: Sequence[Label] = (), tagging: bool = False
) -> TemplateFile:
    """Return a preset for texts or sentences. For rows with no text, build templates that suit their columns."""
    from maxent_nlp.templates.loader import load_templates

    if tagging:
        return load_templates(_tagging_preset(examples, classes))
    if (columns := columns_of(examples)) != ONE_TEXT:
        return load_templates("aspect" if columns.has_aspect else "fields")
    if not any(map(is_feature_row, examples)):
        return load_templates("default")
    if all(map(is_feature_row, examples)):
        return _templates_for_rows([row for row in examples if isinstance(row, dict)])
    for number, example in enumerate(examples):
        if example and is_feature_row(example):
            raise CorpusError(
                f"Example {number} has no 'text', and others have. Give each a text or, if these are feature "
                "dicts, use another name for that key."
            )
    return load_templates("default")


def refit_numeric_templates(file: TemplateFile, training: Sequence[Example]) -> TemplateFile:
    """Return default templates, in the same order, with bucket bounds and spreads measured on these examples alone."""
    templates = list(file.templates)
    for index, template in enumerate(file.templates):
        match template.values:
            case (tree.Call("bucket", (tree.Call(_, (tree.Field(name),)), _)),) if not template.built_in:
                cells = [row.get(name) for row in training if isinstance(row, dict)]
                # The buckets are the first of the column's two templates.
                templates[index : index + 2] = _numeric_templates(name, _numbers_in(_filled_cells(cells)))
    return replace(file, templates=tuple(templates))


def require_text(examples: Sequence[Example], file: TemplateFile) -> None:
    """Refuse a table with no text if the templates read only words, since every row would get the base rates."""
    row = examples[0] if examples else None
    if not (isinstance(row, dict) and row and is_feature_row(row)):
        return
    reads_feature_pairs = file.settings.segmenter == "whitespace"
    if not reads_feature_pairs and not file.fields() and any(template.is_family for template in file.templates):
        raise CorpusError(f"The templates read a text, and the columns are {', '.join(row):.200}. {_TEXT_COLUMN_HINT}")


def warn_of_unread_columns(examples: Sequence[Example], file: TemplateFile) -> None:
    """Warn of columns that a script passes beside the text, and that no template reads."""
    row = examples[0] if examples else None
    if not (isinstance(row, TextRow) or (isinstance(row, dict) and isinstance(row.get("text"), str))):
        return
    columns = columns_of(examples)
    read = {*file.fields(), *columns.keys, *((START, END, *ASPECT_NAMES) if columns.has_aspect else ())}
    texts = [row[key] for key in columns.texts]
    if unread := [name for name, cell in row.items() if name not in read and cell not in texts]:
        warn(f"These columns are ignored, since no template reads them: {', '.join(unread):.200}.")


def _tagging_preset(sentences: Sequence[Example], tags: Sequence[Label]) -> str:
    tokens = chain.from_iterable(content_of(sentence) for sentence in sentences[:_SAMPLE_SENTENCES])
    if is_character_level(Counter(tokens)):
        return "characters"
    return "chunk" if marks_spans(tags) else "pos"


def _templates_for_rows(rows: Sequence[Mapping[str, object]]) -> TemplateFile:
    """Build templates for examples that have columns and no text.

    A table gets templates for each column. Rows whose keys vary, or whose values include booleans or lists, are feature
    dicts. They get one family over their `name=value` pairs, and templates for the numbers that all of them hold.
    """
    from maxent_nlp.templates.loader import from_mapping

    if not any(rows):
        raise CorpusError("The examples have no text and no columns.")
    shared_names = set(rows[0]).intersection(*rows) - {"text"}
    columns = {name: [row[name] for row in rows] for name in sorted(shared_names)}
    cell_types: dict[str, set[type]] = {name: set(map(type, cells)) for name, cells in columns.items()}
    have_same_keys = max(map(len, rows)) == len(shared_names)
    is_table = have_same_keys and not any(types & {bool, list} for types in cell_types.values())
    templates: list[Template] = []
    for name, cells in columns.items():
        is_numeric = cell_types[name] <= {int, float}
        if (is_table or is_numeric) and not _is_id_column(name, cells):
            templates += _column_templates(name, cells)
    file = from_mapping({"segmenter": "whitespace", "features": [{"name": "pair", "feature": "raw[i]"}]})
    if is_table:
        file = replace(file, templates=(), settings=replace(file.settings, segmenter="char"))
    return replace(file, templates=(*file.templates, *templates), is_automatic=True)


def _is_id_column(name: str, cells: Sequence[object]) -> bool:
    """Tell whether a column identifies the rows. In a corpus sorted by label, a row's number gives its label away."""
    return name.casefold() in ID_NAMES and len(set(map(str, cells))) == len(cells)


def _column_templates(name: str, cells: Sequence[object]) -> tuple[Template, ...]:
    """Return the templates for a column of numbers or of categories."""
    texts = _filled_cells(cells)
    numbers = _numbers_in(texts)
    if len(numbers) >= _MIN_NUMERIC_SHARE * len(texts) and len(np.unique(numbers)) >= 2:
        return _numeric_templates(name, numbers)
    if mean_words(texts) >= (_MIN_WORDS_IN_RUNNING_TEXT if is_varied(texts) else _MIN_WORDS_IN_REPEATED_TEXT):
        raise CorpusError(f"The column '{name}' holds running text, not categories. {_TEXT_COLUMN_HINT}")
    return (_template_of(tree.Field(name)),)


def _filled_cells(cells: Iterable[object]) -> list[str]:
    """Return the text of each cell that is not empty or None."""
    return [text for text in map(str, cells) if text not in ("", "None")]


def _numbers_in(texts: list[str]) -> Floats:
    """Return the value of each text that is a number."""
    by_text = {text: read_number(text) for text in set(texts)}
    numbers = np.array([by_text[text] for text in texts])
    return numbers[~np.isnan(numbers)]


def _numeric_templates(name: str, numbers: Floats) -> tuple[Template, Template]:
    """Return the two templates for a numeric column: its buckets, and the number itself.

    The buckets can follow a bend in the column's effect. The number's prior variance is scaled by 1 / spread², so that
    the column's unit makes no difference.
    """
    edges, spread = _bucket_edges_and_spread(numbers)
    number = tree.Call("number", (tree.Field(name),))
    bounds = tree.Items(tuple(tree.Number(edge, f"{edge:.15g}") for edge in edges.tolist()))
    buckets = _template_of(tree.Call("bucket", (number, bounds)))
    real_value = replace(_template_of(number), value="real", strength=max(spread, _MIN_SPREAD) ** -2)
    return buckets, real_value


def _bucket_edges_and_spread(numbers: Floats) -> tuple[Floats, float]:
    """Return the edges of buckets that hold about equally many of the numbers, and their standard deviation."""
    distinct = np.unique(numbers)
    clipped = np.clip(numbers, -_MAX_MAGNITUDE, _MAX_MAGNITUDE)
    if len(distinct) < 2:  # the column varies only among the held-out rows, so its size stands in for its spread
        edges = distinct if len(distinct) else np.zeros(1)
        return edges, float(np.abs(clipped).max(initial=0) or 1)
    quantiles = np.unique(np.quantile(numbers, np.arange(1, _N_BUCKETS) / _N_BUCKETS, method="higher"))
    edges = quantiles[quantiles > distinct[0]]  # an edge at the least value would have nothing below it
    if not len(edges):
        edges = distinct[1:2]
    return edges, float(clipped.std())


def _template_of(value: tree.Node) -> Template:
    """Return a template with this one value. It is built from a tree, since not every column's name can be parsed."""
    source = to_source(value)
    return Template(name=source, source=source, values=(value,), condition=None)
