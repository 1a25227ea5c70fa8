"""`train` on corpora too large for memory, or for one machine."""

import argparse
from typing import Any

from maxent_nlp.cli import common
from maxent_nlp.corpus import Corpus, read_corpus
from maxent_nlp.estimators.classifier import Classifier
from maxent_nlp.runtime.memory import is_surely_small


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("large corpora")
    group.add_argument("--memory", metavar="SIZE", help="such as 2G; default: what the machine or container allows")
    group.add_argument("--scheduler", metavar="ADDRESS", help="train on this Dask scheduler's workers")


def read_or_train(arguments: argparse.Namespace, classifier: Classifier, reading: dict[str, Any]) -> Corpus | None:
    """The corpus, if it is best read whole. Otherwise fit the classifier."""
    if arguments.scheduler is None and is_surely_small(arguments.corpus):
        return read_corpus(arguments.corpus, **reading)
    from maxent_nlp.training.from_file import read_or_fit

    return read_or_fit(classifier, arguments.corpus, reading, arguments.scheduler, arguments.dev, common.note)
