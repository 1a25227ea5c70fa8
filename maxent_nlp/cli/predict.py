"""`predict`: exactly one output line for each input, as input arrives."""

import argparse
from collections.abc import Iterator
from typing import Any

from maxent_nlp.cli import common, predict_tags
from maxent_nlp.corpus import stream_inputs
from maxent_nlp.estimators.loading import estimator_of, open_model
from maxent_nlp.model import decisions
from maxent_nlp.model.classification import ClassificationModel


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("file", nargs="?", default="-", help="one text a line, or a table; default: standard input")
    parser.add_argument("--top", type=int, metavar="K", help="give the K most probable labels")
    parser.add_argument("--threshold", type=float, metavar="P", help="give no label that is less probable than P")
    common.add_json(parser)
    common.add_reading(parser, labelled=False)
    predict_tags.add_prediction_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    decisions.check(arguments.top, arguments.threshold)
    model = open_model(arguments.model)
    if not isinstance(model, ClassificationModel):
        common.refuse(arguments, "with a tagger", "top", "threshold")
        return predict_tags.predict(arguments, estimator_of(model))
    common.refuse(arguments, "with a classifier", "nbest")
    if arguments.input != "text":
        common.refuse(arguments, "with a classifier, except as --input text", "input")
    lines = _json_lines if arguments.json else _plain_lines
    batches = stream_inputs(
        arguments.file,
        text=arguments.text,
        encoding=arguments.encoding,
        fields=model.spec.recipe.file.fields(),
        known_labels=model.classes,
        whole_lines=arguments.input == "text",
    )
    for examples in filter(None, batches):
        print("\n".join(lines(model, examples, arguments.top, arguments.threshold)), flush=True)


def _plain_lines(model: ClassificationModel, examples: list[Any], top: Any, threshold: Any) -> Iterator[str]:
    scores, unknown = model.scores(examples)
    names = {label: common.escaped(label) for label in model.classes}
    for n, row in enumerate(decisions.ranked(model, scores, top, threshold)):
        answer = "\t".join([f"{names[label]}\t{p:.4f}" for label, p in row])
        yield (answer or f"\t{model.probabilities(scores[n]).max():.4f}\tabstain") + "\tunknown" * bool(unknown[n])


def _json_lines(model: ClassificationModel, examples: list[Any], top: Any, threshold: Any) -> Iterator[str]:
    scores, unknown = model.scores(examples)
    rows = decisions.ranked(model, scores, top, threshold)
    answers, key = decisions.answers(model, scores, threshold), "labels" if model.multi_label else "label"
    for n, row in enumerate(model.probabilities(scores).tolist()):
        probabilities = dict(zip(model.spec.recipe.labels, row, strict=True))
        result = {key: answers[n], "probabilities": probabilities, "unknown": bool(unknown[n])}
        if top:
            result["top"] = [{"label": label, "probability": p} for label, p in rows[n]]
        yield common.to_json(result)
