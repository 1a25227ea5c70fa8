"""With many labels, a model's size follows the pairs that training saw."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from maxent_nlp import Classifier, load
from maxent_nlp.errors import TrainingError
from maxent_nlp.model import classification
from maxent_nlp.model.counts import PairCounts
from maxent_nlp.training.problems import pair_selection
from maxent_nlp.training.problems.statistics import naive_bayes, naive_bayes_of_chance, naive_bayes_of_counts

WORDS = {"variance": "evidence", "length_scaling": True, "naive_bayes": True, "calibrate": True}
WORDS["features"] = ["word[i]"]


def questions(labels, per_label, seed):
    """Return texts and their labels. A text has three of its label's five words, and three words of any label."""
    random = np.random.default_rng(seed)
    labels = np.repeat(labels, per_label).tolist()
    words = ([*(3 * label + random.permutation(5)[:3]), *random.integers(3000, size=3)] for label in labels)
    return [" ".join(f"w{number}x" for number in numbers) for numbers in words], labels


@pytest.fixture
def no_table_is_small(monkeypatch):
    monkeypatch.setattr(pair_selection, "_FEW_PAIRS", 0)


def test_only_pairs_that_were_seen_get_weights_and_accuracy_holds(no_table_is_small, tmp_path):
    training, test = questions(range(400), 3, seed=0), questions(range(400), 5, seed=1)
    sparse, dense = Classifier(WORDS).fit(*training), Classifier(WORDS, pairs="all").fit(*training)
    seen = {(word, label) for text, label in zip(*training, strict=True) for word in text.split()}
    assert sparse.model_.layout.n_weights == len(seen) + 400  # and the bias
    assert sparse.score(*test) > dense.score(*test) - 0.005 > 0.8
    sparse.save(tmp_path / "model")
    assert_allclose(load(tmp_path / "model").predict_proba(test[0][:50]), sparse.predict_proba(test[0][:50]))


def test_memory_stays_under_that_of_a_table_by_example_and_label():
    training = questions(range(3000), 4, seed=0)
    classifier = Classifier(WORDS | {"calibrate": False, "l2": 0.05})
    classifier.fit(*questions(range(1500), 2, seed=0))  # compiles the kernels
    tracemalloc.start()
    classifier.fit(*training)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(training[0]) * 3000


def test_few_labels_keep_every_pair(no_table_is_small):
    assert Classifier(WORDS).fit(*questions(range(77), 3, seed=0)).training_["pairs"] == "all"


def test_the_two_parts_of_naive_bayes_add_up_to_the_table():
    random = np.random.default_rng(0)
    table = random.poisson(0.5, (30, 6)).astype(float)
    label_rows, amounts = np.array([3.0, 3, 5, 9, 20, 40]), random.random(30)
    pairs = PairCounts.of_keys(np.flatnonzero(table), table[table > 0], 6)
    summed = amounts @ naive_bayes_of_counts(table, 6) + naive_bayes_of_chance(table.sum(axis=1), label_rows, amounts)
    assert_allclose(summed - summed.mean(), amounts @ naive_bayes(pairs, 30, label_rows), atol=1e-3)


def test_a_heavier_example_counts_more_in_the_prior(no_table_is_small):
    texts, labels = questions(range(120), 4, seed=0)
    weights = 1 + np.arange(len(texts)) % 2
    doubled = Classifier(WORDS, l2=1e6).fit(texts, labels, weights)  # so strong a penalty leaves the prior mean
    plain = Classifier(WORDS, l2=1e6).fit(texts, labels)
    assert doubled.training_["pairs"] == "observed"
    heavier = doubled.predict_log_proba(texts) - plain.predict_log_proba(texts)
    gains = heavier[np.arange(len(texts)), labels]
    assert gains[weights == 2].mean() > gains[weights == 1].mean()


def test_several_labels_per_text(no_table_is_small, tmp_path):
    def joined(seed):
        texts, labels = questions(range(100), 8, seed)
        pairs = np.random.default_rng(seed).permutation(len(texts)).reshape(-1, 2).tolist()
        return [f"{texts[a]} {texts[b]}" for a, b in pairs], [sorted({labels[a], labels[b]}) for a, b in pairs]

    training, (texts, labels) = joined(0), joined(1)
    classifier = Classifier(WORDS | {"l2": 0.05}).fit(*training)
    seen = {(word, label) for text, some in zip(*training, strict=True) for word in text.split() for label in some}
    assert classifier.model_.layout.n_weights == len(seen) + 100
    classifier.save(tmp_path / "model")
    best = load(tmp_path / "model").predict_proba(texts).argmax(axis=1)
    assert np.mean([label in some for label, some in zip(best, labels, strict=True)]) > 0.95
    classifier.update(texts[:20], labels[:20])
    assert len(seen) + 100 < classifier.model_.layout.n_weights <= len(seen) + 100 + 20 * 12 * 2


def test_predicting_in_blocks_changes_nothing(monkeypatch):
    texts, labels = questions(range(10), 5, seed=0)
    classifier = Classifier(WORDS).fit(texts, labels)
    whole = classifier.answer([*texts, ""]), classifier.model_.predict(texts).tolist()
    monkeypatch.setattr(classification, "_MAX_SCORES_AT_ONCE", 70)
    assert len(classifier.model_.blocks(texts)) == 8
    assert (classifier.answer([*texts, ""]), classifier.model_.predict(texts).tolist()) == whole


def test_an_update_adds_only_the_pairs_that_it_sees(no_table_is_small):
    old_texts, old_labels = questions(range(150), 3, seed=0)
    classifier = Classifier(WORDS).fit(old_texts, old_labels)
    old_test, new_test = questions(range(150), 5, seed=1), questions(range(200, 210), 20, seed=1)
    before = classifier.score(*old_test)
    texts, labels = questions(range(200, 210), 3, seed=2)
    classifier.update(texts, labels)
    examples = zip(old_texts + texts, old_labels + labels, strict=True)
    assert classifier.model_.layout.n_weights == len({(word, y) for text, y in examples for word in text.split()}) + 160
    assert classifier.score(*old_test) > before - 0.02 and classifier.score(*new_test) > before - 0.1


@pytest.mark.parametrize(("kept", "other"), [("observed", "all"), ("all", "observed")])
def test_an_update_keeps_the_models_pairs_or_refuses(no_table_is_small, kept, other):
    new_examples = questions(range(200, 203), 3, seed=1)
    classifier = Classifier(WORDS, pairs=kept).fit(*questions(range(150), 3, seed=0))
    assert len(classifier.update(*new_examples).classes_) == 153
    with pytest.raises(TrainingError, match=f"keeps pairs='{kept}'; it cannot take pairs='{other}'"):
        classifier.set_params(pairs=other).update(*questions(range(300, 303), 3, seed=1))
