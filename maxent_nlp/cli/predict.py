"""`predict`: exactly one output line for each input, as input arrives."""

import argparse
from collections.abc import Iterator
from typing import Any

from maxent_nlp.cli import common, predict_tags
from maxent_nlp.corpus import is_conll, open_input, stream_inputs
from maxent_nlp.corpus.formats import format_by_suffix
from maxent_nlp.errors import MaxentError
from maxent_nlp.estimators.loading import estimator_of, open_model
from maxent_nlp.estimators.table_output import PREDICTIONS
from maxent_nlp.model import predictions
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model, input_reading_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("file", nargs="?", default="-", help="one text a line, or a table; default: standard input")
    parser.add_argument("--top", type=int, metavar="K", help="give the K most probable labels")
    parser.add_argument("--threshold", type=float, metavar="P", help="give no label that is less probable than P")
    common.add_output(
        parser, "TABLE", "write the input's rows with their predictions: .xlsx, .csv, .tsv, .jsonl or .parquet"
    )
    common.add_json(parser)
    common.add_reading(parser, labelled=False)
    predict_tags.add_prediction_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    predictions.check_limits(arguments.top, arguments.threshold)
    model = open_model(arguments.model)
    reading = common.reading_options(arguments, input_reading_for(model))
    if arguments.output:
        return _write_table(arguments, model, reading)
    if not isinstance(model, ClassificationModel):
        common.refuse(arguments, "with a tagger", "top", "threshold")
        return predict_tags.predict(arguments, estimator_of(model), reading)
    common.refuse(arguments, "with a classifier", "nbest")
    if arguments.input != "text":
        common.refuse(arguments, "with a classifier, except as --input text", "input")
    lines = _json_lines if arguments.json else _plain_lines
    batches = stream_inputs(arguments.file, whole_lines=arguments.input == "text", **reading)
    for examples in filter(None, batches):
        print("\n".join(lines(model, examples, arguments.top, arguments.threshold)), flush=True)


def _write_table(arguments: argparse.Namespace, model: Model, reading: dict[str, Any]) -> None:
    common.refuse(arguments, "with -o", "nbest")
    if arguments.json or arguments.input not in (None, "text"):
        raise MaxentError("-o writes a table, from texts or from a table. Leave out --json and --input, or use > FILE.")
    output = common.checked_output(arguments, arguments.output, PREDICTIONS, [arguments.file, arguments.model])
    source = open_input(arguments.file, reading.pop("encoding", None))
    if (
        model.kind == "tagging"
        and not arguments.input
        and format_by_suffix(source) is None
        and not arguments.text
        and is_conll(source)
    ):
        raise MaxentError(
            "-o writes a table, and this file has a token on each line. Use > FILE to write it with its tags."
        )
    options = {"top": arguments.top, "threshold": arguments.threshold, "force": arguments.force}
    with common.replacing(output):
        n_rows = estimator_of(model).predict_file(
            source, output.path, whole_lines=bool(arguments.input), **options, **reading
        )
    print(f"Saved {output.path}, from {n_rows:,} rows")


def _plain_lines(model: ClassificationModel, examples: list[Any], top: Any, threshold: Any) -> Iterator[str]:
    scores, unknown = model.scores(examples)
    names = {label: common.escaped(label) for label in model.classes}
    for n, row in enumerate(predictions.ranked(model, scores, top, threshold)):
        answer = "\t".join([f"{names[label]}\t{p:.4f}" for label, p in row])
        yield (answer or f"\t{model.probabilities(scores[n]).max():.4f}\tabstain") + "\tunknown" * bool(unknown[n])


def _json_lines(model: ClassificationModel, examples: list[Any], top: Any, threshold: Any) -> Iterator[str]:
    scores, unknown = model.scores(examples)
    rows = predictions.ranked(model, scores, top, threshold)
    answers, key = (
        predictions.chosen_labels(model, predictions.ranked(model, scores, None, threshold)),
        "labels" if model.multi_label else "label",
    )
    for n, row in enumerate(model.probabilities(scores).tolist()):
        probabilities = dict(zip(model.spec.recipe.labels, row, strict=True))
        result = {key: answers[n], "probabilities": probabilities, "unknown": bool(unknown[n])}
        if top:
            result["top"] = [{"label": label, "probability": p} for label, p in rows[n]]
        yield common.to_json(result)
