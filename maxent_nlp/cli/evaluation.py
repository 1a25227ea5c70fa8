"""An Evaluation as text."""

from typing import Any

from maxent_nlp.cli import common
from maxent_nlp.evaluation.labels import Evaluation, MultiLabelEvaluation

_MOST_LABELS_IN_A_MATRIX = 20
_MOST_WARNINGS = 10


def print_evaluation(evaluation: Evaluation | MultiLabelEvaluation, as_json: bool, unit: str = "examples") -> None:
    unseen = list(evaluation.unseen_labels.items())
    for label, count in unseen[:_MOST_WARNINGS]:
        wrong = f"{count:,} {unit} count" if count > 1 else f"one {unit[:-1]} counts"
        common.note(f"warning: the label {str(label)!r} was not seen in training, so its {wrong} as wrong")
    if rest := unseen[_MOST_WARNINGS:]:
        common.note(f"warning: the same holds for {len(rest):,} more. Is this the right file and column?")
    if as_json:
        print(common.to_json(evaluation.to_dict()))
        return
    accuracy = f"Accuracy: {evaluation.accuracy:.2%} on {evaluation.examples:,} {unit}"
    if isinstance(evaluation, MultiLabelEvaluation):
        accuracy += f", for whole sets of labels\nMicro F1: {evaluation.micro_f1:.2%}"
    print(f"{accuracy}\nMacro F1: {evaluation.macro_f1:.2%}\n")
    rows = [
        [label, f"{scores.precision:.3f}", f"{scores.recall:.3f}", f"{scores.f1:.3f}", scores.support]
        for label, scores in evaluation.per_label.items()
    ]
    print(common.table([["label", "precision", "recall", "F1", "support"], *rows]))
    if isinstance(evaluation, Evaluation):
        _print_confusion(evaluation.confusion)


def _print_confusion(confusion: dict[Any, dict[Any, int]]) -> None:
    if len(confusion) <= _MOST_LABELS_IN_A_MATRIX:
        rows = [[true, *(row.get(guess, 0) for guess in confusion)] for true, row in confusion.items()]
        print("\nConfusion (rows are true, columns predicted):\n" + common.table([["", *confusion], *rows]))
    else:
        rows = [[true, guess, n] for true, row in confusion.items() for guess, n in row.items() if true != guess]
        rows = sorted(rows, key=lambda row: -int(row[2]))[:_MOST_LABELS_IN_A_MATRIX]
        print("\nCommonest confusions:\n" + common.table([["true", "predicted", "count"], *rows], left=(0, 1)))
