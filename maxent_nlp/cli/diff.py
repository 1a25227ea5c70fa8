"""`diff`: the examples that a new model fixed and broke."""

import argparse

from maxent_nlp.cli import common
from maxent_nlp.corpus import read_corpus
from maxent_nlp.errors import MaxentError
from maxent_nlp.estimators.loading import open_model
from maxent_nlp.inspection.difference import Change, comparable, diff

_MOST_CHARACTERS = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", help="a model")
    parser.add_argument("new", help="another")
    parser.add_argument("corpus", help="labelled examples that neither was trained on")
    parser.add_argument("--top", type=int, default=20, metavar="N", help="the most to list of each kind; JSON has all")
    common.add_json(parser)
    common.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.top < 0:
        raise MaxentError(f"--top must be 0 or more, not {arguments.top}.")
    old, new = comparable(open_model(arguments.old), open_model(arguments.new))
    reading = common.reading_like(new, arguments)
    reading["fields"] = [*reading["fields"], *old.spec.config.file.fields()]
    result = diff(old, new, read_corpus(arguments.corpus, **reading))
    if arguments.json:
        print(common.to_json(result.to_dict()))
        return
    print(
        f"{result.measure[0].upper()}{result.measure[1:]}: {result.old_value:.2%} before, {result.new_value:.2%} "
        f"after, on {result.total:,} {result.unit}.\n"
        f"Change in points, with its 95% interval: {result.measure_gain.shown(100, 2)}"
    )
    for title, changes in (
        ("Fixed", result.fixed),
        ("Broken", result.broken),
        ("Changed but still wrong", result.still_wrong),
    ):
        print(
            f"\n{title}: {len(changes):,}" + f" (the first {arguments.top} follow)" * (0 < arguments.top < len(changes))
        )
        if rows := [*map(_row, changes[: arguments.top])]:
            print(common.table([["line", "label", "old", "new", "text"], *rows], left=(1, 2, 3, 4)))


def _row(change: Change) -> list[object]:
    text = "".join(c if c.isprintable() else " " for c in change.text[:_MOST_CHARACTERS])
    return [change.line or "", change.label, change.old, change.new, text + "…" * (len(change.text) > len(text))]
