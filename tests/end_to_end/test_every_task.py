"""Task × setting × command: each is honoured, or refused by name. None is ignored, and none ends in a traceback."""

import json
import random

import numpy as np
import pytest

from maxent_nlp import load, read_corpus
from maxent_nlp.cli.main import main

TASKS = ["multiclass", "multi-label", "crf", "memm"]
FEATURES = ["word[i]", "word[i+1]", "word[i] == 'goal'"]
CHANGES = {
    "calibrate": {"calibrate": True},
    "variance": {"variance": "evidence"},
    "length_scaling": {"length_scaling": True},
    "bias": {"bias": False},
    "l2": {"l2": 7.0},
    "--l2": ["7"],
    "--l1": ["1"],
    "--pairs": ["observed"],
    "--max-iter": ["1"],
    "--tol": ["0.3"],
    "--class-weight": ["art=9"],
    "--trainer": ["gis"],
}
COMMANDS = [
    "predict m corpus",
    "evaluate m corpus",
    "explain m goal",
    "inspect m",
    "report m corpus",
    "diff m m corpus",
    "constraints m corpus",
    "compress m",
    "ablate corpus -t t.yaml --folds 2",
    "suggest corpus -t t.yaml",
    "try t.yaml corpus",
    "train corpus -t t.yaml --cv 2",
    "train corpus --from m",
]
REFUSED = {("multi-label", name) for name in ("report", "diff", "constraints", "ablate", "suggest")}
REFUSED |= {("crf", "constraints"), ("memm", "constraints")}


@pytest.fixture(params=TASKS)
def task(request, make_text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, rows = random.Random(0), []
    for topic in ["art", "food", "sport"] * 30:
        text, label = make_text(rng, [topic]), topic if rng.random() < 0.8 else "art"
        if request.param in ("crf", "memm"):
            rows.append({"tokens": text.split(), "tags": [label] * 2 + ["other"] * 4})
        else:
            rows.append(
                {"text": text, "label": label if request.param == "multiclass" else [label, "any"][: 1 + len(text) % 2]}
            )
    (tmp_path / "corpus").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert train(request.param) == 0
    return request.param


def train(task, settings=None, options=(), output="m"):
    with open("t.yaml", "w") as file:
        json.dump({"features": FEATURES} | (settings or {}), file)
    return main(
        [
            "train",
            "corpus",
            "-t",
            "t.yaml",
            "-o",
            output,
            *options,
            *(["--model", task] if task in ("crf", "memm") else []),
        ]
    )


@pytest.mark.parametrize("name", CHANGES)
def test_a_setting_changes_the_model_or_is_refused(task, name, capsys):
    change = CHANGES[name]
    status = train(task, options=[name, *change], output="new") if name[0] == "-" else train(task, change, output="new")
    if status:
        assert status == 2 and name.strip("-") in capsys.readouterr().err.splitlines()[-1]
    else:
        old, new = (np.vstack(load(path).predict_proba(read_corpus("corpus"))) for path in ("m", "new"))
        assert not np.array_equal(old, new)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_works_or_is_refused(task, command, capsys):
    capsys.readouterr()
    status, printed = main(command.split()), capsys.readouterr()
    if (task, command.split()[0]) in REFUSED:
        assert status == 2 and "label" in printed.err.splitlines()[-1]
    else:
        assert status == 0 and printed.out


def test_a_repeated_option_is_refused(capsys):
    assert main(["train", "corpus", "--weight", "a", "--weight", "b"]) == 2
    assert "--weight is given twice" in capsys.readouterr().err
