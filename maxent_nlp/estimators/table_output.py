"""An input's rows with a model's predictions beside them, written as they come."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from maxent_nlp.corpus.types import Cells, Corpus
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.memory import collector_at_rest
from maxent_nlp.runtime.outputs import Output
from maxent_nlp.writing import write_table
from maxent_nlp.writing.table import AddedColumn, Table, unused_name


class Results(NamedTuple):
    """The columns to add to a part of the input."""

    columns: Mapping[str, AddedColumn]
    owners: Sequence[int] | None = None  # with a row for each span, the example that it is in


def write_results(parts: Iterable[Corpus], results_of: Callable[[Corpus], Results], output: Output) -> int:
    """Write the table, and return the number of examples."""
    n_examples = 0

    def tables() -> Generator[Table, None, None]:
        nonlocal n_examples
        for part in parts:
            with collector_at_rest():  # which lasts while the batch is written
                yield _joined(part, results_of(part))
            n_examples += len(part)
            advance(len(part))
        if not n_examples:
            yield _joined(Corpus([], []), results_of(Corpus([], [])))

    with progress.bar("Predicting", None, "rows") as advance, closing(tables()) as batches:
        write_table(batches, output)
    return n_examples


def _joined(part: Corpus, results: Results) -> Table:
    cells = part.cells or Cells(["text"], [[text] for text in part.texts])
    added = {
        name: column._replace(values=_rounded(column.values)) if column.type is float else column
        for name, column in results.columns.items()
    }
    if results.owners is not None:  # `text` is now the entity's
        names = ["sentence" if name == "text" else name for name in cells.names]
        cells = Cells(names, [cells.rows[n] for n in results.owners], is_typed=cells.is_typed)
        added = {"line": AddedColumn([part.lines[n] for n in results.owners], int)} | added
    return Table(cells, {unused_name(name, cells.names): column for name, column in added.items()})


def _rounded(values: Sequence[Any]) -> list[Any]:
    return [_rounded(p) if isinstance(p, list) else p and round(p, 4) for p in values]
