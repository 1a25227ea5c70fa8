"""The options that `ablate`, `suggest` and `review` share: a corpus, and the templates to try on it."""

import argparse

from maxent_nlp.cli import common
from maxent_nlp.configuring.sources import as_template_file
from maxent_nlp.corpus import read_corpus
from maxent_nlp.corpus.types import Corpus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="+", help="one or more labelled or tagged files")
    common.add_templates_option(parser)
    common.add_json_option(parser)
    common.add_reading_options(parser)


def read_given_corpus(arguments: argparse.Namespace) -> Corpus:
    """Read the corpus that the command line names, and tell the user how it was read."""
    defaults = {} if arguments.templates is None else as_template_file(arguments.templates).corpus_options()
    corpus = read_corpus(arguments.corpus, **common.reading_options(arguments, defaults))
    common.note(corpus.description)
    return corpus
