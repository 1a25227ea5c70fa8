"""Template files, text or Python data to a checked TemplateFile. All faults are raised together."""

import os
import re
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

from maxent_nlp.errors import CorpusError, TemplateError, did_you_mean
from maxent_nlp.templates import crfpp, reading
from maxent_nlp.templates.checker import Checker
from maxent_nlp.templates.columns import CONLLU_NAMES
from maxent_nlp.templates.document import Document, Entry, read_data, read_yaml
from maxent_nlp.templates.embeddings import has_embedding
from maxent_nlp.templates.entries import read_feature
from maxent_nlp.templates.lexicons import edit_lexicons
from maxent_nlp.templates.limits import MAX_EXTENDS_DEPTH, MAX_FILE_LENGTH
from maxent_nlp.templates.messages import ExpressionError, listing, raise_together
from maxent_nlp.templates.schema import SEGMENTERS, Settings, Template, TemplateFile
from maxent_nlp.templates.shapes import compile_template
from maxent_nlp.templates.tokenizer import without_comment
from maxent_nlp.text.values import token_value_kinds
from maxent_nlp.text.word_lists import PRESETS, built_in_lexicons

SETTINGS = get_type_hints(Settings)
SECTIONS = ("extends", "features", "lexicons", "labels", "drop", "columns", "user_dict")
_YAML_START = re.compile(
    r"""---|%YAML|-(\s|$)|\{\s*($|\}|["']?\w+["']?\s*:)|\[\s*($|["{].*[\],]$)|["']?[\w-]+["']?\s*[:：]"""
)
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")


def built_in_names() -> list[str]:
    files = PRESETS.iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def load_templates(source: str | os.PathLike[str]) -> TemplateFile:
    """A built-in name, or the path of a YAML or CRF++ file."""
    if isinstance(source, str) and source in built_in_names():
        return _load_built_in(source)
    builder = _Builder()
    try:
        builder.add_file(Path(source))
    except CorpusError as error:
        raise TemplateError(f"{error}\n{_built_in_hint(str(source))}".strip()) from None
    return builder.finish(source_of_features=str(source))


def parse_templates(text: str) -> TemplateFile:
    """A YAML document, or bare expressions one a line. Paths in it are relative to the working directory."""
    builder = _Builder()
    builder.add_text(text, "<template>", Path())
    return builder.finish(source_of_features="<template>")


def from_mapping(data: dict[str, Any] | list[Any]) -> TemplateFile:
    """What a YAML file would hold, or only its list of features."""
    builder = _Builder()
    builder.add_document(Document("<template>", [], builder.faults, builder.sources), read_data(data), Path())
    return builder.finish()


@cache
def _load_built_in(name: str) -> TemplateFile:
    builder = _Builder()
    builder.add_built_in(name)
    return builder.finish()


def _built_in_hint(name: str) -> str:
    if os.path.exists(name):
        return ""
    return f"{did_you_mean(name, built_in_names())} The built-in templates are: {listing(built_in_names())}.".strip()


@dataclass
class _Builder:
    """Applies files in order, parents first. Expressions compile last, so that all see the final lexicons."""

    faults: list[str] = field(default_factory=list)
    templates: dict[str, Template] = field(default_factory=dict)
    lexicons: dict[str, tuple[str, ...]] = field(default_factory=lambda: dict(built_in_lexicons()))
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    user_dict: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    has_features_key: bool = False
    applied: set[str] = field(default_factory=set)  # a parent that two files share counts once
    open_files: list[str] = field(default_factory=list)

    def add_built_in(self, name: str) -> None:
        if name not in self.applied:
            self.applied.add(name)
            text = (PRESETS / f"{name}.yaml").read_text(encoding="utf-8")
            self.add_text(text, f"{name}.yaml", PRESETS, built_in=True)

    def add_file(self, path: Path) -> None:
        text = reading.read_file(path)
        self.sources.append(str(path))
        identity = os.path.realpath(path)
        if identity in self.open_files:
            circle = [*self.open_files[self.open_files.index(identity) :], identity]
            raise CorpusError("'extends' goes in a circle: " + " → ".join(map(os.path.basename, circle)))
        if len(self.open_files) > MAX_EXTENDS_DEPTH:
            raise CorpusError(f"'extends' goes more than {MAX_EXTENDS_DEPTH} files deep")
        if identity not in self.applied:
            self.applied.add(identity)
            self.open_files.append(identity)
            self.add_text(text, str(path), path.parent)
            self.open_files.pop()

    def add_text(self, text: str, file: str, folder: Path, built_in: bool = False) -> None:
        if len(text) > MAX_FILE_LENGTH:
            raise TemplateError(f"{file} is larger than the limit of {MAX_FILE_LENGTH:,} characters")
        document = Document(file, reading.split_lines(text), self.faults, self.sources)
        text = "\n".join(document.lines)
        if found := _UNPRINTABLE.search(text):
            at = found.start()
            place = Entry(found[0], line=text.count("\n", 0, at), column=at - text.rfind("\n", 0, at) - 1)
            raise TemplateError(document.message(place, f"a control character, U+{ord(found[0]):04X}, stands here"))
        first = next((line for line in map(str.strip, document.lines) if line and not line.startswith("#")), "")
        if first.startswith("```"):
            place = Entry(first, line=[line.strip() for line in document.lines].index(first))
            raise TemplateError(document.message(place, "this is a Markdown code fence", "Remove the ``` lines."))
        if crfpp.is_crfpp(first):
            root = Entry(crfpp.translate(document), "list")
        elif not first or _YAML_START.match(first):
            root = read_yaml(document, text)
        else:
            root = Entry(_bare_expressions(document), "list")
        self.add_document(document, root, folder, built_in)

    def add_document(self, document: Document, root: Entry, folder: Path, built_in: bool = False) -> None:
        known = [*SECTIONS, *SETTINGS]
        keys = {"features": root} if root.kind == "list" else dict(reading.pairs(document, root, known))
        sections = {key: keys.get(key, Entry("")) for key in SECTIONS}
        for entry in reading.members(sections["extends"]):
            self.extend(document, entry, folder)
        settings = reading.typed_values(document, keys, SETTINGS)
        if settings.get("pos") not in (None, "jieba"):
            settings["pos"] = str(folder / settings["pos"])
        if settings.get("encoder") and os.path.isdir(folder / settings["encoder"]):
            settings["encoder"] = str(folder / settings["encoder"])
        if (name := settings.get("segmenter", SEGMENTERS[0])).lower() not in SEGMENTERS:
            settings["segmenter"] = str(folder / name)
            if not os.path.isfile(folder / name):
                cause = (
                    f"'segmenter' must be one of {', '.join(SEGMENTERS)}, or the path of a trained one; not '{name}'"
                )
                document.report(keys["segmenter"], cause, did_you_mean(name, SEGMENTERS))
        elif "segmenter" in settings:
            settings["segmenter"] = name.lower()
        self.settings |= settings
        edit_lexicons(document, sections["lexicons"], self.lexicons, self.scores, folder)
        self.user_dict += reading.file_lines(document, sections["user_dict"], folder)
        for name, entry in reading.pairs(document, sections["labels"]):
            if (label := reading.text(document, entry)) is not None:
                self.labels[name] = label
        if "columns" in keys:
            self.set_columns(document, keys["columns"])
        for entry in reading.members(sections["drop"]):
            self.drop(document, entry)
        self.has_features_key |= sections["features"].kind == "list"
        for entry in reading.members(sections["features"]):
            if template := read_feature(document, entry):
                earlier = self.templates.get(template.name)
                if not (earlier and earlier.source == template.source and _adds_nothing(template, earlier)):
                    self.templates[template.name] = replace(template, built_in=built_in)

    def extend(self, document: Document, entry: Entry, folder: Path) -> None:
        if (name := reading.text(document, entry)) is None:
            return
        try:
            if name in built_in_names():
                self.add_built_in(name)
            else:
                self.add_file(folder / name)
        except CorpusError as error:
            document.report(entry, str(error), "" if os.path.exists(folder / name) else _built_in_hint(name))

    def set_columns(self, document: Document, entry: Entry) -> None:
        self.columns = tuple(reading.words(document, entry))
        names = self.columns
        if len(set(names)) < len(names) or not all(name.isidentifier() and name != "y" for name in names):
            hint = "Write a list such as [word, pos, chunk]."
            document.report(entry, "columns need distinct names of letters, digits and _, other than y", hint)

    def drop(self, document: Document, entry: Entry) -> None:
        if (name := reading.text(document, entry)) is not None and self.templates.pop(name, None) is None:
            hint = f"{did_you_mean(name, self.templates)} The inherited ones are: {listing(list(self.templates))}."
            document.report(entry, f"there is no feature '{name}' to drop", hint)

    def finish(self, source_of_features: str | None = None) -> TemplateFile:
        kinds = {**token_value_kinds(), **dict.fromkeys(self.columns, "text")}
        checker = Checker(
            {**kinds, **{name: "text" for name in CONLLU_NAMES if name not in kinds}}, self.lexicons, self.scores
        )
        distinct: dict[object, Template] = {}
        for template in self.templates.values():
            try:
                template = compile_template(template, checker)
            except ExpressionError as error:
                self.faults.append(error.located(template))
                continue
            meaning = template.values, template.condition, template.value
            if meaning not in distinct or not _adds_nothing(template, distinct[meaning]):
                distinct[meaning] = template
        raise_together(self.faults)
        if source_of_features and not distinct and not self.has_features_key:
            hint = "List some under 'features:', or inherit them with 'extends:'."
            raise TemplateError(f"{source_of_features}:1:1: there are no features here\n{hint}")
        embeddings = tuple(template for template in distinct.values() if has_embedding(template.values))
        templates, settings = tuple(t for t in distinct.values() if t not in embeddings), Settings(**self.settings)
        user_dict, sources = tuple(self.user_dict), tuple(self.sources)
        return TemplateFile(
            templates, self.lexicons, settings, self.labels, self.columns, user_dict, self.scores, embeddings, sources
        )


def _adds_nothing(repeat: Template, earlier: Template) -> bool:
    """A bare repeat leaves the options of the user's earlier entry alone."""
    return not earlier.built_in and repeat == Template(repeat.source, repeat.source, repeat.values, repeat.condition)


def _bare_expressions(document: Document) -> list[Entry]:
    lines = enumerate(map(without_comment, document.lines))
    return [Entry(line.strip(), line=n, column=len(line) - len(line.lstrip())) for n, line in lines if line.strip()]
