"""The records of Label Studio, Prodigy and doccano, as plain records with a label."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from maxent_nlp.corpus.cells import UndecidedCell
from maxent_nlp.corpus.schema import Annotations

Record = dict[str, Any]

_UNDECIDED = UndecidedCell()


def plain_record(record: Record, annotations: Annotations) -> Record:
    """Return the record with its label under one key. The label is undecided where the tool does not give one."""
    if annotations.tool == "Label Studio":
        return {"data": record["data"], **record["data"], annotations.question: _agreed_answer(record, annotations)}
    if annotations.tool == "doccano":
        return record | {"label": _label_of(record.get("label") or [], annotations)}
    answer = record.get("answer")
    if annotations.kind == "answer":
        return record | {"answer": _UNDECIDED if answer == "ignore" else answer}
    if annotations.kind == "binary" and answer == "reject" and record.get("label") == annotations.question:
        return record | {"label": f"not {annotations.question}"}
    if annotations.kind == "spans":
        return record | {"spans": record.get("spans", []) if answer == "accept" else _UNDECIDED}
    if answer != "accept":
        return record | {"label": _UNDECIDED}
    return record | {"label": _label_of(record["accept"], annotations)} if "accept" in record else record


def submitted(task: Record) -> list[Record]:
    """Return the annotations of a Label Studio task that count: those marked as ground truth, or else all."""
    annotations = [annotation for annotation in task.get("annotations", []) if not annotation.get("was_cancelled")]
    return [annotation for annotation in annotations if annotation.get("ground_truth")] or annotations


def answers(annotation: Record) -> Iterator[tuple[str, Record]]:
    """Yield the question and the value of each span, and of each choice about the whole text."""
    for result in annotation["result"]:
        value = result.get("value", {})
        if ("labels" if "start" in value else "choices") in value:
            yield result.get("from_name", "label"), value


def _agreed_answer(task: Record, annotations: Annotations) -> Any:
    """Return the answer that more annotators gave than any other."""
    votes: Counter[frozenset[Any]] = Counter()
    labels: dict[frozenset[Any], Any] = {}
    for annotation in submitted(task):
        values = [value for question, value in answers(annotation) if question == annotations.question]
        if annotations.kind == "spans":
            vote = frozenset((value["start"], value["end"], *value["labels"]) for value in values)
            labels[vote] = values
        else:
            choices = [choice for value in values for choice in value["choices"]]
            labels[vote := frozenset(choices)] = _label_of(choices, annotations)
        votes[vote] += labels[vote] is not _UNDECIDED
    ranked = (+votes).most_common(2)
    is_tied = len(ranked) == 2 and ranked[0][1] == ranked[1][1]
    return labels[ranked[0][0]] if ranked and not is_tied else _UNDECIDED


def _label_of(choices: Iterable[Any], annotations: Annotations) -> Any:
    """Return a list where several may be chosen. Where one must be, an empty list is no answer."""
    chosen = [*choices]
    if annotations.kind == "choices" or len(chosen) > 1:
        return chosen
    return chosen[0] if chosen else _UNDECIDED
