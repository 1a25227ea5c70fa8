"""No command, and no `save`, replaces a file that it did not write."""

import shutil
from pathlib import Path

import pytest

from maxent_nlp import MaxentError, load
from maxent_nlp.cli.main import main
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


def test_suggestions_that_were_edited_are_the_user_s_own():
    line = [*WRITERS["suggest"].split(), "-o", "s.yaml"]
    assert main(line) == 0
    Path("s.yaml").write_text("min_count: 3\n" + Path("s.yaml").read_text("utf-8"), "utf-8")
    assert main(line) == 2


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
