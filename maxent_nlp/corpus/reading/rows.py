"""Any table as batches of numbered rows of cells."""

from collections.abc import Callable, Iterator

from maxent_nlp.corpus.reading import binary_tables, delimited, json_tables
from maxent_nlp.corpus.schema import JSON, Format, Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Batch

_ROW_READERS: dict[Format, Callable[[Source, Schema], Iterator[Batch]]] = {
    **dict.fromkeys(JSON, json_tables.json_rows),
    Format.DELIMITED: delimited.delimited_rows,
    Format.SPACED_TEXT: delimited.spaced_rows,
    Format.SPACED_FEATURES: delimited.spaced_rows,
    Format.SPREADSHEET: binary_tables.sheet_rows,
    Format.PARQUET: binary_tables.parquet_rows,
}


def table_rows(source: Source, schema: Schema) -> Iterator[Batch]:
    """Yield every row, with titles and header, as the schema's format cuts it."""
    return _ROW_READERS[schema.format](source, schema)
