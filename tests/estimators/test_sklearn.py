import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from maxent_nlp import Classifier, load
from maxent_nlp.estimators.vectorizer import TemplateVectorizer

pytest.importorskip("sklearn")
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

WORDS = ["word[i]"]


def test_clone_keeps_the_settings_and_drops_the_fit(topics):
    model = Classifier(WORDS, l2=2.0, class_weight={"art": 2}).fit(*topics)
    twin = clone(model)
    assert is_classifier(twin) and twin.get_params() == model.get_params() and not hasattr(twin, "classes_")


def test_grid_search_over_a_pipeline_in_two_processes(topics):
    pipeline = make_pipeline(FunctionTransformer(list), Classifier(WORDS))
    search = GridSearchCV(pipeline, {"classifier__l2": [1e3, 0.1]}, scoring="neg_log_loss", cv=2, n_jobs=2)
    assert search.fit(X=topics[0], y=topics[1]).best_params_ == {"classifier__l2": 0.1}
    assert search.predict(["soup and bread"]).tolist() == ["food"]


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss", "f1_macro", None])
@pytest.mark.parametrize("names", [(0, 1), ("other", "art"), (False, True)])
def test_cross_validation_scores_equal_those_of_logistic_regression(topics, scoring, names):
    texts, labels = topics[0], [names[(label == "art") != (n % 7 == 0)] for n, label in enumerate(topics[1])]
    ours = Classifier({"features": WORDS, "bias": False}, l2=1.0)
    theirs = make_pipeline(CountVectorizer(binary=True), LogisticRegression(C=2, fit_intercept=False, tol=1e-9))
    assert_allclose(*(cross_val_score(m, texts, labels, scoring=scoring, cv=2) for m in (ours, theirs)), atol=1e-3)


def test_calibration_and_out_of_fold_probabilities(topics):
    calibrated = CalibratedClassifierCV(Classifier(WORDS, l2=1.0), cv=2).fit(*topics, sample_weight=np.ones(120))
    assert calibrated.predict(["goal coach"]).tolist() == ["sport"]
    probabilities = cross_val_predict(Classifier(WORDS, l2=1.0), *topics, cv=2, method="predict_proba")
    assert (probabilities.argmax(axis=1) == np.arange(120) % 4).mean() > 0.9


def test_the_vectorizer_equals_count_vectorizer(topics, tmp_path):
    ours, theirs = TemplateVectorizer(WORDS), CountVectorizer(binary=True)
    matrix, expected = ours.fit_transform(topics[0]), theirs.fit_transform(topics[0])
    order = [theirs.vocabulary_[name.split("'")[1]] for name in ours.get_feature_names_out()]
    assert matrix.shape == expected.shape and (matrix != expected[:, order]).nnz == 0
    ours.save(tmp_path / "v")
    for twin in pickle.loads(pickle.dumps(ours)), load(tmp_path / "v"):
        assert (twin.transform(topics[0]) != matrix).nnz == 0


@pytest.mark.parametrize("templates", [None, "sentiment", ["word[i]", "word[i]=='soup' and y=='food'"]])
def test_the_vectorizer_feeds_another_estimator(topics, templates):
    pipeline = clone(make_pipeline(TemplateVectorizer(templates), LogisticRegression())).fit(*topics)
    assert pipeline.predict(["soup cheese"]).tolist() == ["food"]
    assert len(set(pipeline[:-1].get_feature_names_out())) == pipeline[-1].n_features_in_


def test_scikit_learn_is_not_imported():
    script = """import sys, maxent_nlp, maxent_nlp.estimators.vectorizer
maxent_nlp.Classifier(["word[i]"]).fit(["a", "b"], [0, 1]).predict(["a"]); sys.exit("sklearn" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
