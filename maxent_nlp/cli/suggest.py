"""`suggest`: a corpus in, a template file with further rules and lexicon entries out."""

import argparse

from maxent_nlp.cli import common, experiments
from maxent_nlp.configuring.sources import template_file
from maxent_nlp.inspection.suggestion.suggesting import suggest
from maxent_nlp.inspection.suggestion.template_file import SUGGESTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    experiments.add_arguments(parser)
    parser.add_argument("--top", type=int, default=10, metavar="N", help="the most rules to suggest; default: 10")
    common.add_output(parser, "FILE", "write the YAML here, in UTF-8, instead of printing it")


def run(arguments: argparse.Namespace) -> None:
    if arguments.output:
        file = None if arguments.templates is None else template_file(arguments.templates)
        sources = file.paths() if file else []
        output = common.checked_output(arguments, arguments.output, SUGGESTIONS, [*arguments.corpus, *sources])
    found = suggest(experiments.read(arguments), templates=arguments.templates, top=arguments.top)
    common.note(
        f"Searched {found.searched:,} {found.unit}. Confirmed on {found.held_out:,} others: "
        f"{len(found.rules)} rule(s) and {len(found.words)} word(s)."
    )
    if arguments.output:
        with common.replacing(output):
            output.write(found.to_yaml().encode())
    if arguments.json:
        print(common.to_json(found.to_dict()))
    elif not arguments.output:
        print(found.to_yaml(), end="")
