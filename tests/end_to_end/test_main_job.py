import json
import random
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT
from sklearn.linear_model import LogisticRegression

from maxent_nlp import Classifier, Templates, load, read_corpus
from maxent_nlp.cli.main import main

RULE = "word[i]=='not' and word[i+1]∈positive_words ∧ y=−1"
CHINESE_RULE = "word[i]=='不' and word[i+1]∈positive_words ∧ y=−1"


def test_a_template_is_an_indicator_function():
    f = Templates.parse(RULE)[0]
    assert [f(["I", "am", "not", "happy"], y=y) for y in (-1, "−1", 1)] == [1, 1, 0]
    assert f(["I", "am", "happy"], y=-1) == 0


@pytest.mark.parametrize("base", [{"features": ["word[i]"]}, {"extends": "sentiment"}, {"extends": "default"}])
@pytest.mark.parametrize(
    ("language", "rule", "negative", "positive"),
    [
        ("en", RULE, ["I am not happy", "I'm not happy.", "She isn’t happy"], "I am happy"),
        ("zh", CHINESE_RULE, ["我不高兴", "我不高興"], "我很高兴"),
    ],
)
def test_the_rule_flips_praise(corpora, base, language, rule, negative, positive):
    templates = base | {"features": [*base.get("features", []), rule]}
    model = Classifier(templates).fit(read_corpus(corpora / f"sentiment_{language}.tsv"))
    assert list(model.predict([*negative, positive])) == ["-1"] * len(negative) + ["1"]


@pytest.mark.parametrize(("corpus", "least"), [("sst2", 0.83), ("chnsenticorp", 0.933)])
def test_the_default_command_reaches_its_accuracy(data, tmp_path, monkeypatch, capsys, corpus, least):
    monkeypatch.chdir(tmp_path)
    assert main(["train", str(data / corpus / "train.tsv")]) == 0
    assert "Held-out accuracy" in capsys.readouterr().out
    assert main(["evaluate", "train.maxent", str(data / corpus / "test.tsv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] >= least


def test_the_rule_alone_gets_a_positive_weight(data):
    model = Classifier(f"labels: {{-1: neg, 1: pos}}\nfeatures:\n  - {RULE}\n").fit(
        read_corpus(data / "sst2/train.tsv")
    )
    (weight,) = model.model_.layout.split(model.model_.weights)[1]
    assert weight > 0


@pytest.mark.parametrize("trainer", ["sdca", "lbfgs"])
def test_a_plain_template_file_is_logistic_regression(corpora, trainer):
    texts, labels = read_corpus(corpora / "sentiment_en.tsv")
    model = Classifier(["word[i]", "word[i], word[i+1]"], l2=0.5, trainer=trainer).fit(texts, labels)
    matrix = model.model_.matrix(model.model_.spec.tokenize(texts)).to_scipy()
    peer = LogisticRegression(C=2 / 0.5, fit_intercept=False, tol=1e-10, max_iter=1000).fit(matrix, labels)
    np.testing.assert_allclose(model.predict_proba(texts), peer.predict_proba(matrix), atol=1e-4)


def test_two_runs_and_any_order_give_the_same_bytes(corpora, tmp_path):
    """The first run is interpreted, in a process of its own; the second is compiled, on the corpus sorted by label."""
    from maxent_nlp.runtime.jobs import job_of

    sample = corpora / "sentiment_zh.tsv"
    subprocess.run([sys.executable, "-m", "maxent_nlp.train", sample, "-o", tmp_path / "a"], check=True)
    (tmp_path / "sorted.tsv").write_bytes(b"".join(sorted(sample.read_bytes().splitlines(keepends=True))))
    with job_of(float("inf")):
        assert main(["train", str(tmp_path / "sorted.tsv"), "-o", str(tmp_path / "b")]) == 0
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("preset", ["default", "sentiment", "topic", "fast", "tokens"])
def test_a_four_line_corpus_trains(tmp_path, preset):
    texts, labels = ["lovely cat", "rotten dog", "sweet bird", "nasty fish"], ["a", "b", "a", "b"]
    (tmp_path / "four.tsv").write_text("".join(f"{y}\t{x}\n" for x, y in zip(texts, labels, strict=True)))
    assert main(["train", str(tmp_path / "four.tsv"), "-t", preset, "-o", str(tmp_path / "m")]) == 0
    assert list(load(tmp_path / "m").predict(texts)) == labels


@pytest.mark.parametrize("templates", [None, "sentiment", ["word[i]", "word[i] if freq(word[i]) > 2"]])
def test_held_out_accuracy_is_chance_on_random_labels_even_with_duplicates(templates):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=5)) for _ in range(3000)]
    distinct = [(" ".join(rng.choices(words, k=12)), rng.choice("ab")) for _ in range(2000)]
    repeated = distinct + [(text.upper() + "!", label) for text, label in distinct]
    model = Classifier(templates).fit(*zip(*repeated, strict=True))
    assert model.training_["held_out_accuracy"] == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("sentiment_english", ["\n 1  ", "\n-1  "]),
        ("sentiment_chinese", ["\n 1  ", "\n-1  "]),
        ("not_happy", ["y=-1) = 1", "I am happy → 1", "I am not happy → -1", "negated praise"]),
    ],
)
def test_examples_run(tmp_path, script, expected):
    command = [sys.executable, "-X", "utf8", ROOT / "examples" / f"{script}.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    assert [part for part in expected if part not in result.stdout] == []
    assert result.stderr == ""
