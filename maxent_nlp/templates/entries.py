"""The entries under `features:` as templates not yet compiled, refusing any that YAML has altered."""

import re
from typing import cast, get_type_hints

from maxent_nlp.templates import reading
from maxent_nlp.templates.document import Document, Entry
from maxent_nlp.templates.schema import Origin, Template
from maxent_nlp.templates.tokenizer import without_comment

_DERIVED = ("source", "values", "condition", "origin", "built_in")
OPTIONS = {key: kind for key, kind in get_type_hints(Template).items() if key not in _DERIVED}
# Escapes of YAML's double quotes that mean something else in a regular expression.
_ESCAPED = "\b\0\x1b\x85\u2028\u2029"


def read_feature(document: Document, entry: Entry) -> Template | None:
    options = {}
    if entry.kind == "mapping" and not _split_at_colon(entry):
        keys = dict(reading.pairs(document, entry, ["feature", *OPTIONS]))
        options = reading.typed_values(document, keys, OPTIONS)
        if "feature" not in keys:
            document.report(entry, "this entry has no 'feature:' key", "The expression goes under 'feature:'.")
            return None
        entry = keys["feature"]
    if (source := _expression(document, entry)) is None:
        return None
    return Template(
        **{"name": source, **options}, source=source, values=(), condition=None, origin=_origin(document, entry)
    )


def _split_at_colon(entry: Entry) -> bool:
    """Whether the mapping is an expression such as `word[i: i+3]`."""
    keys = [key.value for key, _ in cast(list[tuple[Entry, Entry]], entry.value)]
    return len(keys) == 1 and isinstance(keys[0], str) and not re.fullmatch(r"[\w -]*", keys[0])


def _expression(document: Document, entry: Entry) -> str | None:
    if not isinstance(entry.value, str):
        document.report(entry, f"YAML reads this expression as a {entry.kind}", document.quoting_hint(entry))
        return None
    if (source := reading.text(document, entry)) is None:
        return None
    typed = document.line(entry.line)[entry.column :]
    if not entry.style and typed.removeprefix(source).lstrip().startswith("#") and without_comment(typed) != source:
        document.report(entry, "YAML cuts this expression at ' #', as a comment", document.quoting_hint(entry))
    elif entry.style == '"' and any(character in entry.value for character in _ESCAPED):
        hint = "Double each backslash, or use single quotes round the expression."
        document.report(entry, "inside double quotes YAML reads a backslash as an escape", hint)
    else:
        return source
    return None


def _origin(document: Document, entry: Entry) -> Origin:
    if entry.style in ("|", ">"):
        first = document.line(entry.line + 1)
        return Origin(document.file, entry.line + 2, len(first) - len(first.lstrip()) + 1)
    return Origin(document.file, entry.line + 1, entry.column + 1 + bool(entry.style))
