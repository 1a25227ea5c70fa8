"""Whatever may be given as `templates`, as a checked file. The loader is imported here, and only when needed."""

import os
from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

from maxent_nlp.configuring.annotators import segmenter_for
from maxent_nlp.configuring.default_templates import default_templates, name_unread_columns, require_text
from maxent_nlp.configuring.indicator import Indicator
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import TemplateError
from maxent_nlp.features.extractor import tokenizer_for
from maxent_nlp.templates.messages import raise_together
from maxent_nlp.templates.schema import TemplateFile

_SIGNS = "\n[(=<>∈'\"［（＝＜＞≠≤≥∉‘“"  # one of these tells an expression from a mistyped file name


@runtime_checkable
class HasFile(Protocol):
    file: TemplateFile


TemplateSource = HasFile | TemplateFile | str | os.PathLike[str] | Mapping[str, object] | Sequence[object]


def template_file(source: TemplateSource) -> TemplateFile:
    """From a built-in name, a path, YAML text, a list of expressions, a dict or a `Templates`."""
    if isinstance(source, HasFile | TemplateFile):
        return source if isinstance(source, TemplateFile) else source.file
    from maxent_nlp.templates import loader

    if isinstance(source, dict | list | tuple):
        return tested(loader.from_mapping(source if isinstance(source, dict) else list(source)))
    if not isinstance(source, str | os.PathLike):
        raise TemplateError(f"templates must be a name, a path, a list or a dict, not {type(source).__name__}.")
    is_text = isinstance(source, str) and any(sign in source for sign in _SIGNS) and not os.path.exists(source)
    return tested(loader.parse_templates(str(source)) if is_text else loader.load_templates(source))


def templates_for(source: TemplateSource | None, data: Dataset) -> TemplateFile:
    """The same, checked against the examples. For None, the templates that suit them."""
    file = (
        default_templates(data.examples, data.classes, data.kind == "tagging")
        if source is None
        else template_file(source)
    )
    if data.kind != "tagging":
        require_text(data.examples, file)
        name_unread_columns(data.examples, file)
    return file


def tested(file: TemplateFile) -> TemplateFile:
    """Run its `fires_on` and `not_on` tests."""
    if with_tests := [template for template in file.templates if template.fires_on or template.not_on]:
        tokenize = tokenizer_for(file, segmenter_for(file))
        raise_together([failure for one in with_tests for failure in Indicator(file, one, tokenize).failed_tests()])
    return file
