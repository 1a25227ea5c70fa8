"""Finding a table's header among its first rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from maxent_nlp.corpus.cells import is_number
from maxent_nlp.corpus.column_names import (
    ANY_LABEL_NAME,
    ANY_TEXT_NAME,
    TEXT_NAMES,
    bare_name,
    is_label_name,
    is_own_header,
    is_text_name,
)
from maxent_nlp.corpus.content import filled_cells, is_date, is_name, is_prose
from maxent_nlp.corpus.schema import ReadOptions
from maxent_nlp.corpus.types import Row
from maxent_nlp.errors import CorpusError

MOST_TITLE_ROWS = 10
_CONVINCING_ROWS = 50  # below a row whose label never returns, while every other label does


class Header(NamedTuple):
    """The rows above a table's examples."""

    n_titles: int
    names: Row  # empty if there is no header
    spread: Sequence[int] = ()  # the columns of one survey question, which has a column for each answer


def find_header(rows: Sequence[Row], options: ReadOptions, source: str) -> Header:
    """Find the header by known names or, below any titles, by its being unlike the rows that follow."""
    first_rows, width = rows[: MOST_TITLE_ROWS + 1], Counter(map(len, rows)).most_common(1)[0][0]
    n_filled, n_known = (
        [sum(map(bool, row)) for row in first_rows],
        [_n_known_names(row, options) for row in first_rows],
    )
    candidates = []
    for n, row in enumerate(first_rows):
        if is_own_header(row):
            return Header(n, row)
        if n_known[n] < 2 and n_filled[n] > max(width / 2, 1) and _recurs(row, rows[n + 1 :]):
            break  # the examples have begun
        if two_rows := _of_two_rows(rows, n):
            return two_rows
        candidates.append(n)
    titles = takewhile(lambda n: width > 1 and n < len(rows) - 2 and _is_title(rows[n], rows[n + 1 :]), candidates)
    n_titles = len([*titles])
    for n in sorted(candidates, key=lambda n: (n_known[n] if n >= n_titles else 0, n_filled[n]), reverse=True):
        row, below = rows[n], rows[n + 1 :]
        is_fullest = n == 0 or (len(row) >= width and max(n_filled[:n]) < max(n_filled[n], 2))
        if n_known[n] > 1 or (is_fullest and n_known[n] and _is_named_header(row, below, options)):
            return Header(n, row)
        may_stand_out = n == n_titles or (n > n_titles and is_fullest and n_filled[n] > 1)
        if may_stand_out and _could_be_header(row, below, options) and _stands_out(row, below, options, source):
            return Header(n, row)
    return Header(n_titles, [])


def may_be_header(rows: Sequence[Row], options: ReadOptions) -> bool:
    """Tell whether the first example is so like a header that the user should hear how it was read."""
    return len(rows) > 1 and _has_single_words(rows[0]) and _could_be_header(rows[0], rows[1:], options)


def _of_two_rows(rows: Sequence[Row], n_titles: int) -> Header | None:
    """Find a header whose upper row has a heading over several columns, which the lower row names."""
    if len(rows) < n_titles + 4 or len(upper := rows[n_titles]) != len(lower := rows[n_titles + 1]):
        return None
    below, gaps = rows[n_titles + 2 :], [n for n in range(1, len(upper)) if lower[n] and not upper[n]]
    if not gaps or not upper[gaps[0] - 1] or not all(map(_is_heading, filter(None, upper + lower))):
        return None
    group = [gaps[0] - 1, *(n for at, n in enumerate(gaps) if n == gaps[0] + at)]
    is_survey = all(set(filled_cells(below, n)) <= {lower[n]} for n in group)
    is_merged = any(upper[n] and not lower[n] and len(filled_cells(below, n)) == len(below) for n in range(len(upper)))
    if not (is_survey or is_merged) or (not is_survey and _recurs(lower, below)):
        return None
    names = [name or heading for heading, name in zip(upper, lower, strict=True)]
    return Header(n_titles + 1, names, group if is_survey else ())


def _n_known_names(row: Row, options: ReadOptions) -> int:
    """Count how many of label, text, id and the names that the caller asks for are in the row."""
    cells = {cell.casefold() for cell in row if cell and not is_number(cell)}
    roles = ANY_LABEL_NAME, ANY_TEXT_NAME, {"id"}
    asked = {name.casefold() for name in (*options.named_columns(), *options.fields)}.difference(*roles)
    return sum(not cells.isdisjoint(names) for names in roles) + len(cells & asked)


def _is_named_header(row: Row, below: Sequence[Row], options: ReadOptions) -> bool:
    """Tell whether a row with one known name is a header. In an example, `question` or `comment` may be a label."""
    if _recurs(row, below) or not set(row).isdisjoint(options.known_labels):
        return False
    if any(name in row and not is_number(name) for name in options.named_columns()):
        return True
    columns = [(cell.casefold(), filled_cells(below, n)) for n, cell in enumerate(row)]
    if any(name in ANY_LABEL_NAME and len(cells) > 4 * len(set(cells)) for name, cells in columns):
        return True
    prose = [name for name, cells in columns if is_prose(cells)]
    named = [name for name, _ in columns if name in ANY_TEXT_NAME - TEXT_NAMES[0]]
    is_label = len(row) == 2 and len(named) == len(prose) == 1 and named != prose
    return not is_label and _could_be_header(row, below, options)


def _is_heading(cell: str) -> bool:
    """Tell whether a cell is a column's name, or the question of a survey."""
    is_short_or_known = is_text_name(cell) or (len(cell) < 20 and (is_label_name(cell) or cell.isalpha()))
    return is_name(cell) or (len(cell) < 100 and (is_short_or_known or cell.endswith(("?", "？", ")", "）"))))


def _has_single_words(row: Row) -> bool:
    return all(" " not in cell and (cell.isascii() or len(cell) <= 4) for cell in row)


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    return any(cell in filled_cells(below, n) for n, cell in enumerate(row[:50]))


def _is_title(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a row has one filled cell, and is not an example that lost its separator or its other cell."""
    if not row[0] or any(row[1:]):
        return False
    words = row[0].split()
    edges = {cell for other in below for cell in (other[0], other[-1])}
    return edges.isdisjoint((row[0], words[0], words[-1]))


def _could_be_header(row: Row, below: Sequence[Row], options: ReadOptions) -> bool:
    cells = [*filter(None, row)]
    are_names = sum(map(_is_heading if len(row) > 1 else is_name, cells)) > len(cells) / 2
    return are_names and set(cells).isdisjoint(options.known_labels) and not _recurs(row, below)


def _stands_out(row: Row, below: Sequence[Row], options: ReadOptions, source: str) -> bool:
    """Tell whether a row of unfamiliar names is unlike the data: a word above numbers, or above repeated categories."""
    if len(row) == 1 and not options.is_labelled and not options.fields:
        return _heads_lone_column(row[0], filled_cells(below, 0), options, source)
    if len(row) < 2 or len(below) < 2:
        return False
    columns = {n: cells for n in range(min(len(row), 50)) if row[n] and (cells := filled_cells(below, n))}
    if any(_is_heading(row[n]) and all(is_number(c) or is_date(c) for c in cells) for n, cells in columns.items()):
        return True
    n_categories = sum(_are_categories(cells, options) for cells in columns.values())
    if n_categories > 1 and len(row) > 2:
        return True
    # What is left could also be a short text with a rare label.
    if n_categories and len(below) >= _CONVINCING_ROWS:
        return all(" " not in cell or cell[0].isupper() for cell in row)
    if options.label or options.text:
        return False
    if any(is_text_name(row[n]) and len(bare_name(row[n])) < 20 and is_prose(cells) for n, cells in columns.items()):
        return True
    if not (options.is_labelled and n_categories and _has_single_words(row) and len(below) >= 4):
        return False
    raise CorpusError(
        f"{source}: cannot tell whether the first row ({', '.join(row)}) is a header. "
        "If it is, give --label NAME; if it is an example, give --label NUMBER."
    )


def _are_categories(cells: list[str], options: ReadOptions) -> bool:
    return min(Counter(cells).values()) > 1 or set(cells) <= set(options.known_labels)


def _heads_lone_column(first: str, cells: list[str], options: ReadOptions, source: str) -> bool:
    """Tell whether a short first cell names the column. With no other column to go by, it must be unlike the texts."""
    if str(options.text) == "1" or not cells:
        return False
    if is_text_name(first) or sum(map(is_name, cells)) <= len(cells) / 10:
        return True
    if is_prose(cells) and _has_single_words([first]):
        raise CorpusError(
            f"{source}: cannot tell whether the first row ({first}) is a header. "
            f"If it is, give --text {first}; if it is a text, give --text 1."
        )
    return False
