"""Guessing a file's schema, from its suffix, known column names and clear content. Nothing else guesses.

Each stage takes the schema so far and returns it with more filled in. Where two readings remain, it refuses the file
and names the option that decides.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from maxent_nlp.corpus.labels import parse_relabelling
from maxent_nlp.corpus.reading.folders import visible_entries
from maxent_nlp.corpus.schema import CONLL, TABLES, TASKS, Format, ReadOptions, Schema
from maxent_nlp.corpus.sniffing import conll, formats, label_files, tables
from maxent_nlp.corpus.source import Source
from maxent_nlp.errors import CorpusError

_SETTLING_OPTIONS = "text", "label", "task", "target", "sheet", "label_separator", "relabel"


def sniff(source: Source, options: ReadOptions) -> Schema:
    """Return the schema of one file or folder. The source can still be read from its start."""
    with source.peeking():
        schema = formats.with_format(_from_options(options), source, options)
        if schema.format in TABLES:
            return tables.with_layout(schema, source, options)
        if schema.format in CONLL:
            return conll.with_columns(schema, source, options)
        return label_files.with_label_folders(schema, source) if schema.format is Format.FOLDER else schema


def sniff_corpus(sources: Sequence[Source], options: ReadOptions) -> list[tuple[Source, Schema]]:
    """Return the files of a corpus with their schemas. Files that hold no labels are each the texts of one label."""
    if len(sources) == 1 and sources[0].is_folder:
        entries = visible_entries(Path(sources[0].path))
        if len(entries) > 1 and not any(map(Path.is_dir, entries)):
            files = [Source(entry, options.encoding) for entry in entries]
            label_files.refuse_parallel_files(files)
            return label_files.with_file_labels(_from_options(options), files)
    label_files.refuse_parallel_files(sources)
    if sources[1:] and options.task in (None, "classify") and all(formats.is_plain_text(s, options) for s in sources):
        return label_files.with_file_labels(_from_options(options), sources)
    return [(source, sniff(source, options)) for source in sources]


def _from_options(options: ReadOptions) -> Schema:
    """Return the part of a schema that needs no look at the file."""
    if options.task not in (None, *TASKS):
        raise CorpusError(f"the task must be one of {', '.join(TASKS)}, not {options.task!r}")
    given = {name for name in _SETTLING_OPTIONS if getattr(options, name) is not None}
    schema = Schema(
        task=options.task or "classify",
        is_labelled=options.is_labelled,
        given=frozenset(given | {"known_labels"} if options.known_labels else given),
        keeps_all_columns=options.keeps_all_columns,
        label_separator=options.remembered.get("label_separator"),
        relabel=tuple(options.remembered.get("relabel", {}).items()),
    )
    if options.label_separator is not None:
        schema = replace(schema, label_separator=options.label_separator)
    if options.relabel is not None:
        schema = replace(schema, relabel=tuple(parse_relabelling(options.relabel).items()))
    return schema
