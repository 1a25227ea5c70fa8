"""Given and predicted answers, as `diff`, `report` and `review` list them for every task."""

from itertools import compress

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.runtime.arrays import Array, Ints

Answer = Label | list[Label]  # a list if a text may have several labels


def row_answers(data: Dataset, rows: Ints, predicted: Array | None = None) -> list[Answer]:
    """Return the answers of some rows: those of `predicted`, which has every row's, or else the given ones."""
    if data.kind == "multi-label":
        table = data.target_table() if predicted is None else predicted
        return [list(compress(data.classes, holds)) for holds in table[rows].tolist()]
    numbers = data.targets if predicted is None else predicted
    return [data.classes[number] for number in numbers[rows].tolist()]


def shown_answer(answer: Answer) -> str:
    """Return an answer as a person reads it."""
    if isinstance(answer, list):
        return ", ".join(map(str, answer)) or "(none)"
    return str(answer)
