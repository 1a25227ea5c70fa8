"""The `compress` command, which saves a smaller copy of a model."""

import argparse
import os
from pathlib import Path

from maxent_nlp.cli import common
from maxent_nlp.corpus import read_corpus
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.sampling import without_hard
from maxent_nlp.evaluation.measures import accuracy, are_right, main_measure
from maxent_nlp.evaluation.scoring import evaluation_dataset
from maxent_nlp.model.compression import DEFAULT_FEATURES, compress
from maxent_nlp.model.files import Model, read_models, save_model, with_weights
from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.container import COMPRESSED_MODEL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model_argument(parser)
    common.add_output_options(parser, "MODEL", "default: the model's name with .small.maxent")
    parser.add_argument("--features", type=int, metavar="N", help=f"keep at most N; default: {DEFAULT_FEATURES}")
    parser.add_argument(
        "--dev", metavar="FILE", help="report the accuracy on this file before and after, and the answers that changed"
    )
    common.add_json_option(parser)
    common.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    common.refuse_options(arguments, "with compress, which counts every example once", "weight")
    if not arguments.dev:
        common.refuse_options(arguments, "without --dev", *common.READING_OPTIONS)
    path = arguments.output or f"{Path(arguments.model).stem}.small.maxent"
    output = common.checked_output(arguments, path, COMPRESSED_MODEL, [arguments.model, arguments.dev])
    original = with_weights(read_models([arguments.model], arguments.encoders)[0], arguments.model)
    dev = None
    if arguments.dev:
        corpus = read_corpus(arguments.dev, **common.reading_options_for(original, arguments))
        dev = without_hard(evaluation_dataset(original, corpus))
    compressed = compress(original, arguments.features)  # type: ignore[type-var]
    with common.note_if_replaced(output):
        save_model(compressed, output)
    before, after = _size(original, arguments.model), _size(compressed, path)
    changes = None
    if dev is not None:
        old, new = original.predict(dev.examples), compressed.predict(dev.examples)
        before |= _scores(dev, old)
        after |= _scores(dev, new)
        changes = _count_changes(dev, old, new)
    if arguments.json:
        print(common.to_json({"model": path, "before": before, "after": after, "answers": changes}))
        return
    rows = [["", "before", "after"]]
    for name in before:
        style = "," if name in ("bytes", "features") else ".2%"
        rows.append([name, format(before[name], style), format(after[name], style)])
    print(common.table(rows))
    if changes is not None:
        print("{changed:,} of {total:,} answers changed: {fixed:,} fixed, and {broken:,} broken.".format(**changes))
    print(f"Saved {path}")


def _size(model: Model, path: str) -> dict[str, float]:
    return {"bytes": os.path.getsize(path), "features": model.spec.n_columns}


def _scores(dev: Dataset, predicted: Array) -> dict[str, float]:
    return {score.measure: score.value for score in (main_measure(dev, predicted), accuracy(dev, predicted))}


def _count_changes(dev: Dataset, old: Array, new: Array) -> dict[str, int]:
    """Count the texts or tokens whose answer changed. Equal scores can hide as many fixed as broken."""
    was_right, is_right = are_right(dev, old), are_right(dev, new)
    return {
        "total": len(old),
        "changed": int((old != new).reshape(len(old), -1).any(axis=1).sum()),
        "fixed": int((is_right & ~was_right).sum()),
        "broken": int((was_right & ~is_right).sum()),
    }
