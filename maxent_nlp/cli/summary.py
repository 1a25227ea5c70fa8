"""What `train` says when it is done: first, what to expect on new text."""

from collections.abc import Iterator
from typing import Any

from maxent_nlp.cli import common
from maxent_nlp.trainers.registry import TRAINERS

_POOR_RECALL = 0.5
_TEXTBOOK = (
    "This model has a prior. For the textbook's plain one, add: -t tokens --l2 0 --pairs observed --tol 0.01 "
    "(see docs/maxent.md)."
)


def print_summary(training: dict[str, Any], as_json: bool, may_weigh_classes: bool) -> None:
    for name in training.get("dead_templates", []):
        common.note(f"warning: this template fires on no training example: {name}")
    for name in training.get("dead_lexicons", []):
        common.note(f"warning: no entry of the lexicon '{name}' occurs in the training examples")
    if as_json:
        print(common.to_json(training))
        return
    if training["examples"] == 0:
        print("There is no corpus, so each weight is its rule's prior.")
    else:
        print(*_estimate_lines(training, may_weigh_classes), sep="\n")
        if cv := training.get("cv"):
            print(
                "Cross-validation ({folds} folds): {measure} {value:.1%} (standard deviation {deviation:.1%}), "
                "macro F1 {macro_f1:.1%}".format(**cv)
            )
        penalty = f", l2={training['l2']:.3g}," if TRAINERS[training["trainer"]].has_penalty else ""
        print(f"Trained with {training['trainer']}{penalty} in {training['iterations']} iterations.")
        if pool := training.get("unlabelled"):
            line = "Learned from {used:,} of {texts:,} unlabelled texts".format(**pool)
            line += f", labelled with {pool['teacher']}" if pool["teacher"] else ""
            print(
                common.escaped(
                    line + (f"; without them the estimate is {pool['without']:.1%}." if "without" in pool else ".")
                )
            )
        if "encoder" in training:
            print(common.escaped("The encoder {encoder} is run for {asked:.0%} of held-out texts.".format(**training)))
        if training["trainer"] in ("gis", "iis") and training["l2"]:
            print(_TEXTBOOK)
    print(f"Saved {training['model']}")


def _estimate_lines(training: dict[str, Any], may_weigh_classes: bool) -> Iterator[str]:
    if not (estimate := training.get("estimate")):
        why = "; give --dev for that" if "updates" in training else ", since there are too few examples to hold any out"
        if "unlabelled" in training:
            why = ", since only real labels could tell, and there are too few to hold out. Give --dev for an estimate"
        yield f"Held-out accuracy: not measured{why}."
        return
    is_tagger = "sentences" in training
    line = "Held-out {measure}: {value:.1%} (95% interval {low:.1%} to {high:.1%}, on {examples:,} ".format(**estimate)
    line += "sentences)" if is_tagger else "examples)"
    if estimate["measure"] != "accuracy":
        line += (
            f"; accuracy {training['held_out_accuracy']:.1%} for {'tokens' if is_tagger else 'whole sets of labels'}"
        )
    if "held_out_accuracy_before" in training:
        line += f"; it was {training['held_out_accuracy_before']:.1%}"
    yield line
    yield common.escaped("Baseline: {baseline:.1%}, by {baseline_method}.".format(**estimate))
    if estimate["worst_label"] not in (None, "") and estimate["worst_recall"] < 1:
        line = "Worst label: {worst_label!r}, with recall {worst_recall:.1%} on {worst_support:,} held out.".format(
            **estimate
        )
        counts = training.get("label_counts", {})
        count, most = counts.get(str(estimate["worst_label"]), 0), max(counts.values(), default=0)
        if may_weigh_classes and estimate["worst_recall"] < _POOR_RECALL and 0 < count < most / 2:
            line += f" It has {count:,} examples, and the commonest label {most:,}: try --class-weight balanced."
        yield line
