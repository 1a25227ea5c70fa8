"""A table as numbered rows of string cells, and the tables that are delimited text."""

import csv
import importlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from maxent_nlp.corpus.cells import TypedCell, is_number, is_prose
from maxent_nlp.corpus.source import SAMPLE_SIZE, Source
from maxent_nlp.corpus.types import MAX_TEXT_LENGTH, Options
from maxent_nlp.errors import CorpusError

Row = list[str]
Batch = tuple[Sequence[int], list[Row]]  # line numbers and rows

BATCH_ROWS = 10_000
_ODD_SEPARATORS = "_!_", "|||", "||", ":::", "::", "####", "###", "@@", "\x01", "@"
_FIELD = r'"[^"]*(?:""[^"]*)*"|[^"\t]*'
_QUOTED_ROW = re.compile(f"(?:{_FIELD})(?:\t(?:{_FIELD}))*")
_SIGN_OF_QUOTING = re.compile(r'[^\t]""|"\t"')  # a doubled quote, or two quoted fields in a row


@dataclass
class Table:
    kind: str
    batches: Iterator[Batch]
    names: list[str] | None = None  # set where the format itself names the columns
    unquoted: bool = False  # a tab inside a text cannot be told from one between cells
    separator: str = "\t"  # of an unquoted table
    sheet: str | None = None
    n_paths: int = 0  # how many last columns are only paths into the others
    is_typed: bool = False  # a cell may be a FaultyCell
    features: bool = False  # the cells beside the label are known to be ready-made features


def tsv_table(source: Source, options: Options) -> Table:
    """Quotes are text, unless they all follow a CSV writer's rules. Even then a row never passes its line's end."""
    quoted = [line for line in source.sample if '"' in line]
    if all(map(_QUOTED_ROW.fullmatch, quoted)) and any(map(_SIGN_OF_QUOTING.search, quoted)):
        batches = ((numbers, list(map(_split_quoted, lines))) for numbers, lines in source.batches())
        return Table("TSV with quoted fields", batches, unquoted=True)
    batches = ((numbers, [line.split("\t") for line in lines]) for numbers, lines in source.batches())
    return Table("TSV", batches, unquoted=True)


def _split_quoted(line: str) -> Row:
    if '"' not in line or not _QUOTED_ROW.fullmatch(line):
        return line.split("\t")
    cells = re.findall(f"({_FIELD})\t", line + "\t")
    return [cell[1:-1].replace('""', '"') if cell.startswith('"') else cell for cell in cells]


def spaced_table(source: Source, options: Options) -> Table:
    """`label rest`. The rest is features if it has a fixed length or looks like `f21` or `sky=clear`, else text."""
    rests = [line.split()[1:] for line in source.sample]
    tokens = list(chain.from_iterable(rests))
    coded = sum(token.isascii() and bool(re.search(r"[\d=_]", token)) for token in tokens) > 0.8 * len(tokens)
    features = coded or (len(rests) >= 10 and len(set(map(len, rests))) == 1 and len(rests[0]) > 1)
    limit = -1 if features else 1
    batches = ((numbers, [line.split(None, limit) for line in lines]) for numbers, lines in source.batches())
    return Table("space-separated lines", batches, features=features)


def separated_table(source: Source, options: Options) -> Table:
    """By the user's separator, or by an unusual one. One of CSV's own allows quotes; any other does not."""
    separator = (options.separator or odd_separator(source, options) or "").replace("\\t", "\t")
    if separator == "\t":
        return tsv_table(source, options)
    if separator in (",", ";", "|"):
        return Table("CSV", _csv_batches(source, separator), separator=separator)
    batches = ((numbers, [line.split(separator) for line in lines]) for numbers, lines in source.batches())
    return Table(f"lines separated by {separator!r}", batches, unquoted=True, separator=separator)


def odd_separator(source: Source, options: Options) -> str | None:
    """One that nearly every line has, before or after something that repeats as a label does."""
    lines = source.sample
    for separator in filter(None, [options.remembered.get("separator"), *_ODD_SEPARATORS]):
        rows = [line.split(separator) for line in lines if separator in line]
        if len(rows) >= max(0.95 * len(lines), 1):
            ends = [[row[at].strip() for row in rows] for at in (0, -1, 1)]
            is_known = any(sum(cell in options.known_labels for cell in cells) > len(rows) / 2 for cells in ends)
            repeats = any(1 < len(set(cells)) <= len(rows) / 4 and not is_prose(cells) for cells in ends)
            if is_known or (repeats and (options.labelled or len(separator) > 2)):
                return str(separator)
    return None


def csv_table(source: Source, options: Options) -> Table:
    separator = csv_separator(source, at_least=0.5)
    return Table("CSV", _csv_batches(source, separator or "\x1f"))  # with one column, commas are text


def csv_separator(source: Source, at_least: float) -> str | None:
    """The separator that gives the most rows of one width, if that share of the rows is `at_least`."""
    shares = {}
    for separator in "\t;,|":
        widths = Counter(map(len, csv_sample(source, separator)))
        shares[separator] = max((n for width, n in widths.items() if width > 1), default=0) / (widths.total() or 1)
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= at_least else None


def csv_sample(source: Source, separator: str) -> list[Row]:
    """The first rows. A fault ends them early; the real pass reports it, with its line."""
    rows: list[Row] = []
    with suppress(csv.Error):
        rows.extend(_csv_reader(source.sample, separator, strict=False))
    return rows


def _csv_reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_LENGTH))
    return csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=strict)


def _csv_batches(source: Source, separator: str) -> Iterator[Batch]:
    arrived = 0

    def lines() -> Iterator[str]:
        nonlocal arrived
        for numbers, batch in source.batches():
            arrived = numbers[-1]
            yield from batch

    reader = _csv_reader(lines(), separator, strict=True)
    numbers, rows, start = [], [], 1
    try:
        for row in reader:
            numbers.append(start)
            rows.append(row)
            start = reader.line_num + 1
            if start > arrived or len(rows) == BATCH_ROWS:
                if start - numbers[0] > len(rows):
                    _refuse_swallowed_rows(numbers, rows, separator, source)
                yield numbers, rows
                numbers, rows = [], []
    except csv.Error as error:
        raise CorpusError(
            f"{source.name}:{start}: not valid CSV ({error}). A field that opens with a quote must close with one, "
            'and a quote inside it is written "".'
        ) from None


def _refuse_swallowed_rows(numbers: list[int], rows: list[Row], separator: str, source: Source) -> None:
    """Two stray quotes make one cell of the rows between them. Its lines then begin or end as the other rows do."""
    firsts, lasts = ({row[end] for row in rows if row and "\n" not in row[end]} for end in (0, -1))
    has_ids = sum(map(is_number, firsts)) > len(firsts) / 2

    def opens_row(cells: Row) -> bool:
        return cells[0] in firsts or (has_ids and is_number(cells[0]) and not cells[1].startswith(" "))

    for number, row in zip(numbers, rows, strict=True):
        for column, cell in enumerate(row):
            if "\n" not in cell or len(row) == 1:
                continue
            lines = [line.split(separator) for line in separator.join(row).split("\n") if line.strip()]
            n_opening = sum(len(cells) >= len(row) and opens_row(cells) for cells in lines[1:])
            n_closing = sum(len(cells) >= len(row) and cells[-1] in lasts for cells in lines[:-1])
            if lines and max(n_opening, n_closing) > (len(lines) - 1) / 2:
                raise CorpusError(
                    f"{source.name}:{number}: the quote that opens column {column + 1} closes only on line "
                    f"{number + cell.count(chr(10))}, and the lines between look like rows. "
                    'Remove the stray quotes, or put the whole text in quotes and write its own as "".'
                )


def take_sample(table: Table, eager: bool) -> list[tuple[int, Row]]:
    """The first rows that are not blank, stripped and numbered. The table still yields them afterwards."""
    seen, sample = [], list[tuple[int, Row]]()
    for batch in table.batches:
        seen.append(batch)
        filled = (
            (n, [cell if isinstance(cell, TypedCell) else cell.strip() for cell in row])
            for n, row in zip(*batch, strict=True)
            if any(map(str.strip, row))
        )
        sample += islice(filled, SAMPLE_SIZE - len(sample))
        if len(sample) == SAMPLE_SIZE or (sample and (eager or len(seen) > 3)):
            break
    table.batches = chain(seen, table.batches)
    return sample


def import_extra(module: str, name: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0].replace("_", "-")
        raise CorpusError(f"{name}: such files need: pip install {package}") from None


@contextmanager
def read_as(source: Source, kind: str) -> Iterator[None]:
    """The libraries raise many kinds of exception for a damaged file."""
    try:
        yield
    except CorpusError:
        raise
    except Exception as error:
        raise CorpusError(f"{source.name}: cannot be read as {kind}: {error}") from None
