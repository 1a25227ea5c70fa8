"""Options and output that several commands share."""

import argparse
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from maxent_nlp.cli.console import note as note
from maxent_nlp.corpus.schema import TASKS
from maxent_nlp.errors import MaxentError
from maxent_nlp.inspection.render.terminal import table as table
from maxent_nlp.model.files import Model, corpus_options_for
from maxent_nlp.runtime.outputs import Output, OutputKind
from maxent_nlp.text.examples import Example
from maxent_nlp.text.text_rows import ASPECT

# The options that `add_reading_options` declares. Each is also a keyword of `read_corpus`.
READING_OPTIONS = (
    "text",
    "aspect",
    "label",
    "weight",
    "encoding",
    "task",
    "target",
    "label_separator",
    "separator",
    "sheet",
    "relabel",
)
_CONTROL_CHARACTERS = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029]")


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_templates_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-t", "--templates", help="a template file, or a built-in name such as sentiment, topic or fast"
    )


def add_encoder_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoder", metavar="NAME", help="add a pretrained encoder: auto, a hub model or a folder")


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    """Add the model that a command opens, and --encoder. Both are arguments of `open_model`."""
    parser.add_argument("model")
    add_moved_encoder_option(parser)


def add_moved_encoder_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoder",
        dest="encoders",
        metavar="FOLDER",
        action="append",
        default=[],
        help="where the model's encoder is now, if it has moved: a folder or a hub name",
    )


def add_reading_options(parser: argparse.ArgumentParser, labelled: bool = True) -> None:
    """Add the options that say how to read a file. Those about labels are added only if the file is `labelled`."""
    group = parser.add_argument_group("reading (worked out from the file unless given)")
    group.add_argument(
        "--text",
        metavar="COLUMN",
        action="append",
        help="the text column's name, its number from 1, or a path such as data.text; repeat it for several texts",
    )
    group.add_argument(
        "--aspect", metavar="COLUMN", help="the column of the words that the label is about; start and end place them"
    )
    group.add_argument("--encoding", help="such as gb18030")
    group.add_argument("--separator", metavar="S", help="what separates the columns, such as @ or _!_")
    group.add_argument("--sheet", help="a workbook's sheet, by name or number")
    if labelled:
        group.add_argument(
            "--label",
            metavar="COLUMN",
            action="append",
            help="the label column; repeat it for several columns of 0 and 1",
        )
        group.add_argument(
            "--relabel",
            metavar="OLD=NEW,…",
            help="such as 1=neg,2=neg,3=,4=pos; an empty name drops the rows; =NAME names a blank label",
        )
        group.add_argument("--label-separator", metavar="S", help="what separates a text's several labels")
        group.add_argument("--weight", metavar="COLUMN", help="a column of example weights")
        group.add_argument(
            "--task", choices=TASKS, help="label texts, tag tokens, find entities, or cut text into words"
        )
        group.add_argument("--target", metavar="COLUMN", help="the CoNLL column to predict")


def reading_options(arguments: argparse.Namespace, defaults: dict[str, Any]) -> dict[str, Any]:
    """Return keywords for `read_corpus`. The command line overrides the `defaults` of the templates or the model."""
    options = {name: getattr(arguments, name, None) for name in READING_OPTIONS}
    given = {name: value for name, value in options.items() if value is not None}
    for name in "text", "label":  # these may be repeated, so argparse gives lists
        if len(given.get(name, ())) == 1:
            given[name] = given[name][0]
    return defaults | given


def reading_options_for(model: Model, arguments: argparse.Namespace) -> dict[str, Any]:
    """Return keywords for `read_corpus` that read a file like the model's training corpus, unless overridden."""
    defaults = corpus_options_for(model)
    is_tagger = model.kind == "tagging"
    if arguments.task and (arguments.task == "classify") != (defaults["task"] == "classify"):
        raise MaxentError(f"--task cannot be used to change what a {'tagger' if is_tagger else 'classifier'} does.")
    if not is_tagger:
        refuse_options(arguments, "with a classifier; --label picks a table's column", "target")
    return reading_options(arguments, defaults)


def with_aspect(example: Example, aspect: str | None) -> Example:
    """Return an example that was typed as an argument, with the words that --aspect gives, if it gives any."""
    if aspect is None:
        return example
    return (example if isinstance(example, dict) else {"text": example}) | {ASPECT: aspect}


def add_output_options(parser: argparse.ArgumentParser, metavar: str, help: str) -> None:
    """Add -o and --force."""
    parser.add_argument("-o", "--output", metavar=metavar, help=help)
    parser.add_argument("--force", action="store_true", help="replace the output even if this command did not write it")


def checked_output(arguments: argparse.Namespace, path: str, kind: OutputKind, inputs: Iterable[str | None]) -> Output:
    """Return the output at `path`. Refuse it, before any work, if it cannot be written or a file would be lost."""
    output = Output(path, kind, arguments.force, list(inputs))
    output.check()
    return output


@contextmanager
def note_if_replaced(output: Output) -> Iterator[None]:
    """Tell the user if the `with` block, which writes `output`, replaced an earlier file."""
    existed = output.exists()
    yield
    if existed:
        note(f"Replaced the earlier {output.path}")


def refuse_options(arguments: argparse.Namespace, when: str, *options: str) -> None:
    """Raise an error if any of these options was given. `when` ends the sentence "--option cannot be used …"."""
    for option in options:
        if getattr(arguments, option) is not None:
            raise MaxentError(f"--{option.replace('_', '-')} cannot be used {when}.")


def escaped(value: object, keep: str = "") -> str:
    """Return the value as text, with tabs, line breaks and terminal controls escaped unless they are in `keep`."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], str(value))


def to_json(data: object) -> str:
    """Return one line of JSON, with no terminal control in it. Chinese stays readable if the console can show it."""
    is_utf8 = (sys.stdout.encoding or "utf-8").lower().replace("-", "") == "utf8"
    text = json.dumps(data, ensure_ascii=not is_utf8)
    return text if text.isascii() else _CONTROL_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
