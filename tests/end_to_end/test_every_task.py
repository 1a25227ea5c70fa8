"""Task × setting × command: each is honoured, or refused by name. None is ignored, and none ends in a traceback."""

import json
import random
import re
from pathlib import Path

import numpy as np
import pytest

from maxent_nlp import Tagger, Templates, load, read_corpus
from maxent_nlp.cli.main import main

TASKS = ["multiclass", "multi-label", "crf", "memm"]
FEATURES = ["word[i]", "word[i+1]", "word[i] == 'goal'"]
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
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
    "--encoder": [ENCODER],
    "--unlabelled": ["pool.txt"],
    "--teacher": [ENCODER, "--unlabelled", "pool.txt"],
}
REFUSED = {("multi-label", name) for name in ("constraints", "suggest")}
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
    (tmp_path / "pool.txt").write_text("".join(make_text(rng, [topic]) + "\n" for topic in ["food", "sport"] * 20))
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
def test_a_setting_changes_the_model_or_is_refused(task, name, capsys, monkeypatch):
    # So small a pool would often be found useless, and test_pools.py tests that verdict.
    monkeypatch.setattr("maxent_nlp.training.semi_supervised.screening._gains_in_cross_validation", lambda *_: True)
    change = CHANGES[name]
    if ENCODER in change:
        pytest.importorskip("sentence_transformers", reason="the extra 'pretrained' is not installed")
    status = train(task, options=[name, *change], output="new") if name[0] == "-" else train(task, change, output="new")
    if status:
        assert status == 2 and name.strip("-") in capsys.readouterr().err.splitlines()[-1]
    else:
        old, new = (np.vstack(load(path).predict_proba(read_corpus("corpus"))) for path in ("m", "new"))
        assert not np.array_equal(old, new)


def answers(model="m"):
    """Return the given and the predicted answer for each text of the corpus or, for a tagger, each token."""
    corpus, estimator = read_corpus("corpus"), load(model)
    pairs = zip(corpus.labels, estimator.predict(corpus), strict=True)
    if isinstance(estimator, Tagger):
        return [pair for given, predicted in pairs for pair in zip(given, predicted, strict=True)]
    return [(plain(given), plain(predicted)) for given, predicted in pairs]


def plain(answer):
    return answer if isinstance(answer, str) else sorted(answer)


def accuracy(model="m"):
    return np.mean([given == predicted for given, predicted in answers(model)])


def check_predict(printed):
    lines = [json.loads(line) for line in printed.splitlines()]
    tags = [tag for line in lines for tag in line.get("tags", [])]
    labels = tags or [plain(line["labels"] if "labels" in line else line["label"]) for line in lines]
    assert labels == [predicted for _, predicted in answers()]


def check_evaluate(printed):
    assert json.loads(printed)["accuracy"] == pytest.approx(accuracy())


def check_explain(printed):
    assert "word[i]='goal'" in printed and "sport" in printed


def check_inspect(printed):
    assert all(label in printed for label in ("art", "food", "sport")) and re.search("goal|match|coach", printed)


def check_report(printed):
    report = json.loads(printed)
    assert report["evaluation"]["accuracy"] == pytest.approx(accuracy())
    mistakes = [(mistake["actual"], mistake["predicted"]) for mistake in report["mistakes"]]
    assert sorted(mistakes) == sorted((given, predicted) for given, predicted in answers() if given != predicted)


def check_diff(printed):
    difference = json.loads(printed)
    assert (difference["old_accuracy"], difference["new_accuracy"]) == pytest.approx((accuracy("weak"), accuracy()))
    net_gain = len(difference["fixed"]) - len(difference["broken"])
    assert net_gain == round(difference["total"] * (accuracy() - accuracy("weak"))) > 0


def check_constraints(printed):
    assert "word[i]='goal'" in printed


def check_compress(printed):
    assert Path("small").stat().st_size < Path("m").stat().st_size
    assert accuracy("small") == pytest.approx(accuracy(), abs=0.05)


def check_ablate(printed):
    gains = json.loads(printed)["gains"]
    assert sorted(gain["template"] for gain in gains) == sorted(FEATURES)
    assert gains[0]["template"] != "word[i] == 'goal'" and gains[0]["log_likelihood"]["mean"] > 0


def check_suggest(printed):
    assert main(["train", "corpus", "-t", "suggested.yaml", "-o", "new"]) == 0
    assert len(Templates.of("suggested.yaml")) > 1 and accuracy("new") > accuracy("weak")


def check_try(printed):
    assert all(feature in printed for feature in FEATURES)


def check_cross_validation(printed):
    accuracies = json.loads(printed)["cv"]["accuracies"]
    assert len(accuracies) == 2 and 0.2 < np.mean(accuracies) < accuracy()


def check_continuing(printed):
    assert load("new").classes_.tolist() == sorted([*load("m").classes_, "tech"])
    assert load("new").training_["updates"] == 1 and accuracy("new") > accuracy() - 0.1


def check_review_of_labels(printed):
    """The corpus calls some texts about food or sport `art`."""
    rows = json.loads(printed)
    mislabelled = [row for row in rows[:10] if "art" in row["label"] and "art" not in row["suggested"]]
    assert mislabelled and not re.search("paint|canvas|gallery", str(mislabelled[0]["text"]))
    assert all(row["suggested"] != row["label"] for row in rows)


def check_review_of_a_pool(printed):
    texts = [row["text"] if isinstance(row["text"], str) else " ".join(row["text"]) for row in json.loads(printed)]
    assert len(set(texts)) == 5 and set(texts) <= set(Path("pool.txt").read_text().splitlines())


COMMANDS = {
    "predict m corpus --json": check_predict,
    "evaluate m corpus --json": check_evaluate,
    "explain m goal": check_explain,
    "inspect m": check_inspect,
    "report m corpus --json --top 1000": check_report,
    "diff weak m corpus --json": check_diff,
    "constraints m corpus --top 1000": check_constraints,
    "compress m -o small": check_compress,
    "ablate corpus -t t.yaml --folds 2 --json": check_ablate,
    "suggest corpus -t word[i]=='goal' -o suggested.yaml": check_suggest,
    "try t.yaml corpus": check_try,
    "train corpus -t t.yaml --cv 2 --json": check_cross_validation,
    "train more --from m -o new": check_continuing,
    "review corpus -t t.yaml --json": check_review_of_labels,
    "review corpus -t t.yaml --unlabelled pool.txt --top 5 --json": check_review_of_a_pool,
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_works_or_is_refused(task, command, capsys):
    Path("more").write_text(Path("corpus").read_text().replace('"food"', '"tech"', 2))
    assert main(["train", "corpus", "-t", "word[i] == 'goal'", "-o", "weak"]) == 0
    capsys.readouterr()
    status, printed = main(command.split()), capsys.readouterr()
    if (task, command.split()[0]) in REFUSED:
        assert status == 2 and "label" in printed.err.splitlines()[-1]
    else:
        assert status == 0
        COMMANDS[command](printed.out)


def test_a_repeated_option_is_refused(capsys):
    assert main(["train", "corpus", "--weight", "a", "--weight", "b"]) == 2
    assert "--weight is given twice" in capsys.readouterr().err
