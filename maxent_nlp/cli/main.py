"""The entry point: the table of commands, and the handling of arguments and errors that they all share."""

import argparse
import gc
import importlib
import sys
from collections.abc import Sequence
from types import ModuleType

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
_OPTIONS_WITH_PAIRS = "--relabel", "--class-weight"  # their values look like LABEL=X
_OMITTED_FROM_SMALL_INSTALL = "numba", "scipy", "nltk", "jieba"
_EXIT_ERROR = 2
_EXIT_INTERRUPTED = 130  # 128 + SIGINT, as shells report it
# Importing and compiling make many objects that last. With Python's default, collecting took a tenth of the time.
_GC_THRESHOLD = 200_000


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that `argv` names, and return the exit status. By default `argv` is the command line."""
    argv = _with_pairs_attached(sys.argv[1:] if argv is None else argv)
    parser, command_parsers = _make_parsers()
    console.prepare_streams()
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv or ["--help"])  # prints the help, the version or an error, and exits
    command_parser = command_parsers[argv[0]]
    try:
        command = _load_command(argv[0], command_parser)
        with progress.shown(), console.warnings_as_notes():
            command.run(command_parser.parse_intermixed_args(argv[1:]))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        advice = f"this needs {library}, which is not installed. Run: pip install {library}"
        console.note(f"error: {advice if library in _OMITTED_FROM_SMALL_INSTALL else error}")
        return _EXIT_ERROR
    except (MaxentError, OSError, MemoryError) as error:
        if console.is_closed_pipe(error):  # nothing is lost: every command writes its files before it prints
            console.silence(sys.stdout)
            return 0
        console.note(f"error: {'out of memory' if isinstance(error, MemoryError) else error}")
        return _EXIT_ERROR
    return 0


def run_as_module(name: str | None = None) -> None:
    """Run a command as the whole process, and exit. Without a `name`, the first argument names the command."""
    gc.set_threshold(_GC_THRESHOLD)
    arguments = sys.argv[1:]
    sys.exit(main([name, *arguments] if name else arguments))


def _with_pairs_attached(argv: Sequence[str]) -> list[str]:
    """Rewrite `--relabel -1=neg` as `--relabel=-1=neg`, since argparse would take -1=neg for an option."""
    result = list(argv)
    for position in reversed(range(1, len(result))):
        option, value = result[position - 1 : position + 1]
        if option in _OPTIONS_WITH_PAIRS and "=" in value and not value.startswith("--"):
            result[position - 1 : position + 1] = [f"{option}={value}"]
    return result


def _make_parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """Return the main parser, and a parser for each command that has none of the command's options yet."""
    parser = argparse.ArgumentParser(prog="maxent-nlp", description="Maximum-entropy models from feature templates.")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    command_parsers = {}
    for name, summary in COMMANDS.items():
        sentence = summary[0].upper() + summary[1:] + "."
        command_parsers[name] = subparsers.add_parser(name, help=summary, description=sentence, allow_abbrev=False)
    return parser, command_parsers


def _load_command(name: str, parser: argparse.ArgumentParser) -> ModuleType:
    """Import a command's module, and add its options to `parser`. The other commands are never imported."""
    module_name = "try_" if name == "try" else name  # `try` is a keyword
    command = importlib.import_module(f"maxent_nlp.cli.{module_name}")
    parser.register("action", None, _StoreOnce)  # replaces the default action
    command.add_arguments(parser)
    return command


class _StoreOnce(argparse.Action):
    """An action that refuses a second, different value for an option. argparse would silently keep the last."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: object, option: str | None = None
    ) -> None:
        if option and getattr(namespace, self.dest) not in (self.default, values):
            raise MaxentError(f"{option} is given twice. Give it once.")
        setattr(namespace, self.dest, values)
