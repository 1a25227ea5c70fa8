"""The `predict` command, which prints exactly one line for each input, as the input arrives."""

import argparse

from maxent_nlp.cli import common, predict_tags
from maxent_nlp.corpus.formats import TABLES
from maxent_nlp.corpus.reader import checked_inputs, open_input
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Label
from maxent_nlp.errors import MaxentError
from maxent_nlp.estimators.loading import estimator_for, open_model
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model, input_options_for
from maxent_nlp.model.predictions import Prediction, Status, check_limits, predict_examples
from maxent_nlp.writing import SAME_COLUMNS, table_suffix


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model_argument(parser)
    parser.add_argument("file", nargs="?", default="-", help="one text a line, or a table; default: standard input")
    parser.add_argument("--top", type=int, metavar="K", help="give the K most probable labels")
    parser.add_argument("--threshold", type=float, metavar="P", help="give no label that is less probable than P")
    common.add_output_options(
        parser, "TABLE", "write the input's rows with their predictions: .xlsx, .csv, .tsv, .jsonl or .parquet"
    )
    common.add_json_option(parser)
    common.add_reading_options(parser, labelled=False)
    predict_tags.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    check_limits(arguments.top, arguments.threshold)
    model = open_model(arguments.model, arguments.encoders)
    if arguments.output:
        _write_table(arguments, model)
    elif isinstance(model, ClassificationModel):
        _print_labels(arguments, model)
    else:
        _print_tags(arguments, model)


def _print_labels(arguments: argparse.Namespace, model: ClassificationModel) -> None:
    common.refuse_options(arguments, "with a classifier", "nbest")
    if arguments.input != "text":
        common.refuse_options(arguments, "with a classifier, except as --input text", "input")
    label_names = {label: common.escaped(label) for label in model.classes}
    source, schema = _open_input(arguments, model)
    for part in checked_inputs(source, schema):
        batch = predict_examples(
            model, part.texts, arguments.top, arguments.threshold, with_probabilities=arguments.json
        )
        if arguments.json:
            lines = [_json_line(prediction, model, arguments.top) for prediction in batch]
        else:
            lines = [_plain_line(prediction, label_names) for prediction in batch]
        print("\n".join(lines), flush=True)


def _print_tags(arguments: argparse.Namespace, model: Model) -> None:
    common.refuse_options(arguments, "with a tagger", "top", "threshold")
    tagger = estimator_for(model)
    if arguments.nbest is not None:
        tagger.nbest([], arguments.nbest)  # refuses a bad number before waiting for input
    source, schema = _open_input(arguments, model)
    predict_tags.print_predictions(arguments, tagger, source, schema)


def _open_input(arguments: argparse.Namespace, model: Model) -> tuple[Source, Schema]:
    """Open the input, and say how a table is read unless the user chose its text column."""
    reading = common.reading_options(arguments, input_options_for(model))
    keeps_all_columns = bool(arguments.output)
    source, schema = open_input(arguments.file, input=arguments.input, keeps_all_columns=keeps_all_columns, **reading)
    if schema.format in TABLES and arguments.text is None:
        common.note(f"{source.name}: {schema}")
    return source, schema


def _write_table(arguments: argparse.Namespace, model: Model) -> None:
    """Write the input's rows, with their predictions, to the file that -o names."""
    common.refuse_options(arguments, "with -o", "nbest")
    if arguments.json or arguments.input not in (None, "text"):
        raise MaxentError("-o writes a table, from texts or from a table. Leave out --json and --input, or use > FILE.")
    output = common.checked_output(arguments, arguments.output, SAME_COLUMNS, [arguments.file, arguments.model])
    table_suffix(output.path)  # refuses an unknown format before the input is read
    source, schema = _open_input(arguments, model)
    with common.note_if_replaced(output):
        n_rows = estimator_for(model).write_predictions(source, schema, output, arguments.top, arguments.threshold)
    print(f"Saved {output.path}, from {n_rows:,} rows")


def _plain_line(prediction: Prediction, label_names: dict[Label, str]) -> str:
    """Return tab-separated labels and probabilities, then the status unless it is ok."""
    if prediction.top:
        line = "\t".join([f"{label_names[label]}\t{p:.4f}" for label, p in prediction.top])
    elif prediction.probability is None:
        line = "\t"  # an empty label and an empty probability
    else:
        line = f"\t{prediction.probability:.4f}"
    return line if prediction.status is Status.OK else f"{line}\t{prediction.status}"


def _json_line(prediction: Prediction, model: ClassificationModel, top: int | None) -> str:
    assert isinstance(prediction.probabilities, dict)
    record = {
        "labels" if model.multi_label else "label": prediction.label,
        "status": prediction.status,
        "probabilities": dict(zip(model.spec.config.labels, prediction.probabilities.values(), strict=True)),
        "unknown": prediction.status in (Status.EMPTY, Status.UNKNOWN),
    }
    if top:
        record["top"] = [{"label": label, "probability": p} for label, p in prediction.top]
    return common.to_json(record)
