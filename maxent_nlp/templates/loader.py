"""Loads a template file, a text or Python data as a checked `TemplateFile`. All faults are raised together."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

from maxent_nlp.corpus.column_names import CONLLU_COLUMNS
from maxent_nlp.errors import CorpusError, TemplateError, did_you_mean
from maxent_nlp.templates import crfpp, reading
from maxent_nlp.templates.checker import Checker
from maxent_nlp.templates.compiler import compile_template, has_embedding
from maxent_nlp.templates.document import Document, YamlNode, read_data, read_yaml
from maxent_nlp.templates.feature_list import read_feature
from maxent_nlp.templates.lexicons import edit_lexicons
from maxent_nlp.templates.limits import MAX_EXTENDS_DEPTH, MAX_FILE_LENGTH
from maxent_nlp.templates.messages import ExpressionError, join_names, raise_together
from maxent_nlp.templates.schema import SEGMENTERS, Settings, Template, TemplateFile
from maxent_nlp.templates.tokenizer import without_comment
from maxent_nlp.text.values import token_value_kinds
from maxent_nlp.text.word_lists import PRESETS, built_in_lexicons

# The keys at the top of a file: the settings, each with its annotation, and the sections.
SETTINGS = get_type_hints(Settings)
SECTIONS = ("extends", "features", "lexicons", "labels", "drop", "columns", "user_dict")

_NO_FILE = "<template>"  # the name in messages for templates that come from a text or from Python data
# A first line that begins a YAML document, list or mapping, and so is not a bare expression.
_YAML_START = re.compile(
    r"""---|%YAML|-(\s|$)|\{\s*($|\}|["']?\w+["']?\s*:)|\[\s*($|["{].*[\],]$)|["']?[\w-]+["']?\s*[:：]"""
)
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")


def built_in_names() -> list[str]:
    """Return the names of the presets, in alphabetical order."""
    return sorted(file.name.removesuffix(".yaml") for file in PRESETS.iterdir() if file.name.endswith(".yaml"))


def load_templates(source: str | os.PathLike[str]) -> TemplateFile:
    """Load a preset by its name, or a YAML or CRF++ file by its path."""
    if isinstance(source, str) and source in built_in_names():
        return _load_built_in(source)
    builder = _Builder()
    try:
        builder.add_file(Path(source))
    except CorpusError as error:
        raise TemplateError(f"{error}\n{_built_in_hint(str(source))}".strip()) from None
    return builder.finish(require_features_in=str(source))


def parse_templates(text: str) -> TemplateFile:
    """Load a YAML document, or bare expressions one a line. Paths in it are relative to the working directory."""
    builder = _Builder()
    builder.add_text(text, _NO_FILE, folder=Path())
    return builder.finish(require_features_in=_NO_FILE)


def from_mapping(data: Mapping[str, object] | Sequence[object]) -> TemplateFile:
    """Load Python data: the mapping that a YAML file would hold, or only its list of features."""
    builder = _Builder()
    document = Document(_NO_FILE, faults=builder.faults, sources=builder.sources)
    builder.add_document(document, read_data(data), folder=Path())
    return builder.finish()


@cache
def _load_built_in(name: str) -> TemplateFile:
    builder = _Builder()
    builder.add_built_in(name)
    return builder.finish()


def _built_in_hint(name: str) -> str:
    """Return a hint that lists the presets, unless a file of this name exists."""
    if os.path.exists(name):
        return ""
    return f"{did_you_mean(name, built_in_names())} The built-in templates are: {join_names(built_in_names())}.".strip()


@dataclass
class _Builder:
    """Merges a file and the files that it extends, parents first.

    Expressions are compiled last, in `finish`, so that all of them see the final lexicons.
    """

    faults: list[str] = field(default_factory=list)
    templates: dict[str, Template] = field(default_factory=dict)  # by name, and not compiled yet
    lexicons: dict[str, tuple[str, ...]] = field(default_factory=lambda: dict(built_in_lexicons()))
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    user_dict: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    has_feature_list: bool = False  # some file has a list under `features:`, even if an empty one
    applied: set[str] = field(default_factory=set)  # presets and paths; a parent that two files share counts once
    extends_chain: list[str] = field(default_factory=list)  # the files being read, each extending the next

    def add_built_in(self, name: str) -> None:
        if name not in self.applied:
            self.applied.add(name)
            text = (PRESETS / f"{name}.yaml").read_text(encoding="utf-8")
            self.add_text(text, f"{name}.yaml", PRESETS, built_in=True)

    def add_file(self, path: Path) -> None:
        text = reading.read_file(path)
        self.sources.append(str(path))
        real_path = os.path.realpath(path)
        if real_path in self.extends_chain:
            circle = [*self.extends_chain[self.extends_chain.index(real_path) :], real_path]
            raise CorpusError("'extends' goes in a circle: " + " → ".join(map(os.path.basename, circle)))
        if len(self.extends_chain) > MAX_EXTENDS_DEPTH:
            raise CorpusError(f"'extends' goes more than {MAX_EXTENDS_DEPTH} files deep")
        if real_path not in self.applied:
            self.applied.add(real_path)
            self.extends_chain.append(real_path)
            self.add_text(text, str(path), path.parent)
            self.extends_chain.pop()

    def add_text(self, text: str, file: str, folder: Path, built_in: bool = False) -> None:
        if len(text) > MAX_FILE_LENGTH:
            raise TemplateError(f"{file} is larger than the limit of {MAX_FILE_LENGTH:,} characters")
        document = Document(file, reading.split_lines(text), self.faults, self.sources)
        self.add_document(document, _read_root(document), folder, built_in)

    def add_document(self, document: Document, root: YamlNode, folder: Path, built_in: bool = False) -> None:
        """Apply the files that a document extends, and then its own settings and sections."""
        if root.kind == "list":
            keys = {"features": root}
        else:
            keys = dict(reading.pairs(document, root, [*SECTIONS, *SETTINGS]))
        sections = {key: keys.get(key, YamlNode("")) for key in SECTIONS}
        for parent in reading.members(sections["extends"]):
            self.add_parent(document, parent, folder)
        self.settings |= _read_settings(document, keys, folder)
        edit_lexicons(document, sections["lexicons"], self.lexicons, self.scores, folder)
        self.user_dict += reading.file_lines(document, sections["user_dict"], folder)
        self.add_labels(document, sections["labels"])
        if "columns" in keys:
            self.columns = _read_columns(document, keys["columns"])
        self.drop_features(document, sections["drop"])
        self.add_features(document, sections["features"], built_in)

    def add_parent(self, document: Document, node: YamlNode, folder: Path) -> None:
        name = reading.text(document, node)
        if name is None:
            return
        try:
            if name in built_in_names():
                self.add_built_in(name)
            else:
                self.add_file(folder / name)
        except CorpusError as error:
            hint = "" if os.path.exists(folder / name) else _built_in_hint(name)
            document.report(node, str(error), hint)

    def add_labels(self, document: Document, section: YamlNode) -> None:
        for name, node in reading.pairs(document, section):
            label = reading.text(document, node)
            if label is not None:
                self.labels[name] = label

    def drop_features(self, document: Document, section: YamlNode) -> None:
        for node in reading.members(section):
            name = reading.text(document, node)
            if name in self.templates:
                del self.templates[name]
            elif name is not None:
                hint = (
                    f"{did_you_mean(name, self.templates)} The inherited ones are: {join_names(list(self.templates))}."
                )
                document.report(node, f"there is no feature '{name}' to drop", hint)

    def add_features(self, document: Document, section: YamlNode, built_in: bool) -> None:
        """Add a document's features. Each replaces an earlier one of the same name, unless it only repeats it."""
        if section.kind == "list":
            self.has_feature_list = True
        for node in reading.members(section):
            template = read_feature(document, node)
            if template is None:
                continue
            earlier = self.templates.get(template.name)
            if earlier and earlier.source == template.source and _adds_nothing(template, earlier):
                continue
            self.templates[template.name] = replace(template, built_in=built_in)

    def finish(self, require_features_in: str | None = None) -> TemplateFile:
        """Compile the templates and return the result, or raise all the faults that were found.

        If `require_features_in` names the file, then a file that says nothing about features is refused.
        """
        templates = self.compile_templates()
        raise_together(self.faults)
        if require_features_in and not templates and not self.has_feature_list:
            hint = "List some under 'features:', or inherit them with 'extends:'."
            raise TemplateError(f"{require_features_in}:1:1: there are no features here\n{hint}")
        embeddings = tuple(template for template in templates if has_embedding(template.values))
        return TemplateFile(
            templates=tuple(template for template in templates if template not in embeddings),
            lexicons=self.lexicons,
            settings=Settings(**self.settings),
            labels=self.labels,
            columns=self.columns,
            user_dict=tuple(self.user_dict),
            scores=self.scores,
            embeddings=embeddings,
            sources=tuple(self.sources),
        )

    def compile_templates(self) -> list[Template]:
        """Compile the templates, and keep one of those that mean the same, such as `word[i]` and `word[ i ]`."""
        checker = Checker(_token_kinds(self.columns), lexicons=self.lexicons, scored_lexicons=self.scores)
        by_meaning: dict[object, Template] = {}
        for template in self.templates.values():
            try:
                template = compile_template(template, checker)
            except ExpressionError as error:
                self.faults.append(error.message_in(template))
                continue
            meaning = template.values, template.condition, template.value
            if meaning not in by_meaning or not _adds_nothing(template, by_meaning[meaning]):
                by_meaning[meaning] = template
        return list(by_meaning.values())


def _adds_nothing(repeat: Template, earlier: Template) -> bool:
    """Tell whether a repeat has no name or options, and so should leave those of the user's earlier template alone."""
    bare = Template(name=repeat.source, source=repeat.source, values=repeat.values, condition=repeat.condition)
    return not earlier.built_in and repeat == bare


def _token_kinds(columns: tuple[str, ...]) -> dict[str, str]:
    """Return the kind of each name that may be indexed: token values, the file's columns, and those of CoNLL-U."""
    kinds = {**token_value_kinds(), **dict.fromkeys(columns, "text")}
    for name in (*CONLLU_COLUMNS, "form"):
        kinds.setdefault(name, "text")
    return kinds


def _read_root(document: Document) -> YamlNode:
    """Read a document as CRF++ templates, YAML or bare expressions. Its first line tells which it is."""
    text = "\n".join(document.lines)
    _refuse_control_characters(document, text)
    lines = [line.strip() for line in document.lines]
    first_line = next((line for line in lines if line and not line.startswith("#")), "")
    if first_line.startswith("```"):
        place = YamlNode(first_line, line=lines.index(first_line))
        raise TemplateError(document.message(place, "this is a Markdown code fence", "Remove the ``` lines."))
    if crfpp.is_crfpp(first_line):
        return YamlNode(crfpp.translate(document), "list")
    if not first_line or _YAML_START.match(first_line):
        return read_yaml(document, text)
    return YamlNode(_read_bare_expressions(document), "list")


def _refuse_control_characters(document: Document, text: str) -> None:
    if match := _UNPRINTABLE.search(text):
        offset = match.start()
        line_start = text.rfind("\n", 0, offset) + 1
        place = YamlNode(match[0], line=text.count("\n", 0, offset), column=offset - line_start)
        raise TemplateError(document.message(place, f"a control character, U+{ord(match[0]):04X}, stands here"))


def _read_bare_expressions(document: Document) -> list[YamlNode]:
    expressions = []
    for number, line in enumerate(map(without_comment, document.lines)):
        if line.strip():
            indent = len(line) - len(line.lstrip())
            expressions.append(YamlNode(line.strip(), line=number, column=indent))
    return expressions


def _read_settings(document: Document, keys: dict[str, YamlNode], folder: Path) -> dict[str, Any]:
    """Return the settings that a document gives. Those that are paths are joined to the document's folder."""
    settings = reading.options(document, keys, SETTINGS)
    if settings.get("pos") not in (None, "jieba"):
        settings["pos"] = str(folder / settings["pos"])
    if settings.get("encoder") and os.path.isdir(folder / settings["encoder"]):
        settings["encoder"] = str(folder / settings["encoder"])
    if "segmenter" in settings:
        settings["segmenter"] = _resolve_segmenter(document, keys["segmenter"], settings["segmenter"], folder)
    return settings


def _resolve_segmenter(document: Document, node: YamlNode, name: str, folder: Path) -> str:
    """Return the name of a built-in segmenter in lower case, or the path of a trained one."""
    if name.lower() in SEGMENTERS:
        return name.lower()
    if not os.path.isfile(folder / name):
        cause = f"'segmenter' must be one of {', '.join(SEGMENTERS)}, or the path of a trained one; not '{name}'"
        document.report(node, cause, did_you_mean(name, SEGMENTERS))
    return str(folder / name)


def _read_columns(document: Document, node: YamlNode) -> tuple[str, ...]:
    names = tuple(reading.words(document, node))
    if len(set(names)) < len(names) or not all(name.isidentifier() and name != "y" for name in names):
        hint = "Write a list such as [word, pos, chunk]."
        document.report(node, "columns need distinct names of letters, digits and _, other than y", hint)
    return names
