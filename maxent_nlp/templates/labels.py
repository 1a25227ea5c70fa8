"""Where a checked tree names labels."""

from maxent_nlp.templates.tree import Label, Node, walk


def names_label(node: Node) -> bool:
    return Label in map(type, walk(node))
