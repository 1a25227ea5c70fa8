"""Refuses a regular expression that does not compile, or whose compiling would take too long."""

import math
import re

from maxent_nlp.templates.limits import MAX_REGEX_REPEATS
from maxent_nlp.templates.messages import ExpressionError
from maxent_nlp.templates.tree import Text

_REPEAT = re.compile(r"(\)?)(?:\{([0-9]+)[,}]|\+)")
_VERBOSE_FLAG = re.compile(r"\(\?\w*x")


def check_pattern(pattern: Text) -> None:
    import regex

    if "#" in pattern.value and _VERBOSE_FLAG.search(pattern.value):  # a comment could hide a repeat from the count
        raise ExpressionError(pattern.span, "a verbose pattern cannot hold '#'", r"Write \x23 to match the sign.")
    if _unrolled_size(pattern.value) > MAX_REGEX_REPEATS:
        cause = f"the repeats in this pattern multiply to more than {MAX_REGEX_REPEATS:,}"
        raise ExpressionError(pattern.span, cause, "Use smaller counts, or *.")
    try:
        regex.compile(pattern.value)
    except Exception as error:  # besides regex.error, odd patterns raise KeyError, OverflowError and RecursionError
        raise ExpressionError(pattern.span, f"this is not a regular expression: {error}") from None


def _unrolled_size(pattern: str) -> int:
    """An upper bound: `regex` copies a repeat's body once per required match, and any group may hold the others."""
    groups, atoms = [], [1]
    for group, count in _REPEAT.findall("".join(pattern.split())):
        copies = int(count.lstrip("0")[:9] or 0) + 1 if count else 2
        if group:
            groups.append(copies)
        else:
            atoms.append(copies)
    return math.prod(groups) * sum(atoms)
