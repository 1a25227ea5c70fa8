"""The `explain` command, which shows why a text got its label."""

import argparse
import json

from maxent_nlp.cli import common
from maxent_nlp.errors import CorpusError
from maxent_nlp.estimators.loading import open_model
from maxent_nlp.inspection.explanation import explain
from maxent_nlp.inspection.render import terminal
from maxent_nlp.text.examples import Example


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model_argument(parser)
    parser.add_argument("text", help='a text or, for a model that reads columns, a JSON object such as {"x": 3}')
    parser.add_argument("--label", help="explain this label instead of the best")
    parser.add_argument("--against", metavar="LABEL", help="compare it with this label instead of the next best")
    parser.add_argument("--token", metavar="WORD", help="a tagger's token to explain: the word, or its position from 0")
    parser.add_argument("--top", type=int, metavar="N", help="lines to show; default: 12, or 5 for each token")
    common.add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    terminal.check_top(arguments.top or 0)
    model = open_model(arguments.model, arguments.encoders)
    config = model.spec.config
    example = as_example(arguments.text, reads_columns=bool(config.file.fields() or config.token_columns))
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


def as_example(text: str, reads_columns: bool) -> Example:
    """Turn an argument into an example. If the templates read columns, it may be a JSON object of them."""
    if not (reads_columns and text.lstrip().startswith("{")):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CorpusError(f"The text starts like a JSON object of columns, but is not one: {error}.") from None
