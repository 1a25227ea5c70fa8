import random

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from maxent_nlp import Classifier, CorpusError, ModelError, Templates, TrainingError, load
from maxent_nlp.function_model import FunctionClassifier, train

FUNCTIONS = [
    lambda x, y: x > 3 and y == "a",
    lambda x, y: x % 2 == 0 and y != "a",
    lambda x, y: x * "abc".index(y) / 10,
]
INPUTS = [n % 7 for n in range(60)]
LABELS = random.Random(0).choices("abc", k=60)


@pytest.mark.parametrize("trainer", ["gis", "iis", "gd", "newton", "lbfgs", "sdca"])
def test_functions_reach_the_optimum_of_the_written_out_objective(trainer):
    values = np.array([[[f(x, y) for f in FUNCTIONS] for y in "abc"] for x in INPUTS], float)
    own = range(60), ["abc".index(label) for label in LABELS]
    best = minimize(lambda w: w @ w / 2 - log_softmax(values @ w, axis=1)[own].sum(), np.zeros(3), tol=1e-9).x
    model = FunctionClassifier(FUNCTIONS, trainer=trainer).fit(INPUTS, LABELS)
    assert model.predict_proba(INPUTS) == pytest.approx(np.exp(log_softmax(values @ best, axis=1)), abs=1e-4)
    found = model.constraints(INPUTS, LABELS)
    assert [row.feature for row in found] == ["f1", "f2", "f3"]
    assert (found.empirical - found.model) * 60 == pytest.approx(model.weights_, abs=1e-2)


def test_an_indicator_is_a_function_like_any_other():
    rule, texts, labels = "word[i] == 'good' and y = 1", ["good"] * 4 + ["bad"] * 2, [1, 1, 1, 0, 0, 1]
    model = train(zip(texts, labels, strict=True), Templates.parse(rule), l2=0)
    assert model.weights_ == pytest.approx([np.log(3)], abs=1e-4)
    assert model.predict(["so good"]).tolist() == [1]


def test_mistakes_are_named():
    with pytest.raises(TrainingError, match="odd gave 'x' on example 0"):
        FunctionClassifier({"odd": lambda x, y: "x"}).fit(INPUTS, LABELS)
    with pytest.raises(TrainingError, match="negative"):
        FunctionClassifier([lambda x, y: -x], trainer="gis").fit(INPUTS, LABELS)
    with pytest.raises(ModelError, match="not fitted"):
        FunctionClassifier(FUNCTIONS).predict([1])
    with pytest.raises(CorpusError, match="pairs"):
        train([{"a": 1}])
    with pytest.raises(CorpusError, match="label 'z'"):
        train([({"a": 1}, "x"), ({"a": 2}, "y")]).constraints([{"a": 1}], ["z"])


def test_feature_dicts_give_the_model_that_nltk_gives():
    from nltk.classify import MaxentClassifier

    rng = random.Random(0)
    rows = [
        {"last letter": rng.choice("aeo"), "is(long)": rng.random() < 0.5, "word": rng.randint(1, 2)} for _ in range(80)
    ]
    pairs = [(row, rng.choice("fm")) for row in rows]
    theirs, ours = MaxentClassifier.train(pairs, "iis", trace=0, max_iter=60), train(pairs, trainer="iis", l2=0)
    assert ours.predict_proba(rows)[:, 0] == pytest.approx([theirs.prob_classify(r).prob("f") for r in rows], abs=1e-3)


def test_sparse_feature_dicts_need_no_templates(tmp_path):
    rng, labels = random.Random(0), ["good", "bad"] * 300
    rows = [
        {f"contains({word})": True for word in [label, *rng.sample(range(5000), 10)]} | {"n words": rng.random()}
        for label in labels
    ]
    Classifier().fit(rows[:400], labels[:400]).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.model_.spec.n_columns > 2000 and len(model.model_.spec.blocks) < 5
    assert model.score(rows[400:], labels[400:]) == 1


def test_a_column_near_a_million_reaches_the_optimum_with_default_settings():
    rng = np.random.default_rng(0)
    x = rng.normal(1e6, 1e5, 400)
    labels = (x + rng.normal(0, 5e4, 400) > 1e6).astype(int)
    rows = [{"x": value} for value in x]
    model = Classifier([{"feature": "number(x)", "value": "real"}]).fit(rows, labels)
    # The same objective in units of 1e3, where the prior on the column is still negligible.
    outside = LogisticRegression(C=2 / model.training_["l2"], fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    design = np.column_stack([x / 1e3, np.ones(400)])
    assert model.predict_proba(rows) == pytest.approx(outside.fit(design, labels).predict_proba(design), abs=1e-4)
