"""What `train` says when it is done."""

import math
from typing import Any

from maxent_nlp.cli import common


def print_summary(training: dict[str, Any], as_json: bool) -> None:
    for name in training.get("dead_templates", []):
        common.note(f"warning: this template fires on no training example: {name}")
    for name in training.get("dead_lexicons", []):
        common.note(f"warning: no entry of the lexicon '{name}' occurs in the training examples")
    if as_json:
        print(common.to_json(training))
        return
    if training.get("examples") == 0:
        print("There is no corpus, so each weight is its rule's prior.")
    else:
        penalty = "" if training["trainer"] == "adagrad" else " l2={l2:.3g},"
        print(("Trained with {trainer}," + penalty + " in {iterations} iterations: {stopped}.").format(**training))
        print(_held_out(training))
    if cv := training.get("cv"):
        print(
            "Cross-validation ({folds} folds): accuracy {accuracy:.1%} (standard deviation {accuracy_deviation:.1%}), "
            "macro F1 {macro_f1:.1%}".format(**cv)
        )
    print(f"Saved {training['model']}")


def _held_out(training: dict[str, Any]) -> str:
    accuracy, n = training["held_out_accuracy"], training["held_out_examples"]
    if accuracy is None:
        why = "; give --dev for that" if "updates" in training else ", since there are too few examples to hold any out"
        return f"Held-out accuracy: not measured{why}."
    margin = 196 * math.sqrt(accuracy * (1 - accuracy) * n + 0.96) / (n + 3.84)  # Wilson's 95% interval
    line = f"Held-out accuracy: {accuracy:.1%} (± {margin:.1f} points, on {n:,} {training.get('unit', 'examples')})"
    if "held_out_micro_f1" in training:
        line += f" for whole sets of labels; micro F1 {training['held_out_micro_f1']:.1%}"
    if "held_out_accuracy_before" in training:
        line += f"; it was {training['held_out_accuracy_before']:.1%}"
    return line
