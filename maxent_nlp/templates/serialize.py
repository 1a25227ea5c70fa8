"""Converts a checked template file to and from plain JSON data, so that a model loads with no parser."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from pathlib import PureWindowsPath
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from maxent_nlp.errors import TemplateError
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Settings, Template, TemplateFile
from maxent_nlp.text.scopes import ROLES
from maxent_nlp.text.word_lists import built_in_lexicons

_NODE_CLASSES = {
    cls.__name__: cls for cls in vars(tree).values() if isinstance(cls, type) and tree.Node in cls.__bases__
}
_field_annotations = cache(get_type_hints)


def to_data(file: TemplateFile) -> dict[str, Any]:
    """Return a template file as JSON data.

    Paths are cut to their last part, so that the data does not depend on where the files lie.
    """
    settings = replace(file.settings, segmenter=_file_name(file.settings.segmenter))
    if settings.pos:
        settings = replace(settings, pos=_file_name(settings.pos))
    if settings.encoder:
        settings = replace(settings, encoder=_file_name(settings.encoder))
    return {
        "templates": [_encode_template(template) for template in file.templates],
        "embeddings": [_encode_template(template) for template in file.embeddings],
        "lexicons": {name: "\n".join(entries) for name, entries in file.lexicons.items()},
        "settings": _encode(settings),
        "labels": [list(pair) for pair in file.labels.items()],
        "columns": list(file.columns),
        "user_dict": "\n".join(file.user_dict),
        "scores": {name: ["\n".join(scores), list(scores.values())] for name, scores in file.scores.items()},
    }


def from_data(data: Any) -> TemplateFile:
    """Rebuild a template file from what `to_data` returned. Data of any other shape raises TemplateError."""
    try:
        lexicons = _decode_lexicons(data["lexicons"])
        return TemplateFile(
            templates=_decode(tuple[Template, ...], data["templates"]),
            lexicons=lexicons,
            settings=_decode(Settings, data["settings"]),
            labels=dict(_decode(tuple[tuple[str, str], ...], data["labels"])),
            columns=_decode(tuple[str, ...], data["columns"]),
            user_dict=_decode_lines(data["user_dict"]),
            embeddings=_decode(tuple[Template, ...], data.get("embeddings", [])),
            scores={
                name: dict(zip(_decode_lines(entries), map(float, scores), strict=True))
                for name, (entries, scores) in data.get("scores", {}).items()
            },
        )
    except (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise TemplateError(f"the stored templates are malformed ({type(error).__name__}: {error})") from None


def _file_name(path: str) -> str:
    return PureWindowsPath(path).name  # splits at either kind of slash


def _encode_template(template: Template) -> object:
    origin = replace(template.origin, file=_file_name(template.origin.file))
    return _encode(replace(template, origin=origin))


def _encode(value: object) -> object:
    """Return a value as JSON data.

    A node becomes [class name, span, fields…]. Any other dataclass becomes a mapping, without the fields that have
    their default values.
    """
    if isinstance(value, tuple):
        return [_encode(member) for member in value]
    if isinstance(value, tree.Node):
        return [type(value).__name__, *(_encode(getattr(value, field.name)) for field in fields(value))]
    if is_dataclass(value):
        changed = [field.name for field in fields(value) if getattr(value, field.name) != field.default]
        return {name: _encode(getattr(value, name)) for name in changed}
    return value


def _decode_lexicons(data: Mapping[str, object]) -> dict[str, tuple[str, ...]]:
    lexicons = {name: _decode_lines(entries) for name, entries in data.items()}
    if lexicons.keys() >= ROLES.keys():
        return lexicons
    return built_in_lexicons() | lexicons  # a model file of format 1 has fewer of the built-in lexicons


def _decode_lines(data: object) -> tuple[str, ...]:
    text = _decode(str, data)
    return tuple(text.split("\n")) if text else ()


@cache
def _split_annotation(annotation: object) -> tuple[object, tuple[object, ...]]:
    """Split an annotation such as `tuple[str, ...]` into `tuple` and its arguments."""
    return get_origin(annotation), get_args(annotation)


def _decode(annotation: object, data: Any) -> Any:
    """Rebuild a value of the annotated type from what `_encode` returned, checking every type on the way."""
    if type(data) is annotation:
        return data
    generic, arguments = _split_annotation(annotation)
    if generic in (Union, UnionType):  # always `X | None`
        return None if data is None else _decode(arguments[0], data)
    if generic is tuple and isinstance(data, list):
        member_types = [arguments[0]] * len(data) if arguments[-1] is ... else arguments
        return tuple(_decode(member_type, member) for member_type, member in zip(member_types, data, strict=True))
    if annotation is tree.Node:
        node_class = _NODE_CLASSES[data[0]]
        return _decode_dataclass(node_class, dict(zip(_field_annotations(node_class), data[1:], strict=True)))
    if isinstance(annotation, type) and is_dataclass(annotation):
        return _decode_dataclass(annotation, data)
    if annotation is float and type(data) is int:
        return float(data)
    if generic is Literal and data in arguments:
        return data
    raise TypeError(f"expected {annotation}, found {type(data).__name__}")


def _decode_dataclass(cls: type, data: Mapping[str, object]) -> object:
    annotations = _field_annotations(cls)
    return cls(**{name: _decode(annotations[name], value) for name, value in data.items()})
