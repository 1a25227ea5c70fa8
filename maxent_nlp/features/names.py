"""A readable name for each column. No two columns of a spec share one."""

from maxent_nlp.features.extractor import BIAS, FeatureBlock
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.templates import tree
from maxent_nlp.templates.render import quote, to_source
from maxent_nlp.text.strings import Beyond


def column_name(spec: FeatureSpec, column: int, previous: int = -1, before_previous: int = -1) -> str:
    """A rule's name, or a family's values, as in `word[i]='not', word[i+1]='good'`, after its name if it has one.

    A family's name stands for its `if` and for `ngrams(…)`, as in `words: ['not', 'good']`.
    A tagger's earlier tags are filled in when their numbers are given; the number of labels stands for BOS.
    """
    block = spec.block_of(column)
    template = block.template
    if not template.is_family:
        is_taken = template is not BIAS and template.name == BIAS.name
        name = f"{template.name}: {template.source}" if is_taken else template.name
    else:
        name = _combination(spec, block, spec.values_of(column), (-1, previous, before_previous))
        if template.name != template.source:
            name = f"{template.name}: {name}"
        elif template.condition is not None:
            name += f" if {to_source(template.condition)}"
    if block.mask is not None and sum(other.template is template for other in spec.blocks) > 1:
        name += f" [when {to_source(block.condition or tree.Truth(True))}]"  # a different test for different labels
    return name


def _combination(
    spec: FeatureSpec, block: FeatureBlock, values: tuple[str | Beyond, ...], tags: tuple[int, ...]
) -> str:
    pairs, remaining = [], iter(values)
    for node in block.template.values:
        source = to_source(node)
        if isinstance(node, tree.Label):
            number, labels = tags[node.back], spec.config.labels
            pairs.append(
                source if number < 0 else f"{source}={quote(labels[number]) if number < len(labels) else 'BOS'}"
            )
        elif not isinstance(node, tree.Ngrams):
            pairs.append(_pair(spec, node, next(remaining)))
        else:
            gram = quote("".join(map(str, values))) if node.name == "char" else f"[{', '.join(map(_literal, values))}]"
            pairs.append(f"{source}={gram}" if block.template.name == block.template.source else gram)
    return ", ".join(pairs)


def _pair(spec: FeatureSpec, node: tree.Node, value: str | Beyond) -> str:
    source = to_source(node)
    if not isinstance(node, tree.Token | tree.Slice | tree.Field | tree.Call):
        source = f"({source})"
    is_bare = isinstance(value, str) and spec.extractor.operands.kind_of(node) in ("truth", "number")
    return f"{source}={value if is_bare else _literal(value)}"


def _literal(value: str | Beyond) -> str:
    return value.name if isinstance(value, Beyond) else quote(value)
