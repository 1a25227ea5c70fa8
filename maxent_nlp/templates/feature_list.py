"""Reads the items under `features:` as templates that are not compiled yet.

YAML gives a meaning to many signs that expressions use. An expression that YAML has altered is refused, with a hint.
"""

import re
from typing import cast, get_type_hints

from maxent_nlp.templates import reading
from maxent_nlp.templates.document import Document, YamlNode
from maxent_nlp.templates.schema import Origin, Template
from maxent_nlp.templates.tokenizer import without_comment

_DERIVED_FIELDS = ("source", "values", "condition", "origin", "built_in")
# The keys that may stand beside `feature:`, each with its annotation.
FEATURE_OPTIONS = {key: hint for key, hint in get_type_hints(Template).items() if key not in _DERIVED_FIELDS}
# What YAML's double quotes make of escapes, such as \b, that mean something else in a regular expression.
_ESCAPED_CHARACTERS = "\b\0\x1b\x85\u2028\u2029"


def read_feature(document: Document, node: YamlNode) -> Template | None:
    """Read an expression, or a mapping with `feature:` and options. Return None if it has no usable expression."""
    options = {}
    if node.kind == "mapping" and not _is_expression_with_colon(node):
        keys = dict(reading.pairs(document, node, ["feature", *FEATURE_OPTIONS]))
        options = reading.options(document, keys, FEATURE_OPTIONS)
        if "feature" not in keys:
            document.report(node, "this entry has no 'feature:' key", "The expression goes under 'feature:'.")
            return None
        node = keys["feature"]
    source = _read_expression(document, node)
    if source is None:
        return None
    options.setdefault("name", source)
    return Template(source=source, values=(), condition=None, origin=_expression_origin(document, node), **options)


def _is_expression_with_colon(mapping: YamlNode) -> bool:
    """Tell whether a mapping is really an expression that YAML split at a colon, such as `word[i: i+3]`."""
    keys = [key.value for key, _ in cast(list[tuple[YamlNode, YamlNode]], mapping.value)]
    return len(keys) == 1 and isinstance(keys[0], str) and not re.fullmatch(r"[\w -]*", keys[0])


def _read_expression(document: Document, node: YamlNode) -> str | None:
    """Return an expression's text. If YAML has not read it as it was typed, report that and return None."""
    if not isinstance(node.value, str):
        document.report(node, f"YAML reads this expression as a {node.kind}", document.quoting_hint(node))
        return None
    source = reading.text(document, node)
    if source is None:
        return None
    typed = document.line(node.line)[node.column :]
    ends_at_hash = not node.style and typed.removeprefix(source).lstrip().startswith("#")
    if ends_at_hash and without_comment(typed) != source:  # the # stands inside one of the expression's strings
        document.report(node, "YAML cuts this expression at ' #', as a comment", document.quoting_hint(node))
        return None
    if node.style == '"' and any(character in node.value for character in _ESCAPED_CHARACTERS):
        hint = "Double each backslash, or use single quotes round the expression."
        document.report(node, "inside double quotes YAML reads a backslash as an escape", hint)
        return None
    return source


def _expression_origin(document: Document, node: YamlNode) -> Origin:
    """Return the place of an expression's first character. A node counts from 0, and the result from 1."""
    if node.style in ("|", ">"):  # a block begins on the line below its sign
        first_line = document.line(node.line + 1)
        indent = len(first_line) - len(first_line.lstrip())
        return Origin(document.file, line=node.line + 2, column=indent + 1)
    quote_width = 1 if node.style else 0
    return Origin(document.file, line=node.line + 1, column=node.column + quote_width + 1)
