"""Suggestions as a template file."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any

from maxent_nlp.errors import TemplateError
from maxent_nlp.inspection.suggestion.rules import SuggestedRule
from maxent_nlp.inspection.suggestion.words import SuggestedWord
from maxent_nlp.runtime.outputs import OutputKind, Stamp
from maxent_nlp.templates.loader import built_in_names, load_templates, parse_templates
from maxent_nlp.templates.render import yaml_quote
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.word_lists import built_in_lexicons


def parent_of(source: object, file: TemplateFile) -> str | None:
    """What `extends` can call these templates. A path is absolute, since the output may be saved anywhere."""
    if source is None:
        return next((name for name in built_in_names() if load_templates(name) is file), None)
    if isinstance(source, str) and source in built_in_names():
        return source
    return os.path.abspath(source) if isinstance(source, str | os.PathLike) and os.path.isfile(source) else None


def to_yaml(
    parent: str | None, file: TemplateFile, rules: Sequence[SuggestedRule], words: Sequence[SuggestedWord], unit: str
) -> str:
    """Templates with no `parent` to extend are written out in full."""
    lines = [] if rules or words else ["# Nothing to suggest: no candidate held up on held-out examples."]
    lines += [f"extends: {yaml_quote(parent)}"] if parent else _settings(file)
    own = {} if parent else {k: v for k, v in file.lexicons.items() if v != built_in_lexicons().get(k)}
    lexicons = []
    for name in dict.fromkeys([*own, *(word.lexicon for word in words)]):
        added = [word for word in words if word.lexicon == name]
        entries = [yaml_quote(entry) for entry in own.get(name, ())]
        entries += [f"{yaml_quote(w.word)}  # {_evidence(w, unit)}" for w in added]
        lexicons += [f"  {yaml_quote(name)}:{' []' * (not entries)}", *["    add:"] * (name not in own)]
        lexicons += [f"      - {entry}" for entry in entries]
    features = [] if parent else [line for template in file.templates for line in _long_form(template)]
    for rule in rules:
        shares = f"{rule.precision:.0%} have the label, and the model expects {rule.expected:.0%}"
        features += [f"  # {_evidence(rule, unit)}; {shares}", f"  - {yaml_quote(rule.feature)}"]
    for key, section in ("lexicons:", lexicons), ("features:", features):
        lines += [key, *section] if section else []
    text = "\n".join(lines) + "\n"
    if not parent:
        try:
            parse_templates(text)
        except TemplateError as error:  # such as the default for a table, when a column's name has a space
            raise TemplateError(f"These templates cannot be written as YAML; give a template file.\n{error}") from None
    return _STAMP.on(text.encode()).decode()


def _evidence(found: SuggestedRule | SuggestedWord, unit: str) -> str:
    return f"gain {found.gain:.1f}, held out {found.held_out_gain:.1f}; {found.support:,} {unit}"


def _settings(file: TemplateFile) -> list[str]:
    if file.user_dict:
        raise TemplateError("To get YAML for templates that have a user_dict, give them as the path of a file.")
    labels = ", ".join(f"{yaml_quote(name)}: {yaml_quote(label)}" for name, label in file.labels.items())
    lines = [f"labels: {{{labels}}}"] * bool(labels) + [f"columns: {_value(file.columns)}"] * bool(file.columns)
    return [*_changed(file.settings), *lines]


def _long_form(template: Any) -> list[str]:
    options = [f"name: {_value(template.name)}"] * (template.name != template.source)
    options += _changed(template, skipped=("name", "source", "values", "condition", "origin", "built_in"))
    return [f"  - feature: {_value(template.source)}", *(f"    {option}" for option in options)]


def _changed(record: Any, skipped: Sequence[str] = ()) -> Iterator[str]:
    for field in fields(record):
        if field.name not in skipped and (value := getattr(record, field.name)) != field.default:
            yield f"{field.name}: {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_value, value))}]"
    return yaml_quote(value) if isinstance(value, str) else str(value).lower()


_STAMP = Stamp(b"# Written by maxent-nlp suggest (%08x)\n")
SUGGESTIONS = OutputKind("an unedited file of suggestions", _STAMP.is_intact)
