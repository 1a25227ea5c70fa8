"""Pools as they really are: skewed, partly off topic or in another language. None may lower accuracy."""

import random

import numpy as np
import pytest

from maxent_nlp import Classifier, Tagger, read_corpus
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import MaxentWarning
from maxent_nlp.training.semi_supervised.propagation import Graph, TemplateScores, propagate_labels
from maxent_nlp.training.semi_supervised.relevance import find_relevant

pytestmark = pytest.mark.filterwarnings("ignore:The pool", "ignore:unlabelled")


def texts_of(labels, seed, letters="bcdfghklmnprstvz", source="ours"):
    """A text for each label. A third of its words are the label's own, and the rest are common to its source."""
    rng = random.Random(seed)

    def word(topic, n_words):
        return "".join(random.Random(f"{source}{topic}{rng.randrange(n_words)}").choices(letters, k=6))

    return [" ".join(word(label, 150) if rng.random() < 0.35 else word("", 40) for _ in range(14)) for label in labels]


def labelled(per_label, seed):
    labels = list("abcd") * per_label
    return texts_of(labels, seed), labels


CLEAN = labelled(300, 100)[0]
OFF_TOPIC = texts_of("abcd" * 300, 101, source="theirs")
UNHELPFUL = {
    "off topic": OFF_TOPIC,
    "other language": texts_of("abcd" * 100, 102, letters="天地玄黄宇宙洪荒日月盈辰宿列张"),
    "95% one label": texts_of("a" * 570 + "bcd" * 10, 103),
    "one text": CLEAN[:1],
}
TEST = labelled(100, 104)


def mean_gain(pool, per_label=6):
    gains = []
    for seed in range(3):
        few = labelled(per_label, seed)
        gains.append(Classifier().fit(*few, unlabelled=pool).score(*TEST) - Classifier().fit(*few).score(*TEST))
    return np.mean(gains)


@pytest.mark.parametrize("kind", UNHELPFUL)
def test_an_unhelpful_pool_costs_nothing(kind):
    assert mean_gain(UNHELPFUL[kind]) > -0.015


def test_a_pool_that_is_half_off_topic_keeps_most_of_its_gain():
    assert mean_gain(CLEAN + OFF_TOPIC) > 0.8 * mean_gain(CLEAN) > 0.15


def test_one_example_a_label_gains_too():
    assert mean_gain(CLEAN, per_label=1) > 0.15


def test_off_topic_texts_and_skew_are_found():
    few = Dataset.of(*labelled(8, 0))
    relevant = find_relevant(CLEAN + OFF_TOPIC, few)
    assert relevant.is_representative and set(relevant.examples) <= set(CLEAN) and len(relevant.examples) > 1000
    assert not any(find_relevant(pool, few).is_representative for pool in UNHELPFUL.values())


def test_a_refused_pool_leaves_the_model_as_it_would_be_without_one():
    few = labelled(8, 0)
    with pytest.warns(MaxentWarning, match="unlike the labelled texts.*so it is not used"):
        model = Classifier().fit(*few, unlabelled=OFF_TOPIC)
    assert model.training_["unlabelled"]["used"] == 0
    np.testing.assert_array_equal(model.predict_proba(TEST[0]), Classifier().fit(*few).predict_proba(TEST[0]))


def test_a_pool_gets_no_credit_for_a_change_of_penalty(corpora):
    few = read_corpus(corpora / "sentiment_en.tsv").part(0, 30)
    for pool in ["qq zz"], read_corpus(corpora / "sentiment_zh.tsv").texts:
        assert Classifier().fit(few, unlabelled=pool).training_["unlabelled"]["used"] == 0


def test_a_doubtful_pool_that_helps_is_used():
    texts, labels = labelled(8, 0)
    invented = [f"{text} please thanks bye" for text in texts], labels
    assert not find_relevant(CLEAN, Dataset.of(*invented)).is_representative
    with_pool, alone = (Classifier().fit(*invented, unlabelled=pool).score(*TEST) for pool in (CLEAN, None))
    assert with_pool > alone + 0.15


def test_rules_do_not_learn_from_a_pool_on_which_they_hardly_fire():
    rules = [{"feature": f"word[i] == '{CLEAN[n].split()[0]}' and y = {y}", "prior": 1} for n, y in enumerate("ab")]
    with pytest.warns(MaxentWarning, match="a rule firing on 0.* not used"):
        assert Classifier(rules).fit(unlabelled=OFF_TOPIC + CLEAN[:2]).training_["unlabelled"]["used"] == 0


def test_a_pool_that_lowers_the_estimate_is_not_used(monkeypatch):
    monkeypatch.setattr(
        "maxent_nlp.training.semi_supervised.pseudo_labeller.propagate_labels",
        lambda templates, graphs, targets: np.roll(templates.pool, 1, axis=1),
    )
    with pytest.warns(MaxentWarning, match="lowers the held-out accuracy"):
        model = Classifier().fit(*labelled(60, 0), unlabelled=CLEAN)
    assert model.training_["unlabelled"]["used"] == 0 and model.score(*TEST) > 0.9


def test_the_labelled_examples_set_the_label_shares():
    labels = list("a" * 90 + "bcd" * 10)
    model = Classifier().fit(texts_of(labels, 0), labels, unlabelled=texts_of("a" * 900 + "bcd" * 100, 1))
    assert model.training_["unlabelled"]["used"] > 1000
    np.testing.assert_allclose(model.model_.base_rates, [0.75, 1 / 12, 1 / 12, 1 / 12], atol=0.03)


def test_a_graph_that_knows_nothing_seldom_counts():
    labels, folds = np.arange(32) % 2, list(np.arange(32).reshape(8, 4))
    targets, n_counted = np.eye(2)[labels], 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        out_of_fold = targets + rng.normal(size=targets.shape)
        templates = TemplateScores(rng.normal(size=(5, 2)), folds, [out_of_fold[fold] for fold in folds])
        graph = Graph(rng.normal(size=(5, 4)), rng.normal(size=(32, 4)))
        n_counted += propagate_labels(templates, [graph], targets) is not None
    assert n_counted <= 6


def test_several_labels_per_text_lose_nothing():
    def label_sets(n_texts, seed):
        pairs = [random.Random(f"{seed} {number}").sample("abcd", 2) for number in range(n_texts)]
        return [" ".join(texts_of(pair, f"{seed} {number}")) for number, pair in enumerate(pairs)], pairs

    few, test = label_sets(30, 0), label_sets(300, 1)
    with_pool, alone = (Classifier().fit(*few, unlabelled=pool) for pool in (label_sets(600, 2)[0], None))
    assert with_pool.evaluate(*test).micro_f1 > alone.evaluate(*test).micro_f1 - 0.015


def test_a_tagger_uses_a_pool_only_if_it_gains(corpora, monkeypatch):
    tagged = read_corpus(corpora / "pos_en.txt")
    for gains, n_used in (False, 0), (True, 55):
        monkeypatch.setattr(
            "maxent_nlp.training.semi_supervised.screening._gains_in_cross_validation", lambda *_, g=gains: g
        )
        model = Tagger().fit(tagged.part(0, 20), unlabelled=tagged.texts[20:])
        assert model.training_["unlabelled"]["used"] == n_used
