"""Rules as knowledge: priors, strength, signs, and working out which label is the positive one."""

import numpy as np
import pytest

from maxent_nlp import Classifier, read_corpus


def rule(**options):
    return {"bias": False, "features": [{"feature": "word[i]=='wow' and y='up'"} | options]}


def weight(model):
    (only,) = model.model_.weights
    return only


def test_priors_classify_with_no_corpus():
    features = [{"feature": f"word[i]=='{word}' and y='{word}'", "prior": 2} for word in ("up", "down")]
    model = Classifier({"features": features}).fit()
    assert list(model.predict(["going up", "going down"])) == ["up", "down"]
    assert model.predict_proba("up").max() == pytest.approx(1 / (1 + np.exp(-2)))


def test_the_sentiment_preset_classifies_with_no_corpus():
    predicted = Classifier("sentiment").fit().predict(["great", "not great", "很满意", "太慢了"])
    assert list(predicted) == ["positive", "negative"] * 2


def test_a_prior_counts_when_the_corpus_never_shows_the_rule():
    assert weight(Classifier(rule(prior=1.5), l2=1).fit(["a", "b"], ["up", "down"])) == pytest.approx(1.5)


@pytest.mark.parametrize("strength", [0.1, 1, 30])
def test_the_weight_balances_the_data_against_its_prior(strength):
    w = weight(Classifier(rule(prior=1, strength=strength), l2=2).fit(["wow"] * 3 + ["b"], ["down"] * 3 + ["up"]))
    assert 3 / (1 + np.exp(-w)) + 2 * (w - 1) / strength == pytest.approx(0, abs=1e-4)


def test_a_sign_stops_the_weight_at_zero():
    data = ["wow", "wow", "b"], ["down", "down", "up"]
    assert weight(Classifier(rule(), l2=1).fit(*data)) < 0
    assert weight(Classifier(rule(sign="positive"), l2=1).fit(*data)) == 0


def test_a_rule_for_several_labels_has_one_weight():
    templates = {"bias": False, "features": ["word[i]=='a' and y in [1, 2] or word[i]=='b' and y=3"]}
    model = Classifier(templates, l2=1).fit(["a", "a", "b", "c"], [1, 2, 3, 3])
    odds = np.exp(weight(model))
    expected = [np.array([odds, odds, 1]) / (2 * odds + 1), np.array([1, 1, odds]) / (odds + 2)]
    np.testing.assert_allclose(model.predict_proba(["a", "b"]), expected)


@pytest.mark.parametrize("names", [("pos", "neg"), ("A", "B"), ("B", "A"), (1, 0), (0, 1), ("好评", "差评")])
def test_sentiment_finds_the_positive_label_from_a_few_lines(corpora, names):
    texts, labels = (column[:12] for column in read_corpus(corpora / "sentiment_en.tsv"))
    model = Classifier("sentiment").fit(texts, [names[label == "-1"] for label in labels])
    assert list(model.predict(["magnificent", "atrocious"])) == list(names)


def test_dead_rules_and_lexicons_are_reported(corpora):
    templates = {
        "lexicons": {"absent": ["zzz"], "present": ["happy", "yyy"]},
        "features": ["word[i] in absent", "word[i] in present"],
    }
    training = Classifier(templates).fit(read_corpus(corpora / "sentiment_en.tsv")).training_
    assert (training["dead_templates"], training["dead_lexicons"]) == (["word[i] in absent"], ["absent"])
    assert training["unseen_entries"]["present"] == ["yyy"]
