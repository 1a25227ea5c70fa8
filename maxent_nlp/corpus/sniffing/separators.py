"""Finding what separates the cells of a text file, and whether its quotes are text."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from maxent_nlp.corpus.column_names import ANY_LABEL_NAME, ANY_TEXT_NAME, is_own_header, is_text_name
from maxent_nlp.corpus.content import is_id, is_name, is_prose
from maxent_nlp.corpus.reading.delimited import csv_reader
from maxent_nlp.corpus.schema import NO_SEPARATOR, ReadOptions, Schema
from maxent_nlp.corpus.sniffing.header import MOST_TITLE_ROWS
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Row

CSV_SEPARATORS = ";", ",", "|"
_ODD_SEPARATORS = "_!_", "|||", "||", ":::", "::", "####", "###", "@@", "\x01", "@"
_QUOTED_FIELD = re.compile(r'(?<![^\t\n])"([^"]*+(?:""[^"]*+)*+)(?:"(?![^\t\n])|\Z)')  # the sample may end inside one


def with_dialect(schema: Schema, source: Source, separator: str) -> Schema:
    """Add the separator, whether quotes enclose cells, and whether we wrote the table."""
    is_own_table = separator == own_separator(source)
    is_csv = separator in (*CSV_SEPARATORS, NO_SEPARATOR) or (separator == "\t" and source.suffix == ".csv")
    is_quoted = is_own_table or is_csv or (separator == "\t" and _has_quoted_fields(source))
    return replace(schema, separator=separator, is_quoted=is_quoted, is_own_table=is_own_table)


def find_separator(source: Source, options: ReadOptions, is_table: bool) -> str | None:
    """Return the separator of a file with no telling suffix. Unless it `is_table`, it must show itself to be one."""
    if is_tabbed(source):
        rows = [line.split("\t") for line in source.sample]
        is_table = is_table or source.suffix == ".tsv" or _is_even(rows, 2) or _shows_columns(rows, options)
        return "\t" if is_table else None
    if separator := odd_separator(source, options):
        return separator
    if (separator := csv_separator(source, at_least=0.7)) is None or is_table:
        return separator
    rows = _csv_sample(source.sample, separator)
    has_quotes = _is_even(rows, 2) and any(f'{separator}"' in line or f'"{separator}' in line for line in source.sample)
    is_tight = not all(f"{separator} " in line for line in source.sample)
    return separator if has_quotes or _shows_columns(rows, options, is_tight) else None


def is_tabbed(source: Source) -> bool:
    """Tell whether most lines have a tab."""
    lines = [line for line in source.sample if not line.startswith("# ")] or source.sample
    return bool(lines) and sum("\t" in line for line in lines) >= len(lines) / 2


def has_lone_header(source: Source) -> bool:
    """Tell whether a .tsv file with no tab is a column of texts under its name."""
    return source.suffix == ".tsv" and is_text_name(source.sample[0]) and is_name(source.sample[0])


def own_separator(source: Source) -> str | None:
    """Return the separator of a table that we wrote, also after a spreadsheet has saved it again."""
    for separator in ",\t;":
        if any(map(is_own_header, _csv_sample(source.sample[: 3 * MOST_TITLE_ROWS], separator))):
            return separator
    return None


def csv_separator(source: Source, at_least: float) -> str | None:
    """Return the separator that gives the most rows of one width, if that share of the rows is `at_least`."""
    shares = {}
    for separator in "\t", *CSV_SEPARATORS:
        widths = Counter(map(len, _csv_sample(source.sample, separator)))
        shares[separator] = max((n for width, n in widths.items() if width > 1), default=0) / (widths.total() or 1)
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= at_least else None


def odd_separator(source: Source, options: ReadOptions) -> str | None:
    """Return a separator that nearly every line has, before or after something that repeats as a label does."""
    for separator in filter(None, [options.remembered.get("separator"), *_ODD_SEPARATORS]):
        rows = [line.split(separator) for line in source.sample if separator in line]
        if len(rows) >= max(0.95 * len(source.sample), 1):
            ends = [[row[at].strip() for row in rows] for at in (0, -1, 1)]
            is_known = any(sum(cell in options.known_labels for cell in cells) > len(rows) / 2 for cells in ends)
            repeats = any(1 < len(set(cells)) <= len(rows) / 4 and not is_prose(cells) for cells in ends)
            if is_known or (repeats and (options.is_labelled or len(separator) > 2)):
                return separator
    return None


def _csv_sample(lines: list[str], separator: str) -> list[Row]:
    """Return these lines as rows. A fault ends them early; reading reports it, with its line."""
    rows: list[Row] = []
    with suppress(csv.Error):
        rows.extend(csv_reader(lines, separator, skipinitialspace=True))
    return rows


def _has_quoted_fields(source: Source) -> bool:
    """Tell whether a TSV's quotes all follow the rules of CSV, and some are there for a reason that a writer has."""
    text = "\n".join(source.first_lines)
    if '"' not in text:
        return False
    pieces = _QUOTED_FIELD.split(text)
    fields, between = pieces[1::2], pieces[::2]
    if any('"' in piece for piece in between):
        return False
    inside, lines = "".join(fields), [*filter(str.strip, source.first_lines)]
    splits_rows = ("\t" in inside or "\n" in inside) and len({line.count("\t") for line in lines}) > 1
    has_all_quoted = "\t" in between[1:-1] or len(fields) >= len(lines) - 1 > 2
    # Excel saves tab-separated text as .txt, and quotes each cell with a comma.
    is_by_excel = source.suffix == ".txt" and "," not in "".join(between) and all("," in field for field in fields)
    return '""' in inside or splits_rows or has_all_quoted or is_by_excel


def _is_even(rows: list[Row], least_rows: int) -> bool:
    """Tell whether the rows have as many cells, of which more than one is filled: indented lines are no table."""
    return len(rows) >= least_rows and len({*map(len, rows)}) == 1 and any(all(row[:2]) for row in rows)


def _shows_columns(rows: list[Row], options: ReadOptions, is_tight: bool = True) -> bool:
    """Tell a table from prose with commas: it also has a header, or a column of labels, ids or categories.

    The last two count only if `is_tight`: some line has no space after its separators.
    """
    first = rows[0]
    if len(first) > 1 and all(not cell or is_name(cell) for cell in first):
        known = {"id", *ANY_LABEL_NAME, *ANY_TEXT_NAME} - {"y"}
        if any(
            name == options.remembered.get("text") or name.casefold() in known or is_text_name(name) for name in first
        ):
            return True
    below = rows[1:] or rows
    for cells in [row[0].strip() for row in below], [row[-1].strip() for row in below]:
        if sum(cell in options.known_labels for cell in cells) > len(cells) / 2:
            return True
        is_category = len(cells) >= 10 and 1 < len(set(cells)) <= len(cells) / 2 and not is_prose(cells)
        if is_tight and _is_even(rows, 3) and (is_id(cells) or is_category):
            return True
    return False
