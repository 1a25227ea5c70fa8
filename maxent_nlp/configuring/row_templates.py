"""Matches templates with examples that have several texts or an aspect: which keys those are, and whether they suit."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.text_keys import as_text_rows, find_text_columns
from maxent_nlp.errors import CorpusError, TemplateError, did_you_mean, warn
from maxent_nlp.templates import tree
from maxent_nlp.templates.messages import fault_message, join_names
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.text.text_rows import ASPECT, TextColumns, columns_of
from maxent_nlp.text.values import ASPECT_VALUES, FIELD_VALUES, ROW_VALUES


def with_text_rows(data: Dataset, file: TemplateFile | None) -> Dataset:
    """Return a classifier's data with its examples as `find_text_rows` gives them. A file's are settled already."""
    if data.kind == "tagging" or data.origin.columns or data.has_tokens:
        return data
    return replace(data, examples=find_text_rows(data.examples, file, _keys_of_labels(data)))


def find_text_rows(
    examples: Sequence[Example], file: TemplateFile | None, excluded: Collection[str] = ()
) -> Sequence[Example]:
    """Return a script's examples as TextRows if they have several texts or an aspect, and else as they are.

    A key that the templates read only as a column stays a column.
    """
    needs_several = file is not None and bool(file.values_read(FIELD_VALUES))
    if file is not None:
        as_columns = {*([] if needs_several else file.fields()), ASPECT}
        excluded = {*excluded, *(as_columns - {ASPECT} if file.places_aspect else as_columns)}
    columns = find_text_columns(examples, excluded, needs_several)
    return as_text_rows(examples, columns) if columns != columns_of(examples) else examples


def reads_columns(file: TemplateFile) -> bool:
    """Tell whether the templates need more of an example than one text."""
    return bool(file.fields() or file.columns or file.values_read(ROW_VALUES))


def columns_read(file: TemplateFile, examples: Sequence[Example]) -> TextColumns:
    """Return the columns that a model of these examples will need. It does not need an aspect that it never reads."""
    columns = columns_of(examples)
    reads_aspect = file.places_aspect or ASPECT in file.fields()
    return columns._replace(has_aspect=columns.has_aspect and reads_aspect)


def warn_of_unread_aspect(examples: Sequence[Example], file: TemplateFile) -> None:
    """Warn if the examples have an aspect and no template reads it, so that a text's aspects all get one label."""
    if columns_read(file, examples) != columns_of(examples):
        warn("These templates do not read the aspect. Use -t aspect, or begin your own file with `extends: aspect`.")


def require_text_columns(
    file: TemplateFile, columns: TextColumns, token_columns: Collection[str], tagging: bool
) -> None:
    """Refuse templates that read other fields, or an aspect, if the examples have none."""
    of_fields, of_aspect = (
        [name for name in file.values_read(values) if name not in token_columns]
        for values in (FIELD_VALUES, ASPECT_VALUES)
    )
    if tagging and (of_fields or of_aspect):
        raise CorpusError(f"The templates read {(of_fields + of_aspect)[0]}[i], which a tagger does not have.")
    if of_fields and len(columns.texts) < 2:
        raise CorpusError(
            f"The templates read {of_fields[0]}[i], which needs several texts, and these examples have one. "
            'Name each column with --text or, in Python, give each as {"title": "…", "body": "…"}.'
        )
    if of_aspect and not columns.has_aspect:
        raise CorpusError(
            f"The templates read {of_aspect[0]}[i], which needs an aspect, and these examples have none. "
            'Name its column with --aspect or, in Python, give each as {"text": "…", "aspect": "…"}.'
        )
    if "field" in of_fields:
        for template in file.templates:
            _check_field_names(template, columns.texts)


def _check_field_names(template: Template, names: Sequence[str]) -> None:
    """Refuse a test of `field` against a name that no field has, since it would never hold."""
    for test in template.nodes():
        if not isinstance(test, tree.Compare | tree.In):
            continue
        value, other = tree.children(test)
        if isinstance(value, tree.Token | tree.Slice) and value.name == "field":
            for literal in other.items if isinstance(other, tree.Items) else [other]:
                if isinstance(literal, tree.Text) and literal.value not in names:
                    hint = f"{did_you_mean(literal.value, names)} The fields are: {join_names(list(names))}.".strip()
                    raise TemplateError(fault_message(template, literal, f"no field is '{literal.value}'", hint))


def _keys_of_labels(data: Dataset) -> list[str]:
    """Return the keys whose cells are the labels themselves, as when a script passes a whole data frame."""
    first = data.examples[0]
    if not isinstance(first, dict) or not data.classes:
        return []
    labels = data.labels()
    return [
        key
        for key in first
        if all(
            isinstance(row, dict) and row.get(key) == label for row, label in zip(data.examples, labels, strict=True)
        )
    ]
