"""Choosing the sheet of a workbook."""

from collections.abc import Sequence

from maxent_nlp.corpus.column_names import is_text_name
from maxent_nlp.corpus.extras import import_extra
from maxent_nlp.corpus.reading.binary_tables import open_workbook, sheet_values
from maxent_nlp.corpus.source import Source
from maxent_nlp.errors import CorpusError, did_you_mean, warn

# A first sheet is a cover if it is this short, another is this many times as long, and its first rows name no text.
_MAX_COVER_ROWS = 20
_MIN_RATIO_TO_COVER = 3
_HEADER_ROWS = 3


def choose_sheet(
    source: Source, wanted: str | int | None, remembered: str | None = None, option: str = "--sheet"
) -> str:
    """Return the wanted sheet, else the one that a model remembers, else the first visible one with a table.

    Unless a sheet is wanted, a warning names the other sheets with data, and the `option` that chooses them.
    """
    workbook = source.load_once(open_workbook)
    visibility = import_extra("python_calamine", source.name).SheetVisibleEnum
    visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == visibility.Visible]
    if wanted is not None:
        return _find_sheet(wanted, workbook.sheet_names, visible, source.name)
    heights = _filled_heights(source, visible)
    chosen = next(iter(heights), workbook.sheet_names[0])
    longer = [name for name, height in heights.items() if height >= _MIN_RATIO_TO_COVER * heights[chosen]]
    remark = ""
    if remembered and remembered in heights:
        chosen = remembered
    elif longer and _may_be_cover(source, chosen, heights[chosen]):
        remark = f"'{chosen}' looks like a cover, so "
        chosen = longer[0]
    others = ", ".join(f"'{name}' ({height:,} rows)" for name, height in heights.items() if name != chosen)
    if others:
        warn(f"{source.name}: {remark}the sheet '{chosen}' is read, and not {others}. {option} chooses another.")
    return chosen


def _find_sheet(wanted: str | int, names: list[str], visible: list[str], file_name: str) -> str:
    """Return the sheet with this name, or with this number among the visible sheets."""
    if wanted in names:
        return str(wanted)
    for number, name in enumerate(visible, 1):
        if str(number) == str(wanted):
            return name
    hint = did_you_mean(str(wanted), names)
    raise CorpusError(f"{file_name}: no sheet '{wanted}'.{hint} It has: {', '.join(names)}.")


def _filled_heights(source: Source, sheets: list[str]) -> dict[str, int]:
    """Count the filled rows of each sheet that has any. Only the first sheet, the likeliest, stays in memory."""

    def load(sheet: str) -> Sequence[Sequence[object]]:
        return source.load_once(sheet_values, sheet) if sheet == sheets[0] else sheet_values(source, sheet)

    heights = {sheet: sum(map(any, load(sheet))) for sheet in sheets}
    return {sheet: height for sheet, height in heights.items() if height}


def _may_be_cover(source: Source, sheet: str, height: int) -> bool:
    if height > _MAX_COVER_ROWS:
        return False
    rows = [row for row in source.load_once(sheet_values, sheet) if any(row)]
    return not any(is_text_name(str(cell)) for row in rows[:_HEADER_ROWS] for cell in row)
