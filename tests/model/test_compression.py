import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from maxent_nlp import Classifier, Tagger, load, read_corpus

RULE = {"feature": "word[i]=='opera' and y=='art'", "prior": 2.345}


@pytest.mark.parametrize("pairs", ["all", "observed"])
def test_pruning_keeps_the_telling_features_and_every_rule(topics, pairs, tmp_path):
    whole = Classifier(["ngrams(word, 1, 2)", RULE], l2=1.0, pairs=pairs).fit(*topics)
    small = whole.compress(features=12)
    small.save(tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert loaded.model_.spec.n_columns == 14 < whole.model_.spec.n_columns and loaded.score(*topics) == 1
    assert len(loaded.model_.spec.vocabulary.strings) == 12
    assert_array_equal(loaded.predict_proba(topics[0]), small.predict_proba(topics[0]))
    assert_allclose(np.diff(loaded.decision_function(["soup", "soup opera"]), axis=0), [[2.345, 0, 0, 0]], atol=1e-6)


def test_rounding_alone_hardly_moves_the_probabilities(topics):
    whole = Classifier().fit(*topics)
    small = whole.compress()
    assert_allclose(small.predict_proba(topics[0]), whole.predict_proba(topics[0]), atol=0.03)
    assert small.update(["noodles"], ["food"]).score(*topics) == 1


def test_chinese_reviews_fit_in_a_megabyte(data, tmp_path):
    train, dev = (read_corpus(data / "chnsenticorp" / f"{name}.tsv") for name in ("train", "dev"))
    whole = Classifier().fit(train)
    whole.compress().save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 1_000_000
    assert load(tmp_path / "m").score(dev) >= whole.score(dev) - 0.005


def test_a_tagger_gets_five_times_smaller(data, tmp_path):
    train, dev = (read_corpus(data / "ud_zh_gsdsimp" / f"{name}.conllu") for name in ("train", "dev"))
    whole = Tagger().fit(train)
    whole.save(tmp_path / "whole"), whole.compress().save(tmp_path / "small")
    assert (tmp_path / "whole").stat().st_size > 5 * (tmp_path / "small").stat().st_size
    assert load(tmp_path / "small").score(dev) >= whole.score(dev) - 0.002
