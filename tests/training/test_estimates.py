"""What `train` prints is what new text will give, in the measure that matters."""

import json
import random

import numpy as np
import pytest

from maxent_nlp import Classifier, CorpusError, Tagger, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.errors import MaxentWarning
from maxent_nlp.evaluation.labels import calibration_error
from maxent_nlp.evaluation.measures import Ratio


def noise(rng):
    return " ".join(f"w{rng.randrange(300)}" for _ in range(8))


def test_a_label_that_is_never_found_is_named_beside_the_baseline(tmp_path, capsys):
    rng, path = random.Random(0), tmp_path / "c.tsv"
    path.write_text("".join(f"{'fraud' if n % 100 == 0 else 'fine'}\t{noise(rng)}\n" for n in range(2000)))
    assert main(["train", str(path), "-o", str(tmp_path / "m")]) == 0
    first, second, third = capsys.readouterr().out.splitlines()[:3]
    assert "99.0%" in first and "interval" in first and second.startswith("Baseline: 99.0%")
    assert "'fraud', with recall 0.0%" in third and "--class-weight" in third


def test_span_f1_leads_in_every_command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    sentences = [[f"{w} {'B-PER' if rng.random() < 0.05 else 'O'}\n" for w in noise(rng).split()] for _ in range(200)]
    (tmp_path / "c.conll").write_text("\n".join(map("".join, sentences)))
    for command in (
        "train c.conll",
        "evaluate c.maxent c.conll",
        "report c.maxent c.conll",
        "ablate c.conll --folds 2 -t word[i]",
        "diff c.maxent c.maxent c.conll",
    ):
        assert main(command.split()) == 0
        first = capsys.readouterr().out.lower().splitlines()[0]
        assert "span f1" in first.split("%")[0] or first.split("%")[1].startswith(" span f1")


@pytest.mark.parametrize("templates", [None, "fast"])
def test_the_scale_of_the_weights_does_not_matter(topics, templates):
    weights = np.random.default_rng(0).uniform(0.5, 2, 120)
    large, small = (Classifier(templates).fit(*topics, weights * scale) for scale in (1024, 1 / 1024))
    np.testing.assert_allclose(large.predict_proba(topics[0]), small.predict_proba(topics[0]), atol=1e-6)


def test_weight_zero_on_all_but_one_label_is_refused(topics):
    with pytest.raises(CorpusError, match="at least two labels"):
        Classifier().fit(*topics, [label == "art" for label in topics[1]])


@pytest.mark.parametrize("several", [False, True])
def test_dev_weights_count(topics, several):
    texts, labels = topics[0], [[label] for label in topics[1]] if several else topics[1]
    wrong = labels[81:] + labels[80:81]
    dev = texts[80:], labels[80:100] + wrong[20:], [3] * 20 + [1] * 20
    model = Classifier(["word[i]"], l2=0.1).fit(texts[:80], labels[:80], dev=dev)
    assert model.training_["held_out_accuracy"] == pytest.approx(0.75, abs=0.05)  # 0.5 without the weights


@pytest.mark.parametrize("templates", [None, "fast"])
def test_many_labels_are_calibrated(data, templates):
    train, dev = (read_corpus(data / "banking77" / f"{part}.tsv") for part in ("train", "dev"))
    model = Classifier(templates).fit(train)
    assert calibration_error(model.predict_proba(dev).max(axis=1), model.predict(dev) == np.array(dev.labels)) < 0.05
    few = [n for label in set(train.labels) for n in np.flatnonzero(np.array(train.labels) == label)[:2]]
    model = Classifier(templates).fit([train.texts[n] for n in few], [train.labels[n] for n in few])
    assert model.predict_proba(dev).max(axis=1).mean() == pytest.approx(model.score(dev), abs=0.2)


def test_one_known_token_is_not_scaled_up_to_a_whole_text(data):
    model = Classifier().fit(read_corpus(data / "banking77" / "train.tsv"))
    assert model.predict_proba(["1", "a", "1 zqx vvk jjw"]).max() < 0.6


def test_stopping_early_warns_once(topics):
    with pytest.warns(MaxentWarning, match="max_iter") as warnings:
        Classifier(trainer="lbfgs", max_iter=1).fit(*topics)
    assert len(warnings) == 1


def test_the_interval_covers_the_truth_when_examples_come_in_groups():
    rng, groups, covered = np.random.default_rng(0), np.arange(60).repeat(4), 0
    for _ in range(400):
        low, high = Ratio("accuracy", (rng.random(60) < 0.8)[groups] * 1.0, np.ones(240)).interval(groups)
        covered += low < 0.8 < high
    assert 365 <= covered <= 395


def test_tuning_comes_close_to_the_best_penalty_of_a_grid(data):
    train, dev = (read_corpus(data / "trec" / f"{part}.tsv") for part in ("train", "dev"))

    def loss(l2):
        model = Classifier(["word[i]"], l2=l2).fit(train, dev=dev)
        return -model.predict_log_proba(dev)[np.arange(len(dev)), model.classes_.searchsorted(dev.labels)].mean()

    assert loss(None) < 1.03 * min(map(loss, 2.0 ** np.arange(-5, 3)))


def test_a_sentence_of_weight_two_counts_as_two(corpora):
    texts, tags = read_corpus(corpora / "pos_en.txt").part(0, 40)
    settings = {"templates": ["word[i]", "y[i-1]"], "l2": 1.0, "tol": 1e-6}
    weighted, doubled = (
        Tagger(**settings).fit(texts, tags, [2] * 10 + [1] * 30),
        Tagger(**settings).fit(texts + texts[:10], tags + tags[:10]),
    )
    np.testing.assert_allclose(*(np.vstack(one.predict_proba(texts)) for one in (weighted, doubled)), atol=1e-3)


def test_cross_validation_of_a_tagger(corpora, tmp_path, capsys):
    assert main(["train", str(corpora / "pos_en.txt"), "--cv", "3", "--json", "-o", str(tmp_path / "m")]) == 0
    found = json.loads(capsys.readouterr().out)["cv"]
    assert len(found["accuracies"]) == 3 and 0.7 < found["value"] < 0.97
