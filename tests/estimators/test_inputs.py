"""What scripts pass in gets its obvious reading, or a refusal."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from maxent_nlp import Classifier, CorpusError, MaxentWarning, ModelError, Tagger, TemplateVectorizer, load
from maxent_nlp.cli.main import main
from maxent_nlp.inspection import explain, inspect
from maxent_nlp.runtime import container


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, list, pd.DataFrame, lambda x: (100 * x).astype(int)])
def test_rows_of_numbers_are_a_table(form):
    x = np.random.default_rng(0).normal(size=(400, 3))
    y = x[:, 0] + x[:, 1] > 0
    assert Classifier().fit(form(x[:300]), y[:300]).score(form(x[300:]), y[300:]) > 0.9


@pytest.mark.parametrize("dtype", [object, str, list])
def test_one_column_holds_texts(topics, dtype):
    texts, labels = topics
    column = [[text] for text in texts] if dtype is list else np.array(texts, dtype)[:, None]
    expected = Classifier("fast").fit(texts, labels).predict_proba(texts)
    assert Classifier("fast").fit(column, labels).predict_proba(column) == pytest.approx(expected)


def test_what_has_no_obvious_reading_is_refused(topics):
    texts, labels = topics
    for rows, message in [
        (np.array([texts, texts]).T, "several cells"),
        (scipy.sparse.eye(120, format="csr"), "sparse matrix"),
        (np.zeros((120, 2000)), "the limit is 500"),
        ([{"text": "a"}, *[{"suffix": "b"}] * 119], "Example 1 has no 'text'"),
    ]:
        with pytest.raises(CorpusError, match=message):
            Classifier().fit(rows, labels)


@pytest.mark.parametrize("value", [True, 1])
def test_a_featureset_may_hold_the_word_text(topics, value):
    texts, labels = topics
    features = [dict.fromkeys(text.replace("w1 ", "text ").replace("w2 ", "word ").split(), value) for text in texts]
    model = Classifier().fit(features, labels)
    assert any("text" in row for row in features) and [model.predict([row])[0] for row in features] == labels


def test_ignored_columns_are_named(topics):
    with pytest.warns(MaxentWarning, match="ignored.*stars"):
        Classifier("fast").fit(pd.DataFrame({"text": topics[0], "stars": 3}), topics[1])


def test_scikit_learn_s_keywords_errors_and_routing(topics):
    texts, labels = topics
    assert Classifier("fast").fit(X=texts, y=labels).score(X=texts, y=labels) == 1
    assert Tagger(["word[i]"], model="memm").fit(X=[["a", "b"]], y=[["X", "Y"]]).predict(X=[["b"]]) == [["Y"]]
    with pytest.raises(NotFittedError) as raised:
        Classifier().predict(texts)
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), ModelError)
    with sklearn.config_context(enable_metadata_routing=True):
        assert make_pipeline(Classifier("fast")).fit(texts, labels).score(texts, labels) == 1
        weighted = clone(Classifier("fast").set_fit_request(sample_weight=True).set_score_request(sample_weight=False))
        weights = np.where(np.array(labels) == "art", 0, 1)
        assert cross_val_score(weighted, texts, labels, cv=2, params={"sample_weight": weights}).max() <= 0.75


def test_a_model_of_the_wrong_kind_gets_our_own_error(topics, tmp_path, capsys):
    vectorizer = TemplateVectorizer("fast").fit(topics[0])
    vectorizer.save(path := str(tmp_path / "v"))
    for line in ["inspect", path], ["explain", path, "a"], ["report", path, path, "--json"], ["diff", path, path, path]:
        assert main(line) == 2 and "TemplateVectorizer" in capsys.readouterr().err
    for call in (
        lambda: inspect(vectorizer),
        lambda: explain(vectorizer, "a"),
        lambda: Classifier("fast").fit(topics[0], [[y] for y in topics[1]]).constraints(*topics),
    ):
        with pytest.raises(ModelError):
            call()


def test_a_file_whose_prefixes_claim_to_be_features_is_malformed(tmp_path):
    data = Tagger(["word[i-1], word[i]"], model="memm").fit([["a", "b"]], [["X", "Y"]]).model_.to_data()
    data = container.unpack(io.BytesIO(container.pack(data)), "")
    data["spec"]["families"][0][2][1:] = True
    (tmp_path / "m").write_bytes(container.pack(data))
    with pytest.raises(ModelError, match="malformed"):
        load(tmp_path / "m")


def test_a_byte_order_mark_inside_a_word_gives_one_answer(topics, tmp_path, capsys):
    model, text = Classifier().fit(*topics), "sou\ufeffp and a can\ufeffvas"
    model.save(tmp_path / "m")
    (tmp_path / "in.txt").write_text(text, "utf-8-sig")
    assert main(["predict", str(tmp_path / "m"), str(tmp_path / "in.txt")]) == 0
    assert capsys.readouterr().out.split()[:2] == [model.predict(text), f"{model.predict_proba(text).max():.4f}"]
