"""An Evaluation as text."""

from maxent_nlp.cli import common
from maxent_nlp.selection.metrics import Evaluation

_MOST_LABELS_IN_A_MATRIX = 20


def print_evaluation(evaluation: Evaluation, as_json: bool, unit: str = "examples") -> None:
    for label, count in evaluation.unseen_labels.items():
        common.note(f"warning: the label '{label}' was not seen in training, so its {count:,} {unit} count as wrong")
    if as_json:
        print(common.to_json(evaluation.to_dict()))
        return
    print(
        f"Accuracy: {evaluation.accuracy:.2%} on {evaluation.examples:,} {unit}\nMacro F1: {evaluation.macro_f1:.2%}\n"
    )
    rows = [
        [label, f"{scores.precision:.3f}", f"{scores.recall:.3f}", f"{scores.f1:.3f}", scores.support]
        for label, scores in evaluation.per_label.items()
    ]
    print(common.table([["label", "precision", "recall", "F1", "support"], *rows]))
    confusion = evaluation.confusion
    if len(confusion) <= _MOST_LABELS_IN_A_MATRIX:
        rows = [[true, *(row.get(guess, 0) for guess in confusion)] for true, row in confusion.items()]
        print("\nConfusion (rows are true, columns predicted):\n" + common.table([["", *confusion], *rows]))
    else:
        rows = [[true, guess, n] for true, row in confusion.items() for guess, n in row.items() if true != guess]
        rows = sorted(rows, key=lambda row: -int(row[2]))[:_MOST_LABELS_IN_A_MATRIX]
        print("\nCommonest confusions:\n" + common.table([["true", "predicted", "count"], *rows], left=(0, 1)))
