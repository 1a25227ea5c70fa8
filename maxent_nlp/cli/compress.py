"""`compress`: a smaller copy of a model."""

import argparse
import os
from pathlib import Path
from typing import Any

from maxent_nlp.cli import common
from maxent_nlp.corpus import read_corpus
from maxent_nlp.errors import ModelError
from maxent_nlp.estimators.classifier import Classifier
from maxent_nlp.estimators.loading import load
from maxent_nlp.model.compression import DEFAULT_FEATURES
from maxent_nlp.runtime.container import COMPRESSED_MODEL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model")
    common.add_output(parser, "MODEL", "default: the model's name with .small.maxent")
    parser.add_argument("--features", type=int, metavar="N", help=f"keep at most N; default: {DEFAULT_FEATURES}")
    parser.add_argument("--dev", metavar="FILE", help="report the accuracy on this file, before and after")
    common.add_json(parser)
    common.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    common.refuse(arguments, "with compress, which counts every example once", "weight")
    if not arguments.dev:
        common.refuse(arguments, "without --dev", *common.READING_OPTIONS)
    output = arguments.output or f"{Path(arguments.model).stem}.small.maxent"
    checked = common.checked_output(arguments, output, COMPRESSED_MODEL, [arguments.model, arguments.dev])
    if not isinstance(whole := load(arguments.model), Classifier):
        raise ModelError(f"{arguments.model} is not a classifier, and only a classifier can be compressed.")
    model = whole.model_
    reading = common.reading_options(arguments, model.spec.recipe.file, task="classify", known_labels=model.classes)
    dev = read_corpus(arguments.dev, **reading) if arguments.dev else None
    small = whole.compress(arguments.features)
    with common.replacing(checked):
        small.save(output, force=arguments.force)
    before, after = _figures(whole, arguments.model, dev), _figures(small, output, dev)
    if arguments.json:
        print(common.to_json({"model": output, "before": before, "after": after}))
        return
    rows = [
        [name, *(format(own[name], ".2%" if name == "accuracy" else ",") for own in (before, after))] for name in before
    ]
    print(common.table([["", "before", "after"], *rows]) + f"\nSaved {output}")


def _figures(classifier: Classifier, path: str, dev: Any) -> dict[str, float]:
    figures = {"bytes": os.path.getsize(path), "features": classifier.model_.spec.n_columns}
    return {**figures, **({"accuracy": classifier.evaluate(dev).accuracy} if dev else {})}
