"""A checked template file to and from plain JSON data, so that a model loads with no parser."""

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

_NODES = {kind.__name__: kind for kind in vars(tree).values() if isinstance(kind, type) and tree.Node in kind.__bases__}
_hints = cache(get_type_hints)


def to_data(file: TemplateFile) -> dict[str, Any]:
    """Paths are cut to their last part, so that the data does not depend on where the files lie."""
    templates, embeddings = (
        [replace(t, origin=replace(t.origin, file=_last_part(t.origin.file))) for t in own]
        for own in (file.templates, file.embeddings)
    )
    pos, segmenter = file.settings.pos, file.settings.segmenter
    return {
        "templates": [_encode(template) for template in templates],
        "embeddings": [_encode(template) for template in embeddings],
        "lexicons": {name: "\n".join(entries) for name, entries in file.lexicons.items()},
        "settings": _encode(replace(file.settings, pos=pos and _last_part(pos), segmenter=_last_part(segmenter))),
        "labels": [list(pair) for pair in file.labels.items()],
        "columns": list(file.columns),
        "user_dict": "\n".join(file.user_dict),
        "scores": {name: ["\n".join(scores), [*scores.values()]] for name, scores in file.scores.items()},
    }


def from_data(data: Any) -> TemplateFile:
    try:
        lexicons = {name: _lines(entries) for name, entries in data["lexicons"].items()}
        return TemplateFile(
            templates=_decode(tuple[Template, ...], data["templates"]),
            lexicons=lexicons
            if lexicons.keys() >= ROLES.keys()
            else built_in_lexicons() | lexicons,  # format 1 has fewer
            settings=_decode(Settings, data["settings"]),
            labels=dict(_decode(tuple[tuple[str, str], ...], data["labels"])),
            columns=_decode(tuple[str, ...], data["columns"]),
            user_dict=_lines(data["user_dict"]),
            embeddings=_decode(tuple[Template, ...], data.get("embeddings", [])),
            scores={
                name: dict(zip(_lines(entries), map(float, scores), strict=True))
                for name, (entries, scores) in data.get("scores", {}).items()
            },
        )
    except (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise TemplateError(f"the stored templates are malformed ({type(error).__name__}: {error})") from None


def _last_part(path: str) -> str:
    return PureWindowsPath(path).name  # splits at either kind of slash


def _lines(joined: Any) -> tuple[str, ...]:
    return tuple(joined.split("\n")) if _decode(str, joined) else ()


def _encode(value: Any) -> Any:
    """A node is [class, span, fields…]; any other record is a mapping without the fields at their defaults."""
    if isinstance(value, tuple):
        return [_encode(member) for member in value]
    if isinstance(value, tree.Node):
        return [type(value).__name__, *(_encode(getattr(value, field.name)) for field in fields(value))]
    if is_dataclass(value):
        return {f.name: _encode(getattr(value, f.name)) for f in fields(value) if getattr(value, f.name) != f.default}
    return value


@cache
def _parts(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(kind), get_args(kind)


def _decode(kind: Any, data: Any) -> Any:
    if type(data) is kind:
        return data
    origin, arguments = _parts(kind)
    if origin in (Union, UnionType):
        return None if data is None else _decode(arguments[0], data)
    if origin is tuple and isinstance(data, list):
        kinds = [arguments[0]] * len(data) if arguments[-1] is ... else arguments
        return tuple(_decode(member_kind, member) for member_kind, member in zip(kinds, data, strict=True))
    if kind is tree.Node:
        kind = _NODES[data[0]]
        data = dict(zip(_hints(kind), data[1:], strict=True))
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _decode(_hints(kind)[name], value) for name, value in data.items()})
    if kind is float and type(data) is int:
        return float(data)
    if origin is Literal and data in arguments:
        return data
    raise TypeError(f"expected {kind}, found {type(data).__name__}")
