"""`evaluate`: accuracy, per-label figures and confusion."""

import argparse

from maxent_nlp.cli import common, tagging
from maxent_nlp.cli.evaluation import print_evaluation
from maxent_nlp.corpus import stream_corpus
from maxent_nlp.estimators.classifier import Classifier
from maxent_nlp.estimators.loading import predictor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("file", help="a labelled corpus")
    common.add_json(parser)
    common.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    common.refuse(arguments, "with evaluate, which counts every example once", "weight")
    estimator = predictor(arguments.model)
    task, kind = ("classify", "a classifier") if isinstance(estimator, Classifier) else ("tag", "a tagger")
    if arguments.task != task:
        common.refuse(arguments, f"to change what {kind} does", "task")
    if task == "tag":
        return tagging.evaluate(arguments, estimator)
    common.refuse(arguments, "with a classifier; --label picks a table's column", "target")
    model = estimator.model_
    reading = common.reading_options(arguments, model.spec.recipe.file, task="classify", known_labels=model.classes)
    print_evaluation(estimator.evaluate_parts(stream_corpus(arguments.file, **reading)), arguments.json)
