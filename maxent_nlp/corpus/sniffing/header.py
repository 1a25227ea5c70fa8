"""Finding a table's header among its first rows."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from maxent_nlp.corpus.cells import is_number
from maxent_nlp.corpus.column_names import (
    ANY_LABEL_NAME,
    ANY_TEXT_NAME,
    TEXT_NAMES,
    bare_name,
    is_label_name,
    is_output_header,
    is_text_name,
)
from maxent_nlp.corpus.content import filled_cells, is_date, is_name, is_prose
from maxent_nlp.corpus.options import ReadOptions
from maxent_nlp.corpus.types import Row
from maxent_nlp.errors import CorpusError

MAX_TITLE_ROWS = 10
_MAX_COMPARED_COLUMNS = 50
_LONG_NAME = 20  # characters
_LONG_QUESTION = 100  # characters
_MAX_CHINESE_WORD_LENGTH = 4
_MIN_USES_OF_A_LABEL = 4  # on average, in a column with a label's name

# If a row's label never recurs below it, while every other label does, the row may be a header. The more rows
# there are below, the stronger the sign.
_SUGGESTIVE_ROWS = 4
_CONVINCING_ROWS = 50


class Header(NamedTuple):
    """The rows above a table's examples."""

    n_titles: int  # the rows before the header, or before the examples if there is no header
    names: Row  # empty if there is no header
    answer_columns: Sequence[int] = ()  # the columns of one survey question, which has a column for each answer


def find_header(rows: Sequence[Row], options: ReadOptions, file_name: str) -> Header:
    """Find the header by known names or, below any titles, by its being unlike the rows that follow."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    n_candidates = 0
    for n, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        if is_output_header(row):
            return Header(n, row)
        is_well_filled = _n_filled(row) > max(width / 2, 1)
        if _n_known_names(row, options) < 2 and is_well_filled and _recurs(row, rows[n + 1 :]):
            break  # the examples have begun
        if header := _two_row_header(rows, n):
            return header
        n_candidates += 1
    return _choose_header(rows, n_candidates, width, options, file_name)


def resembles_header(rows: Sequence[Row], options: ReadOptions) -> bool:
    """Tell whether the first example is so like a header that the user should hear how it was read."""
    return len(rows) > 1 and _has_single_words(rows[0]) and _could_be_header(rows[0], rows[1:], options)


def _choose_header(rows: Sequence[Row], n_candidates: int, width: int, options: ReadOptions, file_name: str) -> Header:
    """Choose among the first `n_candidates` rows. Those with the most known names, then cells, are tried first."""
    n_titles = _count_titles(rows, n_candidates) if width > 1 else 0
    n_known = [_n_known_names(row, options) for row in rows[:n_candidates]]

    def rank(n: int) -> tuple[int, int]:
        return (n_known[n] if n >= n_titles else 0), _n_filled(rows[n])

    for n in sorted(range(n_candidates), key=rank, reverse=True):
        row = rows[n]
        below = rows[n + 1 :]
        is_fullest = _is_fullest_so_far(rows, n, width)
        if n_known[n] > 1 or (is_fullest and n_known[n] and _is_named_header(row, below, options)):
            return Header(n, row)
        may_stand_out = n == n_titles or (n > n_titles and is_fullest and _n_filled(row) > 1)
        if may_stand_out and _could_be_header(row, below, options) and _stands_out(row, below, options, file_name):
            return Header(n, row)
    return Header(n_titles, [])


def _n_filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_fullest_so_far(rows: Sequence[Row], n: int, width: int) -> bool:
    """Tell whether row `n` is the first, or is full width and each row above it has fewer filled cells, or just one."""
    if n == 0:
        return True
    max_above = max(map(_n_filled, rows[:n]))
    return len(rows[n]) >= width and max_above < max(_n_filled(rows[n]), 2)


def _count_titles(rows: Sequence[Row], max_titles: int) -> int:
    """Count the titles at the top of a table. At least two rows must remain below them."""
    n_titles = 0
    while n_titles < min(max_titles, len(rows) - 2) and _is_title(rows[n_titles], rows[n_titles + 1 :]):
        n_titles += 1
    return n_titles


def _is_title(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a row has one filled cell, and is not an example that lost its separator or its other cell."""
    if not row[0] or any(row[1:]):
        return False
    words = row[0].split()
    outer_cells = {cell for other in below for cell in (other[0], other[-1])}
    return outer_cells.isdisjoint((row[0], words[0], words[-1]))


def _two_row_header(rows: Sequence[Row], n_titles: int) -> Header | None:
    """Find a header whose upper row has a heading over several columns, which the lower row names."""
    below = rows[n_titles + 2 :]
    if len(below) < 2:
        return None
    upper, lower = rows[n_titles : n_titles + 2]
    group = _columns_under_one_heading(upper, lower)
    if not group or not all(_is_heading(cell) for cell in upper + lower if cell):
        return None
    # A survey marks a chosen answer by repeating the name of its column.
    is_survey = all(set(filled_cells(below, column)) <= {lower[column]} for column in group)
    if not is_survey and (not _has_cell_over_both_rows(upper, lower, below) or _recurs(lower, below)):
        return None
    names = [name or heading for heading, name in zip(upper, lower, strict=True)]
    return Header(n_titles + 1, names, group if is_survey else ())


def _columns_under_one_heading(upper: Row, lower: Row) -> list[int]:
    """Return the first run of columns in which only the first has an upper cell, and the others have lower cells."""
    if len(upper) != len(lower):
        return []
    gaps = [column for column in range(1, len(upper)) if lower[column] and not upper[column]]
    if not gaps or not upper[gaps[0] - 1]:
        return []
    group = [gaps[0] - 1]
    while group[-1] + 1 in gaps:
        group.append(group[-1] + 1)
    return group


def _has_cell_over_both_rows(upper: Row, lower: Row, below: Sequence[Row]) -> bool:
    """Tell whether a column is empty in the lower row alone, as happens when its name is in a merged cell."""
    return any(
        upper[column] and not lower[column] and len(filled_cells(below, column)) == len(below)
        for column in range(len(upper))
    )


def _n_known_names(row: Row, options: ReadOptions) -> int:
    """Count the known names in a row: one each for a label, a text and an id, and any others that the options give."""
    cells = {cell.casefold() for cell in row if cell and not is_number(cell)}
    roles = ANY_LABEL_NAME, ANY_TEXT_NAME, {"id"}
    requested = {name.casefold() for name in (*options.named_columns(), *options.fields)}.difference(*roles)
    return sum(not cells.isdisjoint(names) for names in roles) + len(cells & requested)


def _is_named_header(row: Row, below: Sequence[Row], options: ReadOptions) -> bool:
    """Tell whether a row with one known name is a header."""
    if _recurs(row, below) or not set(row).isdisjoint(options.known_labels):
        return False
    if any(name in row and not is_number(name) for name in options.named_columns()):
        return True
    columns = [(cell.casefold(), filled_cells(below, column)) for column, cell in enumerate(row)]
    if any(name in ANY_LABEL_NAME and len(cells) > _MIN_USES_OF_A_LABEL * len(set(cells)) for name, cells in columns):
        return True
    return not _is_text_name_a_label(columns) and _could_be_header(row, below, options)


def _is_text_name_a_label(columns: list[tuple[str, list[str]]]) -> bool:
    """Tell whether a word such as `question` or `comment` is an example's label: the prose is in the other column.

    Each column is given as its first cell and the cells below that.
    """
    over_prose = [name for name, cells in columns if is_prose(cells)]
    text_names = [name for name, _ in columns if name in ANY_TEXT_NAME - TEXT_NAMES[0]]
    return len(columns) == 2 and len(text_names) == len(over_prose) == 1 and text_names != over_prose


def _is_heading(cell: str) -> bool:
    """Tell whether a cell is a column's name, or the question of a survey."""
    if is_name(cell):
        return True
    if len(cell) < _LONG_NAME and (is_label_name(cell) or cell.isalpha()):
        return True
    return len(cell) < _LONG_QUESTION and (is_text_name(cell) or cell.endswith(("?", "？", ")", "）")))


def _has_single_words(row: Row) -> bool:
    return all(" " not in cell and (cell.isascii() or len(cell) <= _MAX_CHINESE_WORD_LENGTH) for cell in row)


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a cell of the row occurs again in its column, as a label does and a name does not."""
    return any(cell in filled_cells(below, column) for column, cell in enumerate(row[:_MAX_COMPARED_COLUMNS]))


def _could_be_header(row: Row, below: Sequence[Row], options: ReadOptions) -> bool:
    """Tell whether most of a row's cells could be names, and none is a label."""
    cells = [cell for cell in row if cell]
    could_be_name = _is_heading if len(row) > 1 else is_name
    are_names = sum(map(could_be_name, cells)) > len(cells) / 2
    return are_names and set(cells).isdisjoint(options.known_labels) and not _recurs(row, below)


def _stands_out(row: Row, below: Sequence[Row], options: ReadOptions, file_name: str) -> bool:
    """Tell whether a row of unfamiliar names is unlike the data: a word above numbers, or above repeated categories."""
    if len(row) == 1 and not options.is_labelled and not options.fields:
        return _heads_lone_column(row[0], filled_cells(below, 0), options, file_name)
    if len(row) < 2 or len(below) < 2:
        return False
    columns = _headed_columns(row, below)
    if any(_heads_numbers(name, cells) for name, cells in columns):
        return True
    n_categorical = sum(_are_categories(cells, options) for _, cells in columns)
    if n_categorical > 1 and len(row) > 2:
        return True
    return _is_header_on_weak_signs(row, below, n_categorical > 0, options, file_name)


def _is_header_on_weak_signs(
    row: Row, below: Sequence[Row], heads_categories: bool, options: ReadOptions, file_name: str
) -> bool:
    """Tell a header from a short text with a rare label, and refuse a file whose first row could be either."""
    if heads_categories and len(below) >= _CONVINCING_ROWS:
        return all(" " not in cell or cell[0].isupper() for cell in row)
    if options.label or options.text:
        return False
    if any(_heads_texts(name, cells) for name, cells in _headed_columns(row, below)):
        return True
    if options.is_labelled and heads_categories and _has_single_words(row) and len(below) >= _SUGGESTIVE_ROWS:
        raise CorpusError(
            f"{file_name}: cannot tell whether the first row ({', '.join(row)}) is a header. "
            "If it is, give --label NAME; if it is an example, give --label NUMBER."
        )
    return False


def _headed_columns(row: Row, below: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Pair each filled cell of the row with the filled cells below it, where there are any."""
    columns = [(name, filled_cells(below, column)) for column, name in enumerate(row[:_MAX_COMPARED_COLUMNS])]
    return [(name, cells) for name, cells in columns if name and cells]


def _heads_numbers(name: str, cells: list[str]) -> bool:
    return _is_heading(name) and all(is_number(cell) or is_date(cell) for cell in cells)


def _heads_texts(name: str, cells: list[str]) -> bool:
    return is_text_name(name) and len(bare_name(name)) < _LONG_NAME and is_prose(cells)


def _are_categories(cells: list[str], options: ReadOptions) -> bool:
    """Tell whether every value occurs more than once, or every value is a known label."""
    return min(Counter(cells).values()) > 1 or set(cells) <= set(options.known_labels)


def _heads_lone_column(first: str, cells: list[str], options: ReadOptions, file_name: str) -> bool:
    """Tell whether a short first cell names the column. With no other column to go by, it must be unlike the texts."""
    if str(options.text) == "1" or not cells:
        return False
    are_names_rare = sum(map(is_name, cells)) <= len(cells) / 10
    if is_text_name(first) or are_names_rare:
        return True
    if is_prose(cells) and _has_single_words([first]):
        raise CorpusError(
            f"{file_name}: cannot tell whether the first row ({first}) is a header. "
            f"If it is, give --text {first}; if it is a text, give --text 1."
        )
    return False
