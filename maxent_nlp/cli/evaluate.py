"""`evaluate`: accuracy, per-label figures and confusion."""

import argparse
from collections import Counter
from typing import Any

from maxent_nlp.classifier import Classifier, as_classes
from maxent_nlp.cli import common, tagging
from maxent_nlp.cli.evaluation import print_evaluation
from maxent_nlp.corpus import stream_corpus
from maxent_nlp.loading import load
from maxent_nlp.selection.metrics import Evaluation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("file", help="a labelled corpus")
    common.add_json(parser)
    common.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    estimator = load(arguments.model)
    if not isinstance(estimator, Classifier):
        return tagging.evaluate(arguments, estimator)
    model = estimator.model_
    reading = common.reading_options(arguments, model.spec.recipe.file, task="classify", known_labels=model.classes)
    pairs: Counter[tuple[Any, Any]] = Counter()
    for chunk in stream_corpus(arguments.file, **reading):
        pairs.update(zip(as_classes(chunk.labels, model.classes), estimator.predict(chunk.texts).tolist(), strict=True))
    print_evaluation(Evaluation.of(pairs, model.classes), arguments.json)
