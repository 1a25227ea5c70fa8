"""Where a checked tree names labels, and when two spellings are one label."""

import re

from maxent_nlp.templates.tree import Label, Node, walk


def names_label(node: Node) -> bool:
    return Label in map(type, walk(node))


def same_label(a: str, b: str) -> bool:
    """Labels are text, but the sign of a number may be typed in several ways: −1 is -1, and +1 is 1."""
    return _canonical(a) == _canonical(b)


def _canonical(label: str) -> str:
    signed = re.fullmatch(r"([-−–－+＋])([0-9]*\.?[0-9]+)", label)
    return ("" if signed[1] in "+＋" else "-") + signed[2] if signed else label
