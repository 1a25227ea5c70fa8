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
        values += [_value(int(row), int(column)) for row, column in _MACRO.findall(line)]
        entries.append(Entry(", ".join(values) or "True", line=number))
    return entries


def _value(row: int, column: int) -> str:
    name = f"col{column}" if column else "raw"  # CRF++ never folds case
    return f"{name}[i{row:+}]" if row else f"{name}[i]"
