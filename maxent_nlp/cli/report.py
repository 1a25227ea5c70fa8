"""The command `report`, which writes one HTML page about a model on a labelled corpus."""

import argparse
from pathlib import Path

from maxent_nlp.cli import common
from maxent_nlp.corpus import read_corpus
from maxent_nlp.estimators.loading import open_model
from maxent_nlp.inspection.reporting import REPORT, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model_argument(parser)
    parser.add_argument("corpus", help="a labelled corpus, best one that the model was not trained on")
    common.add_output_options(parser, "PAGE", "default: the model's name with .html; none with --json")
    parser.add_argument("--top", type=int, default=20, metavar="N", help="mistakes to show; default: 20")
    common.add_json_option(parser)
    common.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    path = arguments.output or (None if arguments.json else f"{Path(arguments.model).stem}.html")
    output = common.checked_output(arguments, path, REPORT, [arguments.model, arguments.corpus]) if path else None
    model = open_model(arguments.model, arguments.encoders)
    corpus = read_corpus(arguments.corpus, **common.reading_options_for(model, arguments))
    title = f"{Path(arguments.model).name} on {Path(arguments.corpus).name}"
    result = report(model, corpus, top=arguments.top, title=title)
    if output:
        with common.note_if_replaced(output):
            result.save(output.path, force=output.force)
    print(common.to_json(result.to_dict()) if arguments.json else f"{result}\nSaved {path}")
