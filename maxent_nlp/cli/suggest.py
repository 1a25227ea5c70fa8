"""The `suggest` command, which reads a corpus and writes a template file with further rules and lexicon entries."""

import argparse

from maxent_nlp.cli import common, experiments
from maxent_nlp.configuring.sources import as_template_file
from maxent_nlp.inspection.suggestion.suggesting import suggest
from maxent_nlp.inspection.suggestion.template_file import SUGGESTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    experiments.add_arguments(parser)
    parser.add_argument("--top", type=int, default=10, metavar="N", help="the most rules to suggest; default: 10")
    common.add_output_options(parser, "FILE", "write the YAML here, in UTF-8, instead of printing it")


def run(arguments: argparse.Namespace) -> None:
    if arguments.output:
        inputs = list(arguments.corpus)
        if arguments.templates is not None:
            inputs += as_template_file(arguments.templates).input_paths()
        output = common.checked_output(arguments, arguments.output, SUGGESTIONS, inputs)
    suggestions = suggest(experiments.read_given_corpus(arguments), templates=arguments.templates, top=arguments.top)
    common.note(
        f"Searched {suggestions.searched:,} {suggestions.unit}. Confirmed on {suggestions.held_out:,} others: "
        f"{len(suggestions.rules)} rule(s) and {len(suggestions.words)} word(s)."
    )
    if arguments.output:
        with common.note_if_replaced(output):
            output.write(suggestions.to_yaml().encode())
    if arguments.json:
        print(common.to_json(suggestions.to_dict()))
    elif not arguments.output:
        print(suggestions.to_yaml(), end="")
