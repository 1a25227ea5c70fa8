"""JSON Lines and JSON arrays as tables."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from maxent_nlp.corpus.annotation_tools import as_labelled
from maxent_nlp.corpus.cells import AbsentCell, NumberCell, to_cell
from maxent_nlp.corpus.header import TEXT_NAMES
from maxent_nlp.corpus.rows import Batch, Table, read_as
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Options, excerpt
from maxent_nlp.errors import CorpusError

_JSON = json.JSONDecoder(parse_int=NumberCell, parse_float=NumberCell, strict=False)
_ABSENT = AbsentCell()
_ALL_TEXT_NAMES = set().union(*TEXT_NAMES)


def json_table(source: Source, options: Options) -> Table:
    """JSON Lines, or one JSON array of objects. The first records' keys are the columns."""
    is_array = bool(source.sample) and bool(re.match(r'\s*\[(?!\s*")', source.sample[0]))
    batches = _json_array(source) if is_array else _json_lines(source)
    if options.labelled:
        batches = as_labelled(batches, source.name, options)
    first = next(batches, ((), []))
    keys = list(dict.fromkeys(key for record in first[1] for key in record))
    records = [*filter(None, first[1])]
    if len(records) == 1 and all(isinstance(value, dict) for value in records[0].values()):
        raise CorpusError(
            f"{source.name}: holds an object for each column, not for each example. "
            "From pandas, write it with to_json(orient='records')."
        )
    paths = _paths(records, keys, options)

    def rows() -> Iterator[Batch]:
        for numbers, records in chain([first], batches):
            with read_as(source, "JSON"):
                batch = [[to_cell(one[key]) if key in one else _ABSENT for key in keys] for one in records]
                for path in paths:
                    for row, record in zip(batch, records, strict=True):
                        row.append(_at(record, path.split(".")))
            for number, record in zip(numbers, records, strict=True):
                if record and record.keys().isdisjoint(keys):
                    raise CorpusError(f"{source.name}:{number}: this record has none of the earlier records' keys")
                if options.keeps_rows and (late := record.keys() - keys):
                    raise CorpusError(
                        f"{source.name}:{number}: the key {excerpt(min(late))} first appears here, and would be lost. "
                        "Add it to the first record."
                    )
            yield numbers, batch

    return Table(
        "JSON array" if is_array else "JSON Lines", rows(), names=[*map(to_cell, keys), *paths], n_paths=len(paths)
    )


def _paths(records: list[dict[str, Any]], keys: list[str], options: Options) -> list[str]:
    """The dotted paths that the caller names, and those to a text where the records themselves have none."""
    asked = [options.text, options.label, options.weight, *map(options.remembered.get, ("text", "label"))]
    named = [
        name for one in asked for name in (one if isinstance(one, list | tuple) else [one]) if isinstance(name, str)
    ]
    if records and _ALL_TEXT_NAMES.isdisjoint(keys):
        nested = {key: value for key, value in records[0].items() if isinstance(value, dict)}
        named += [f"{key}.{inner}" for key, value in nested.items() for inner in value if inner in _ALL_TEXT_NAMES]
    dotted = [name for name in dict.fromkeys(named) if "." in name and name not in keys]
    return [name for name in dotted if any(_at(record, name.split(".")) is not _ABSENT for record in records)]


def _at(value: Any, path: list[str]) -> str:
    """A number picks from a list. Without one, a list of one stands for its item."""
    for step in path:
        if isinstance(value, list) and len(value) == 1 and not step.isdecimal():
            value = value[0]
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step[:9]) < len(value):
            value = value[int(step[:9])]
        else:
            return _ABSENT
    return to_cell(value)


def _json_lines(source: Source) -> Iterator[tuple[Sequence[int], list[dict[str, Any]]]]:
    for numbers, lines in source.batches():
        records = [
            _record(_parse_json(line, source, number), source, number) if line.strip() else {}
            for number, line in zip(numbers, lines, strict=True)
        ]
        yield numbers, records


def _json_array(source: Source) -> Iterator[tuple[Sequence[int], list[dict[str, Any]]]]:
    values = _parse_json("\n".join(line for _, lines in source.batches() for line in lines), source, 1)
    yield range(1, len(values) + 1), [_record(value, source, number) for number, value in enumerate(values, 1)]


def _parse_json(text: str, source: Source, first_line: int) -> Any:
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        raise CorpusError(
            f"{source.name}:{first_line + error.lineno - 1}: not valid JSON at column {error.colno} "
            f"({error.msg}): {excerpt(text[error.pos - error.colno + 1 :])}"
        ) from None
    except RecursionError:
        raise CorpusError(f"{source.name}:{first_line}: the JSON is nested too deeply") from None


def _record(value: Any, source: Source, number: int) -> dict[str, Any]:
    match value:
        case [str(text), dict(annotations)]:  # spaCy's training pairs
            return {"text": text} | annotations
    if not isinstance(value, dict):
        raise CorpusError(f'{source.name}:{number}: expected a JSON object such as {{"text": "…", "label": "…"}}')
    return value
