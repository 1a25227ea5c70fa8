"""`constraints`: each feature's empirical and model expectation, with the model's entropy and likelihood."""

import argparse

from maxent_nlp.cli import common
from maxent_nlp.corpus import read_corpus
from maxent_nlp.errors import MaxentError
from maxent_nlp.estimators.loading import open_model
from maxent_nlp.evaluation.scoring import scoring_set
from maxent_nlp.inspection.expectations import expectations
from maxent_nlp.model.classification import ClassificationModel

_FIGURES = {
    "conditional_entropy": "Conditional entropy (nats)",
    "log_likelihood": "Mean log-likelihood",
    "largest_gap": "Largest gap",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("file", help="a labelled corpus, usually the one trained on")
    parser.add_argument("--top", type=int, default=30, metavar="N", help="list the N widest gaps; 0 lists all")
    common.add_json(parser)
    common.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.top < 0:
        raise MaxentError(f"--top must be 0 or more, not {arguments.top}.")
    model = open_model(arguments.model)
    if not isinstance(model, ClassificationModel):
        raise MaxentError(f"{arguments.model} is not a classifier with one label for each text.")
    found = expectations(
        model, scoring_set(model, read_corpus(arguments.file, **common.reading_like(model, arguments)))
    )
    rows, figures = found.widest(arguments.top or None), {name: getattr(found, name) for name in _FIGURES}
    if arguments.json:
        print(common.to_json(figures | {"n_features": len(found), "features": [row._asdict() for row in rows]}))
        return
    cells = [(r.feature, ", ".join(map(str, r.labels)), f"{r.empirical:.6f}", f"{r.model:.6f}") for r in rows]
    print(common.table([("feature", "label", "empirical", "model"), *cells], left=(0, 1)))
    print(f"{len(rows):,} of {len(found):,} features, widest gap first.\n")
    print(common.table([(title, f"{figures[name]:.6g}") for name, title in _FIGURES.items()]))
