"""The command `diff`, which lists the examples that a new model fixed and broke."""

import argparse

from maxent_nlp.cli import common
from maxent_nlp.corpus import read_corpus
from maxent_nlp.errors import MaxentError
from maxent_nlp.estimators.loading import open_models
from maxent_nlp.inspection.answers import shown_answer
from maxent_nlp.inspection.difference import Change, comparable, diff

_MAX_CHARACTERS = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", help="a model")
    parser.add_argument("new", help="another")
    parser.add_argument("corpus", help="labelled examples that neither was trained on")
    parser.add_argument("--top", type=int, default=20, metavar="N", help="the most to list of each kind; JSON has all")
    common.add_moved_encoder_option(parser)
    common.add_json_option(parser)
    common.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.top < 0:
        raise MaxentError(f"--top must be 0 or more, not {arguments.top}.")
    old, new = comparable(*open_models([arguments.old, arguments.new], arguments.encoders))
    with_more_texts = max(new, old, key=lambda model: len(model.spec.config.text_columns.keys))
    reading = common.reading_options_for(with_more_texts, arguments)
    reading["fields"] = [*new.spec.config.file.fields(), *old.spec.config.file.fields()]
    result = diff(old, new, read_corpus(arguments.corpus, **reading))
    if arguments.json:
        print(common.to_json(result.to_dict()))
        return
    print(
        f"{result.measure[0].upper()}{result.measure[1:]}: {result.old_value:.2%} before, {result.new_value:.2%} "
        f"after, on {result.total:,} {result.unit}.\n"
        f"Change in points, with its 95% interval: {result.measure_gain.to_text(100, 2)}"
    )
    _print_changes("Fixed", result.fixed, arguments.top)
    _print_changes("Broken", result.broken, arguments.top)
    _print_changes("Changed but still wrong", result.still_wrong, arguments.top)


def _print_changes(title: str, changes: list[Change], top: int) -> None:
    cut_note = f" (the first {top} follow)" if 0 < top < len(changes) else ""
    print(f"\n{title}: {len(changes):,}{cut_note}")
    if rows := [_table_row(change) for change in changes[:top]]:
        print(common.table([["line", "label", "old", "new", "text"], *rows], left=(1, 2, 3, 4)))


def _table_row(change: Change) -> list[object]:
    text = "".join(character if character.isprintable() else " " for character in change.text[:_MAX_CHARACTERS])
    if len(change.text) > len(text):
        text += "…"
    return [change.line or "", shown_answer(change.label), shown_answer(change.old), shown_answer(change.new), text]
