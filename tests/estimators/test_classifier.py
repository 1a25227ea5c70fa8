import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from maxent_nlp import Classifier, CorpusError, MaxentError, load, read_corpus

WORDS = ["word[i]"]


@pytest.fixture(scope="module")
def model(topics):
    return Classifier(WORDS, l2=1.0).fit(*topics)


@pytest.mark.parametrize("library", ["generator", "numpy", "pandas", "polars"])
def test_any_column_goes_in_and_integers_come_back(topics, library, tmp_path):
    column = {"generator": iter, "numpy": np.array}.get(library) or pytest.importorskip(library).Series
    numbers = [n % 4 * 5 for n in range(120)]
    Classifier(WORDS, l2=1.0).fit(column(topics[0]), column(numbers)).save(tmp_path / "m")
    predicted = load(tmp_path / "m").predict(column(topics[0]))
    assert predicted.dtype.kind == "i" and predicted.tolist() == numbers


def test_a_table_of_labels_is_not_misread_as_lists(topics):
    with pytest.raises(CorpusError, match="table of 4 columns"):
        Classifier(WORDS).fit(topics[0], np.eye(4, dtype=int)[np.arange(120) % 4])
    assert Classifier(WORDS, l2=1.0).fit(topics[0], np.array(topics[1])[:, None]).predict("soup") == "food"


def test_top_labels_and_abstaining_follow_the_probabilities(model):
    texts = ["soup bread cheese", "soup goal", "zzz", ""]
    p = model.predict_proba(texts)
    assert_allclose(np.exp(model.predict_log_proba(texts)), p)
    assert_allclose([[q for _, q in row] for row in model.predict_top(texts, 2)], np.sort(p)[:, :-3:-1])
    assert {label for label, _ in model.predict_top("soup goal", 9, threshold=0.2)} == {"food", "sport"}
    assert model.predict(texts, threshold=0.7).tolist() == ["food", None, None, None]
    assert model.is_unknown(texts).tolist() == [False, False, True, True] and model.is_unknown("zzz") is True
    assert_allclose(p[2:], 0.25)
    assert model.predict([], threshold=0.5).tolist() == model.predict_top([]) == []
    for wrong in {"k": 0}, {"threshold": 80}, {"threshold": float("nan")}:
        with pytest.raises(MaxentError):
            model.predict_top(texts, **wrong)


def test_weights_equal_repeated_examples(topics):
    texts, labels = topics
    repeated = Classifier(WORDS, l2=1.0).fit(texts + texts[::4] * 2, labels + labels[::4] * 2)
    by_class = Classifier(WORDS, l2=1.0, class_weight={"art": 3}).fit(*topics)
    by_example = Classifier(WORDS, l2=1.0).fit(*topics, sample_weight=[3, 1, 1, 1] * 30)
    for weighted in by_class, by_example:
        assert_allclose(weighted.predict_proba(texts), repeated.predict_proba(texts), atol=1e-4)


def test_one_model_serves_many_threads(corpora):
    texts = read_corpus(corpora / "sentiment_zh.tsv").texts[:60] + read_corpus(corpora / "sentiment_en.tsv").texts[:60]
    model = Classifier(l2=1.0).fit(texts, [0, 1] * 60)
    fresh = pickle.loads(pickle.dumps(model))  # its caches are empty, so the threads race to fill them
    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(fresh.predict_proba, texts)), model.predict_proba(texts))


@pytest.mark.parametrize("segmenter", ["rjieba", "jieba"])
def test_two_models_do_not_share_a_dictionary(segmenter):
    text, settings = "这家店服务很好", {"segmenter": segmenter, "features": WORDS}
    plain = Classifier(settings, l2=1.0).fit([text, "太差"], [1, 0])
    before = plain.model_.spec.tokenize([text]).raw(0)
    own = settings | {"lexicons": {"phrases": ["服务很好"]}, "features": [*WORDS, "word[i] in phrases"]}
    joined = Classifier(own, l2=1.0).fit([text, "太差"], [1, 0])
    assert "服务很好" in joined.model_.spec.tokenize([text]).raw(0) and "服务很好" not in before
    for later in plain, pickle.loads(pickle.dumps(plain)):
        assert later.model_.spec.tokenize([text + "啊"]).raw(0)[:3] == before[:3]
