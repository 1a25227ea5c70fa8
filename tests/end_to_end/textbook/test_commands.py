import json
import random

import numpy as np
import pytest

from maxent_nlp import load
from maxent_nlp.cli.main import main


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        returned, printed = main([*map(str, arguments)]), capsys.readouterr()
        assert returned == status, printed.err
        return printed.err if status else json.loads(printed.out) if "--json" in arguments else printed.out

    return run


def write(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), "utf-8")
    return path


def test_play_tennis(run, corpora):
    days = corpora / "play_tennis.tsv"
    how = "-t", "tokens", "--trainer", "gis", "--l2", 0, "--pairs", "observed", "--tol", 0.01
    assert "in 281 iterations" in run("train", days, *how)
    p = load("play_tennis.maxent").predict_proba(
        ["sunny hot high FALSE", "overcast hot high FALSE", "sunny cool high TRUE"]
    )
    assert [p[0, 0], p[1, 1]] == pytest.approx([0.995837, 0.994368], abs=5e-7)
    assert p[2, 1] == pytest.approx(1.446e-7, abs=5e-11)

    rows = [line.split() for line in days.read_text().splitlines()]
    p = load("play_tennis.maxent").predict_proba([row[1:] for row in rows])
    found = run("constraints", "play_tennis.maxent", days, "--json")
    assert found["n_features"] == len(found["features"]) == 19
    for feature in found["features"]:
        value, (label,) = feature["feature"].split("'")[1], feature["labels"]
        holds = np.array([value in row for row in rows])
        assert feature["empirical"] == pytest.approx(np.mean(holds & [row[0] == label for row in rows]))
        assert feature["model"] == pytest.approx(np.mean(holds * p[:, int(label == "yes")]))
    assert found["conditional_entropy"] == pytest.approx(-(p * np.log(p)).sum() / 14)
    assert found["log_likelihood"] == pytest.approx(np.log(p[range(14), [int(r[0] == "yes") for r in rows]]).mean())
    assert "3 of 19 features" in run("constraints", "play_tennis.maxent", days, "--top", 3)
    assert "--top" in run("constraints", "play_tennis.maxent", days, "--top", -1, status=2)


def test_zoo(run, data):
    zoo = data / "reference/zoo"
    training = run("train", zoo / "train.txt", "-t", "tokens", "--trainer", "iis", "--l2", 1, "--json")
    assert training["converged"]
    assert run("evaluate", training["model"], zoo / "test.txt", "--json")["accuracy"] == pytest.approx(17 / 21)


def test_rules_over_a_numeric_column(run, tmp_path):
    rows = [(5, "張三")] * 6 + [(5, "李四")] * 2 + [(0, "李四")] * 9 + [(0, "張三")] + [(2, "張三"), (2, "李四")]
    table = write(tmp_path / "people.tsv", [("x", "y"), *rows])
    (tmp_path / "rules.yaml").write_text(
        'bias: false\nfeatures:\n  - x > 3 且 y="張三"\n  - x = 0 且 y="李四"\n', "utf-8"
    )
    run("train", table, "-t", "rules.yaml", "--l2", 0)
    model = load("people.maxent")
    p = model.predict_proba([{"x": 4.5}, {"x": "0.0"}, {"x": 2}])[:, list(model.classes_).index("張三")]
    assert p == pytest.approx([6 / 8, 1 / 10, 1 / 2], abs=1e-4)
    found = run("constraints", "people.maxent", table, "--json")["features"]
    assert {(*row["labels"], round(row["model"], 4)) for row in found} == {("張三", 0.3), ("李四", 0.45)}


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e6, 1), (1e6, 1e5), (0, 1e-6)])
def test_a_table_trains_with_no_templates_whatever_its_units(run, tmp_path, offset, unit):
    def table(seed):
        rng = random.Random(seed)
        rows = [(rng.gauss(0, 1), rng.choice(["red", "blue"]), rng.randint(1, 3)) for _ in range(300)]
        rows = sorted(
            ("ab"[size + (colour == "red") > 0.5], offset + unit * size, colour, n) for size, colour, n in rows
        )
        header = "id", "label", "size (cm)", "colour", "y"
        return write(tmp_path / f"{seed}.tsv", [header, *((n, *row) for n, row in enumerate(rows))])

    run("train", table(0))
    assert "id" not in load("0.maxent").model_.spec.config.file.fields()
    assert run("evaluate", "0.maxent", table(1), "--json")["accuracy"] > 0.9
    assert len(run("predict", "0.maxent", table(1)).splitlines()) == 300


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--trainer", "gis", "--l1", 1], "Use 'lbfgs'"),
        (["--trainer", "iis", "--l1", 1], "Use 'lbfgs'"),
        (["--trainer", "newton", "--l1", 1], "Use 'lbfgs'"),
        (["--trainer", "sdca", "--l2", 0], "Use 'lbfgs'"),
        (["--max-iter", 0], "max_iter"),
    ],
)
def test_what_cannot_work_is_refused(run, corpora, tmp_path, options, advice):
    assert advice in run("train", corpora / "play_tennis.tsv", "-t", "tokens", *options, status=2)
    assert not list(tmp_path.iterdir())


def test_scaling_refuses_negative_values(run, tmp_path):
    table = write(tmp_path / "signed.tsv", [("label", "x"), *(("ab"[x > 0], x % 7 - 3) for x in range(-20, 20))])
    assert "negative feature values. Use 'lbfgs'" in run("train", table, "--trainer", "gis", status=2)


@pytest.mark.parametrize("options", [["--l1", 0.1], ["--l2", 0]])
def test_an_option_selects_a_trainer_that_has_it(run, corpora, options):
    assert run("train", corpora / "play_tennis.tsv", "-t", "tokens", *options, "--json")["trainer"] == "lbfgs"
