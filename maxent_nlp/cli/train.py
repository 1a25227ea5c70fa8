"""`train`: a corpus in, a model file out."""

import argparse
import math
from pathlib import Path
from typing import Any

from maxent_nlp.classifier import Classifier
from maxent_nlp.cli import common, large, tagging
from maxent_nlp.corpus import check_trainable, read_corpus
from maxent_nlp.indicators import Templates
from maxent_nlp.selection.options import Options
from maxent_nlp.trainers.registry import TRAINERS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", help="a file, a folder per label, or - for standard input")
    parser.add_argument("-o", "--output", metavar="MODEL", help="default: the corpus's name with .maxent")
    common.add_templates(parser)
    parser.add_argument("--dev", metavar="FILE", help="tune on this file, instead of on a held-out part")
    common.add_json(parser)
    group = parser.add_argument_group("training")
    group.add_argument("--trainer", choices=list(TRAINERS), help="default: the fastest that can do the job")
    group.add_argument(
        "--l2", type=float, metavar="X", help="add X/2·‖w‖² to the loss; default: chosen on held-out data"
    )
    group.add_argument("--l1", type=float, metavar="X", default=0.0, help="add X·‖w‖₁ to the loss")
    group.add_argument("--pairs", choices=["all", "observed"], help="which (feature, label) pairs get a weight")
    group.add_argument("--max-iter", type=int, metavar="N")
    group.add_argument("--tol", type=float, metavar="X")
    common.add_reading(parser)
    tagging.add_training_arguments(parser)
    large.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    arguments.output = arguments.output or _default_output(arguments.corpus)
    common.check_output(arguments.output, [arguments.corpus, arguments.dev, arguments.templates])
    templates = None if arguments.templates is None else Templates.of(arguments.templates)
    how = {name: getattr(arguments, name) for name in ("trainer", "l2", "l1", "pairs", "max_iter", "tol")}
    Options(**how)
    reading = common.reading_options(arguments, templates.file if templates is not None else None)
    estimator: Any = Classifier(templates, estimate=True, **how)
    if not large.train_if_large(arguments, estimator, reading):
        corpus = read_corpus(arguments.corpus, **reading)
        common.note(corpus.description)
        dev = None
        if arguments.dev:
            reading |= {"task": corpus.task, "known_labels": _labels_of(corpus)}
            dev = read_corpus(arguments.dev, **reading)
        if corpus.task == "tag":
            estimator = tagging.train(arguments, templates, how, corpus, dev)
        else:
            check_trainable(corpus.labels, arguments.corpus)
            estimator.fit(corpus, dev=dev)
    estimator.save(arguments.output)
    _report(estimator.training_, arguments)


def _labels_of(corpus: Any) -> set[str]:
    return {label for label in corpus.labels if isinstance(label, str)}


def _default_output(corpus: str) -> str:
    """In the working folder, since the corpus's own may not be the user's to write in."""
    name = "model" if corpus == "-" else Path(Path(corpus).resolve().name.removesuffix(".gz")).stem
    return f"{name}.maxent"


def _report(training: dict[str, Any], arguments: argparse.Namespace) -> None:
    for name in training.get("dead_templates", []):
        common.note(f"warning: this template fires on no training example: {name}")
    for name in training.get("dead_lexicons", []):
        common.note(f"warning: no entry of the lexicon '{name}' occurs in the training examples")
    if arguments.json:
        print(common.to_json({"model": arguments.output} | training))
        return
    print("Trained with {trainer}, l2={l2:.3g}, in {iterations} iterations: {stopped}.".format(**training))
    accuracy, n = training["held_out_accuracy"], training["held_out_examples"]
    if accuracy is None:
        print("Held-out accuracy: not measured, since there are too few examples to hold any out.")
    else:
        margin = 196 * math.sqrt(accuracy * (1 - accuracy) * n + 0.96) / (n + 3.84)  # Wilson's 95% interval
        unit = training.get("unit", "examples")
        print(f"Held-out accuracy: {accuracy:.1%} (± {margin:.1f} points, on {n:,} {unit})")
    print(f"Saved {arguments.output}")
