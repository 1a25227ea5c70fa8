"""Templates that read a pretrained encoder's vectors. They stand apart from the sparse ones."""

from dataclasses import replace

from maxent_nlp.templates.messages import ExpressionError
from maxent_nlp.templates.parser import Name
from maxent_nlp.templates.schema import Template
from maxent_nlp.templates.tree import Call, Field, Node, Number, Token, walk

_EXAMPLES = "For example: embedding(text), embedding(word[0]), or embedding(word[i], 0.5) for the middle layer."


def has_embedding(nodes: tuple[Node | None, ...]) -> bool:
    return any(isinstance(node, Call) and node.name == "embedding" for root in nodes if root for node in walk(root))


def compile_embeddings(template: Template, parsed: tuple[Node, ...], condition: Node | None) -> Template:
    """Each value becomes embedding(text or a word, depth). Together they are one block of real features."""
    whole = 0, len(template.source)
    plain = Template(template.name, template.source, (), None, origin=template.origin, built_in=template.built_in)
    if condition is not None or template != plain:
        raise ExpressionError(
            whole, "embedding(…) takes no 'if', and no key but 'name'", "Its weight is chosen on held-out data."
        )
    return replace(template, values=tuple(map(_checked, parsed)))


def _checked(node: Node) -> Call:
    if not (isinstance(node, Call) and node.name == "embedding" and 1 <= len(node.arguments) <= 2):
        raise ExpressionError(node.span, "embedding(…) stands alone, or beside other embeddings", _EXAMPLES)
    subject, depth = (*node.arguments, Number(1.0, "1"))[:2]
    if isinstance(subject, Name) and subject.name == "text":
        subject = Field("text", span=subject.span)
    elif not (isinstance(subject, Token) and subject.name == "word"):
        raise ExpressionError(subject.span, "embedding(…) takes `text`, or one word", _EXAMPLES)
    if not (isinstance(depth, Number) and 0 < depth.value <= 1):
        raise ExpressionError(depth.span, "the depth is a share of the layers, above 0 and up to 1", _EXAMPLES)
    return replace(node, arguments=(subject, depth))
