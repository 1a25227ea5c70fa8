"""Choosing the sheet of a workbook."""

from maxent_nlp.corpus.column_names import is_text_name
from maxent_nlp.corpus.extras import import_extra
from maxent_nlp.corpus.reading.binary_tables import open_workbook, sheet_values
from maxent_nlp.corpus.source import Source
from maxent_nlp.errors import CorpusError, did_you_mean, warn

_MOST_COVER_ROWS = 20


def choose_sheet(
    source: Source, wanted: str | int | None, remembered: str | None = None, option: str = "--sheet"
) -> str:
    """Return the sheet asked for, or else the first visible one with a table. Others with data are named."""
    book, shown = source.load_once(open_workbook), import_extra("python_calamine", source.name).SheetVisibleEnum.Visible
    names, visible = book.sheet_names, [sheet.name for sheet in book.sheets_metadata if sheet.visible == shown]
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(visible, 1)}
        if (name := str(wanted) if wanted in names else by_number.get(str(wanted))) is None:
            hint = did_you_mean(str(wanted), names)
            raise CorpusError(f"{source.name}: no sheet '{wanted}'.{hint} It has: {', '.join(names)}.")
        return name
    heights = {name: height for name in visible if (height := _filled_rows(source, name, is_kept=name == visible[0]))}
    chosen, remark = next(iter(heights), names[0]), ""
    larger = [name for name, height in heights.items() if height >= 3 * heights[chosen]]
    if remembered and remembered in heights:
        chosen = remembered
    elif larger and heights[chosen] <= _MOST_COVER_ROWS and not _names_a_text(source, chosen):
        chosen, remark = larger[0], f"'{chosen}' looks like a cover, so "
    if others := ", ".join(f"'{name}' ({height:,} rows)" for name, height in heights.items() if name != chosen):
        warn(f"{source.name}: {remark}the sheet '{chosen}' is read, and not {others}. {option} chooses another.")
    return chosen


def _filled_rows(source: Source, sheet: str, is_kept: bool) -> int:
    """Count a sheet's rows. Only the likeliest sheet stays in memory."""
    return sum(map(any, source.load_once(sheet_values, sheet) if is_kept else sheet_values(source, sheet)))


def _names_a_text(source: Source, sheet: str) -> bool:
    rows = [*filter(any, source.load_once(sheet_values, sheet))]
    return any(is_text_name(str(cell)) for row in rows[:3] for cell in row)
