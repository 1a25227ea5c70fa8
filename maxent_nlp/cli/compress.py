"""The `compress` command, which saves a smaller copy of a model."""

import argparse
import os
from pathlib import Path

from maxent_nlp.cli import common
from maxent_nlp.corpus import read_corpus
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.evaluation.measures import accuracy, main_measure
from maxent_nlp.evaluation.scoring import evaluation_dataset
from maxent_nlp.model.compression import DEFAULT_FEATURES, compress
from maxent_nlp.model.files import Model, resolve_model, save_model
from maxent_nlp.runtime.container import COMPRESSED_MODEL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model")
    common.add_output_options(parser, "MODEL", "default: the model's name with .small.maxent")
    parser.add_argument("--features", type=int, metavar="N", help=f"keep at most N; default: {DEFAULT_FEATURES}")
    parser.add_argument("--dev", metavar="FILE", help="report the accuracy on this file, before and after")
    common.add_json_option(parser)
    common.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    common.refuse_options(arguments, "with compress, which counts every example once", "weight")
    if not arguments.dev:
        common.refuse_options(arguments, "without --dev", *common.READING_OPTIONS)
    path = arguments.output or f"{Path(arguments.model).stem}.small.maxent"
    output = common.checked_output(arguments, path, COMPRESSED_MODEL, [arguments.model, arguments.dev])
    original = resolve_model(arguments.model)
    dev = None
    if arguments.dev:
        corpus = read_corpus(arguments.dev, **common.reading_options_for(original, arguments))
        dev = evaluation_dataset(original, corpus)
    compressed = compress(original, arguments.features)  # type: ignore[type-var]
    with common.note_if_replaced(output):
        save_model(compressed, output)
    before = _size_and_scores(original, arguments.model, dev)
    after = _size_and_scores(compressed, path, dev)
    if arguments.json:
        print(common.to_json({"model": path, "before": before, "after": after}))
        return
    rows = [["", "before", "after"]]
    for name in before:
        style = "," if name in ("bytes", "features") else ".2%"
        rows.append([name, format(before[name], style), format(after[name], style)])
    print(common.table(rows))
    print(f"Saved {path}")


def _size_and_scores(model: Model, path: str, dev: Dataset | None) -> dict[str, float]:
    """Return the size of a saved model and, if there is a `dev` set, its leading measure and accuracy on that."""
    figures: dict[str, float] = {"bytes": os.path.getsize(path), "features": model.spec.n_columns}
    if dev is not None:
        predicted = model.predict(dev.examples)
        for score in main_measure(dev, predicted), accuracy(dev, predicted):
            figures[score.measure] = score.value
    return figures
