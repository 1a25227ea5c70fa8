import numpy as np
import pytest

from maxent_nlp import Classifier, CorpusError, load, read_corpus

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
    assert share < 0.66  # imagined examples without near misses let it reach 0.685
