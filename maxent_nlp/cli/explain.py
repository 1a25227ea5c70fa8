"""The `explain` command, which shows why a text got its label."""

import argparse

from maxent_nlp.cli import common
from maxent_nlp.data.python_inputs import parse_example
from maxent_nlp.errors import MaxentError
from maxent_nlp.estimators.loading import open_model
from maxent_nlp.features.extractor import ExtractorConfig
from maxent_nlp.inspection.explanation import explain
from maxent_nlp.inspection.render import terminal
from maxent_nlp.text.examples import Example
from maxent_nlp.text.text_rows import ONE_TEXT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model_argument(parser)
    parser.add_argument(
        "text",
        nargs="+",
        help='a text, or one for each that the model reads; for a model that reads columns, JSON such as {"x": 3}',
    )
    parser.add_argument("--aspect", metavar="WORDS", help="what the label is about, for a model that reads an aspect")
    parser.add_argument("--label", help="explain this label instead of the best")
    parser.add_argument("--against", metavar="LABEL", help="compare it with this label instead of the next best")
    parser.add_argument("--token", metavar="WORD", help="a tagger's token to explain: the word, or its position from 0")
    parser.add_argument("--top", type=int, metavar="N", help="lines to show; default: 12, or 5 for each token")
    common.add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    terminal.check_top(arguments.top or 0)
    model = open_model(arguments.model, arguments.encoders)
    example = _example(arguments, model.spec.config)
    token = arguments.token
    if token and token.isdecimal():  # a position, not a word
        token = int(token)
    explanation = explain(model, example, label=arguments.label, against=arguments.against, token=token)
    if arguments.json:
        print(common.to_json(explanation.to_dict()))
    elif arguments.top is None:  # classifiers and taggers have different defaults
        print(explanation.render(terminal.wants_colour()))
    else:
        print(explanation.render(terminal.wants_colour(), arguments.top))


def _example(arguments: argparse.Namespace, config: ExtractorConfig) -> Example:
    """Turn the arguments into an example: a text for each of the model's, or a JSON object if it reads columns."""
    texts, columns = arguments.text, config.text_columns
    if not columns.has_aspect:
        common.refuse_options(arguments, "with a model that was trained without one", "aspect")
    reads_columns = bool(columns != ONE_TEXT or config.file.fields() or config.token_columns)
    example = parse_example(texts[0], reads_columns and len(texts) == 1 and arguments.aspect is None)
    n_needed = 1 if isinstance(example, dict) else len(columns.texts)
    if len(texts) != n_needed:
        raise MaxentError(
            f"The model reads {columns.describe()}, so give {n_needed} text(s) and not {len(texts)}. "
            f"Put each in quotes{', and the aspect after --aspect' if columns.has_aspect else ''}."
        )
    if n_needed > 1:
        example = dict(zip(columns.texts, texts, strict=True))
    if columns.has_aspect and arguments.aspect is None and isinstance(example, str):
        raise MaxentError("The model reads an aspect too. Give its words with --aspect.")
    return common.with_aspect(example, arguments.aspect)
