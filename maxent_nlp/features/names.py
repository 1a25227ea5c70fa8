"""A readable name for each column. No two columns of a spec share one."""

from collections.abc import Sequence

from maxent_nlp.features.extractor import BIAS
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.templates import tree
from maxent_nlp.templates.render import quote, to_source
from maxent_nlp.templates.schema import Template
from maxent_nlp.text.strings import TextEdge

_ANY_TAG = -1


def column_name(spec: FeatureSpec, column: int, previous: int = _ANY_TAG, before_previous: int = _ANY_TAG) -> str:
    """Return a rule's name, or a family's values, as in `word[i]='not', word[i+1]='good'`.

    If a family has a name, that comes first and stands for its `if` and for `ngrams(…)`: `words: ['not', 'good']`.
    A tagger's earlier tags are filled in when their numbers are given; the number of labels stands for BOS.
    """
    block = spec.block_of(column)
    template = block.template
    if template.is_family:
        name = _family_column_name(spec, template, spec.values_of(column), tags=(_ANY_TAG, previous, before_previous))
    elif template is not BIAS and template.name == BIAS.name:  # a rule of the user's that is called "bias"
        name = f"{template.name}: {template.source}"
    else:
        name = template.name
    if block.mask is not None and sum(other.template is template for other in spec.blocks) > 1:
        name += f" [when {to_source(block.condition or tree.Truth(True))}]"  # a different test for different labels
    return name


def _family_column_name(
    spec: FeatureSpec, template: Template, values: Sequence[str | TextEdge], tags: tuple[int, int, int]
) -> str:
    """Name one combination of a family's values. `tags` has the numbers of y, y[i-1] and y[i-2]."""
    is_named = template.name != template.source
    parts = []
    remaining_values = iter(values)
    for node in template.values:
        if isinstance(node, tree.Label):
            parts.append(_format_tag(node, tags[node.back], spec.config.labels))
        elif isinstance(node, tree.Ngrams):
            ngram = _format_ngram(node, values)
            parts.append(ngram if is_named else f"{to_source(node)}={ngram}")
        else:
            parts.append(_format_value(spec, node, next(remaining_values)))
    combination = ", ".join(parts)
    if is_named:
        return f"{template.name}: {combination}"
    if template.condition is not None:
        return f"{combination} if {to_source(template.condition)}"
    return combination


def _format_tag(node: tree.Label, tag: int, labels: Sequence[str]) -> str:
    if tag < 0:
        return to_source(node)
    value = quote(labels[tag]) if tag < len(labels) else "BOS"
    return f"{to_source(node)}={value}"


def _format_ngram(node: tree.Ngrams, values: Sequence[str | TextEdge]) -> str:
    if node.name == "char":
        return quote("".join(map(str, values)))
    return f"[{', '.join(map(_format_literal, values))}]"


def _format_value(spec: FeatureSpec, node: tree.Node, value: str | TextEdge) -> str:
    """Return `expression=value`. Truths and numbers get no quotes."""
    source = to_source(node)
    if not isinstance(node, tree.Token | tree.Slice | tree.Field | tree.Call):
        source = f"({source})"
    is_unquoted = isinstance(value, str) and spec.extractor.operands.kind_of(node) in ("truth", "number")
    return f"{source}={value if is_unquoted else _format_literal(value)}"


def _format_literal(value: str | TextEdge) -> str:
    return value.name if isinstance(value, TextEdge) else quote(value)
