"""CRF++ template files, translated line by line into this language."""

import re

from maxent_nlp.templates.document import Document, Entry

_MACRO = re.compile(r"%x\[\s*([-+]?[0-9]{1,9})\s*,\s*([0-9]{1,3})\s*\]")
_TEMPLATE = re.compile(r"[UB](?:[0-9]*:?$|[^\s'\"]*?(?::\s*)?%x\[|[0-9]+:\S)")


def is_crfpp(first_line: str) -> bool:
    return _TEMPLATE.match(first_line) is not None


def translate(document: Document) -> list[Entry]:
    """`U05:%x[-1,0]/%x[0,1]` is `raw[i-1], col1[i]`; a `B` line adds the tag before, `y[i-1]`."""
    entries = []
    for number, typed in enumerate(document.lines):
        line = typed.strip()
        if not line or line.startswith("#"):
            continue
        if line[0] not in "UB" or "%" in _MACRO.sub("", line):
            hint = "A line is U or B, a name, a colon, and macros such as %x[-1,0]."
            document.report(Entry(typed, line=number), "not a CRF++ template", hint)
            continue
        values = ["y[i-1]"] if line[0] == "B" else []
        macros = [(int(row), int(column)) for row, column in _MACRO.findall(line)]
        values += [_value(row, column) for row, column in macros]
        values += _distances_beyond({row for row, _ in macros})
        entries.append(Entry(", ".join(values) or "True", line=number))
    return entries


def _value(row: int, column: int) -> str:
    name = f"col{column}" if column else "raw"  # CRF++ never folds case
    return f"{name}[i{row:+}]" if row else f"{name}[i]"


def _distances_beyond(rows: set[int]) -> list[str]:
    """CRF++ tells `_B-1` from `_B-2`, where both are BOS here. The number of tokens up to the edge does the same."""
    first, last, values = min(rows, default=0), max(rows, default=0), []
    if not rows.issuperset(range(first, 0)):
        values.append(f"len(word[i{first}:i])")
    if not rows.issuperset(range(1, last)):
        values.append(f"len(word[i:i+{last}])")
    return values
