"""What `ablate` and `suggest` share: a corpus and the templates to try on it."""

import argparse

from maxent_nlp.cli import common
from maxent_nlp.corpus import read_corpus
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.estimators.templates import Templates


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", help="a labelled or tagged corpus")
    common.add_templates(parser)
    common.add_json(parser)
    common.add_reading(parser)


def read(arguments: argparse.Namespace) -> Corpus:
    file = None if arguments.templates is None else Templates.of(arguments.templates).file
    corpus = read_corpus(arguments.corpus, **common.reading_options(arguments, file))
    common.note(corpus.description)
    return corpus
