"""The stages of guessing a table's layout, whatever its format: its rows, its header, its roles and its task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, islice

from maxent_nlp.corpus.cells import ListCell, TypedCell, are_aligned, with_list
from maxent_nlp.corpus.column_names import is_review_header, is_text_name
from maxent_nlp.corpus.content import filled_cells
from maxent_nlp.corpus.reading.binary_tables import parquet_names
from maxent_nlp.corpus.reading.tables import table_rows
from maxent_nlp.corpus.schema import JSON, Format, ReadOptions, Schema
from maxent_nlp.corpus.sniffing.columns import asked_columns, with_roles
from maxent_nlp.corpus.sniffing.header import find_header, may_be_header
from maxent_nlp.corpus.sniffing.json_records import with_keys
from maxent_nlp.corpus.sniffing.offsets import holds_entities, sniff_offsets
from maxent_nlp.corpus.sniffing.sheets import choose_sheet
from maxent_nlp.corpus.sniffing.token_rows import as_token_rows
from maxent_nlp.corpus.source import SAMPLE_SIZE, Source
from maxent_nlp.corpus.types import Row, excerpt
from maxent_nlp.errors import CorpusError, warn


def with_layout(schema: Schema, source: Source, options: ReadOptions) -> Schema:
    """Add all that is needed to read a table whose format is known."""
    schema = _with_source_of_rows(schema, source, options)
    lines, raw_rows = _sample(source, schema)
    rows = [[cell if isinstance(cell, TypedCell) else cell.strip() for cell in row] for row in raw_rows]
    if not rows:
        if options.is_labelled:
            raise CorpusError(f"{source.name}: is empty: it holds no examples")
        return replace(schema, width=len(schema.names) or 1, text=0)
    is_review = options.is_labelled and any(map(is_review_header, [schema.names, rows[0]]))
    if options.is_labelled and options.task == "segment" and not is_review:
        raise CorpusError(f"{source.name}: read as {schema.kind}, which cannot be used with --task segment")
    may_be_tokens = options.is_labelled and options.task != "classify" and not (is_review or schema.annotations)
    if may_be_tokens and (found := as_token_rows(schema, lines, rows, options, source.name)):
        return found
    if is_review:  # whatever the corpus beside it calls its columns
        options = replace(options, text="text", label="label", weight=None)
    elif schema.annotations and options.label is None and schema.annotations.question in schema.names:
        options = replace(options, label=schema.annotations.question)
    schema = _with_header(replace(schema, is_review=is_review), lines, rows, options, source.name)
    n_above = sum(line < schema.first_line for line in lines)
    if options.is_labelled and n_above == len(rows):
        raise CorpusError(f"{source.name}: there is a header but no examples")
    schema = with_roles(schema, rows[n_above:], options, source.name)
    return _with_task(schema, raw_rows[n_above:], options, source.name) if options.is_labelled else schema


def _with_source_of_rows(schema: Schema, source: Source, options: ReadOptions) -> Schema:
    """Add the sheet of a workbook, or the columns of a format that names them itself."""
    if schema.format is Format.SPREADSHEET:
        return replace(schema, sheet=choose_sheet(source, options.sheet, options.remembered.get("sheet")))
    if schema.format is Format.PARQUET:
        return replace(schema, names=tuple(map(str.strip, parquet_names(source))))
    return with_keys(schema, source, options) if schema.format in JSON else schema


def _sample(source: Source, schema: Schema) -> tuple[list[int], list[Row]]:
    """Return the first rows that are not blank, and their lines."""
    sample: list[tuple[int, Row]] = []
    for lines, rows in islice(table_rows(source, schema), source.sample_blocks):
        filled = ((line, row) for line, row in zip(lines, rows, strict=True) if any(map(str.strip, row)))
        sample += islice(filled, SAMPLE_SIZE - len(sample))
        if len(sample) == SAMPLE_SIZE:
            break
    return [line for line, _ in sample], [row for _, row in sample]


def _with_header(schema: Schema, lines: list[int], rows: list[Row], options: ReadOptions, source: str) -> Schema:
    if schema.names:
        return replace(schema, width=len(schema.names))
    n_titles, names, spread = find_header(rows, options, source)
    remarks = [f"{n_titles} title row{'s' * (n_titles > 1)} skipped"] if n_titles else []
    if not names:
        widths = Counter(map(len, rows[n_titles:]))
        width = max(widths, key=lambda width: (widths[width], width > 1, -width))
        if may_be_header(rows[n_titles:], options):
            remarks.append(f"{excerpt(', '.join(rows[n_titles]))} read as an example; --label NAME makes it a header")
        given = tuple(options.columns) if len(options.columns) == width and options.is_labelled else ()
        line = lines[n_titles] if n_titles else 0
        return replace(schema, names=given, width=width, header_line=line, first_line=line, remarks=tuple(remarks))
    if len(names) == 1 and not (is_text_name(names[0]) or options.is_labelled or options.text):
        warn(f"{source}: {excerpt(names[0])} is read as a header, and gets no prediction.")
    line, header = lines[n_titles], tuple(rows[n_titles])
    schema = replace(schema, names=tuple(names), width=len(names), header=header, remarks=tuple(remarks))
    if options.is_labelled:
        _refuse_part_of_an_answer(spread, schema, options, source)
    return replace(schema, header_line=line, first_line=line + 1)


def _refuse_part_of_an_answer(spread: Sequence[int], schema: Schema, options: ReadOptions, source: str) -> None:
    labels = asked_columns("label", schema, options, source) if spread else []
    if spread and len(labels) < 2 and set(labels) <= set(spread):
        raise CorpusError(
            f"{source}: has two header rows, and an answer spread over columns {spread[0] + 1} to {spread[-1] + 1}. "
            f"To read them together as the labels, give {' '.join(f'--label {column + 1}' for column in spread)}."
        )


def _with_task(schema: Schema, rows: list[Row], options: ReadOptions, source: str) -> Schema:
    """Tell by the labels whether the table is for tagging: they are entities, or lists as long as the words."""
    labels = filled_cells(rows, schema.labels[0])
    schema = replace(schema, has_label_lists=any(isinstance(with_list(label), ListCell) for label in labels[:100]))
    if options.task == "classify":
        return schema
    if holds_entities(labels):
        if schema.text is None:
            raise CorpusError(f"{source}: the entities' offsets need a text. Name its column with --text.")
        offsets = sniff_offsets(schema, rows, options)
        remarks = compress(["by character", "an emoji counts as two"], [offsets.is_by_character, offsets.counts_utf16])
        return replace(schema, task="entities", offsets=offsets, remarks=(*schema.remarks, *remarks))
    if schema.text is None or options.task:
        return schema
    columns = schema.text, schema.labels[0]
    pairs = [[with_list(row[n]) for n in columns] for row in rows if len(row) > max(columns) and row[columns[1]]][:20]
    return replace(schema, task="tag") if pairs and all(are_aligned(*pair) for pair in pairs) else schema
