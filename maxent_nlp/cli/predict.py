"""`predict`: exactly one output line for each input, as input arrives."""

import argparse

from maxent_nlp.classifier import Classifier
from maxent_nlp.cli import common, tagging
from maxent_nlp.corpus import stream_inputs
from maxent_nlp.loading import load
from maxent_nlp.objective.scores import softmax


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("file", nargs="?", default="-", help="one text a line, or a table; default: standard input")
    common.add_json(parser)
    common.add_reading(parser, labelled=False)
    tagging.add_prediction_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    estimator = load(arguments.model)
    if not isinstance(estimator, Classifier):
        return tagging.predict(arguments, estimator)
    model = estimator.model_
    fields = model.spec.recipe.file.fields()
    for examples in stream_inputs(arguments.file, text=arguments.text, encoding=arguments.encoding, fields=fields):
        scores, unknown = model.scores(examples)
        lines = []
        for row, best, is_unknown in zip(
            softmax(scores).tolist(), scores.argmax(axis=1), unknown.tolist(), strict=True
        ):
            if arguments.json:
                probabilities = dict(zip(model.spec.recipe.labels, row, strict=True))
                lines.append(
                    common.to_json(
                        {"label": model.classes[best], "probabilities": probabilities, "unknown": is_unknown}
                    )
                )
            else:
                lines.append(f"{model.classes[best]}\t{row[best]:.4f}" + "\tunknown" * is_unknown)
        print(*lines, sep="\n", flush=True)
