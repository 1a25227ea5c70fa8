"""Options and output that several commands share."""

import argparse
import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from maxent_nlp.errors import MaxentError
from maxent_nlp.inspection.terminal import table as table
from maxent_nlp.loading import load
from maxent_nlp.model import container
from maxent_nlp.templates.schema import TemplateFile

READING_OPTIONS = "text", "label", "weight", "encoding", "task", "target", "label_separator"
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in (*range(32), *range(0x7F, 0xA0), 0x2028, 0x2029)}


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_templates(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-t", "--templates", help="a template file, or a built-in name such as sentiment, topic or fast"
    )


def add_reading(parser: argparse.ArgumentParser, labelled: bool = True) -> None:
    group = parser.add_argument_group("reading (worked out from the file unless given)")
    group.add_argument("--text", metavar="COLUMN", help="the text column's name, or its number from 1")
    group.add_argument("--encoding", help="such as gb18030")
    if labelled:
        group.add_argument("--label", metavar="COLUMN", help="the label column's name, or its number from 1")
        group.add_argument("--label-separator", metavar="S", help="what parts a text's several labels")
        group.add_argument("--weight", metavar="COLUMN", help="a column of example weights")
        group.add_argument("--task", choices=["classify", "tag"], help="a label for each text, or for each token")
        group.add_argument("--target", metavar="COLUMN", help="the CoNLL column to predict")


def reading_options(arguments: argparse.Namespace, file: TemplateFile | None = None, **known: Any) -> dict[str, Any]:
    """Keywords for `read_corpus`: the command line's, then `known`, then the template file's."""
    options = {"fields": file.fields(), "columns": file.columns, "target": file.settings.target} if file else {}
    given = {name: value for name in READING_OPTIONS if (value := getattr(arguments, name)) is not None}
    return options | known | given


def check_output(path: str, inputs: Iterable[str | None]) -> None:
    """Refuse, before any work, a path that cannot be written or that is one of the inputs."""
    target, inputs = Path(os.path.realpath(path)), [other for other in inputs if other]
    if target.exists() and any(_holds(other, target) for other in inputs):
        raise MaxentError(f"{path} is also an input, and would be overwritten. Choose another name with -o.")
    if path.endswith(("/", os.sep)) or (target.exists() and not target.is_file()):
        raise MaxentError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
    import tempfile

    try:
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise MaxentError(f"Cannot write {path}: {error.strerror} ({target.parent}).") from None


def check_model_output(path: str, inputs: Iterable[str | None]) -> None:
    """A model also never replaces a file of another kind, such as the test set that a slip of the shell named."""
    check_output(path, inputs)
    if os.path.exists(path) and not os.path.realpath(path).endswith(".maxent") and not container.looks_like_model(path):
        raise MaxentError(f"{path} is not a model, and would be overwritten. Choose another name with -o.")


def refuse(arguments: argparse.Namespace, when: str, *options: str) -> None:
    for option in options:
        if getattr(arguments, option) is not None:
            raise MaxentError(f"--{option.replace('_', '-')} cannot be used {when}.")


def load_predictor(path: str) -> Any:
    if not hasattr(estimator := load(path), "predict"):
        raise MaxentError(f"{path} holds a {type(estimator).__name__}, which has features but no weights.")
    return estimator


def escaped(value: Any) -> str:
    """As text, with tabs, line breaks and terminal controls written as escapes."""
    return str(value).translate(_ESCAPES)


def to_json(data: Any) -> str:
    """Chinese stays readable where the console is UTF-8, and is escaped elsewhere. It is always one line."""
    is_utf8 = (sys.stdout.encoding or "utf-8").lower().replace("-", "") == "utf8"
    text = json.dumps(data, ensure_ascii=not is_utf8)
    return (
        text
        if text.isascii()
        else text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")
    )


def note(message: str) -> None:
    print(message, file=sys.stderr)


def _holds(source: str, file: Path) -> bool:
    """Whether reading `source`, which may be a folder per label or standard input, reads `file`."""
    try:
        if source == "-":
            return os.path.samestat(os.fstat(0), file.stat())
        return file.samefile(source) or Path(os.path.realpath(source)) in file.parents[1:]
    except (OSError, ValueError):
        return False
