"""Finding what separates the cells of a text file, and whether its quotes are text."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from maxent_nlp.corpus.column_names import ANY_LABEL_NAME, ANY_TEXT_NAME, is_output_header, is_text_name
from maxent_nlp.corpus.content import is_id, is_name, is_prose
from maxent_nlp.corpus.options import ReadOptions
from maxent_nlp.corpus.reading.delimited import csv_reader
from maxent_nlp.corpus.schema import NO_SEPARATOR, Schema
from maxent_nlp.corpus.sniffing.header import MAX_TITLE_ROWS
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Row

CSV_SEPARATORS = ";", ",", "|"
_UNUSUAL_SEPARATORS = "_!_", "|||", "||", ":::", "::", "####", "###", "@@", "\x01", "@"
# The sample may end inside a field. The quote comes before its look-behind, which makes the search ten times faster.
_QUOTED_FIELD = re.compile(r'"(?<![^\t\n]")([^"]*+(?:""[^"]*+)*+)(?:"(?![^\t\n])|\Z)')

# The shares of the rows that must agree on a separator.
_MIN_SHARE_IN_CSV_FILE = 0.5
_MIN_SHARE_IN_OTHER_FILE = 0.7
_MIN_SHARE_IF_UNUSUAL = 0.95

_MIN_CATEGORY_ROWS = 10  # with fewer, cells may repeat by chance


def with_dialect(schema: Schema, source: Source, separator: str) -> Schema:
    """Add the separator, whether quotes enclose cells, and whether `predict` or `review` wrote the table."""
    is_output_table = separator == output_table_separator(source)
    is_csv = separator in (*CSV_SEPARATORS, NO_SEPARATOR) or (separator == "\t" and source.suffix == ".csv")
    is_quoted = is_output_table or is_csv or (separator == "\t" and _has_quoted_fields(source))
    return replace(schema, separator=separator, is_quoted=is_quoted, is_output_table=is_output_table)


def separator_of_csv_file(source: Source) -> str:
    """Return the separator of a file whose suffix is .csv. If it has only one column, its commas are text."""
    return output_table_separator(source) or csv_separator(source, _MIN_SHARE_IN_CSV_FILE) or NO_SEPARATOR


def find_separator(source: Source, options: ReadOptions, must_be_table: bool) -> str | None:
    """Return the separator of a file whose suffix does not give its format, or None if it has no columns.

    Unless it `must_be_table`, a separator is not enough: the rows must also look like those of a table.
    """
    if is_tabbed(source):
        if must_be_table or source.suffix == ".tsv":
            return "\t"
        rows = [line.split("\t") for line in source.sample]
        return "\t" if _is_rectangular(rows, min_rows=2) or _shows_columns(rows, options) else None
    if separator := unusual_separator(source, options):
        return separator
    separator = csv_separator(source)
    if separator is None or must_be_table:
        return separator
    return separator if _is_csv_table(source.sample, separator, options) else None


def is_tabbed(source: Source) -> bool:
    """Tell whether most lines have a tab."""
    lines = [line for line in source.sample if not line.startswith("# ")] or source.sample
    return bool(lines) and sum("\t" in line for line in lines) >= len(lines) / 2


def has_lone_header(source: Source) -> bool:
    """Tell whether a .tsv file with no tab is a column of texts under its name."""
    return source.suffix == ".tsv" and is_text_name(source.sample[0]) and is_name(source.sample[0])


def output_table_separator(source: Source) -> str | None:
    """Return the separator of a table that `predict` or `review` wrote, even if a spreadsheet saved it again."""
    first_lines = source.sample[: 3 * MAX_TITLE_ROWS]  # a title may have several lines
    for separator in ",\t;":
        if any(map(is_output_header, _csv_sample(first_lines, separator))):
            return separator
    return None


def csv_separator(source: Source, min_share: float = _MIN_SHARE_IN_OTHER_FILE) -> str | None:
    """Return the separator that gives the most rows of one width, if they are at least this share of the rows."""
    shares = {}
    for separator in "\t", *CSV_SEPARATORS:
        width_counts = Counter(map(len, _csv_sample(source.sample, separator)))
        n_alike = max((count for width, count in width_counts.items() if width > 1), default=0)
        shares[separator] = n_alike / max(width_counts.total(), 1)
    best = max(shares, key=lambda separator: shares[separator])
    return best if shares[best] >= min_share else None


def unusual_separator(source: Source, options: ReadOptions) -> str | None:
    """Return a separator such as `|||` that nearly every line has, beside something that looks like a label."""
    for separator in filter(None, [options.remembered.get("separator"), *_UNUSUAL_SEPARATORS]):
        rows = [line.split(separator) for line in source.sample if separator in line]
        if len(rows) < max(_MIN_SHARE_IF_UNUSUAL * len(source.sample), 1):
            continue
        # Unlabelled texts may hold a short separator by chance, so there only known labels count.
        trusts_repeats = options.is_labelled or len(separator) > 2
        for column in 0, -1, 1:
            cells = [row[column].strip() for row in rows]
            if options.are_mostly_known_labels(cells) or (trusts_repeats and _repeat_as_labels(cells, min_uses=4)):
                return separator
    return None


def _repeat_as_labels(cells: list[str], min_uses: int) -> bool:
    """Tell whether the cells have several short values, which occur `min_uses` times or more on average."""
    return 1 < len(set(cells)) <= len(cells) / min_uses and not is_prose(cells)


def _csv_sample(lines: list[str], separator: str) -> list[Row]:
    """Return these lines as rows. A fault ends them early; reading reports it later, with its line."""
    rows: list[Row] = []
    with suppress(csv.Error):
        rows.extend(csv_reader(lines, separator, skipinitialspace=True))
    return rows


def _has_quoted_fields(source: Source) -> bool:
    """Tell whether a TSV's quotes all follow the rules of CSV, and a CSV writer would have had a reason for them."""
    text = "\n".join(source.first_lines)
    if '"' not in text:
        return False
    pieces = _QUOTED_FIELD.split(text)
    fields = pieces[1::2]
    gaps = pieces[::2]
    inside = "".join(fields)
    outside = "".join(gaps)
    if '"' in outside:
        return False
    lines = [line for line in source.first_lines if line.strip()]
    has_doubled_quotes = '""' in inside
    keeps_rows_whole = ("\t" in inside or "\n" in inside) and len({line.count("\t") for line in lines}) > 1
    is_always_quoted = "\t" in gaps[1:-1] or len(fields) >= len(lines) - 1 > 2
    # Excel saves tab-separated text as .txt, and quotes each cell with a comma.
    is_by_excel = source.suffix == ".txt" and "," not in outside and all("," in field for field in fields)
    return has_doubled_quotes or keeps_rows_whole or is_always_quoted or is_by_excel


def _is_csv_table(lines: list[str], separator: str, options: ReadOptions) -> bool:
    """Tell whether lines that may be plain texts are the rows of a CSV."""
    rows = _csv_sample(lines, separator)
    has_quotes = any(f'{separator}"' in line or f'"{separator}' in line for line in lines)
    if has_quotes and _is_rectangular(rows, min_rows=2):
        return True
    is_spaced_as_prose = all(f"{separator} " in line for line in lines)
    return _shows_columns(rows, options, is_spaced_as_prose)


def _is_rectangular(rows: list[Row], min_rows: int) -> bool:
    """Tell whether the rows are equally wide. Some row must fill its first two cells: indented lines are no table."""
    widths = set(map(len, rows))
    return len(rows) >= min_rows and len(widths) == 1 and any(all(row[:2]) for row in rows)


def _shows_columns(rows: list[Row], options: ReadOptions, is_spaced_as_prose: bool = False) -> bool:
    """Tell a table from prose with commas: it also has a header, or a column of labels, ids or categories.

    Ids and categories do not count if every line has a space after a separator, as prose does.
    """
    if _is_familiar_header(rows[0], options):
        return True
    below = rows[1:] or rows
    for column in 0, -1:
        cells = [row[column].strip() for row in below]
        if options.are_mostly_known_labels(cells):
            return True
        are_categories = len(cells) >= _MIN_CATEGORY_ROWS and _repeat_as_labels(cells, min_uses=2)
        if not is_spaced_as_prose and _is_rectangular(rows, min_rows=3) and (is_id(cells) or are_categories):
            return True
    return False


def _is_familiar_header(row: Row, options: ReadOptions) -> bool:
    """Tell whether a row has several names and nothing else, one of which is usual or is the model's text column."""
    if len(row) < 2 or not all(is_name(cell) for cell in row if cell):
        return False
    usual_names = {"id", *ANY_LABEL_NAME, *ANY_TEXT_NAME} - {"y"}
    remembered_text = options.remembered.get("text")
    return any(name == remembered_text or name.casefold() in usual_names or is_text_name(name) for name in row)
