"""Turning the records of Label Studio, Prodigy and doccano into plain records with a label."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from maxent_nlp.corpus.cells import UndecidedCell
from maxent_nlp.corpus.schema import Annotations

Record = dict[str, Any]

UNDECIDED = UndecidedCell()


def plain_record(record: Record, annotations: Annotations) -> Record:
    """Return the record with its answer under the key of the question."""
    tool, kind, question = annotations
    if tool == "Label Studio":
        return {"data": record["data"], **record["data"], question: _majority_answer(record, annotations)}
    if tool == "doccano":
        return record | {question: _label_of(record.get("label") or [], annotations)}
    if kind == "binary" and record.get("answer") == "reject":
        return record | {question: f"not {record[question]}", "answer": "accept"}
    if kind == "spans":
        return {question: []} | record
    if "accept" in record and kind != "answer":
        return record | {question: _label_of(record["accept"], annotations)}
    return record


def is_withdrawn(record: Record, annotations: Annotations) -> bool:
    """Tell whether a plain record has no label after all, because Prodigy's user turned it down."""
    turned_down = ["ignore"] if annotations.kind == "answer" else ["ignore", "reject"]
    return annotations.tool == "Prodigy" and record.get("answer") in turned_down


def valid_annotations(task: Record) -> list[Record]:
    """Return the annotations of a Label Studio task that count: those marked as ground truth, or else all."""
    annotations = [annotation for annotation in task.get("annotations", []) if not annotation.get("was_cancelled")]
    return [annotation for annotation in annotations if annotation.get("ground_truth")] or annotations


def answers(annotation: Record) -> Iterator[tuple[str, Record]]:
    """Yield the question and the value of each span, and of each choice about the whole text."""
    for result in annotation["result"]:
        value = result.get("value", {})
        if ("labels" if "start" in value else "choices") in value:
            yield result.get("from_name", "label"), value


def _majority_answer(task: Record, annotations: Annotations) -> object:
    """Return the answer that more annotators gave than any other, or UNDECIDED if there is none."""
    votes: Counter[frozenset[object]] = Counter()
    labels: dict[frozenset[object], object] = {}
    for annotation in valid_annotations(task):
        values = [value for question, value in answers(annotation) if question == annotations.question]
        if annotations.kind == "spans":
            vote = frozenset((value["start"], value["end"], *value["labels"]) for value in values)
            labels[vote] = values
        else:
            choices = [choice for value in values for choice in value["choices"]]
            vote = frozenset(choices)
            labels[vote] = _label_of(choices, annotations)
        if labels[vote] is not UNDECIDED:
            votes[vote] += 1
    ranked = votes.most_common(2)
    is_tied = len(ranked) == 2 and ranked[0][1] == ranked[1][1]
    return labels[ranked[0][0]] if ranked and not is_tied else UNDECIDED


def _label_of(choices: Iterable[object], annotations: Annotations) -> object:
    """Return the choices as a list if several are allowed. Otherwise return the one choice, or UNDECIDED for none."""
    chosen = list(choices)
    if annotations.kind == "choices" or len(chosen) > 1:
        return chosen
    return chosen[0] if chosen else UNDECIDED
