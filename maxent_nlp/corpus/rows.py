"""Each kind of table as numbered rows of string cells."""

import csv
import importlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from maxent_nlp.corpus.cells import AbsentCell, FaultyCell, is_number, to_cell
from maxent_nlp.corpus.source import SAMPLE_SIZE, Source
from maxent_nlp.corpus.types import MAX_TEXT_LENGTH, excerpt
from maxent_nlp.errors import CorpusError

Row = list[str]
Batch = tuple[Sequence[int], list[Row]]  # line numbers and rows

SPREADSHEETS = ".xlsx", ".xlsm", ".xls", ".ods"
BATCH_ROWS = 10_000
_FIELD = r'"[^"]*(?:""[^"]*)*"|[^"\t]*'
_QUOTED_ROW = re.compile(f"(?:{_FIELD})(?:\t(?:{_FIELD}))*")
_SIGN_OF_QUOTING = re.compile(r'[^\t]""|"\t"')  # a doubled quote, or two quoted fields in a row
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)  # numbers stay as typed: 2.10 is not 2.1


@dataclass
class Table:
    kind: str
    batches: Iterator[Batch]
    names: list[str] | None = None  # set where the format itself names the columns
    unquoted: bool = False  # a tab inside a text cannot be told from one between cells
    is_typed: bool = False  # a cell may be a FaultyCell
    features: bool = False  # the cells beside the label are known to be ready-made features


def tsv_table(source: Source) -> Table:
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


def spaced_table(source: Source) -> Table:
    """`label rest`. The rest is features if it has a fixed length or looks like `f21` or `sky=clear`, else text."""
    rests = [line.split()[1:] for line in source.sample]
    tokens = list(chain.from_iterable(rests))
    coded = sum(token.isascii() and bool(re.search(r"[\d=_]", token)) for token in tokens) > 0.8 * len(tokens)
    features = coded or (len(rests) >= 10 and len(set(map(len, rests))) == 1 and len(rests[0]) > 1)
    limit = -1 if features else 1
    batches = ((numbers, [line.split(None, limit) for line in lines]) for numbers, lines in source.batches())
    return Table("space-separated lines", batches, features=features)


def csv_table(source: Source) -> Table:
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


def json_table(source: Source) -> Table:
    """JSON Lines, or one JSON array of objects. The first records' keys are the columns."""
    is_array = bool(source.sample) and source.sample[0].lstrip().startswith("[")
    batches = _json_array(source) if is_array else _json_lines(source)
    first = next(batches, ((), []))
    keys = list(dict.fromkeys(key for record in first[1] for key in record))
    records = [*filter(None, first[1])]
    if len(records) == 1 and all(isinstance(value, dict) for value in records[0].values()):
        raise CorpusError(
            f"{source.name}: holds an object for each column, not for each example. "
            "From pandas, write it with to_json(orient='records')."
        )
    absent = AbsentCell()

    def rows() -> Iterator[Batch]:
        for numbers, records in chain([first], batches):
            with _reading(source, "JSON"):
                batch = [[to_cell(one[key]) if key in one else absent for key in keys] for one in records]
            for number, record in zip(numbers, records, strict=True):
                if record and record.keys().isdisjoint(keys):
                    raise CorpusError(f"{source.name}:{number}: this record has none of the earlier records' keys")
            yield numbers, batch

    return Table("JSON array" if is_array else "JSON Lines", rows(), names=list(map(to_cell, keys)))


def _json_lines(source: Source) -> Iterator[tuple[Sequence[int], list[dict[str, Any]]]]:
    for numbers, lines in source.batches():
        records = [
            _record(_parse_json(line, source, number), source, number) if line.strip() else {}
            for number, line in zip(numbers, lines, strict=True)
        ]
        yield numbers, records


def _json_array(source: Source) -> Iterator[tuple[Sequence[int], list[dict[str, Any]]]]:
    values = _parse_json("\n".join(line for _, lines in source.batches() for line in lines), source, 1)
    yield range(1, len(values) + 1), [_record(value, source, number) for number, value in enumerate(values, 1)]


def _parse_json(text: str, source: Source, first_line: int) -> Any:
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        raise CorpusError(
            f"{source.name}:{first_line + error.lineno - 1}: not valid JSON at column {error.colno} "
            f"({error.msg}): {excerpt(text[error.pos - error.colno + 1 :])}"
        ) from None
    except RecursionError:
        raise CorpusError(f"{source.name}:{first_line}: the JSON is nested too deeply") from None


def _record(value: Any, source: Source, number: int) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise CorpusError(f'{source.name}:{number}: expected a JSON object such as {{"text": "…", "label": "…"}}')
    return value


def spreadsheet_table(source: Source) -> Table:
    """The first visible sheet that has anything in it."""
    calamine = _import_extra("python_calamine", source)

    def cell(value: Any) -> str:
        return FaultyCell(value.value) if isinstance(value, calamine.CellError) else to_cell(value)

    with _reading(source, "a spreadsheet"), calamine.CalamineWorkbook.from_path(source.name) as book:
        names = [one.name for one in book.sheets_metadata if one.visible == calamine.SheetVisibleEnum.Visible]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheet = next((sheet for sheet in sheets if sheet.height), None)
        values = sheet.to_python(skip_empty_area=False, preserve_errors=True) if sheet else []
        rows = [[*map(cell, row)] for row in values]
    return Table(f"sheet '{sheet.name if sheet else ''}'", iter([(range(1, len(rows) + 1), rows)]), is_typed=True)


def parquet_table(source: Source) -> Table:
    parquet = _import_extra("pyarrow.parquet", source)
    with _reading(source, "Parquet"):
        file = parquet.ParquetFile(source.name)
        names = file.schema_arrow.names

    def batches() -> Iterator[Batch]:
        start = 1
        with _reading(source, "Parquet"), file:
            for batch in file.iter_batches(BATCH_ROWS):
                columns = [*map(_parquet_cells, batch.columns)]
                yield range(start, start + len(batch)), list(map(list, zip(*columns, strict=True)))
                start += len(batch)

    return Table("Parquet", batches(), names=names, is_typed=True)


def _parquet_cells(column: Any) -> list[str]:
    """A column that Python cannot hold, such as times in nanoseconds, matters only if it is used."""
    try:
        return [*map(to_cell, column.to_pylist())]
    except (ValueError, OverflowError, TypeError, LookupError):
        return [FaultyCell(f"a value of type {column.type}")] * len(column)


def take_sample(table: Table, eager: bool) -> list[tuple[int, Row]]:
    """The first rows that are not blank, stripped and numbered. The table still yields them afterwards."""
    seen, sample = [], list[tuple[int, Row]]()
    for batch in table.batches:
        seen.append(batch)
        filled = ((n, list(map(str.strip, row))) for n, row in zip(*batch, strict=True) if any(map(str.strip, row)))
        sample += islice(filled, SAMPLE_SIZE - len(sample))
        if len(sample) == SAMPLE_SIZE or (sample and (eager or len(seen) > 3)):
            break
    table.batches = chain(seen, table.batches)
    return sample


def _import_extra(module: str, source: Source) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0].replace("_", "-")
        raise CorpusError(f"{source.name}: {source.suffix} files need: pip install {package}") from None


@contextmanager
def _reading(source: Source, kind: str) -> Iterator[None]:
    """The libraries raise many kinds of exception for a damaged file."""
    try:
        yield
    except Exception as error:
        raise CorpusError(f"{source.name}: cannot be read as {kind}: {error}") from None
