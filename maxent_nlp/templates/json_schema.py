"""The JSON Schema of template files, for editors. `python -m maxent_nlp.templates.json_schema` prints it."""

import json
from dataclasses import MISSING, fields
from typing import Any, Literal, get_args, get_origin

from maxent_nlp.templates.entries import OPTIONS
from maxent_nlp.templates.loader import SECTIONS, SETTINGS
from maxent_nlp.templates.reading import least_value
from maxent_nlp.templates.schema import Settings, Template

Schema = dict[str, Any]

_SCALAR: Schema = {"type": ["string", "number", "boolean", "null"]}  # the loader reads `no` and `1.10` as words
_WORDS: Schema = {"type": "array", "items": _SCALAR}
_ONE_OR_MORE: Schema = {"anyOf": [_SCALAR, _WORDS]}
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_DESCRIPTIONS = {
    "extends": "Built-in templates or files to inherit from.",
    "features": "Rules and families, each an expression or a mapping with a 'feature' key.",
    "lexicons": "Word lists: a list, {file: path}, or {add: […], remove: […]} to edit an existing one.",
    "labels": "A name used in rules, and the corpus's label that it stands for.",
    "drop": "Names of inherited features to leave out.",
    "columns": "Names for the columns of a CoNLL file, in order.",
    "user_dict": "A jieba user dictionary, relative to this file.",
    "feature": "The expression.",
    "name": "Shown in explanations. Replaces an inherited feature of the same name.",
    "min_count": "Drop a family's combinations seen in fewer examples.",
    "prior": "The weight's prior mean, in favour of the label that the rule names.",
    "strength": "Multiplies the weight's prior variance: higher is less regularised.",
    "sign": "The weight may not cross zero.",
    "fires_on": "Texts on which the condition must hold.",
    "not_on": "Texts on which the condition must not hold.",
}


def template_schema() -> Schema:
    expression = {"type": ["string", "boolean"]}
    long_form = _record({"feature": expression, **_properties(Template, OPTIONS)}) | {"required": ["feature"]}
    features = {"type": "array", "items": {"anyOf": [expression, long_form]}}
    where = {"type": "object", "additionalProperties": _ONE_OR_MORE}
    table = {"file": _ONE_OR_MORE, "entry": _SCALAR, "score": _SCALAR, "where": where, "sheet": _SCALAR}
    entries = {"type": "array", "items": {"anyOf": [_SCALAR, _record(table)]}}
    edits = _record(table | {key: {"anyOf": [_SCALAR, _record(table), entries]} for key in ("add", "remove")})
    sections = dict.fromkeys(SECTIONS, _ONE_OR_MORE) | {
        "features": features,
        "lexicons": {"type": "object", "additionalProperties": {"anyOf": [entries, edits]}},
        "labels": {"type": "object", "additionalProperties": _SCALAR},
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "maxent_nlp feature templates",
        **_record(sections | _properties(Settings, SETTINGS)),
    }


def _record(properties: dict[str, Schema]) -> Schema:
    described = {
        key: {"description": _DESCRIPTIONS[key], **schema} if key in _DESCRIPTIONS else schema
        for key, schema in properties.items()
    }
    return {"type": "object", "additionalProperties": False, "properties": described}


def _properties(record: type, annotations: dict[str, Any]) -> dict[str, Schema]:
    defaults = {f.name: {"default": f.default} for f in fields(record) if f.default not in (MISSING, None, ())}
    return {key: _annotated(key, kind) | defaults.get(key, {}) for key, kind in annotations.items()}


def _annotated(key: str, kind: Any) -> Schema:
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
        return {"anyOf": [_annotated(key, kind), {"enum": [None, "auto"] if kind in (int, float) else [None]}]}
    if get_origin(kind) is Literal:
        return {"enum": list(get_args(kind))}
    if get_origin(kind) is tuple:
        return _ONE_OR_MORE
    least, inclusive = least_value(key)
    is_bounded = kind in (int, float) and least >= 0
    return {"type": _TYPES[kind]} | ({"minimum" if inclusive else "exclusiveMinimum": least} if is_bounded else {})


if __name__ == "__main__":
    print(json.dumps(template_schema(), indent=2))
