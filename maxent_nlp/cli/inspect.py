"""The `inspect` command, which lists a model's top features, its rules, and what training never used."""

import argparse

from maxent_nlp.cli import common
from maxent_nlp.estimators.loading import open_model
from maxent_nlp.inspection.summary import inspect


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model_argument(parser)
    parser.add_argument("--top", type=int, default=10, metavar="N", help="features for each label; default: 10")
    common.add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    summary = inspect(open_model(arguments.model, arguments.encoders), arguments.top)
    print(common.to_json(summary.to_dict()) if arguments.json else summary)
