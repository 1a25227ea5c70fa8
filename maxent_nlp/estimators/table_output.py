"""Writing the rows of an input with a model's predictions beside them, one part at a time."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from maxent_nlp.corpus.types import Cells, Corpus
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.memory import garbage_collection_paused
from maxent_nlp.runtime.outputs import Output
from maxent_nlp.writing import write_table
from maxent_nlp.writing.table import AddedColumn, Table, unused_name

_DECIMALS = 4  # of a probability


class ResultColumns(NamedTuple):
    """The columns of predictions to add to one part of the input."""

    columns: Mapping[str, AddedColumn]
    example_indices: Sequence[int] | None = (
        None  # if there is a row for each span: the index of its example in the part
    )


def write_results(parts: Iterable[Corpus], results_of: Callable[[Corpus], ResultColumns], output: Output) -> int:
    """Write each part with the columns that `results_of` gives for it, and return the number of examples."""
    n_examples = 0

    def tables() -> Generator[Table, None, None]:
        nonlocal n_examples
        for part in parts:
            with garbage_collection_paused():  # garbage collection stays off until the caller has written the table
                yield _joined(part, results_of(part))
            n_examples += len(part)
            advance(len(part))
        if not n_examples:  # an empty input still gets a header
            empty = Corpus([], [])
            yield _joined(empty, results_of(empty))

    with progress.bar("Predicting", None, "rows") as advance, closing(tables()) as batches:
        write_table(batches, output)
    return n_examples


def _joined(part: Corpus, results: ResultColumns) -> Table:
    """Return a table of the input's cells and the predictions. An added column is renamed if its name is taken."""
    cells = part.cells or Cells(["text"], [[text] for text in part.texts])
    added = {
        name: column._replace(values=_rounded(column.values)) if column.type is float else column
        for name, column in results.columns.items()
    }
    if results.example_indices is not None:  # a row for each span, whose own text takes the name `text`
        names = ["sentence" if name == "text" else name for name in cells.names]
        cells = Cells(names, [cells.rows[n] for n in results.example_indices], is_typed=cells.is_typed)
        added = {"line": AddedColumn([part.lines[n] for n in results.example_indices], int)} | added
    return Table(cells, {unused_name(name, cells.names): column for name, column in added.items()})


def _rounded(values: Sequence[Any]) -> list[object]:
    """Round a column of probabilities. A cell holds one probability, a list of them, or None."""
    rounded: list[object] = []
    for cell in values:
        if isinstance(cell, list):
            rounded.append(_rounded(cell))
        else:
            rounded.append(round(cell, _DECIMALS) if cell else cell)
    return rounded
