"""Settles which columns of some examples are their texts, and checks that these suit the templates."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.text_keys import as_text_rows, find_text_columns
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.text.text_rows import ASPECT, TextColumns, columns_of
from maxent_nlp.text.values import ASPECT_VALUES, FIELD_VALUES, ROW_VALUES, TOKEN_VALUES


def with_text_rows(data: Dataset, file: TemplateFile | None) -> Dataset:
    """Return a classifier's data with its examples as `find_text_rows` gives them. A file's are settled already."""
    if data.kind == "tagging" or data.origin.columns:
        return data
    return replace(data, examples=find_text_rows(data.examples, file))


def find_text_rows(examples: Sequence[Example], file: TemplateFile | None) -> Sequence[Example]:
    """Return a script's examples as TextRows if they have several texts or an aspect, and else as they are."""
    if file is None:
        columns = find_text_columns(examples)
    elif values_read(file, FIELD_VALUES):
        columns = find_text_columns(examples, needs_several=True)
    else:
        columns = find_text_columns(examples, other_uses=file.fields())
    return as_text_rows(examples, columns) if columns != columns_of(examples) else examples


def reads_columns(file: TemplateFile) -> bool:
    """Tell whether the templates need more of an example than one text."""
    return bool(file.fields() or file.columns or values_read(file, ROW_VALUES))


def values_read(file: TemplateFile, values: Collection[str], token_columns: Collection[str] = ()) -> list[str]:
    """Return those of the built-in `values` that the templates read. A column or an attribute may have the name too."""
    nodes = (node for template in file.templates for node in template.nodes())
    names = {node.name for node in nodes if isinstance(node, tree.Token | tree.Slice | tree.Ngrams)}
    names -= {*token_columns, *file.columns, *TOKEN_VALUES}
    return [name for name in values if name in names]


def warn_of_unread_aspect(examples: Sequence[Example], file: TemplateFile) -> None:
    """Warn if the examples have an aspect and no template reads it, so that a text's aspects all get one label."""
    is_read = ASPECT in file.fields() or values_read(file, ASPECT_VALUES) or file.embeddings
    if columns_of(examples).has_aspect and not is_read:
        warn("These templates do not read the aspect. Use -t aspect, or begin your own file with `extends: aspect`.")


def require_text_columns(
    file: TemplateFile, columns: TextColumns, token_columns: Collection[str], tagging: bool
) -> None:
    """Refuse templates that read other fields, or an aspect, if the examples have none."""
    of_fields, of_aspect = (values_read(file, values, token_columns) for values in (FIELD_VALUES, ASPECT_VALUES))
    if tagging and (of_fields or of_aspect):
        raise CorpusError(f"The templates read {(of_fields + of_aspect)[0]}[i], which a tagger does not have.")
    if of_fields and len(columns.texts) < 2:
        raise CorpusError(
            f"The templates read {of_fields[0]}[i], which needs several texts, and these examples have one. "
            'Name each column with --text, or give an example as {"title": "…", "body": "…"}.'
        )
    if of_aspect and not columns.has_aspect:
        raise CorpusError(
            f"The templates read {of_aspect[0]}[i], which needs an aspect, and these examples have none. "
            'Name it with --aspect, or give an example as {"text": "…", "aspect": "…"}.'
        )
