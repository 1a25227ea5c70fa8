"""An input's rows with a model's results beside them, written as they come."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from maxent_nlp.corpus.types import Corpus, RowsAsRead
from maxent_nlp.corpus.writers import Rows, first_rows, table_writer
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.memory import collector_at_rest
from maxent_nlp.runtime.outputs import Output, OutputKind


class Results(NamedTuple):
    rows: Sequence[int]  # for each result, its example
    columns: Mapping[str, Sequence[Any]]
    is_by_span: bool = False  # an example may have any number of them


def _has_predictions(file: BinaryIO) -> bool:
    """By its last column: one that a person has added to is theirs."""
    endings = "predicted", "probability"
    return any(name.startswith(endings) for row in first_rows(Path(file.name)) for name in [*filter(None, row)][-1:])


PREDICTIONS = OutputKind("a table of predictions", _has_predictions)


def write_results(parts: Iterable[Corpus], results_of: Callable[[Corpus], Results], output: Output) -> int:
    """Returns the number of examples."""
    n_examples = 0
    with table_writer(output) as write, progress.bar("Predicting", None, "rows") as advance:
        waiting = iter(parts)
        while True:
            with collector_at_rest():
                if (part := next(waiting, None)) is None:
                    break
                assert part.as_read is not None
                write(_joined(part.as_read, part.lines, results_of(part)))
            n_examples += len(part)
            advance(len(part))
        if not n_examples:
            write(_joined(RowsAsRead(["text"], [], 0), [], results_of(Corpus([], []))))
    return n_examples


def _joined(read: RowsAsRead, lines: Sequence[int], results: Results) -> Rows:
    added = {
        name: _rounded(values) if name.startswith("probability") else values for name, values in results.columns.items()
    }
    if results.is_by_span:  # `text` is now the entity's
        names = ["sentence" if name == "text" else name for name in read.names]
        read = RowsAsRead(names, [read.rows[n] for n in results.rows], read.text)
        added = {"line": [lines[n] for n in results.rows]} | added
    return Rows(read, {_unused(name, read.names): values for name, values in added.items()})


def _rounded(values: Sequence[Any]) -> list[Any]:
    return [_rounded(p) if isinstance(p, list) else p and round(p, 4) for p in values]


def _unused(name: str, taken: list[str]) -> str:
    return next(own for n in count() if (own := name + "_new" * n) not in taken)
