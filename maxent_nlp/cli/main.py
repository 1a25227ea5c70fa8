"""The command table, and what every command does about errors and consoles."""

import argparse
import gc
import importlib
import sys
from collections.abc import Sequence
from typing import Any

from maxent_nlp import __version__
from maxent_nlp.cli import console
from maxent_nlp.errors import MaxentError
from maxent_nlp.runtime import progress

# Each is a module of this package with `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "train": "train a classifier or a tagger on a corpus",
    "predict": "label texts, one result for each input",
    "evaluate": "score a model on a labelled file",
    "explain": "show why a text got its label",
    "try": "see where a template fires, with no training",
    "inspect": "list a model's top features, rules and dead entries",
    "ablate": "measure what each template adds",
    "diff": "list the examples that a new model fixed and broke",
    "suggest": "propose rules and lexicon entries",
    "review": "list the labels to check, or the texts to label next",
    "report": "write an HTML page about a model",
    "constraints": "compare each feature's empirical and model expectation",
    "compress": "make a model file smaller",
}


class _StoreOnce(argparse.Action):
    """An option given twice would otherwise keep its last value, without a word."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: Any, values: Any, option: str | None = None) -> None:
        if option and getattr(namespace, self.dest) not in (self.default, values):
            raise MaxentError(f"{option} is given twice. Give it once.")
        setattr(namespace, self.dest, values)


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    for at in reversed(range(1, len(argv))):  # argparse would take -1=neg for an option
        if argv[at - 1] in ("--relabel", "--class-weight") and "=" in argv[at] and not argv[at].startswith("--"):
            argv[at - 1 : at + 1] = [f"{argv[at - 1]}={argv[at]}"]
    parser = argparse.ArgumentParser(prog="maxent-nlp", description="Maximum-entropy models from feature templates.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary[0].upper() + summary[1:] + ".", allow_abbrev=False
        )
        if argv[:1] == [name]:  # the others are not even imported
            module = importlib.import_module(f"maxent_nlp.cli.{name.replace('try', 'try_')}")
            command.register("action", None, _StoreOnce)
            module.add_arguments(command)
            chosen = command
    console.prepare_streams()
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv or ["--help"])
    try:
        with progress.shown(), console.warnings_as_notes():
            module.run(chosen.parse_intermixed_args(argv[1:]))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except (MaxentError, OSError, MemoryError) as error:
        if console.is_closed_pipe(error):  # every command writes its files before it prints
            console.silence(sys.stdout)
            return 0
        console.note(f"error: {'out of memory' if isinstance(error, MemoryError) else error}")
        return 2
    return 0


def run_as_module(name: str | None = None) -> None:
    gc.set_threshold(200_000)  # importing and compiling make many objects that last, and collecting took a tenth
    sys.exit(main([*filter(None, [name]), *sys.argv[1:]]))
