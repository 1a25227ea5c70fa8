"""Unlabelled input for prediction. What `train` would read as a table is read as one, less its labels."""

import os
from collections.abc import Collection, Iterator
from typing import Any

from maxent_nlp.corpus import formats, rows
from maxent_nlp.corpus.cells import is_id, is_name, is_prose
from maxent_nlp.corpus.decoding import PathLike
from maxent_nlp.corpus.detection import is_tabbed
from maxent_nlp.corpus.header import LABEL_NAMES, TEXT_NAMES, is_text_name
from maxent_nlp.corpus.source import Source, open_input
from maxent_nlp.corpus.types import Corpus, Options, RowsAsRead, check_lengths
from maxent_nlp.text.examples import Example

_KNOWN_NAMES = {"id"}.union(*LABEL_NAMES[:2], *TEXT_NAMES)
_LEAST_LABELLED_LINES = 3


def stream_inputs(path: PathLike | Source, **options: Any) -> Iterator[list[Example]]:
    """Batches of examples, one per line or table row, each batch as soon as it has arrived. See `input_parts`."""
    return (part.texts for part in input_parts(path, **options))


def input_parts(
    path: PathLike | Source,
    *,
    encoding: str | None = None,
    known_labels: Collection[object] = (),
    whole_lines: bool = False,
    **settings: Any,
) -> Iterator[Corpus]:
    """`settings` are those of `read_corpus` that need no label. With `keeps_rows`, each part has its cells too.

    `known_labels`, a model's, help to tell a label from a text. With `whole_lines`, nothing is a table.
    """
    source = open_input(path, encoding)
    options = Options(known_labels=frozenset(map(str, known_labels)), labelled=False, **settings)
    found = None if whole_lines else _format_of(source, options)
    for part in found.read(source, options) if found else _lines(source):
        if options.keeps_rows and part.as_read is None:
            part.as_read = RowsAsRead(["text"], [[text] for text in part.texts], 0)
        yield part


def _lines(source: Source) -> Iterator[Corpus]:
    for numbers, lines in source.batches():
        check_lengths(lines, numbers, source.name)
        yield Corpus(list(lines), [], lines=list(numbers))


def _format_of(source: Source, options: Options) -> formats.Format | None:
    """None for plain lines."""
    if source.path != "-" and os.path.isdir(source.path):
        return formats.FOLDER
    if options.separator is not None or options.sheet is not None:
        return formats.choose_format(source, options)
    if known := formats.format_by_suffix(source):
        return known if known.is_table else None
    if not source.sample:
        return None
    if options.text is not None or any(name != "text" for name in options.fields):
        return formats.choose_format(source, options)
    for candidate in formats.JSON, formats.FASTTEXT:
        if candidate.looks_like(source, options):
            return candidate
    if is_tabbed(source):
        cells = [line.split("\t") for line in source.sample]
        is_table = source.suffix == ".tsv" or _shows_columns(cells, options) or _is_even(cells, least_rows=2)
        return formats.TSV if is_table else None
    if rows.odd_separator(source, options):
        return formats.SEPARATED
    if separator := rows.csv_separator(source, at_least=0.7):
        cells = rows.csv_sample(source, separator)
        is_quoted = _is_even(cells, least_rows=2) and any(f'{separator}"' in line for line in source.sample)
        is_tight = sum(f"{separator} " in line for line in source.sample) < len(source.sample)
        if is_quoted or _shows_columns(cells, options, is_tight):
            return formats.CSV
    if source.suffix == ".tsv" and is_text_name(source.sample[0]) and is_name(source.sample[0]):
        return formats.TSV
    firsts = [line.split(None, 1)[0] for line in source.sample]
    is_labelled = len(firsts) >= _LEAST_LABELLED_LINES and set(firsts) <= set(options.known_labels)
    return formats.SPACED if is_labelled and all(len(line.split()) > 1 for line in source.sample) else None


def _is_even(cells: list[rows.Row], least_rows: int) -> bool:
    """Whether the rows have as many cells, of which more than one is filled: indented lines are no table."""
    return len(cells) >= least_rows and len({*map(len, cells)}) == 1 and any(all(row[:2]) for row in cells)


def _shows_columns(cells: list[rows.Row], options: Options, is_tight: bool = True) -> bool:
    """Prose has commas too. A table also has a header, or a column of labels, ids or repeated categories.

    The last two count only if `is_tight`: some line has no space after its separators.
    """
    first = cells[0]
    if len(first) > 1 and all(not cell or is_name(cell) for cell in first):
        names = [cell.casefold() for cell in first]
        if (
            options.remembered.get("text") in first
            or not _KNOWN_NAMES.isdisjoint(names)
            or any(map(is_text_name, names))
        ):
            return True
    below = cells[1:] or cells
    for column in [row[0].strip() for row in below], [row[-1].strip() for row in below]:
        if sum(cell in options.known_labels for cell in column) > len(column) / 2:
            return True
        is_category = len(column) >= 10 and 1 < len(set(column)) <= len(column) / 2 and not is_prose(column)
        if is_tight and _is_even(cells, least_rows=3) and (is_id(column) or is_category):
            return True
    return False
