"""After rounds of `review`, every figure still comes from texts that stand for new ones."""

import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from maxent_nlp import Classifier, Tagger, load, read_corpus
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import MaxentError
from maxent_nlp.inspection import review
from maxent_nlp.training.splits import hold_out

WORDS = ["".join(random.Random(n).choices("bcdfghklmnprstvz", k=6)) for n in range(140)]
TEMPLATES = ["word[i]"]


def draw(n, seed):
    """Return labels by text. Three texts in ten have no word of a topic, so their labels can only be guessed."""
    rng, label_of = random.Random(seed), {}
    for _ in range(n):
        topic = rng.randrange(2)
        telling = rng.sample(WORDS[20 * topic :][:20], 3) if rng.random() < 0.7 else []
        label_of[" ".join(telling + rng.sample(WORDS[40:], 5))] = "ab"[topic]
    return label_of


def columns(label_of):
    return [*label_of], [*label_of.values()]


def labelled_rounds(seed, keeps_record):
    pool, examples = draw(1500, f"pool {seed}"), columns(draw(40, f"first {seed}"))
    for _ in range(2):
        listed = review(*examples, unlabelled=[*pool], top=100, templates=TEMPLATES)
        for row in listed.rows:
            row["label"] = pool[row["text"]]
        corpus = listed.added_to(*examples)
        examples = (corpus,) if keeps_record else tuple(corpus)
    return examples


@pytest.mark.parametrize("keeps_record", [True, False])
def test_the_estimate_matches_new_text_over_many_runs(keeps_record):
    test, errors, n_covered = columns(draw(2000, "test")), [], 0
    for seed in range(12):
        model = Classifier(TEMPLATES).fit(*labelled_rounds(seed, keeps_record))
        estimate, truth = model.training_["estimate"], model.score(*test)
        errors.append(estimate["value"] - truth)
        n_covered += estimate["low"] <= truth <= estimate["high"]
    assert abs(np.mean(errors)) < 0.04 and n_covered >= 10


def test_cross_validation_matches_new_text_over_many_runs():
    test, errors = columns(draw(2000, "test")), []
    for seed in range(8):
        (corpus,) = labelled_rounds(seed, keeps_record=True)
        model = Classifier(TEMPLATES).fit(corpus)
        errors.append(model.cross_validate(corpus, folds=3)["value"] - model.score(*test))
    assert abs(np.mean(errors)) < 0.04


@pytest.fixture
def tables(run):
    """Two rounds on the command line, each sorted and saved again. Return the rows of both."""
    pool = draw(800, "pool")
    pd.DataFrame(draw(40, "first").items(), columns=["text", "label"]).to_csv("few.csv", index=False)
    Path("pool.txt").write_text("\n".join(pool))
    run("review few.csv -t word[i] --unlabelled pool.txt --top 50 -o next1.xlsx")
    first = pd.read_excel("next1.xlsx").assign(label=lambda table: table.text.map(pool))
    first.sort_values("text").to_excel("next1.xlsx", index=False)
    run("review few.csv next1.xlsx -t word[i] --unlabelled pool.txt --top 50 -o next2.csv")
    second = pd.read_csv("next2.csv").assign(label=lambda table: table.text.map(pool))
    second.sort_values("label").to_csv("next2.csv", index=False, sep=";", encoding="utf-8-sig")
    return pd.concat([first, second])


def assert_only_random_rows_are_held_out(paths, tables, **reading):
    held_out = set(hold_out(Dataset.of(read_corpus(paths, **reading)), 0.2).validation.examples)
    assert held_out & set(tables.text) == set(tables.text[tables.sampling == "random"])


def test_every_fifth_row_is_random_and_only_those_are_held_out(run, tables):
    assert tables.sampling.tolist().count("random") == 20 and tables.text.is_unique
    assert all("random" in tables.sampling.tolist()[start : start + 6] for start in range(95))
    assert_only_random_rows_are_held_out(["few.csv", "next1.xlsx", "next2.csv"], tables)
    printed = run("train few.csv next1.xlsx next2.csv -t word[i]").out
    assert "on 28 examples" in printed and "80 texts that review chose for being hard" in printed


def test_the_record_survives_pasting_into_one_sheet(tables):
    sheet = pd.concat([pd.read_csv("few.csv"), tables])
    sheet.to_excel("all.xlsx", index=False)
    assert_only_random_rows_are_held_out("all.xlsx", tables)
    renamed = sheet[["text", "label", "sampling"]].set_axis(["评论", "类别", "来源"], axis=1)
    renamed.to_csv("renamed.csv", index=False)
    assert_only_random_rows_are_held_out("renamed.csv", tables)


def test_training_from_disk_holds_out_the_same_rows(run, tables, monkeypatch):
    monkeypatch.setattr("maxent_nlp.training.corpus_file.is_surely_small", lambda paths: False)
    monkeypatch.setattr("maxent_nlp.training.corpus_file._IN_MEMORY_SHARE", 0)
    printed = run("train few.csv next1.xlsx next2.csv -t word[i]")
    assert "from disk" in printed.err and "on 28 examples" in printed.out and "80 texts" in printed.out


def test_a_correction_names_its_file_replaces_its_row_and_keeps_how_that_was_sampled(run, tables):
    files = ["few.csv", "next1.xlsx", "next2.csv"]
    run(f"review {' '.join(files)} -t word[i] --top 30 -o check.csv")
    check = pd.read_csv("check.csv")
    texts = {name: dict(zip(read_corpus(name).lines, read_corpus(name).texts, strict=True)) for name in files}
    assert check.file.nunique() > 1 and all(texts[row.file][row.line] == row.text for row in check.itertuples())
    check.assign(label=check.suggested).to_csv("check.csv", index=False)
    corpus = read_corpus(["check.csv", *files])
    label_of = dict(zip(*corpus, strict=True))
    assert len(corpus) == 140 and check.text.map(label_of).tolist() == check.suggested.tolist()
    assert_only_random_rows_are_held_out([*files, "check.csv"], tables)


def test_hard_rows_are_left_out_wherever_a_file_is_scored(run, tables):
    trained = run("train few.csv -t word[i] --dev next1.xlsx -o m --json")
    assert json.loads(trained.out)["held_out_examples"] == 10 and "left out 40 of 50" in trained.err
    assert json.loads(run("evaluate m next1.xlsx --json").out)["examples"] == 10
    assert json.loads(run("evaluate m next1.xlsx --threshold 0 --json").out)["examples"] <= 10
    assert json.loads(run("compress m --dev next1.xlsx --json").out)["answers"]["total"] == 10
    page, texts = json.loads(run("report m next1.xlsx --json").out), read_corpus("next1.xlsx").texts
    assert page["evaluation"]["examples"] == 10 and page["mistakes"]
    assert all(texts[mistake["example"]] == mistake["text"] for mistake in page["mistakes"])
    assert json.loads(run("ablate few.csv next1.xlsx next2.csv -t word[i] --json").out)["held_out"] == 28


def test_tables_with_no_random_rows_give_no_estimate(run, tables):
    tables.drop(columns="sampling").to_csv("old.csv", index=False)  # as version 0.3.0 wrote them
    assert "not measured, since review chose 100 of the texts" in run("train old.csv -t word[i] -o m").out
    assert load("m").training_["examples"] == 100
    assert "too few examples were drawn at random" in run("train old.csv --cv 3", 2).err
    assert "new text will score higher" in run("evaluate m old.csv").err


@pytest.mark.parametrize(("share", "n_random"), [(0, 0), (0.5, 5), (1, 10)])
def test_the_random_share_can_be_set(share, n_random):
    rows = review(*columns(draw(20, 0)), unlabelled=[*draw(10, 1)], top=30, templates=TEMPLATES, random=share).rows
    assert len({row["text"] for row in rows}) == 10 and sum(row["sampling"] == "random" for row in rows) == n_random


@pytest.mark.parametrize(
    ("options", "cause"), [({"random": 0.5}, "pool"), ({"random": 2, "unlabelled": "x"}, "0 to 1")]
)
def test_a_bad_random_share_is_refused(options, cause):
    with pytest.raises(MaxentError, match=cause):
        review(*columns(draw(20, 0)), **options)


@pytest.mark.parametrize("task", ["several labels", "tags"])
def test_other_tasks_keep_the_record_in_files_and_in_python(task, corpora, tmp_path):
    if task == "tags":
        estimator, (texts, labels) = Tagger(TEMPLATES, estimate=True), read_corpus(corpora / "pos_en.txt")
    else:
        estimator, (texts, labels) = Classifier(TEMPLATES), columns(draw(130, 0))
        labels = [
            [label, "long"] if len(text.split()) > 5 else [label] for text, label in zip(texts, labels, strict=True)
        ]
    listed = review(texts[:30], labels[:30], unlabelled=texts[30:], top=40, templates=TEMPLATES)
    for row in listed.rows:
        row["label"] = labels[texts.index(row["text"])]
    listed.save(tmp_path / "next.csv")
    hard = [row["text"] for row in listed.rows if row["sampling"] == "uncertainty"]
    for corpus in listed.added_to(texts[:30], labels[:30]), read_corpus(tmp_path / "next.csv"):
        held_out = hold_out(Dataset.of(corpus), 0.2).validation.examples
        assert len(held_out) >= 8 and not any(text in hard for text in held_out)
        assert estimator.fit(corpus).training_["hard_examples"] == 32


def test_continuing_a_model_scores_no_hard_rows(run, tables):
    found = json.loads(run("train few.csv next1.xlsx next2.csv --from sentiment -o m --json").out)
    assert (found["held_out_examples"], found["hard_examples"]) == (28, 80)
    run("train few.csv -t word[i] -o old")
    found = json.loads(run("train next2.csv --from old --dev next1.xlsx -o new --json").out)
    assert found["held_out_accuracy_before"] == json.loads(run("evaluate old next1.xlsx --json").out)["accuracy"]


def test_labels_filled_in_by_a_script_match_those_of_a_file(corpora):
    corpus = read_corpus(corpora / "sentiment_en.tsv")
    listed = review(corpus.part(0, 40), unlabelled=corpus.texts[40:], top=5)
    for row in listed.rows:
        row["label"] = 1
    assert listed.added_to(corpus.part(0, 40)).labels[40:] == ["1"] * 5
