import json
import random

import numpy as np
import pytest

from maxent_nlp import Classifier, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import MaxentError
from maxent_nlp.evaluation.measures import Interval
from maxent_nlp.features.vocabulary import VocabularyBuilder
from maxent_nlp.inspection.ablation import ablate
from maxent_nlp.training.problems.chain import ChainProblem
from maxent_nlp.training.splits import split_into_folds

FEATURES = ["word[i]", "word[0] == 'a'", "word[i] == 'absent'"]


def corpus(n=400):
    """The label is whether a comes before b, which a bag of words cannot tell."""
    rng = random.Random(0)
    labels = [rng.randrange(2) for _ in range(n)]
    starts = [["b a", "a b"][label != (rng.random() < 0.1)] for label in labels]
    return [f"{start} w{rng.randrange(40)} w{rng.randrange(40)}" for start in starts], labels


@pytest.mark.parametrize("extra", [[], ["word[i] if freq(word[i]) > 16"]])
@pytest.mark.parametrize("scaling", [False, True])
def test_gains_equal_those_of_retraining_from_scratch(extra, scaling):
    texts, labels = map(np.array, corpus())
    folds = split_into_folds(Dataset.of(texts, labels), 3)[0]
    settings, features = {"l2": 1, "length_scaling": scaling}, [*FEATURES, "word[-1]", *extra]

    def likelihood(features):
        total = 0
        for held in (np.isin(texts, fold.examples) for fold in folds):
            model = Classifier(settings | {"features": features}, tol=1e-7).fit(texts[~held], labels[~held])
            total += np.log(model.predict_proba(texts[held])[np.arange(held.sum()), labels[held]]).sum()
        return total / len(texts)

    result, whole = ablate(texts, labels, templates=settings | {"features": features}, folds=3), likelihood(features)
    assert result.log_loss == pytest.approx(-whole, abs=3e-3) and len(result.gains) == len(features)
    for gain in result.gains:
        without = likelihood([feature for feature in features if feature != gain.template])
        assert gain.log_likelihood.mean == pytest.approx(whole - without, abs=3e-3)


def test_the_useful_template_leads_and_texts_are_featurised_once(monkeypatch):
    seen, stages = [], VocabularyBuilder.stages
    monkeypatch.setattr(VocabularyBuilder, "stages", lambda *given: seen.append(len(given[-1])) or stages(*given))
    gains = ablate(*corpus(), templates=FEATURES).gains
    assert (gains[0].template, gains[0].verdict) == (FEATURES[1], "helps") and gains[0].accuracy.low > 0.2
    assert next(gain for gain in gains if gain.template == FEATURES[2]).verdict == "unclear"
    assert sum(seen) == 400


def test_duplicates_are_not_memorised():
    rng = random.Random(0)
    texts, labels = [f"w{n}" for n in range(200)], [rng.randrange(2) for _ in range(200)]
    result = ablate(texts * 4, labels * 4, templates="word[i]")
    assert result.accuracy < 0.6 and result.gains[0].verdict != "helps"


def test_intervals_cover_the_mean_when_rows_come_in_groups():
    rng, groups, covered = np.random.default_rng(0), np.arange(100).repeat(5), 0
    for _ in range(500):
        interval = Interval.of(rng.normal(1, 1, 100)[groups] + rng.normal(size=500), groups, np.ones(500))
        covered += interval.low < 1 < interval.high
    assert 460 <= covered <= 490


def test_a_tagger(corpora, tmp_path, capsys):
    (tmp_path / "t.yaml").write_text("features:\n  - y[i-1]\n  - word[i]\n  - word[i] == 'absent'\n")
    assert main(["ablate", str(corpora / "pos_en.txt"), "-t", str(tmp_path / "t.yaml"), "--folds", "2", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["unit"] == "tokens" and result["held_out"] == len((corpora / "pos_en.txt").read_text().split())
    assert [gain["verdict"] for gain in result["gains"]] == ["helps", "helps", "unclear"]


def test_the_table_has_only_the_templates_asked_for(corpora, capsys):
    assert main(["ablate", str(corpora / "sentiment_zh.tsv"), "-t", "word[i]\nchar[i]", "--only", "char[i]"]) == 0
    printed = capsys.readouterr().out
    assert "char[i]" in printed and "word[i]" not in printed and "320 held-out texts" in printed


@pytest.mark.parametrize(("options", "cause"), [({"folds": 1}, "folds"), ({"only": "wurd[i]"}, "Did you mean")])
def test_bad_options_are_named(options, cause):
    with pytest.raises(MaxentError, match=cause):
        ablate(*corpus(), templates=FEATURES, **options)


def test_an_entity_tagger_s_outside_bias_moves_its_f1_and_not_its_likelihood(data, monkeypatch):
    corpus, templates = read_corpus(data / "wnut17/dev.conll"), ["word[i]", "shape[i]", "y[i-1]"]
    balanced = ablate(corpus, templates=templates, folds=2, only="shape[i]")
    monkeypatch.setattr(ChainProblem, "tune_outside_bias", lambda *given: 0.0)
    plain = ablate(corpus, templates=templates, folds=2, only="shape[i]")
    assert balanced.value > plain.value + 0.02 and balanced.log_loss == plain.log_loss


def test_nor_does_it_move_the_likelihood_with_an_encoder(data, monkeypatch):
    pytest.importorskip("sentence_transformers", reason="the extra 'pretrained' is not installed")
    corpus = read_corpus(data / "wnut17/dev.conll").part(0, 100)
    options = {
        "templates": "word[i]",
        "encoder": "sentence-transformers/all-MiniLM-L6-v2",
        "folds": 2,
        "only": "encoder",
    }
    results = []
    for bias in 0.0, 2.0:
        monkeypatch.setattr(ChainProblem, "tune_outside_bias", lambda *given, bias=bias: bias)
        results.append(ablate(corpus, **options))
    plain, biased = results
    assert biased.value != plain.value and biased.log_loss == pytest.approx(plain.log_loss)
