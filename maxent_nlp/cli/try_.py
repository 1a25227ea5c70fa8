"""The `try` command, which shows where a template fires, with no training."""

import argparse
import os
import re

from maxent_nlp.cli import common
from maxent_nlp.configuring.row_templates import reads_columns
from maxent_nlp.corpus import read_corpus, stream_inputs
from maxent_nlp.data.python_inputs import parse_example
from maxent_nlp.inspection.render import terminal
from maxent_nlp.inspection.trial import TemplateTester, TrialInput
from maxent_nlp.templates.schema import TemplateFile

# A mistyped file name must not pass for a text on which nothing fires.
_FILE_NAME = re.compile(r"\S+\.(?:[ct]sv|txt|jsonl?|conllu?|xlsx?|parquet|gz)", re.IGNORECASE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("template", help="an expression, a template file or a built-in name")
    parser.add_argument(
        "input",
        help="a corpus (- for standard input) or, if there is no such file, a text; --aspect then gives its words",
    )
    common.add_templates_option(parser)
    parser.add_argument("--top", type=int, default=10, metavar="N", help="matches to show; default: 10")
    input_kind = parser.add_mutually_exclusive_group()
    input_kind.add_argument("--literal", action="store_true", help="the input is a text, even if it names a file")
    input_kind.add_argument("--unlabelled", action="store_true", help="the input is a file of texts without labels")
    common.add_json_option(parser)
    common.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    terminal.check_top(arguments.top)
    tester = TemplateTester(arguments.template, arguments.templates)
    result = tester.try_on(_read_input(arguments, tester.file), top=arguments.top)
    print(common.to_json(result.to_dict()) if arguments.json else result.render(terminal.wants_colour(), arguments.top))


def _read_input(arguments: argparse.Namespace, file: TemplateFile) -> TrialInput:
    """Return what the `input` argument stands for: unlabelled examples, a corpus or a single example."""
    text_or_path = arguments.input
    if arguments.unlabelled:
        batches = stream_inputs(text_or_path, **common.reading_options(arguments, {"fields": file.fields()}))
        return [example for batch in batches for example in batch]
    if not arguments.literal and _names_a_file(text_or_path):
        return read_corpus(text_or_path, **common.reading_options(arguments, file.corpus_options()))
    example = parse_example(text_or_path, reads_columns(file) and arguments.aspect is None)
    return common.with_aspect(example, arguments.aspect)


def _names_a_file(argument: str) -> bool:
    return argument == "-" or os.path.exists(argument) or bool(_FILE_NAME.fullmatch(argument))
