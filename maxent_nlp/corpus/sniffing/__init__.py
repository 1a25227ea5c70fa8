"""Guessing a file's schema, from its suffix, known column names and clear content.

Each stage takes the schema so far and returns it with more filled in. Where two readings remain, it refuses the file
and names the option that decides.
"""

import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import cast

from maxent_nlp.corpus.formats import CONLL, TABLES, Format
from maxent_nlp.corpus.labels import count_labels, parse_relabelling
from maxent_nlp.corpus.options import ReadOptions, SavedSchema
from maxent_nlp.corpus.reading import read, with_final_labels
from maxent_nlp.corpus.reading.folders import visible_entries
from maxent_nlp.corpus.schema import TASKS, Schema
from maxent_nlp.corpus.sniffing import conll_columns, formats, label_files, tables
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.span_tags import has_prefixes
from maxent_nlp.text.text_rows import ONE_TEXT

# Giving one of these settles a question, so that some checks are skipped. See `Schema.given_options`.
_SETTLING_OPTIONS = "text", "label", "task", "target", "sheet", "separator", "label_separator", "relabel"


def sniff(source: Source, options: ReadOptions) -> Schema:
    """Return the schema of one file or folder. The source can still be read from its start."""
    with source.peeking():
        schema = formats.with_format(_from_options(options), source, options)
        if schema.format in TABLES:
            schema = tables.with_layout(schema, source, options)
        elif schema.format in CONLL:
            schema = conll_columns.with_columns(schema, source, options)
        elif schema.format is Format.FOLDER:
            schema = label_files.with_label_folders(schema, source)
        if schema.is_labelled and schema.task == "entities" and not (schema.offsets or schema.has_name_tags):
            first_part = with_final_labels(next(read(source, schema), Corpus([], [])))
            schema = replace(schema, has_bare_tags=not has_prefixes(count_labels(first_part.labels)))
        return schema


def sniff_corpus(sources: Sequence[Source], options: ReadOptions) -> list[tuple[Source, Schema]]:
    """Return the files of a corpus with their schemas. Files that hold no labels are each the texts of one label."""
    if len(sources) == 1:
        return _sniff_file_or_folder(sources[0], options)
    reviews = {}
    for source in sources[1:]:
        if review := _as_review(source, options):
            reviews[source] = review
    if reviews:
        others = [source for source in sources if source not in reviews]
        return [*sniff_corpus(others, options), *reviews.values()]
    if options.task in (None, "classify") and all(formats.is_plain_text(source, options) for source in sources):
        return label_files.with_file_labels(_from_options(options), sources)
    label_files.refuse_parallel_files(sources, _from_options(options))
    first = sniff(sources[0], options)
    options = _with_text_columns_of(first, options)
    return [(sources[0], first), *((source, sniff(source, options)) for source in sources[1:])]


def _with_text_columns_of(first: Schema, options: ReadOptions) -> ReadOptions:
    """Return the options for the later files of a corpus, which must have the texts and the aspect of the first."""
    if first.text_columns == ONE_TEXT or options.remembered:
        return options
    saved = first.to_saved()
    kept = {key: value for key, value in saved.items() if key in ("text", "aspect", "width")}
    return replace(options, remembered=cast(SavedSchema, kept))


def _sniff_file_or_folder(source: Source, options: ReadOptions) -> list[tuple[Source, Schema]]:
    """Sniff a corpus that is given by one path. A folder of several files and no subfolders has a file per label."""
    entries = visible_entries(Path(source.path)) if source.is_folder else []
    if len(entries) > 1 and not any(entry.is_dir() for entry in entries):
        files = [Source(entry, options.encoding) for entry in entries]
        return label_files.with_file_labels(_from_options(options), files)
    return [(source, sniff(source, options))]


def _as_review(source: Source, options: ReadOptions) -> tuple[Source, Schema] | None:
    """Open a review table without the sheet, separator and encoding that were given for the corpus beside it.

    Return None if the file is not a review table, or if none of those options was given.
    """
    if os.path.isfile(source.path) and (options.sheet or options.separator or options.encoding):
        with suppress(CorpusError), warnings.catch_warnings(action="ignore"):
            reopened = Source(source.path)
            schema = sniff(reopened, replace(options, sheet=None, separator=None))
            return (reopened, schema) if schema.is_review else None
    return None


def _from_options(options: ReadOptions) -> Schema:
    """Return the part of a schema that needs no look at the file."""
    if options.task not in (None, *TASKS):
        raise CorpusError(f"the task must be one of {', '.join(TASKS)}, not {options.task!r}")
    schema = Schema(
        task=options.task or "classify",
        is_labelled=options.is_labelled,
        given_options=frozenset(name for name in _SETTLING_OPTIONS if getattr(options, name) is not None),
        has_known_labels=bool(options.known_labels),
        keeps_all_columns=options.keeps_all_columns,
        label_separator=options.remembered.get("label_separator"),
        relabel=tuple(options.remembered.get("relabel", {}).items()),
    )
    if options.label_separator is not None:
        schema = replace(schema, label_separator=options.label_separator)
    if options.relabel is not None:
        schema = replace(schema, relabel=tuple(parse_relabelling(options.relabel).items()))
    return schema
