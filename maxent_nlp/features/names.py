"""A readable name for each column. No two columns of a spec share one."""

from maxent_nlp.features.extractor import BIAS, Block
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.templates import tree
from maxent_nlp.templates.render import quote, to_source
from maxent_nlp.text.strings import Beyond


def column_name(spec: FeatureSpec, column: int) -> str:
    """A rule's name, or a family's values, as in `word[i]='not', word[i+1]='good'`, after its name if it has one."""
    block = spec.block_of(column)
    template = block.template
    if block.family is None:
        is_taken = template is not BIAS and template.name == BIAS.name
        name = f"{template.name}: {template.source}" if is_taken else template.name
    else:
        name = _combination(spec, block, spec.values_of(column))
        if template.condition is not None:
            name += f" if {to_source(template.condition)}"
        if template.name != template.source:
            name = f"{template.name}: {name}"
    if block.mask is not None and sum(other.template is template for other in spec.blocks) > 1:
        name += f" [when {to_source(block.condition or tree.Truth(True))}]"  # a different test for different labels
    return name


def _combination(spec: FeatureSpec, block: Block, values: tuple[str | Beyond, ...]) -> str:
    assert block.family is not None
    first = block.family.values[0]
    if isinstance(first, tree.Ngrams):
        is_text = first.name == "char"
        shown = quote("".join(map(str, values))) if is_text else f"[{', '.join(map(_literal, values))}]"
        pairs = [f"{to_source(first)}={shown}"]
    else:
        pairs = [_pair(spec, node, value) for node, value in zip(block.family.values, values, strict=True)]
    labels = [to_source(node) for node in block.template.values if isinstance(node, tree.Label)]
    return ", ".join(pairs + labels)


def _pair(spec: FeatureSpec, node: tree.Node, value: str | Beyond) -> str:
    source = to_source(node)
    if not isinstance(node, tree.Token | tree.Slice | tree.Field | tree.Call):
        source = f"({source})"
    is_bare = isinstance(value, str) and spec.extractor.expressions.kind(node) in ("truth", "number")
    return f"{source}={value if is_bare else _literal(value)}"


def _literal(value: str | Beyond) -> str:
    return value.name if isinstance(value, Beyond) else quote(value)
