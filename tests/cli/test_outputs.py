"""No command, and no `save`, replaces a file that it did not write."""

import argparse
import importlib
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from maxent_nlp import MaxentError, load
from maxent_nlp.cli.main import COMMANDS, main
from maxent_nlp.inspection import report

WRITERS = {
    "train": "train c.tsv -t fast",
    "compress": "compress m.maxent",
    "report": "report m.maxent c.tsv",
    "suggest": "suggest c.tsv -t fast",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, corpora):
    monkeypatch.chdir(tmp_path)
    shutil.copy(corpora / "sentiment_en.tsv", "c.tsv")
    assert main([*WRITERS["train"].split(), "-o", "m.maxent"]) == 0


@pytest.mark.parametrize("line", WRITERS.values())
@pytest.mark.parametrize("name", ["mine.yaml", "mine.html", "mine.maxent"])
def test_a_file_of_the_user_s_own_needs_force(line, name, capsys):
    Path(name).write_text("features: [word[i]]\n")
    assert main([*line.split(), "-o", name]) == 2 and "--force" in capsys.readouterr().err
    assert Path(name).read_text() == "features: [word[i]]\n"
    assert (
        main([*line.split(), "-o", name, "--force"]) == 0 and f"Replaced the earlier {name}" in capsys.readouterr().err
    )


@pytest.mark.parametrize("writer", WRITERS)
def test_a_command_replaces_its_own_output_and_says_so_but_not_another_s(writer, capsys):
    line = [*WRITERS[writer].split(), "-o", "out"]
    assert main(line) == 0 and "Replaced" not in capsys.readouterr().err
    assert main(line) == 0 and "Replaced the earlier out" in capsys.readouterr().err
    for other in WRITERS.keys() - {writer, "train" if writer == "compress" else ""}:
        assert main([*WRITERS[other].split(), "-o", "out"]) == 2


def add_a_note(path):
    """Edit a text file in its middle, as its reader might."""
    first, rest = Path(path).read_bytes().split(b"\n", 1)
    Path(path).write_bytes(first + b"\n# my note\n" + rest)


def edit_table(change):
    def edit(path):
        read, write, options = {
            ".csv": (pd.read_csv, "to_csv", {"index": False}),
            ".tsv": (lambda path: pd.read_csv(path, sep="\t"), "to_csv", {"index": False, "sep": "\t"}),
            ".jsonl": (lambda path: pd.read_json(path, lines=True), "to_json", {"orient": "records", "lines": True}),
            ".xlsx": (pd.read_excel, "to_excel", {"index": False}),
            ".parquet": (pd.read_parquet, "to_parquet", {"index": False}),
        }[Path(path).suffix]
        getattr(change(read(path)), write)(path, **options)

    return edit


def edit_workbook(change):
    def edit(path):
        change(book := openpyxl.load_workbook(path))
        book.save(path)

    return edit


def hide_a_sheet(book):
    book.create_sheet("mine").sheet_state = "hidden"


def add_to_last_line(more):
    return lambda path: Path(path).write_bytes(Path(path).read_bytes().rstrip(b"}\r\n") + more)


TABLE_SUFFIXES = "xlsx", "csv", "tsv", "jsonl", "parquet"
COLUMN_CHANGES = {
    "a column before": lambda table: table.assign(mine=1)[["mine", *table.columns]],
    "a column after": lambda table: table.assign(mine=1),
    "a column renamed": lambda table: table.rename(columns={"text": "customer"}),
    "ends in probability": lambda table: table.drop(columns="status"),
}
# A command, its output, and what a person does to that file.
LOOKALIKES = {
    **{
        f"{suffix}, {name}": ("predict m.maxent c.tsv", f"out.{suffix}", edit_table(change))
        for suffix in TABLE_SUFFIXES
        for name, change in COLUMN_CHANGES.items()
    },
    **{f"review, {suffix}": ("review c.tsv -t fast", f"out.{suffix}", lambda path: None) for suffix in TABLE_SUFFIXES},
    "another sheet": ("predict m.maxent c.tsv", "out.xlsx", edit_workbook(lambda book: book.create_sheet("mine"))),
    "a hidden sheet": ("predict m.maxent c.tsv", "out.xlsx", edit_workbook(hide_a_sheet)),
    "a cell beside": ("predict m.maxent c.tsv", "out.xlsx", edit_workbook(lambda book: book.active.cell(300, 9, "!"))),
    "a row above": ("predict m.maxent c.tsv", "out.xlsx", edit_workbook(lambda book: book.active.insert_rows(1))),
    "a last cell": ("predict m.maxent c.tsv", "out.csv", add_to_last_line(b",mine\n")),
    "a last key": ("predict m.maxent c.tsv", "out.jsonl", add_to_last_line(b', "mine": 1}\n')),
    "an edited report": (WRITERS["report"], "out.html", add_a_note),
    "edited suggestions": (WRITERS["suggest"], "out.yaml", add_a_note),
    "a part of the signature": (WRITERS["train"], "out.maxent", lambda path: Path(path).write_bytes(b"\x89maxent")),
    "a whole model": (WRITERS["compress"], "out.maxent", lambda path: shutil.copy("m.maxent", path)),
}


@pytest.mark.parametrize(("line", "name", "edit"), LOOKALIKES.values(), ids=LOOKALIKES)
def test_a_file_that_only_resembles_ours_survives(line, name, edit, capsys):
    command = [*line.split(), "-o", name]
    assert main(command) == 0
    edit(name)
    before = Path(name).read_bytes()
    assert main(command) == 2 and "--force" in capsys.readouterr().err
    assert Path(name).read_bytes() == before and not [*Path().glob(".*.tmp")]
    assert main([*command, "--force"]) == 0


def test_every_command_with_an_output_has_a_lookalike():
    def has_output(name):
        importlib.import_module(f"maxent_nlp.cli.{name.replace('try', 'try_')}").add_arguments(
            parser := argparse.ArgumentParser()
        )
        return "--output" in parser.format_help()

    assert {*filter(has_output, COMMANDS)} == {line.split()[0] for line, _, _ in LOOKALIKES.values()}


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_predictions_replace_a_table_with_exactly_their_columns(suffix):
    command = ["predict", "m.maxent", "c.tsv", "-o", f"out.{suffix}"]
    assert main(command) == 0 and main(command) == 0
    assert main([*command, "--top", "2"]) == 2


def test_force_never_replaces_an_input():
    assert main([*WRITERS["report"].split(), "-o", "c.tsv", "--force"]) == 2


def test_python_has_the_same_guard():
    model, before = load("m.maxent"), Path("c.tsv").read_bytes()
    for thing in model, report(model, Path("c.tsv")):
        with pytest.raises(MaxentError, match="force=True"):
            thing.save("c.tsv")
    assert Path("c.tsv").read_bytes() == before
    model.save("c.tsv", force=True)
    assert load("c.tsv").classes_.tolist() == ["-1", "1"]
