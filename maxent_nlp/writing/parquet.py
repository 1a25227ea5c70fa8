"""Writing Parquet."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

from maxent_nlp.corpus.extras import import_extra
from maxent_nlp.writing.table import AddedColumn, Table, as_text


def write_parquet(batches: Iterator[Table], file: BinaryIO, name: str) -> None:
    """Write Parquet. Its own columns keep their types; others are text, since a later batch may not fit a guess."""
    arrow = import_extra("pyarrow", name)
    tables = (_as_arrow(table, arrow) for table in batches)
    first = next(tables)
    with import_extra("pyarrow.parquet", name).ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _as_arrow(table: Table, arrow: Any) -> Any:
    def added(column: AddedColumn) -> Any:
        def typed(value: Any) -> Any:
            return [*map(typed, value)] if isinstance(value, list) else None if value is None else column.type(value)

        kind = {str: arrow.string(), int: arrow.int64(), float: arrow.float64()}[column.type]
        values = (
            column.values if {*map(type, column.values)} <= {column.type, type(None)} else [*map(typed, column.values)]
        )
        return arrow.array(values, arrow.list_(kind) if column.has_lists else kind)

    cells = table.cells
    if cells.arrow is not None:
        columns = cells.arrow.columns
    else:
        columns = [
            arrow.array([as_text(row[n]) for row in cells.rows], arrow.string()) for n in range(len(cells.names))
        ]
    return arrow.table([*columns, *map(added, table.added.values())], table.distinct_names())
