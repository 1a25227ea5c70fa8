"""The arguments of the `embedding(…)` calls in templates."""

from collections.abc import Sequence
from typing import NamedTuple

from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import EMBEDDING_SUBJECTS, Template


class Call(NamedTuple):
    """The arguments of one `embedding(…)`."""

    subject: str  # "word", or one of EMBEDDING_SUBJECTS
    depth: float  # the share of the encoder's layers
    position: int = 0  # of the word; for a tagger, its offset from i


def parse_calls(templates: Sequence[Template]) -> list[list[Call]]:
    """Return the calls of each embedding template."""
    return [list(map(_parse_call, template.values)) for template in templates]


def _parse_call(value: tree.Node) -> Call:
    match value:
        case tree.Call("embedding", (tree.Token(_, position), tree.Number(depth))) if 0 < depth <= 1:
            return Call("word", depth, position.offset)
        case tree.Call("embedding", (tree.Field(name), tree.Number(depth))) if 0 < depth <= 1:
            if name in EMBEDDING_SUBJECTS:
                return Call(name, depth)
    raise ValueError(f"not an embedding: {value}")
