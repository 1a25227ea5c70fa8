"""Writing suggestions as a template file."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields

from maxent_nlp.errors import TemplateError
from maxent_nlp.inspection.suggestion.rules import SuggestedRule
from maxent_nlp.inspection.suggestion.words import SuggestedWord
from maxent_nlp.runtime.outputs import OutputKind, Stamp
from maxent_nlp.templates.loader import built_in_names, load_templates, parse_templates
from maxent_nlp.templates.render import yaml_quote
from maxent_nlp.templates.schema import Settings, Template, TemplateFile
from maxent_nlp.text.word_lists import built_in_lexicons

# The last line has a checksum of the rest, so that `suggest` replaces its own file only if nobody has edited it.
_STAMP = Stamp(b"# Written by maxent-nlp suggest (%08x)\n")
SUGGESTIONS = OutputKind("an unedited file of suggestions", _STAMP.is_intact)
# The fields of a Template that are not written as plain options.
_NOT_OPTIONS = "name", "source", "values", "condition", "origin", "built_in"


def name_for_extends(source: object, file: TemplateFile) -> str | None:
    """Return the preset's name or the path by which `extends` can name these templates, or None if there is none.

    `source` is what the user gave for `file`. A path is made absolute, since the output may be saved anywhere.
    """
    if source is None:
        return next((name for name in built_in_names() if load_templates(name) is file), None)
    if isinstance(source, str) and source in built_in_names():
        return source
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        return os.path.abspath(source)
    return None


def to_yaml(
    parent: str | None, file: TemplateFile, rules: Sequence[SuggestedRule], words: Sequence[SuggestedWord], unit: str
) -> str:
    """Return a template file that adds the suggestions to `file`, each with its evidence in a comment.

    It extends `parent`. If there is none, the settings, lexicons and templates of `file` are written out in full.
    """
    lines = []
    if not rules and not words:
        lines.append("# Nothing to suggest: no candidate held up on held-out examples.")
    if parent:
        lines.append(f"extends: {yaml_quote(parent)}")
        lexicons = {}
        feature_lines = []
    else:
        lines += _setting_lines(file)
        lexicons = {
            name: entries for name, entries in file.lexicons.items() if entries != built_in_lexicons().get(name)
        }
        feature_lines = [line for template in file.templates for line in _template_lines(template)]
    if lexicons or words:
        lines += ["lexicons:", *_lexicon_lines(lexicons, words, unit)]
    feature_lines += _rule_lines(rules, unit)
    if feature_lines:
        lines += ["features:", *feature_lines]
    text = "\n".join(lines) + "\n"
    if not parent:
        _check_parses(text)
    return _STAMP.append_to(text.encode()).decode()


def _check_parses(text: str) -> None:
    try:
        parse_templates(text)
    except TemplateError as error:  # such as the default for a table, when a column's name has a space
        raise TemplateError(f"These templates cannot be written as YAML; give a template file.\n{error}") from None


def _lexicon_lines(lexicons: Mapping[str, Sequence[str]], words: Sequence[SuggestedWord], unit: str) -> Iterator[str]:
    """Yield the `lexicons` in full with their suggested words, and the words for any other lexicon under `add:`."""
    names = dict.fromkeys([*lexicons, *(word.lexicon for word in words)])
    for name in names:
        entries = [yaml_quote(entry) for entry in lexicons.get(name, ())]
        entries += [f"{yaml_quote(word.word)}  # {_evidence(word, unit)}" for word in words if word.lexicon == name]
        yield f"  {yaml_quote(name)}:" if entries else f"  {yaml_quote(name)}: []"
        if name not in lexicons:
            yield "    add:"
        for entry in entries:
            yield f"      - {entry}"


def _rule_lines(rules: Sequence[SuggestedRule], unit: str) -> Iterator[str]:
    for rule in rules:
        shares = f"{rule.precision:.0%} have the label, and the model expects {rule.expected:.0%}"
        yield f"  # {_evidence(rule, unit)}; {shares}"
        yield f"  - {yaml_quote(rule.feature)}"


def _evidence(suggestion: SuggestedRule | SuggestedWord, unit: str) -> str:
    return f"gain {suggestion.gain:.1f}, held out {suggestion.held_out_gain:.1f}; {suggestion.support:,} {unit}"


def _setting_lines(file: TemplateFile) -> Iterator[str]:
    if file.user_dict:
        raise TemplateError("To get YAML for templates that have a user_dict, give them as the path of a file.")
    yield from _non_default_fields(file.settings)
    if file.labels:
        pairs = ", ".join(f"{yaml_quote(name)}: {yaml_quote(label)}" for name, label in file.labels.items())
        yield f"labels: {{{pairs}}}"
    if file.columns:
        yield f"columns: {_yaml_value(file.columns)}"


def _template_lines(template: Template) -> Iterator[str]:
    """Yield a template in its long form: `feature:`, and then its options."""
    yield f"  - feature: {_yaml_value(template.source)}"
    if template.name != template.source:
        yield f"    name: {_yaml_value(template.name)}"
    for option in _non_default_fields(template, skipped=_NOT_OPTIONS):
        yield f"    {option}"


def _non_default_fields(record: Settings | Template, skipped: Sequence[str] = ()) -> Iterator[str]:
    """Yield `name: value` for each field that differs from its default."""
    for field in fields(record):
        value = getattr(record, field.name)
        if field.name not in skipped and value != field.default:
            yield f"{field.name}: {_yaml_value(value)}"


def _yaml_value(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(_yaml_value(item) for item in value)}]"
    return yaml_quote(value) if isinstance(value, str) else str(value).lower()
