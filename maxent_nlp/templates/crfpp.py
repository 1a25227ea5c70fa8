"""Translates CRF++ template files into the template language, line by line."""

import re

from maxent_nlp.templates.document import Document, YamlNode

_MACRO = re.compile(r"%x\[\s*([-+]?[0-9]{1,9})\s*,\s*([0-9]{1,3})\s*\]")  # %x[offset from the token, column]
_TEMPLATE_LINE = re.compile(r"[UB](?:[0-9]*:?$|[^\s'\"]*?(?::\s*)?%x\[|[0-9]+:\S)")


def is_crfpp(first_line: str) -> bool:
    """Tell whether a file is a CRF++ template file, given its first line that is not blank or a comment."""
    return _TEMPLATE_LINE.match(first_line) is not None


def translate(document: Document) -> list[YamlNode]:
    """Return an expression for each template line. For example, `U05:%x[-1,0]/%x[0,1]` becomes `raw[i-1], col1[i]`."""
    expressions = []
    for number, typed in enumerate(document.lines):
        line = typed.strip()
        if not line or line.startswith("#"):
            continue
        if line[0] not in "UB" or "%" in _MACRO.sub("", line):
            hint = "A line is U or B, a name, a colon, and macros such as %x[-1,0]."
            document.report(YamlNode(typed, line=number), "not a CRF++ template", hint)
            continue
        expressions.append(YamlNode(_translate_line(line), line=number))
    return expressions


def _translate_line(line: str) -> str:
    values = ["y[i-1]"] if line[0] == "B" else []  # a bigram template also sees the tag before
    macros = [(int(offset), int(column)) for offset, column in _MACRO.findall(line)]
    values += [_translate_macro(offset, column) for offset, column in macros]
    values += _distances_to_edges({offset for offset, _ in macros})
    return ", ".join(values) or "True"


def _translate_macro(offset: int, column: int) -> str:
    name = f"col{column}" if column else "raw"  # CRF++ never folds case
    return f"{name}[i{offset:+}]" if offset else f"{name}[i]"


def _distances_to_edges(offsets: set[int]) -> list[str]:
    """Return further values that say how far beyond the sentence a macro reaches.

    CRF++ tells `_B-1` from `_B-2`, and here both are BOS. The number of tokens up to the edge tells them apart too.
    It is not needed if the template reads all the tokens in between.
    """
    first = min(offsets, default=0)
    last = max(offsets, default=0)
    values = []
    if not offsets.issuperset(range(first, 0)):
        values.append(f"len(word[i{first}:i])")
    if not offsets.issuperset(range(1, last)):
        values.append(f"len(word[i:i+{last}])")
    return values
