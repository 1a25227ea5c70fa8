"""`compress`: a smaller copy of a model."""

import argparse
import os
from pathlib import Path

from maxent_nlp.cli import common
from maxent_nlp.corpus import read_corpus
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.evaluation.measures import accuracy, headline
from maxent_nlp.evaluation.scoring import scoring_set
from maxent_nlp.model.compression import DEFAULT_FEATURES, compress
from maxent_nlp.model.files import Model, model_of, save_model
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
    whole = model_of(arguments.model)
    dev = (
        scoring_set(whole, read_corpus(arguments.dev, **common.reading_like(whole, arguments)))
        if arguments.dev
        else None
    )
    small = compress(whole, arguments.features)  # type: ignore[type-var]
    with common.replacing(checked):
        save_model(small, checked)
    before, after = _figures(whole, arguments.model, dev), _figures(small, output, dev)
    if arguments.json:
        print(common.to_json({"model": output, "before": before, "after": after}))
        return
    rows = [
        [name, *(format(own[name], "," if name in ("bytes", "features") else ".2%") for own in (before, after))]
        for name in before
    ]
    print(common.table([["", "before", "after"], *rows]) + f"\nSaved {output}")


def _figures(model: Model, path: str, dev: Dataset | None) -> dict[str, float]:
    figures: dict[str, float] = {"bytes": os.path.getsize(path), "features": model.spec.n_columns}
    if dev is not None:
        guessed = model.predict(dev.examples)
        figures |= {ratio.measure: ratio.value for ratio in (headline(dev, guessed), accuracy(dev, guessed))}
    return figures
