"""Reading JSON Lines and JSON arrays, as records and as rows."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from maxent_nlp.corpus.cells import AbsentCell, NumberCell, to_cell
from maxent_nlp.corpus.extras import reading_as
from maxent_nlp.corpus.formats import Format
from maxent_nlp.corpus.reading.annotation_tools import UNDECIDED, Record, is_withdrawn, plain_record
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import BATCH_ROWS, Row, RowBatch, excerpt
from maxent_nlp.errors import CorpusError

NumberedRecords = tuple[Sequence[int], list[Record]]  # line numbers, or places in an array, and the records

ABSENT = AbsentCell()
_DECODER = json.JSONDecoder(parse_int=NumberCell, parse_float=NumberCell, strict=False)


def first_records(source: Source, format: Format) -> NumberedRecords:
    """Parse the first lines of JSON Lines, or a whole array. A blank line is an empty record."""
    if format is Format.JSON_LINES:
        return _parsed_lines(range(1, len(source.first_lines) + 1), source.first_lines, source.name)
    with source.peeking(keeps=False):  # the records are kept in place of the text
        values = _parse("\n".join(line for _, lines in source.batches() for line in lines), source.name, 1)
    return range(1, len(values) + 1), [_as_record(value, source.name, n) for n, value in enumerate(values, 1)]


def json_rows(source: Source, schema: Schema) -> Iterator[RowBatch]:
    """Yield each record as a row with the schema's columns."""
    for numbers, records in record_batches(source, schema.format):
        with reading_as("JSON", source.name):
            if schema.annotations:
                records = [plain_record(record, schema.annotations) if record else {} for record in records]
            rows = _as_rows(numbers, records, schema, source.name)
        yield numbers, rows


def value_at(value: object, path: str) -> str:
    """Return the cell at a dotted path, or ABSENT.

    A number picks an item from a list. Without a number, a list of one stands for its item.
    """
    for step in path.split("."):
        if isinstance(value, list) and len(value) == 1 and not step.isdecimal():
            value = value[0]
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step[:9]) < len(value):  # int() refuses huge numbers
            value = value[int(step[:9])]
        else:
            return ABSENT
    return to_cell(value)


def record_batches(source: Source, format: Format) -> Iterator[NumberedRecords]:
    """Yield all the records of the file."""
    numbers, records = source.load_once(first_records, format)
    for start in range(0, len(records), BATCH_ROWS):
        yield numbers[start : start + BATCH_ROWS], records[start : start + BATCH_ROWS]
    if format is Format.JSON_LINES:
        for later_numbers, lines in source.batches():
            if later_numbers[0] > len(records):
                yield _parsed_lines(later_numbers, lines, source.name)


def _as_rows(numbers: Sequence[int], records: list[Record], schema: Schema, file_name: str) -> list[Row]:
    """Return a cell for each of the schema's keys and paths, from each record."""
    n_keys = len(schema.header) - schema.n_paths
    keys = schema.header[:n_keys]
    paths = schema.header[n_keys:]
    rows = []
    for number, record in zip(numbers, records, strict=True):
        if record and record.keys().isdisjoint(keys):
            raise CorpusError(f"{file_name}:{number}: this record has none of the earlier records' keys")
        new_keys = record.keys() - keys if schema.keeps_all_columns else None
        if new_keys:
            raise CorpusError(
                f"{file_name}:{number}: the key {excerpt(min(new_keys))} first appears here, and would be lost. "
                "Add it to the first record."
            )
        row = [to_cell(record[key]) if key in record else ABSENT for key in keys]
        if paths:
            row += [value_at(record, path) for path in paths]
        if schema.annotations and schema.labels and is_withdrawn(record, schema.annotations):
            row[schema.labels[0]] = UNDECIDED
        rows.append(row)
    return rows


def _parsed_lines(numbers: Sequence[int], lines: list[str], file_name: str) -> NumberedRecords:
    numbered = zip(numbers, lines, strict=True)
    records = [_as_record(_parse(line, file_name, n), file_name, n) if line.strip() else {} for n, line in numbered]
    return numbers, records


def _parse(text: str, file_name: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line_start = error.pos - error.colno + 1
        raise CorpusError(
            f"{file_name}:{first_line + error.lineno - 1}: not valid JSON at column {error.colno} "
            f"({error.msg}): {excerpt(text[line_start:])}"
        ) from None
    except RecursionError:
        raise CorpusError(f"{file_name}:{first_line}: the JSON is nested too deeply") from None


def _as_record(value: object, file_name: str, number: int) -> Record:
    match value:
        case dict():
            return value
        case [str(text), dict(annotations)]:  # spaCy's training pairs
            return {"text": text} | annotations
    raise CorpusError(f'{file_name}:{number}: expected a JSON object such as {{"text": "…", "label": "…"}}')
