"""Each printed figure means what its name says."""

import itertools
import json
import random
from collections import Counter

import numpy as np
import pytest
from sklearn import metrics

from maxent_nlp import Classifier, Tagger, load
from maxent_nlp.cli.main import main
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.evaluation.estimates import Estimate
from maxent_nlp.evaluation.labels import Evaluation, MultiLabelEvaluation
from maxent_nlp.evaluation.measures import Interval
from maxent_nlp.inspection import report
from maxent_nlp.inspection.ablation import TemplateGain


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, **files):
        for name, (texts, labels) in files.items():
            (tmp_path / f"{name}.tsv").write_text("".join(f"{y}\t{x}\n" for x, y in zip(texts, labels, strict=True)))
        assert main(line.split()) == 0
        return capsys.readouterr().out

    return run


def test_macro_f1_averages_the_labels_that_have_examples(run, topics):
    actual, predicted = "aaaabbbb", "aaacbbba"
    expected = metrics.f1_score([*actual], [*predicted], labels=["a", "b"], average="macro")
    pairs = list(zip(actual, predicted, strict=True))
    assert Evaluation.of(Counter(pairs), "abc").macro_f1 == pytest.approx(expected)
    sets = Counter((frozenset(true), frozenset(given)) for true, given in pairs)
    assert MultiLabelEvaluation.of(sets, "abc").macro_f1 == pytest.approx(expected)
    Classifier(["word[i]"]).fit(*topics).save("m")
    printed = run("evaluate m t.tsv", t=(["paint", "soup", "soup bread", "goal"], ["art", "food", "food", "food"]))
    assert "Macro F1: 90.00%, over the 2 label(s) with examples" in printed


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([1, 2, 5], 1.75),
        (["-1", "0", "+3"], 1.75),
        (["1 star", "2 stars", "5 stars"], 1.75),
        (["1星", "2星", "5星"], 1.75),
        (["a1", "b2", "c5"], None),
        (["1", "2", "other"], None),
        (list(range(20)), None),
    ],
)
def test_the_mean_error_is_given_for_a_scale(labels, expected):
    low, middle, high = labels[:3]
    assert (
        Evaluation.of(Counter([(low, low), (low, high), (high, middle), (high, high)]), labels).mean_error == expected
    )


def test_stars_get_their_mean_error_in_every_command(run, topics):
    texts, stars = topics[0], [1 + n % 4 if n % 7 else 5 for n in range(120)]
    assert "Mean error: " in run("train t.tsv -o m", t=(texts, stars))
    expected = metrics.mean_absolute_error(stars[::-1], load("m").predict(texts).astype(int))
    assert f"Mean error: {expected:.2f}" in run("evaluate m other.tsv", other=(texts, stars[::-1]))
    assert f"mean error {expected:.2f}" in run("report m other.tsv")


@pytest.mark.parametrize(
    ("gain", "likelihood", "verdict"),
    [
        ((0.02, 0.01, 0.03), (0.05, 0.04, 0.06), "helps"),
        ((-0.02, -0.03, -0.01), (0.05, 0.04, 0.06), "hurts"),
        ((0, 0, 0), (0.05, 0.04, 0.06), "better probabilities"),
        ((0.001, -0.002, 0.004), (-0.05, -0.06, -0.04), "worse probabilities"),
        ((0, 0, 0), (2e-5, 1e-5, 3e-5), "unclear"),
        ((0, 0, 0), (0.01, -0.01, 0.03), "unclear"),
    ],
)
def test_a_template_helps_only_if_the_leading_measure_rises(gain, likelihood, verdict):
    assert TemplateGain("t", Interval(*gain), Interval(*gain), Interval(*likelihood)).verdict == verdict


def test_compress_counts_the_answers_that_changed(run, topics):
    Classifier(["word[i]"]).fit(*topics).save("m")
    texts, labels = topics[0], topics[1][:60] + topics[1][:59:-1]
    found = json.loads(run("compress m --features 5 --dev t.tsv -o small --json", t=(texts, labels)))["answers"]
    old, new = load("m").predict(texts), load("small").predict(texts)
    assert found["changed"] == (old != new).sum() > 0 and found["broken"] == ((old == labels) & (new != labels)).sum()
    assert f"{found['changed']} of 120 answers changed" in run("compress m --features 5 --dev t.tsv -o again")


@pytest.mark.parametrize("shares", [(0.8, 0.7, 0.6), (0.5, 0.1, 0.1), (0.4, 0.35, 0.05)])
def test_the_baseline_for_several_labels_is_the_best_fixed_set(shares):
    table = np.random.default_rng(0).random((200, 3)) < shares
    data = Dataset.of(["text"] * 200, [np.flatnonzero(row).tolist() for row in table])
    fixed_sets = itertools.product([False, True], repeat=3)
    best = max(metrics.f1_score(table, np.tile(given, (200, 1)), average="micro") for given in fixed_sets)
    assert Estimate.of(data, table, np.arange(200), data).baseline == pytest.approx(best)


def test_the_baseline_follows_the_shares_of_the_examples_that_are_scored(topics):
    dev = [f"soup w{n}" for n in range(9)] + ["paint w1"], ["food"] * 9 + ["art"]
    assert Classifier(["word[i]"]).fit(*topics, dev=dev).training_["estimate"]["baseline"] == pytest.approx(0.9)


def test_a_report_on_entities_scores_their_types():
    rng = random.Random(0)
    sentences = [[rng.choice(["Ann", "Bob"]), "Lee", "saw", rng.choice(["Rome", "Oslo"])] for _ in range(30)]
    tags = ["B-PER", "I-PER", "O", "B-LOC"]
    tagger = Tagger(["word[i]"]).fit(sentences, [tags] * 30)
    page = report(tagger, sentences[:2], [tags, ["B-PER", "O", "O", "B-LOC"]])
    assert page.label_rows() == [("LOC", "1.000", "1.000", "1.000", "2"), ("PER", "0.500", "0.500", "0.500", "2")]
    assert page.headlines()["macro F1"] == 0.75 and "Types of span" in page.to_html()
