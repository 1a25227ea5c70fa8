"""The summary that `train` prints when it is done. It begins with what to expect on new text."""

from collections.abc import Iterator
from typing import Any

from maxent_nlp.cli import common
from maxent_nlp.trainers.registry import TRAINERS

_POOR_RECALL = 0.5  # below this, a rare label brings the advice to weigh the classes
_FEW_HELD_OUT = 50  # examples, under which the interval is some 25 points wide or more
_TEXTBOOK_HINT = (
    "This model has a prior. For the textbook's plain one, add: -t tokens --l2 0 --pairs observed --tol 0.01 "
    "(see docs/maxent.md)."
)


def print_training_summary(training: dict[str, Any], as_json: bool, may_weigh_classes: bool) -> None:
    """Print a `TrainingReport` to which the model's path ("model") and any cross-validation ("cv") were added.

    `may_weigh_classes` allows the advice to try --class-weight.
    """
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
        print(*_estimate_lines(training, may_weigh_classes), *_method_lines(training), sep="\n")
    print(f"Saved {training['model']}")


def _estimate_lines(training: dict[str, Any], may_weigh_classes: bool) -> Iterator[str]:
    """Yield the lines that say how well the model does on held-out examples."""
    if estimate := training.get("estimate"):
        yield _held_out_line(training)
        yield common.escaped("Baseline: {baseline:.1%}, by {baseline_method}.".format(**estimate))
        if estimate["worst_label"] not in (None, "") and estimate["worst_recall"] < 1:
            yield _worst_label_line(training, may_weigh_classes)
        if estimate.get("mean_error") is not None:
            yield "Mean error: {mean_error:.2f}, if the labels are a scale.".format(**estimate)
        if n_sharing := training.get("held_out_sharing_a_text"):
            yield f"{n_sharing:,} held-out examples share a text with training, so wholly new texts may score lower."
        if "hard_examples" in training:
            yield _hard_examples_line(training)
    else:
        yield _not_measured_line(training)
    if cross_validation := training.get("cv"):
        yield (
            "Cross-validation ({folds} folds): {measure} {value:.1%} (standard deviation {deviation:.1%}), "
            "macro F1 {macro_f1:.1%}".format(**cross_validation)
        )


def _held_out_line(training: dict[str, Any]) -> str:
    estimate = training["estimate"]
    is_tagger = "sentences" in training
    line = "Held-out {measure}: {value:.1%} (95% interval {low:.1%} to {high:.1%}, on {examples:,} ".format(**estimate)
    line += "sentences)" if is_tagger else "examples)"
    if estimate["measure"] != "accuracy":
        unit = "tokens" if is_tagger else "whole sets of labels"
        line += f"; accuracy {training['held_out_accuracy']:.1%} for {unit}"
    if "held_out_accuracy_before" in training:
        line += f"; it was {training['held_out_accuracy_before']:.1%}"
    return line


def _worst_label_line(training: dict[str, Any], may_weigh_classes: bool) -> str:
    estimate = training["estimate"]
    line = "Worst label: {worst_label!r}, with recall {worst_recall:.1%} on {worst_support:,} held out."
    line = line.format(**estimate)
    label_counts = training.get("label_counts", {})
    count = label_counts.get(str(estimate["worst_label"]), 0)
    largest_count = max(label_counts.values(), default=0)
    is_rare = 0 < count < largest_count / 2
    if may_weigh_classes and is_rare and estimate["worst_recall"] < _POOR_RECALL:
        line += f" It has {count:,} examples, and the commonest label {largest_count:,}: try --class-weight balanced."
    return line


def _hard_examples_line(training: dict[str, Any]) -> str:
    line = "The {hard_examples:,} texts that review chose for being hard are trained on, and never held out."
    if training["estimate"]["examples"] < _FEW_HELD_OUT:
        line += " For a closer estimate, label more at random: review --random 1 lists some."
    return line.format(**training)


def _not_measured_line(training: dict[str, Any]) -> str:
    if training.get("unlabelled", {}).get("used"):
        reason = ", since only real labels could tell, and there are too few to hold out. Give --dev for an estimate"
    elif "updates" in training:
        reason = "; give --dev for that"
    elif "hard_examples" in training:
        reason = (
            ", since review chose {hard_examples:,} of the texts for being hard, and too few others are left to hold "
            "out. Give --dev, or label some at random: review --random 1 lists some".format(**training)
        )
    else:
        reason = ", since there are too few examples to hold any out"
    return f"Held-out accuracy: not measured{reason}."


def _method_lines(training: dict[str, Any]) -> Iterator[str]:
    """Yield the lines that say how the model was trained."""
    if "preset" in training:
        yield "Templates: {preset}, chosen on held-out examples. To choose yourself, give -t.".format(**training)
    trainer = training["trainer"]
    penalty = f", l2={training['l2']:.3g}," if TRAINERS[trainer].has_penalty else ""
    yield f"Trained with {trainer}{penalty} in {training['iterations']} iterations."
    if pool := training.get("unlabelled"):
        line = "Learned from {used:,} of {texts:,} unlabelled texts".format(**pool)
        if pool.get("off_topic") and pool["used"]:
            line += " ({off_topic:,} were left out as unlike the labelled ones)".format(**pool)
        if pool["teacher"] and pool["used"]:
            line += f", labelled with {pool['teacher']}"
        if "without" in pool:
            line += f"; without them the estimate is {pool['without']:.1%}"
        yield common.escaped(line + ".")
    if "encoder" in training:
        yield common.escaped("The encoder {encoder} is run for {asked:.0%} of held-out texts.".format(**training))
    if trainer in ("gis", "iis") and training["l2"]:
        yield _TEXTBOOK_HINT
