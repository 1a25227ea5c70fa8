"""Turns whatever a caller gives as `templates` into a checked template file.

The loader is imported only when it is needed, so that loading a model and predicting do not pay for it.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

from maxent_nlp.configuring.annotators import load_segmenter
from maxent_nlp.configuring.default_templates import default_templates, require_text, warn_of_unread_columns
from maxent_nlp.configuring.indicator import Indicator
from maxent_nlp.configuring.row_templates import warn_of_unread_aspect
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import TemplateError
from maxent_nlp.features.extractor import tokenizer_for
from maxent_nlp.templates.messages import raise_together
from maxent_nlp.templates.schema import TemplateFile

# A string with one of these is taken for expressions, and not for a mistyped file name.
_EXPRESSION_SIGNS = "\n[(=<>∈'\"［（＝＜＞≠≤≥∉‘“"


@runtime_checkable
class HasTemplateFile(Protocol):
    """An object that holds a template file, as `Templates` does. That class is in a higher layer."""

    file: TemplateFile


TemplateSource = HasTemplateFile | TemplateFile | str | os.PathLike[str] | Mapping[str, object] | Sequence[object]


def as_template_file(source: TemplateSource) -> TemplateFile:
    """Return the template file for a preset's name, a path, YAML text, a list of expressions, a dict or `Templates`."""
    if isinstance(source, TemplateFile):
        return source
    if isinstance(source, HasTemplateFile):
        return source.file
    from maxent_nlp.templates import loader

    if isinstance(source, dict | list | tuple):
        file = loader.from_mapping(source)
    elif isinstance(source, str) and _is_template_text(source):
        file = loader.parse_templates(str(source))
    elif isinstance(source, str | os.PathLike):
        file = loader.load_templates(source)
    else:
        raise TemplateError(f"templates must be a name, a path, a list or a dict, not {type(source).__name__}.")
    return run_template_tests(file)


def templates_for(source: TemplateSource | None, data: Dataset) -> TemplateFile:
    """Return the template file for `source`, checked against the examples. For None, choose one that suits them."""
    tagging = data.kind == "tagging"
    file = default_templates(data.examples, data.classes, tagging) if source is None else as_template_file(source)
    if not tagging:
        require_text(data.examples, file)
        warn_of_unread_columns(data.examples, file)
        warn_of_unread_aspect(data.examples, file)
    return file


def run_template_tests(file: TemplateFile) -> TemplateFile:
    """Run the templates' `fires_on` and `not_on` tests, and return the file. All failures are raised together."""
    with_tests = [template for template in file.templates if template.fires_on or template.not_on]
    if with_tests:
        tokenize = tokenizer_for(file, load_segmenter(file))
        failures = []
        for template in with_tests:
            failures += Indicator(file, template, tokenize).failed_tests()
        raise_together(failures)
    return file


def _is_template_text(source: str) -> bool:
    """Tell whether a string holds the templates themselves, and not a name or a path."""
    return any(sign in source for sign in _EXPRESSION_SIGNS) and not os.path.exists(source)
