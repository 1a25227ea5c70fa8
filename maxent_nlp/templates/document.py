"""YAML, or Python data, as entries that know where they stand. Scalars stay text: `no` and `1.10` are words."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from maxent_nlp.errors import TemplateError
from maxent_nlp.templates.limits import MAX_FAULTS_SHOWN, MAX_FILE_LENGTH, MAX_YAML_DEPTH, MAX_YAML_VALUES
from maxent_nlp.templates.messages import point_at, raise_together
from maxent_nlp.templates.render import yaml_quote
from maxent_nlp.templates.schema import Origin
from maxent_nlp.templates.tokenizer import without_comment

_EXPRESSION_LINE = re.compile(r"\s*(?:(?:-\s+)?feature:\s+|-\s+(?!\w+:\s))(\S.*)")


@dataclass(slots=True)
class Entry:
    """A scalar, a list or a mapping. Lines and columns count from 0."""

    value: "str | list[Entry] | list[tuple[Entry, Entry]]"
    kind: str = "scalar"
    line: int = 0
    column: int = 0
    style: str = ""  # a scalar's quote or block sign
    tagged: bool = False  # YAML took a leading `!` for a tag
    size: int = 1  # the values in it, with aliases expanded
    characters: int = 0


@dataclass
class Document:
    """One file's lines, and the faults found in it."""

    file: str
    lines: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # the files read on its behalf

    def message(self, entry: Entry, cause: str, hint: str = "") -> str:
        if not self.lines:
            return f"{self.file}: {cause}" + (f"\n{hint.strip()}" if hint else "")
        width = len(entry.value) + 2 * bool(entry.style) if entry.kind == "scalar" else 1
        span = entry.column, entry.column + width
        return point_at(Origin(self.file, entry.line + 1, 1), self.line(entry.line), span, cause, hint)

    def report(self, entry: Entry, cause: str, hint: str = "") -> None:
        self.faults.append(self.message(entry, cause, hint))
        if len(self.faults) > MAX_FAULTS_SHOWN:
            raise_together(self.faults)

    def line(self, number: int) -> str:
        return self.lines[number] if 0 <= number < len(self.lines) else ""

    def quoting_hint(self, entry: Entry) -> str:
        """The line from the entry on, as YAML that reads back as typed."""
        typed = without_comment(self.line(entry.line)[entry.column :])
        return f"Put it in quotes: {yaml_quote(typed)}" if typed else ""


def read_yaml(document: Document, text: str) -> Entry:
    """Built from the parser's events, since PyYAML's C composer overflows the stack on deep nesting."""
    import yaml

    events = yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    try:
        roots = _compose(document, events)
    except yaml.MarkedYAMLError as error:
        raise TemplateError(_syntax_message(document, error)) from None
    if len(roots := [root for root in roots if root.value]) > 1:
        raise TemplateError(document.message(roots[1], "a second YAML document begins here", "Remove the '---'."))
    return roots[0] if roots else Entry([], "mapping")


def read_data(data: object) -> Entry:
    """Lists, mappings and scalars from Python."""
    count = 0

    def convert(value: object, depth: int) -> Entry:
        nonlocal count
        count += 1
        if depth > MAX_YAML_DEPTH or count > MAX_YAML_VALUES:
            raise TemplateError(f"templates are limited to {MAX_YAML_DEPTH} levels and {MAX_YAML_VALUES:,} values")
        if type(value) is str:
            return Entry(value)
        if isinstance(value, Mapping):
            return Entry([(convert(k, depth + 1), convert(v, depth + 1)) for k, v in value.items()], "mapping")
        if isinstance(value, set | frozenset):
            value = sorted(value, key=str)
        if isinstance(value, list | tuple):
            return Entry([convert(member, depth + 1) for member in value], "list")
        if value is None or isinstance(value, str | int | float | os.PathLike) or hasattr(value, "__float__"):
            return Entry("" if value is None else str(value))
        raise TemplateError(f"templates are made of mappings, lists, text and numbers, not {type(value).__name__}")

    return convert(data, 0)


def _compose(document: Document, events: Iterator[Any]) -> list[Entry]:
    open_entries: list[tuple[Entry, list[Entry], str | None]] = [(Entry([], "list"), [], None)]
    anchors: dict[str | None, Entry] = {}
    size = characters = 0
    for event in events:
        name, line, column = type(event).__name__, event.start_mark.line, event.start_mark.column
        anchor = None
        if name == "ScalarEvent":
            tagged = event.tag not in (None, "tag:yaml.org,2002:str")
            entry = Entry(event.value, "scalar", line, column, event.style or "", tagged, 1, len(event.value))
            anchor = event.anchor
        elif name == "AliasEvent":
            if event.anchor not in anchors:
                place = Entry("*", "scalar", line, column)
                raise TemplateError(document.message(place, "YAML reads '*' as an alias", "Put the text in quotes."))
            entry = anchors[event.anchor]
        elif name in ("SequenceStartEvent", "MappingStartEvent"):
            entry = Entry([], "list" if name == "SequenceStartEvent" else "mapping", line, column)
            if len(open_entries) > MAX_YAML_DEPTH:
                raise TemplateError(document.message(entry, f"nested more than {MAX_YAML_DEPTH} levels deep"))
            open_entries.append((entry, [], event.anchor))
            continue
        elif name in ("SequenceEndEvent", "MappingEndEvent"):
            entry, members, anchor = open_entries.pop()
            entry.value = members if entry.kind == "list" else list(zip(members[::2], members[1::2], strict=True))
            entry.size += sum(member.size for member in members)
            entry.characters = sum(member.characters for member in members)
            size, characters = size - entry.size + 1, characters - entry.characters  # the members are counted already
        else:
            continue
        anchors[anchor] = entry
        open_entries[-1][1].append(entry)
        size, characters = size + entry.size, characters + entry.characters
        if size > MAX_YAML_VALUES or characters > MAX_FILE_LENGTH:
            cause = f"with its aliases the file exceeds {MAX_YAML_VALUES:,} values or {MAX_FILE_LENGTH:,} characters"
            raise TemplateError(document.message(Entry("", "scalar", line, column), cause))
    return open_entries[0][1]


def _syntax_message(document: Document, error: Any) -> str:
    mark = error.problem_mark
    line = document.line(mark.line)
    hint = "Check the indentation, and put quotes round text that holds : [ ] { } or begins with a sign."
    if re.match(r" *[\t\u00a0\u3000]", line):
        hint = "Indent with ordinary spaces, not tabs or wide spaces."
    elif re.search(":[\u00a0\u3000]", document.line(mark.line - 1) + line):
        hint = "A colon here or on the line above is followed by a no-break or wide space. Use an ordinary one."
    elif found := _EXPRESSION_LINE.match(line):
        hint = document.quoting_hint(Entry("", "scalar", mark.line, found.start(1)))
    elif re.match(r"\s*features:\s*\[", line):
        hint = "Write one feature a line, each after '- '."
    elif error.context_mark is not None and error.context_mark.line != mark.line:
        hint = (
            f"YAML was {error.context.removeprefix('while ')} that begins on line {error.context_mark.line + 1}. {hint}"
        )
    return document.message(Entry("", "scalar", mark.line, mark.column), f"not valid YAML: {error.problem}", hint)
