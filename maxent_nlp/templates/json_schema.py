"""The JSON Schema of template files, for editors. `python -m maxent_nlp.templates.json_schema` prints it."""

import json
from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Literal, get_args, get_origin

from maxent_nlp.templates.feature_list import FEATURE_OPTIONS
from maxent_nlp.templates.loader import SECTIONS, SETTINGS
from maxent_nlp.templates.reading import lower_bound
from maxent_nlp.templates.schema import Settings, Template

JsonSchema = dict[str, object]

_SCALAR: JsonSchema = {"type": ["string", "number", "boolean", "null"]}  # the loader reads `no` and `1.10` as words
_WORDS: JsonSchema = {"type": "array", "items": _SCALAR}
_ONE_OR_MORE: JsonSchema = {"anyOf": [_SCALAR, _WORDS]}
_JSON_TYPES: dict[object, str] = {bool: "boolean", int: "integer", float: "number", str: "string"}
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


def template_schema() -> JsonSchema:
    """Return the JSON Schema of a whole template file."""
    sections = dict.fromkeys(SECTIONS, _ONE_OR_MORE)
    sections["features"] = _features_schema()
    sections["lexicons"] = _lexicons_schema()
    sections["labels"] = {"type": "object", "additionalProperties": _SCALAR}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "maxent_nlp feature templates",
        **_object_schema(sections | _field_schemas(Settings, SETTINGS)),
    }


def _features_schema() -> JsonSchema:
    expression: JsonSchema = {"type": ["string", "boolean"]}
    with_options = _object_schema({"feature": expression, **_field_schemas(Template, FEATURE_OPTIONS)})
    with_options["required"] = ["feature"]
    return {"type": "array", "items": {"anyOf": [expression, with_options]}}


def _lexicons_schema() -> JsonSchema:
    where: JsonSchema = {"type": "object", "additionalProperties": _ONE_OR_MORE}
    file_keys = {"file": _ONE_OR_MORE, "entry": _SCALAR, "score": _SCALAR, "where": where, "sheet": _SCALAR}
    file = _object_schema(file_keys)
    word_list = {"type": "array", "items": {"anyOf": [_SCALAR, file]}}
    edit: JsonSchema = {"anyOf": [_SCALAR, file, word_list]}
    edits = _object_schema(file_keys | {"add": edit, "remove": edit})
    return {"type": "object", "additionalProperties": {"anyOf": [word_list, edits]}}


def _object_schema(properties: dict[str, JsonSchema]) -> JsonSchema:
    """Return the schema of a mapping that may have only these keys, with their descriptions."""
    described = {
        key: {"description": _DESCRIPTIONS[key], **schema} if key in _DESCRIPTIONS else schema
        for key, schema in properties.items()
    }
    return {"type": "object", "additionalProperties": False, "properties": described}


def _field_schemas(cls: type, annotations: Mapping[str, object]) -> dict[str, JsonSchema]:
    """Return a schema for each field of a dataclass that `annotations` names, with the field's default."""
    defaults = {
        field.name: {"default": field.default} for field in fields(cls) if field.default not in (MISSING, None, ())
    }
    return {key: _value_schema(key, annotation) | defaults.get(key, {}) for key, annotation in annotations.items()}


def _value_schema(key: str, annotation: object) -> JsonSchema:
    """Return the schema of the values that `reading.options` accepts for a key with this annotation."""
    if type(None) in get_args(annotation):  # `X | None`
        annotation = get_args(annotation)[0]
        unset = [None, "auto"] if annotation in (int, float) else [None]
        return {"anyOf": [_value_schema(key, annotation), {"enum": unset}]}
    if get_origin(annotation) is Literal:
        return {"enum": list(get_args(annotation))}
    if get_origin(annotation) is tuple:
        example: JsonSchema = {"anyOf": [_SCALAR, {"type": "object", "additionalProperties": _SCALAR}]}
        return {"anyOf": [example, {"type": "array", "items": example}]}
    schema: JsonSchema = {"type": _JSON_TYPES[annotation]}
    bound, inclusive = lower_bound(key)
    if annotation in (int, float) and bound >= 0:
        schema["minimum" if inclusive else "exclusiveMinimum"] = bound
    return schema


if __name__ == "__main__":
    print(json.dumps(template_schema(), indent=2))
