"""Every output shows a prediction's status, and none passes a guess off as an answer."""

import json
from pathlib import Path

import pandas as pd
import pytest

from maxent_nlp import Classifier, Tagger, load, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.inspection import report, review

RULES = [
    {"feature": "word[i]=='prompt' and y='punctual'", "prior": 3},
    {"feature": "word[i]=='rude' and y='staff'", "prior": 1},
]
TEXTS, STATUSES = ["prompt", " ", "a blue bus", "rude"], ["ok", "empty", "unknown", "unsure"]
READERS = {
    "csv": pd.read_csv,
    "tsv": lambda path: pd.read_csv(path, sep="\t"),
    "xlsx": pd.read_excel,
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "parquet": pd.read_parquet,
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Classifier({"features": RULES}).fit().save("m")
    Path("in.txt").write_text("\n".join(TEXTS))

    def run(line):
        assert main(line.split()) == 0
        return capsys.readouterr().out

    return run


def test_python(run):
    found = load("m").answer(TEXTS, threshold=0.9)
    assert [(one.label, one.status) for one in found] == [*zip(["punctual", None, None, None], STATUSES, strict=True)]
    assert [one.probability and round(one.probability, 2) for one in found] == [0.95, None, None, 0.73]
    assert load("m").answer("prompt", threshold=0.9) == found[0] and found[2].probabilities["staff"] == 0.5
    assert load("m").predict(TEXTS, threshold=0.1).tolist() == ["punctual", None, None, "staff"]
    assert load("m").answer(["", "zzz"], top=2)[1].top == [] and load("m").answer([]) == []


def test_standard_output_and_json(run):
    assert run("predict m in.txt --threshold 0.9") == "punctual\t0.9526\n\t\tempty\n\t\tunknown\n\t0.7311\tunsure\n"
    records = [*map(json.loads, run("predict m in.txt --threshold 0.9 --json").splitlines())]
    assert [(one["label"], one["status"]) for one in records] == [
        *zip(["punctual", None, None, None], STATUSES, strict=True)
    ]


@pytest.mark.parametrize("suffix", READERS)
def test_tables(run, suffix):
    run(f"predict m in.txt --threshold 0.9 --top 2 -o out.{suffix}")
    table = READERS[suffix](f"out.{suffix}")
    assert table.status.tolist() == STATUSES and table.predicted[0] == "punctual"
    assert table.loc[1:, "predicted":"probability_2"].isna().all(axis=None)


def test_the_built_in_model_calls_a_text_with_no_opinion_neutral_but_not_a_blank(run):
    run("predict sentiment in.txt -o out.csv")
    table = pd.read_csv("out.csv").fillna("")[1:3]
    assert table[["predicted", "status"]].to_numpy().tolist() == [["", "empty"], ["neutral", "unknown"]]
    under_the_threshold = load("sentiment").answer("a blue bus", threshold=0.9)
    assert (under_the_threshold.label, under_the_threshold.status) == (None, "unknown")


def test_several_labels_per_text(run):
    Classifier(["word[i]"], l2=0.1).fit(["prompt", "rude", "prompt rude"] * 9, [["a"], ["b"], ["a", "b"]] * 9).save("m")
    assert [(one.label, one.status) for one in load("m").answer(TEXTS[:3])] == [
        (["a"], "ok"),
        ([], "empty"),
        ([], "unknown"),
    ]
    run("predict m in.txt -o out.parquet")
    assert pd.read_parquet("out.parquet").predicted.map(list).tolist() == [["a"], [], [], ["b"]]


def test_no_label_of_several_is_an_answer_too():
    model = Classifier(["word[i]"], l2=1.0).fit(["prompt", "rude", "bus"] * 9, [["a"], ["b"], []] * 9)
    assert [model.answer("bus", threshold=threshold).status for threshold in (None, 0.6, 0.9999)] == [
        "ok",
        "ok",
        "unsure",
    ]


def test_an_entity_tagger(run, corpora):
    Tagger().fit(read_corpus(corpora / "entities_en.jsonl")).save("m")
    Path("in.txt").write_text("He lives in Lisbon.\n\n")
    assert [json.loads(line)["status"] for line in run("predict m in.txt --json").splitlines()] == ["ok", "empty"]
    run("predict m in.txt -o out.csv")
    assert pd.read_csv("out.csv")[["text", "status"]].to_numpy().tolist() == [["Lisbon", "ok"]]


def test_a_user_s_own_status_column_is_kept(run):
    rows = [{"text": text, "status": "late"} for text in ("prompt", "rude")]
    pool = [{"text": "prompt again", "status": "paid"}]
    review(rows * 5, ["a", "b"] * 5, unlabelled=pool, templates=["word[i]", "status"]).save("next.csv")
    run("predict m next.csv -o out.csv")
    assert pd.read_csv("out.csv").filter(like="status").to_numpy().tolist() == [["paid", "ok", "ok"]]


def test_a_row_of_blank_columns_is_empty():
    model = Classifier().fit([{"sky": "clear"}, {"sky": "grey"}, {"sky": ""}] * 5, ["yes", "no", "no"] * 5)
    assert [one.status for one in model.answer([{"sky": "clear"}, {"sky": ""}, {"sky": "pink"}])] == STATUSES[:3]


@pytest.mark.parametrize(("name", "task"), [("pos_en.txt", None), ("pos_zh.txt", "segment")])
def test_taggers(run, corpora, name, task):
    Tagger().fit(read_corpus(corpora / name, task=task)).save("m")
    expected = ["ok", "empty", "ok", "ok"]
    assert [one.status for one in load("m").answer(TEXTS)] == expected
    assert [json.loads(line)["status"] for line in run("predict m in.txt --json").splitlines()] == expected
    run("predict m in.txt -o out.csv")
    assert pd.read_csv("out.csv").status.tolist() == expected


def test_evaluate_explain_and_report(run):
    Path("e.tsv").write_text("punctual\tprompt\nstaff\t\nstaff\ta blue bus\nstaff\trude\n")
    assert "no evidence: 1 empty, 1 unknown" in run("evaluate m e.tsv")
    assert json.loads(run("evaluate m e.tsv --json"))["statuses"] == {"ok": 2, "empty": 1, "unknown": 1}
    assert "Answered: 50.00%" in run("evaluate m e.tsv --threshold 0.1")
    assert "unknown: " in run("explain m bus") and json.loads(run("explain m bus --json"))["status"] == "unknown"
    page = report("m", Path("e.tsv"))
    assert "<b>1</b>unknown texts" in page.to_html() and not page.mistakes


def test_a_model_that_answers_nothing_can_be_scored(run):
    Path("e.tsv").write_text("punctual\ta red bus\nstaff\ta blue bus\n")
    assert "there are no answers" in run("evaluate m e.tsv --precision 0.9")
    run("report m e.tsv")


def test_review_suggests_nothing_without_evidence():
    pool = ["prompt again", "zebra crossing"]
    rows = review(["prompt", "rude"] * 5, ["a", "b"] * 5, unlabelled=pool, templates=["word[i]"]).rows
    assert {row["text"]: (row["suggested"], row["status"]) for row in rows} == {
        pool[0]: ("a", "ok"),
        pool[1]: (None, "unknown"),
    }
