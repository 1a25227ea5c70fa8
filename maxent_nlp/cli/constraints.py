"""The `constraints` command, which compares each feature's empirical expectation with the model's.

It also prints the model's conditional entropy and log-likelihood.
"""

import argparse

from maxent_nlp.cli import common
from maxent_nlp.corpus import read_corpus
from maxent_nlp.errors import MaxentError
from maxent_nlp.estimators.loading import open_model
from maxent_nlp.evaluation.scoring import evaluation_dataset
from maxent_nlp.inspection.expectations import expectations
from maxent_nlp.model.classification import ClassificationModel

# Attributes of `Expectations`, which are also the JSON keys, with their titles in plain output.
_FIGURE_TITLES = {
    "conditional_entropy": "Conditional entropy (nats)",
    "log_likelihood": "Mean log-likelihood",
    "largest_gap": "Largest gap",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model_argument(parser)
    parser.add_argument("file", help="a labelled corpus, usually the one trained on")
    parser.add_argument("--top", type=int, default=30, metavar="N", help="list the N widest gaps; 0 lists all")
    common.add_json_option(parser)
    common.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.top < 0:
        raise MaxentError(f"--top must be 0 or more, not {arguments.top}.")
    model = open_model(arguments.model, arguments.encoders)
    if not isinstance(model, ClassificationModel):
        raise MaxentError(f"{arguments.model} is not a classifier with one label for each text.")
    corpus = read_corpus(arguments.file, **common.reading_options_for(model, arguments))
    result = expectations(model, evaluation_dataset(model, corpus))
    widest = result.widest(arguments.top or None)
    figures = {name: getattr(result, name) for name in _FIGURE_TITLES}
    if arguments.json:
        print(common.to_json(figures | {"n_features": len(result), "features": [row._asdict() for row in widest]}))
        return
    rows = [
        (row.feature, ", ".join(map(str, row.labels)), f"{row.empirical:.6f}", f"{row.model:.6f}") for row in widest
    ]
    print(common.table([("feature", "label", "empirical", "model"), *rows], left=(0, 1)))
    print(f"{len(widest):,} of {len(result):,} features, widest gap first.\n")
    print(common.table([(title, f"{figures[name]:.6g}") for name, title in _FIGURE_TITLES.items()]))
