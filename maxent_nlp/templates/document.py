"""Reads YAML, or Python data, into nodes that know their place in the file.

Scalars stay text, because in a word list `no` and `1.10` are words.
"""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from maxent_nlp.errors import TemplateError
from maxent_nlp.templates.limits import MAX_FAULTS_SHOWN, MAX_FILE_LENGTH, MAX_YAML_DEPTH, MAX_YAML_VALUES
from maxent_nlp.templates.messages import point_at, raise_together
from maxent_nlp.templates.render import yaml_quote
from maxent_nlp.templates.schema import Origin
from maxent_nlp.templates.tokenizer import without_comment

if TYPE_CHECKING:
    import yaml

# A line `- expression` or `feature: expression`. The group is the expression.
_EXPRESSION_LINE = re.compile(r"\s*(?:(?:-\s+)?feature:\s+|-\s+(?!\w+:\s))(\S.*)")


@dataclass(slots=True)
class YamlNode:
    """A scalar, a list or a mapping of a document. Lines and columns count from 0."""

    value: "str | list[YamlNode] | list[tuple[YamlNode, YamlNode]]"
    kind: Literal["scalar", "list", "mapping"] = "scalar"
    line: int = 0
    column: int = 0
    style: str = ""  # a scalar's quote, or its block sign (| or >); empty for a plain scalar
    has_tag: bool = False  # YAML took a leading `!` for a tag
    n_values: int = 1  # this node and all those inside it, with aliases expanded
    n_characters: int = 0  # in all its scalars, with aliases expanded


@dataclass
class Document:
    """One file's lines, and the faults found in it. Python data has no lines."""

    file: str
    lines: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # the files that were read because it names them

    def message(self, node: YamlNode, cause: str, hint: str = "") -> str:
        """Return the message for a fault at a node."""
        if not self.lines:
            heading = f"{self.file}: {cause}"
            return f"{heading}\n{hint.strip()}" if hint else heading
        if node.kind != "scalar":
            width = 1
        elif node.style:
            width = len(node.value) + 2  # with its quotes
        else:
            width = len(node.value)
        line_start = Origin(self.file, line=node.line + 1, column=1)
        return point_at(line_start, self.line(node.line), (node.column, node.column + width), cause, hint)

    def report(self, node: YamlNode, cause: str, hint: str = "") -> None:
        """Record a fault, to be raised later with the others. If there are too many to show, raise them now."""
        self.faults.append(self.message(node, cause, hint))
        if len(self.faults) > MAX_FAULTS_SHOWN:
            raise_together(self.faults)

    def line(self, number: int) -> str:
        """Return a line by its number from 0, or an empty string if there is no such line."""
        return self.lines[number] if 0 <= number < len(self.lines) else ""

    def quoting_hint(self, node: YamlNode) -> str:
        """Return a hint that shows the line from the node on, quoted so that YAML reads it as it was typed."""
        typed = without_comment(self.line(node.line)[node.column :])
        return f"Put it in quotes: {yaml_quote(typed)}" if typed else ""


def read_yaml(document: Document, text: str) -> YamlNode:
    """Return the root node of a YAML text.

    The nodes are built from the parser's events, since PyYAML's C composer overflows the stack on deep nesting.
    """
    import yaml

    events = yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    try:
        roots = [root for root in _compose(document, events) if root.value]
    except yaml.MarkedYAMLError as error:
        raise TemplateError(_syntax_error_message(document, error)) from None
    if len(roots) > 1:
        raise TemplateError(document.message(roots[1], "a second YAML document begins here", "Remove the '---'."))
    return roots[0] if roots else YamlNode([], "mapping")


def read_data(data: object) -> YamlNode:
    """Return Python lists, mappings and scalars as the nodes that their YAML would give."""
    n_values = 0

    def convert(value: object, depth: int) -> YamlNode:
        nonlocal n_values
        n_values += 1
        if depth > MAX_YAML_DEPTH or n_values > MAX_YAML_VALUES:
            raise TemplateError(f"templates are limited to {MAX_YAML_DEPTH} levels and {MAX_YAML_VALUES:,} values")
        if type(value) is str:
            return YamlNode(value)
        if value is None:
            return YamlNode("")
        if isinstance(value, Mapping):
            pairs = [(convert(key, depth + 1), convert(member, depth + 1)) for key, member in value.items()]
            return YamlNode(pairs, "mapping")
        if isinstance(value, set | frozenset):
            value = sorted(value, key=str)
        if isinstance(value, list | tuple):
            return YamlNode([convert(member, depth + 1) for member in value], "list")
        if isinstance(value, str | int | float | os.PathLike) or hasattr(value, "__float__"):
            return YamlNode(str(value))
        raise TemplateError(f"templates are made of mappings, lists, text and numbers, not {type(value).__name__}")

    return convert(data, depth=0)


def _compose(document: Document, events: "Iterator[yaml.Event]") -> list[YamlNode]:
    """Build the root node of each YAML document from the parser's events, within the limits on depth and size."""
    import yaml

    roots: list[YamlNode] = []
    # Each list or mapping that has not ended yet, with its members so far and its anchor.
    stack: list[tuple[YamlNode, list[YamlNode], str | None]] = [(YamlNode([], "list"), roots, None)]
    anchors: dict[str | None, YamlNode] = {}
    n_values = n_characters = 0
    for event in events:
        assert event.start_mark is not None
        line, column = event.start_mark.line, event.start_mark.column
        if isinstance(event, yaml.ScalarEvent):
            node = YamlNode(event.value, "scalar", line, column, style=event.style or "", n_characters=len(event.value))
            node.has_tag = event.tag not in (None, "tag:yaml.org,2002:str")
            anchors[event.anchor] = node
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                place = YamlNode("*", line=line, column=column)
                raise TemplateError(document.message(place, "YAML reads '*' as an alias", "Put the text in quotes."))
            node = anchors[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            node = YamlNode([], "list" if isinstance(event, yaml.SequenceStartEvent) else "mapping", line, column)
            if len(stack) > MAX_YAML_DEPTH:
                raise TemplateError(document.message(node, f"nested more than {MAX_YAML_DEPTH} levels deep"))
            stack.append((node, [], event.anchor))
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            node, members, anchor = stack.pop()
            _set_members(node, members)
            anchors[anchor] = node
            # The members are counted already, and the whole node is counted below.
            n_values -= node.n_values - 1
            n_characters -= node.n_characters
        else:
            continue
        _, siblings, _ = stack[-1]
        siblings.append(node)
        n_values += node.n_values
        n_characters += node.n_characters
        if n_values > MAX_YAML_VALUES or n_characters > MAX_FILE_LENGTH:
            cause = f"with its aliases the file exceeds {MAX_YAML_VALUES:,} values or {MAX_FILE_LENGTH:,} characters"
            raise TemplateError(document.message(YamlNode("", line=line, column=column), cause))
    return roots


def _set_members(node: YamlNode, members: list[YamlNode]) -> None:
    """Fill in a list or a mapping that has ended. A mapping's members are its keys and values in turn."""
    node.value = members if node.kind == "list" else list(zip(members[::2], members[1::2], strict=True))
    node.n_values += sum(member.n_values for member in members)
    node.n_characters = sum(member.n_characters for member in members)


def _syntax_error_message(document: Document, error: "yaml.MarkedYAMLError") -> str:
    """Return the message for an error from PyYAML, with a hint at its most likely cause."""
    mark = error.problem_mark
    assert mark is not None
    line = document.line(mark.line)
    hint = "Check the indentation, and put quotes round text that holds : [ ] { } or begins with a sign."
    if re.match(r" *[\t\u00a0\u3000]", line):
        hint = "Indent with ordinary spaces, not tabs or wide spaces."
    elif re.search(":[\u00a0\u3000]", document.line(mark.line - 1) + line):
        hint = "A colon here or on the line above is followed by a no-break or wide space. Use an ordinary one."
    elif match := _EXPRESSION_LINE.match(line):
        hint = document.quoting_hint(YamlNode("", line=mark.line, column=match.start(1)))
    elif re.match(r"\s*features:\s*\[", line):
        hint = "Write one feature a line, each after '- '."
    elif error.context and error.context_mark is not None and error.context_mark.line != mark.line:
        activity = error.context.removeprefix("while ")
        hint = f"YAML was {activity} that begins on line {error.context_mark.line + 1}. {hint}"
    place = YamlNode("", line=mark.line, column=mark.column)
    return document.message(place, f"not valid YAML: {error.problem}", hint)
