"""Unlabelled input for prediction."""

from collections.abc import Iterator, Sequence
from typing import Any

from maxent_nlp.corpus.decoding import PathLike
from maxent_nlp.corpus.formats import choose_format, format_by_suffix
from maxent_nlp.corpus.source import Source, open_input
from maxent_nlp.corpus.types import Options, check_lengths


def stream_inputs(
    path: PathLike | Source, *, text: str | int | None = None, encoding: str | None = None, fields: Sequence[str] = ()
) -> Iterator[list[Any]]:
    """Batches of examples, one per line or table row, each batch as soon as it has arrived.

    The input is a table if its extension says so, or if `text` or `fields` asks for columns.
    """
    source = open_input(path, encoding)
    known = format_by_suffix(source)
    asks_for_columns = text is not None or any(name != "text" for name in fields)
    if (known and known.is_table) or (asks_for_columns and not known and source.sample):
        options = Options(text=text, fields=fields, labelled=False)
        for part in choose_format(source, options).read(source, options):
            yield part.texts
    else:
        for numbers, lines in source.batches():
            check_lengths(lines, numbers, source.name)
            yield lines
