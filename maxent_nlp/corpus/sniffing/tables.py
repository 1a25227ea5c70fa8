"""The stages of guessing a table's layout, whatever its format: its rows, its header, its roles and its task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from maxent_nlp.corpus.cells import ListCell, TypedCell, are_aligned, as_list_cell
from maxent_nlp.corpus.column_names import is_review_header, is_text_name
from maxent_nlp.corpus.content import filled_cells
from maxent_nlp.corpus.formats import JSON, Format
from maxent_nlp.corpus.options import ReadOptions, as_columns
from maxent_nlp.corpus.reading.binary_tables import parquet_names
from maxent_nlp.corpus.reading.tables import table_rows
from maxent_nlp.corpus.reviews import with_sampling_column
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.sniffing.columns import TAGGERS_READ_ONE_TEXT, requested_columns, with_roles
from maxent_nlp.corpus.sniffing.header import find_header, resembles_header
from maxent_nlp.corpus.sniffing.json_records import with_keys
from maxent_nlp.corpus.sniffing.offsets import holds_entities, sniff_offsets
from maxent_nlp.corpus.sniffing.sheets import choose_sheet
from maxent_nlp.corpus.sniffing.token_rows import as_token_rows
from maxent_nlp.corpus.source import SAMPLE_SIZE, Source
from maxent_nlp.corpus.types import Row, excerpt
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.text.text_rows import ASPECT, ONE_TEXT

_SAMPLE_LABELS = 100  # searched for a list of labels
_SAMPLE_SENTENCES = 20  # must each have as many tags as words


def with_layout(schema: Schema, source: Source, options: ReadOptions) -> Schema:
    """Add all that is needed to read a table whose format is known."""
    schema = _with_sheet_or_names(schema, source, options)
    lines, raw_rows = _sample_rows(source, schema)
    if options.is_labelled:
        return _with_corpus_layout(schema, lines, raw_rows, options, source.name)
    if not raw_rows:
        return replace(schema, width=len(schema.names) or 1, text=0)
    rows = _stripped(raw_rows)
    schema = _with_header(schema, lines, rows, options, source.name)
    n_above = sum(line < schema.first_line for line in lines)
    return with_roles(schema, rows[n_above:], options, source.name)


def _with_corpus_layout(
    schema: Schema, lines: list[int], raw_rows: list[Row], options: ReadOptions, file_name: str
) -> Schema:
    """Add the header, the roles and the task of a table that must have labels."""
    if not raw_rows:
        raise CorpusError(f"{file_name}: is empty: it holds no examples")
    rows = _stripped(raw_rows)
    if is_review_header(schema.names) or is_review_header(rows[0]):
        schema = replace(schema, is_review=True)
        options = _for_review_table(options)
    elif options.task == "segment":
        raise CorpusError(f"{file_name}: read as {schema.describe_format()}, which cannot be used with --task segment")
    elif schema.annotations:
        if options.label is None and schema.annotations.question in schema.names:
            options = replace(options, label=schema.annotations.question)
    elif options.task != "classify" and options.aspect is None and len(as_columns(options.text)) < 2:
        token_schema = as_token_rows(schema, lines, rows, options, file_name)
        if token_schema:
            return token_schema
    schema = _with_header(schema, lines, rows, options, file_name)
    n_above = sum(line < schema.first_line for line in lines)
    if n_above == len(rows):
        raise CorpusError(f"{file_name}: there is a header but no examples")
    schema = with_roles(schema, rows[n_above:], options, file_name)
    schema = with_sampling_column(schema, rows[n_above:])
    schema = _with_task(schema, raw_rows[n_above:], options, file_name)  # offsets count the spaces that open a text
    if schema.task != "classify" and schema.text_columns != ONE_TEXT:
        raise CorpusError(f"{file_name}: {TAGGERS_READ_ONE_TEXT}")
    return schema


def _for_review_table(options: ReadOptions) -> ReadOptions:
    """Return the options with the names that `review` gives to its columns, in place of those of the corpus."""
    needed = options.needed_columns()
    texts = as_columns(options.text) if len(needed.texts) == 1 else needed.texts
    aspect = ASPECT if needed.has_aspect or options.aspect is not None else None
    return replace(options, text=texts if len(texts) > 1 else "text", aspect=aspect, label="label", weight=None)


def _with_sheet_or_names(schema: Schema, source: Source, options: ReadOptions) -> Schema:
    """Add the sheet of a workbook, or the columns of a format that names them itself."""
    if schema.format is Format.SPREADSHEET:
        return replace(schema, sheet=choose_sheet(source, options.sheet, options.remembered.get("sheet")))
    if schema.format is Format.PARQUET:
        return replace(schema, names=tuple(name.strip() for name in parquet_names(source)))
    if schema.format in JSON:
        return with_keys(schema, source, options)
    return schema


def _sample_rows(source: Source, schema: Schema) -> tuple[list[int], list[Row]]:
    """Return the line numbers and the cells of the first rows that are not blank."""
    sample: list[tuple[int, Row]] = []
    for lines, rows in islice(table_rows(source, schema), source.n_sample_blocks):
        filled = ((line, row) for line, row in zip(lines, rows, strict=True) if any(map(str.strip, row)))
        sample += islice(filled, SAMPLE_SIZE - len(sample))
        if len(sample) == SAMPLE_SIZE:
            break
    return [line for line, _ in sample], [row for _, row in sample]


def _stripped(rows: list[Row]) -> list[Row]:
    """Strip the spaces round each cell, unless that would lose its type."""
    return [[cell if isinstance(cell, TypedCell) else cell.strip() for cell in row] for row in rows]


def _with_header(schema: Schema, lines: list[int], rows: list[Row], options: ReadOptions, file_name: str) -> Schema:
    """Add the number and the names of the columns, and the line on which the examples begin."""
    if schema.names:
        return replace(schema, width=len(schema.names))
    n_titles, names, answer_columns = find_header(rows, options, file_name)
    line = lines[n_titles]
    if n_titles:
        noun = "title row" if n_titles == 1 else "title rows"
        schema = replace(schema, remarks=(f"{n_titles} {noun} skipped",))
    if not names:
        first_line = line if n_titles else 0
        schema = replace(schema, header_line=first_line, first_line=first_line)
        return _with_headerless_columns(schema, rows[n_titles:], options)
    if len(names) == 1 and not (is_text_name(names[0]) or options.is_labelled or options.text):
        warn(f"{file_name}: {excerpt(names[0])} is read as a header, and gets no prediction.")
    schema = replace(schema, names=tuple(names), width=len(names), header=tuple(rows[n_titles]))
    if options.is_labelled and answer_columns:
        _refuse_part_of_an_answer(answer_columns, schema, options, file_name)
    return replace(schema, header_line=line, first_line=line + 1)


def _with_headerless_columns(schema: Schema, rows: list[Row], options: ReadOptions) -> Schema:
    """Add the width of a table with no header, and the names from the options if they fit it."""
    width_counts = Counter(map(len, rows))
    # In a tie, take the narrowest width that still makes a table.
    width = max(width_counts, key=lambda width: (width_counts[width], width > 1, -width))
    if resembles_header(rows, options):
        remark = f"{excerpt(', '.join(rows[0]))} read as an example; --label NAME makes it a header"
        schema = replace(schema, remarks=(*schema.remarks, remark))
    names = tuple(options.columns) if len(options.columns) == width and options.is_labelled else ()
    return replace(schema, names=names, width=width)


def _refuse_part_of_an_answer(columns: Sequence[int], schema: Schema, options: ReadOptions, file_name: str) -> None:
    """Refuse a survey with an answer spread over `columns`, unless the labels are several columns or another one."""
    labels = requested_columns("label", schema, options, file_name)
    if len(labels) < 2 and set(labels) <= set(columns):
        label_options = " ".join(f"--label {column + 1}" for column in columns)
        raise CorpusError(
            f"{file_name}: has two header rows, and an answer spread over columns {columns[0] + 1} to "
            f"{columns[-1] + 1}. To read them together as the labels, give {label_options}."
        )


def _with_task(schema: Schema, rows: list[Row], options: ReadOptions, file_name: str) -> Schema:
    """Add the task. A table is for tagging if its labels are entities, or lists as long as the lists of words."""
    labels = filled_cells(rows, schema.labels[0])
    has_label_lists = any(isinstance(as_list_cell(label), ListCell) for label in labels[:_SAMPLE_LABELS])
    schema = replace(schema, has_label_lists=has_label_lists)
    if options.task == "classify":
        return schema
    if holds_entities(labels):
        return _with_offsets(schema, rows, options, file_name)
    if schema.text is not None and not options.task and _holds_tagged_sentences(rows, schema.text, schema.labels[0]):
        return replace(schema, task="tag")
    return schema


def _with_offsets(schema: Schema, rows: list[Row], options: ReadOptions, file_name: str) -> Schema:
    if schema.text is None:
        raise CorpusError(f"{file_name}: the entities' offsets need a text. Name its column with --text.")
    offsets = sniff_offsets(schema, rows, options)
    remarks = list(schema.remarks)
    if offsets.is_by_character:
        remarks.append("by character")
    if offsets.counts_utf16:
        remarks.append("an emoji counts as two")
    return replace(schema, task="entities", offsets=offsets, remarks=tuple(remarks))


def _holds_tagged_sentences(rows: list[Row], text: int, label: int) -> bool:
    """Tell whether the first labelled rows each have a list of words and an equally long list of tags."""
    sample = [row for row in rows if len(row) > max(text, label) and row[label]][:_SAMPLE_SENTENCES]
    return bool(sample) and all(are_aligned(as_list_cell(row[text]), as_list_cell(row[label])) for row in sample)
