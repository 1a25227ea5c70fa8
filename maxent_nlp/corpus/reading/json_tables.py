"""Records and rows of JSON Lines and JSON arrays."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from maxent_nlp.corpus.cells import AbsentCell, NumberCell, to_cell
from maxent_nlp.corpus.extras import reading_as
from maxent_nlp.corpus.reading.annotation_tools import UNDECIDED, Record, is_withdrawn, plain_record
from maxent_nlp.corpus.schema import Format, Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import BATCH_ROWS, Batch, Row, excerpt
from maxent_nlp.errors import CorpusError

Records = tuple[Sequence[int], list[Record]]  # with their line numbers, or their places in an array

ABSENT = AbsentCell()
_JSON = json.JSONDecoder(parse_int=NumberCell, parse_float=NumberCell, strict=False)


def first_records(source: Source, format: Format) -> Records:
    """Parse the first lines of JSON Lines, or a whole array. A blank line is an empty record."""
    if format is Format.JSON_LINES:
        return _parsed_lines(range(1, len(source.first_lines) + 1), source.first_lines, source.name)
    with source.peeking(keeps=False):  # the records are kept in place of the text
        values = _parse("\n".join(line for _, lines in source.batches() for line in lines), source.name, 1)
    return range(1, len(values) + 1), [_record(value, source.name, n) for n, value in enumerate(values, 1)]


def json_rows(source: Source, schema: Schema) -> Iterator[Batch]:
    """Yield each record as a row with the schema's columns."""
    for numbers, records in record_batches(source, schema.format):
        with reading_as("JSON", source.name):
            if schema.annotations:
                records = [record and plain_record(record, schema.annotations) for record in records]
            rows = _as_rows(numbers, records, schema, source.name)
        yield numbers, rows


def value_at(value: Any, path: str) -> str:
    """Follow a dotted path. A number picks from a list; without one, a list of one stands for its item."""
    for step in path.split("."):
        if isinstance(value, list) and len(value) == 1 and not step.isdecimal():
            value = value[0]
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step[:9]) < len(value):
            value = value[int(step[:9])]
        else:
            return ABSENT
    return to_cell(value)


def record_batches(source: Source, format: Format) -> Iterator[Records]:
    """Yield all the records of the file."""
    numbers, records = source.load_once(first_records, format)
    for start in range(0, len(records), BATCH_ROWS):
        yield numbers[start : start + BATCH_ROWS], records[start : start + BATCH_ROWS]
    if format is Format.JSON_LINES:
        for later_numbers, lines in source.batches():
            if later_numbers[0] > len(records):
                yield _parsed_lines(later_numbers, lines, source.name)


def _as_rows(numbers: Sequence[int], records: list[Record], schema: Schema, name: str) -> list[Row]:
    n_keys = len(schema.header) - schema.n_paths
    keys, paths, rows = schema.header[:n_keys], schema.header[n_keys:], []
    for number, record in zip(numbers, records, strict=True):
        if record and record.keys().isdisjoint(keys):
            raise CorpusError(f"{name}:{number}: this record has none of the earlier records' keys")
        if schema.keeps_all_columns and (late := record.keys() - keys):
            raise CorpusError(
                f"{name}:{number}: the key {excerpt(min(late))} first appears here, and would be lost. "
                "Add it to the first record."
            )
        row = [to_cell(record[key]) if key in record else ABSENT for key in keys]
        rows.append(row + [value_at(record, path) for path in paths] if paths else row)
        if schema.annotations and schema.labels and is_withdrawn(record, schema.annotations):
            rows[-1][schema.labels[0]] = UNDECIDED
    return rows


def _parsed_lines(numbers: Sequence[int], lines: list[str], name: str) -> Records:
    numbered = zip(numbers, lines, strict=True)
    return numbers, [_record(_parse(line, name, n), name, n) if line.strip() else {} for n, line in numbered]


def _parse(text: str, name: str, first_line: int) -> Any:
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        raise CorpusError(
            f"{name}:{first_line + error.lineno - 1}: not valid JSON at column {error.colno} "
            f"({error.msg}): {excerpt(text[error.pos - error.colno + 1 :])}"
        ) from None
    except RecursionError:
        raise CorpusError(f"{name}:{first_line}: the JSON is nested too deeply") from None


def _record(value: Any, name: str, number: int) -> Record:
    match value:
        case dict():
            return value
        case [str(text), dict(annotations)]:  # spaCy's training pairs
            return {"text": text} | annotations
    raise CorpusError(f'{name}:{number}: expected a JSON object such as {{"text": "…", "label": "…"}}')
