"""The command `review`, which lists the labels to check, or the texts to label next."""

import argparse

from maxent_nlp.cli import common, experiments
from maxent_nlp.inspection.answers import shown_answer
from maxent_nlp.inspection.render.terminal import shortened
from maxent_nlp.inspection.reviewing import RANDOM_SHARE, REVIEW, review
from maxent_nlp.writing import table_suffix

_SHOWN_COLUMNS = "file", "line", "label", "suggested", "sampling", "probability", "status", "words"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    experiments.add_arguments(parser)
    common.add_encoder_option(parser)
    parser.add_argument(
        "--unlabelled", metavar="FILE", help="list the texts of this file that are most worth labelling"
    )
    parser.add_argument("--top", type=int, default=50, metavar="N", help="rows to list; default: 50")
    parser.add_argument(
        "--random",
        type=float,
        metavar="SHARE",
        help=f"draw this share of those texts at random, for train to measure on; default: {RANDOM_SHARE}",
    )
    common.add_output_options(
        parser, "TABLE", "write a table to fill in and train on: .xlsx, .csv, .tsv, .jsonl or .parquet"
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.output:
        common.checked_output(arguments, arguments.output, REVIEW, [*arguments.corpus, arguments.unlabelled])
        table_suffix(arguments.output)
    options = {name: getattr(arguments, name) for name in ("unlabelled", "top", "templates", "encoder", "random")}
    corpus = experiments.read_given_corpus(arguments)
    result = review(corpus, **options)
    if arguments.output:
        result.save(arguments.output, force=arguments.force)
    if arguments.json:
        print(common.to_json(result.rows))
    elif arguments.output:
        print(f"Saved {len(result.rows):,} rows in {arguments.output}.")
        print("Fill in its column 'label', and name it beside the corpus in train.")
        if arguments.unlabelled:
            print("Keep its column 'sampling': train measures on the random rows, and not on the hard ones.")
    elif result.rows:
        names = [
            name
            for name in (*_SHOWN_COLUMNS, *corpus.schema.text_columns.keys)
            if any(row.get(name) is not None for row in result.rows)
        ]
        rows = [
            [_shown_cell(row[name], corpus.task != "classify" or name == "text") for name in names]
            for row in result.rows
        ]
        print(common.table([names, *rows], left=tuple(range(len(names)))))
    else:
        print("The out-of-fold predictions agree with every label.")


def _shown_cell(cell: object, holds_tokens: bool) -> str:
    if isinstance(cell, list):  # a sentence's words or tags, or else a text's several labels
        return shortened(" ".join(map(str, cell)) if holds_tokens else shown_answer(cell))
    return "" if cell is None else shortened(str(cell))
