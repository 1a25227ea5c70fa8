from copy import copy

import numpy as np
import pytest

from maxent_nlp import Classifier, CorpusError, Tagger, load, read_corpus
from maxent_nlp.cli.main import main

RULE = {"feature": "word[i]=='opera' and y=='sport'", "prior": 9}


@pytest.mark.parametrize(
    "settings", [{}, {"templates": ["word[i]"]}, {"templates": ["word[i]"], "pairs": "observed"}, {"templates": "fast"}]
)
def test_a_saved_model_learns_a_new_label_from_its_examples_alone(topics, settings, tmp_path):
    texts, labels = map(np.array, topics)
    Classifier(**settings).fit(texts[labels != "art"], labels[labels != "art"]).save(tmp_path / "m")
    load(tmp_path / "m").update(texts[labels == "art"], labels[labels == "art"]).save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert model.classes_.tolist() == ["art", "food", "sport", "tech"] and model.score(texts, labels) > 0.95
    assert model.predict_proba("") == pytest.approx([0.25] * 4)


def test_new_words_are_learned_and_rules_keep_their_weights(topics):
    model = Classifier(["word[i]", RULE], l2=1.0).partial_fit(*topics)
    assert model.is_unknown("noodles")
    model.partial_fit(["noodles w1", "hot noodles", "tax bill", "tax w2"], ["food", "food", "cash", "cash"])
    assert model.predict(["noodles", "opera soup"]).tolist() == ["food", "sport"] and model.score(*topics) == 1


def test_a_label_that_differs_only_in_case_or_kind_is_not_a_new_one(topics):
    model = Classifier(["word[i]"], l2=1.0).fit(topics[0], np.arange(120) % 4)
    assert model.update(["soup"], ["1"]).classes_.tolist() == [0, 1, 2, 3]
    with pytest.raises(CorpusError, match="mix strings and numbers"):
        model.update(["soup"], ["food"])


def test_a_new_number_takes_the_type_of_the_old_ones(topics, tmp_path):
    numbers = np.arange(120) % 4
    Classifier(["word[i]"], l2=1.0).fit(topics[0], numbers).save(tmp_path / "m")
    (tmp_path / "new.tsv").write_text("label\ttext\n10\ttax bill\n10\ttax form\n1\tsoup\n")
    assert main(["train", str(tmp_path / "new.tsv"), "--from", str(tmp_path / "m"), "-o", str(tmp_path / "n")]) == 0
    assert load(tmp_path / "n").classes_.tolist() == [0, 1, 2, 3, 10]
    from_a_file = Classifier(["word[i]"], l2=1.0).fit(topics[0], numbers.astype(str))
    assert from_a_file.update(["tax bill"], [7]).classes_.tolist() == ["0", "1", "2", "3", "7"]


def test_old_accuracy_survives_on_real_questions(data):
    (texts, labels), (dev, truth) = (map(np.array, read_corpus(data / "trec" / f"{n}.tsv")) for n in ("train", "dev"))
    is_new, was_known = labels == "location", truth != "location"
    model = Classifier("fast").fit(texts[~is_new], labels[~is_new])
    before = model.score(dev[was_known], truth[was_known])
    model.update(texts[is_new], labels[is_new])
    assert model.score(dev[was_known], truth[was_known]) > before - 0.06
    assert model.score(dev[~was_known], truth[~was_known]) > 0.7


def test_a_batch_of_one_label_is_held_back_from_claiming_the_common_words():
    random = np.random.default_rng(0)
    common, leaning = 1 / np.arange(1, 2001), random.normal(0, 0.3, 2000)

    def texts(label, n):
        chances = common * np.exp(label * leaning * (np.arange(2000) > 30))
        return [" ".join(f"w{w}" for w in row) for row in random.choice(2000, (n, 20), p=chances / chances.sum())]

    model = Classifier().fit(texts(-1, 1000) + texts(1, 1000), [-1] * 1000 + [1] * 1000)
    unseen = texts(-1, 1000) + texts(1, 1000)
    share = (model.update(texts(1, 500), [1] * 500).predict(unseen) == 1).mean()
    assert share < 0.66


@pytest.fixture(scope="module", params=["trec", "banking77", "sst2"])
def real(request, data):
    train, dev = (read_corpus(data / request.param / f"{part}.tsv") for part in ("train", "dev"))
    order = np.random.default_rng(0).permutation(len(train))
    texts, labels = (np.array(column, object)[order] for column in train)
    return texts, labels, dev, Classifier().fit(texts, labels)


def test_nothing_to_learn_moves_nothing(real):
    texts, labels, dev, whole = real
    model = copy(whole)
    for n in np.flatnonzero(whole.predict(texts[:8]) == labels[:8]):
        model.update([texts[n]], [labels[n]]).update([texts[n]], [labels[-n]], [1e-9])
    assert model.score(dev) == pytest.approx(whole.score(dev), abs=0.001)


def test_ten_small_batches_end_near_a_refit(real):
    texts, labels, dev, whole = real
    model = Classifier().fit(texts[100:], labels[100:])
    for batch in np.split(np.arange(100), 10):
        model.update(texts[batch], labels[batch])
    assert model.score(dev) > whole.score(dev) - 0.015 and model.training_["updates"] > 0


@pytest.mark.parametrize(("corpus", "is_new"), [("mr", False), ("trec", True)])
def test_single_examples_of_one_label_end_near_a_refit(data, corpus, is_new):
    train = read_corpus(data / corpus / "train.tsv")
    order = np.random.default_rng(0).permutation(len(train))
    texts, labels = (np.array(column, object)[order] for column in train)
    has_label = labels == labels[0]
    old = np.flatnonzero(~(has_label & is_new)[:1000])
    stream = 1000 + np.flatnonzero(has_label[1000:])[: 80 if is_new else 200]
    model = Classifier().fit(texts[old], labels[old])
    for n in stream:
        model.update([texts[n]], [labels[n]])
    refit = Classifier().fit(texts[np.r_[old, stream]], labels[np.r_[old, stream]])
    assert model.score(texts[-2000:], labels[-2000:]) > refit.score(texts[-2000:], labels[-2000:]) - 0.015


def test_a_continued_entity_tagger_reports_the_accuracy_that_it_has(data):
    corpus = read_corpus(next((data / "wnut17").glob("train.*")))
    tagger, dev = Tagger(["word[i]", "shape[i]", "y[i-1]"]).fit(corpus.part(0, 500)), corpus.part(700, 1000)
    report = tagger.update(corpus.part(500, 600), dev=dev).training_
    assert report["outside_bias"] > 0 and report["held_out_accuracy"] == pytest.approx(tagger.score(dev))


def test_rules_alone_and_then_examples_equal_a_fit(corpora):
    corpus = read_corpus(corpora / "sentiment_en.tsv")
    updated, fitted = Classifier("sentiment").fit().update(corpus), Classifier("sentiment").fit(corpus)
    np.testing.assert_allclose(updated.predict_proba(corpus), fitted.predict_proba(corpus), atol=1e-6)


def test_several_labels_gain_one(topics):
    texts, labels = map(np.array, topics)
    lists = [[label, "any"] for label in topics[1]]
    is_new = labels == "art"
    model = Classifier().fit(texts[~is_new], [own for own in lists if "art" not in own])
    model.update(texts[is_new], [own for own in lists if "art" in own])
    assert model.score(texts, lists) > 0.9


@pytest.mark.parametrize("how", [{}, {"model": "memm"}, {"trainer": "lbfgs"}])
def test_a_tagger_learns_a_word_and_a_tag_and_keeps_the_rest(corpora, how, tmp_path):
    corpus = read_corpus(corpora / "pos_en.txt")
    Tagger(**how).fit(corpus).save(tmp_path / "m")
    tagger = load(tmp_path / "m")
    before = tagger.score(corpus)
    nouns = ["dog", "cat", "house", "book", "car", "tree"]
    tagger.update([["the", noun, "zzz"] for noun in nouns] * 2, [["DET", "NOUN", "SLEEP"]] * 12)
    assert tagger.predict([["the", "girl", "zzz"]]) == [["DET", "NOUN", "SLEEP"]]
    assert tagger.score(corpus) > before - 0.01


def test_partial_fit_takes_classes_that_come_later(topics):
    model = Classifier().partial_fit(["bread", "soup"], ["food", "food"], classes=["food", "tech"])
    assert model.classes_.tolist() == ["food", "tech"]
    assert model.partial_fit(["chip code", "code chip cloud"], ["tech", "tech"]).predict("chip code") == "tech"
    with pytest.raises(CorpusError, match="not among the classes"):
        model.partial_fit(["goal"], ["sport"], classes=["food", "tech"])
