"""Writing Parquet."""

from collections.abc import Iterator
from itertools import chain
from types import ModuleType
from typing import TYPE_CHECKING, BinaryIO

from maxent_nlp.corpus.extras import import_extra
from maxent_nlp.writing.table import AddedColumn, Table, as_text

if TYPE_CHECKING:
    import pyarrow


def write_parquet(batches: Iterator[Table], file: BinaryIO, name: str) -> None:
    """Write a Parquet file.

    Added columns, and those that were read from Parquet, keep their types. Other columns are written as text, since
    a later batch may not fit a type that is inferred from the first.
    """
    arrow = import_extra("pyarrow", name)
    tables = (_arrow_table(table, arrow) for table in batches)
    first = next(tables)
    with import_extra("pyarrow.parquet", name).ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _arrow_table(table: Table, arrow: ModuleType) -> "pyarrow.Table":
    cells = table.cells
    if cells.arrow is not None:
        read_columns = cells.arrow.columns
    else:
        read_columns = [
            arrow.array([as_text(row[n]) for row in cells.rows], arrow.string()) for n in range(len(cells.names))
        ]
    added_columns = [_arrow_array(column, arrow) for column in table.added.values()]
    return arrow.table([*read_columns, *added_columns], table.distinct_names())


def _arrow_array(column: AddedColumn, arrow: ModuleType) -> "pyarrow.Array":
    arrow_type = {str: arrow.string(), int: arrow.int64(), float: arrow.float64()}[column.type]
    if column.has_lists:
        arrow_type = arrow.list_(arrow_type)
    values = column.values
    if not set(map(type, values)) <= {column.type, type(None)}:
        values = [_converted(value, column.type) for value in values]
    return arrow.array(values, arrow_type)


def _converted(value: object, value_type: type) -> object:
    """Convert a value, or each item of a list, to a type. None stays None."""
    if isinstance(value, list):
        return [_converted(item, value_type) for item in value]
    return None if value is None else value_type(value)
