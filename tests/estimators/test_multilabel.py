import random

import numpy as np
import pytest
from numpy.testing import assert_allclose

from maxent_nlp import Classifier, CorpusError, load

NAMES = ["art", "food", "sport", "tech"]


@pytest.fixture(scope="module")
def several(make_text):
    rng = random.Random(1)
    labels = [rng.sample(NAMES, rng.randrange(3)) for _ in range(200)]
    return [make_text(rng, own) for own in labels], labels


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_each_label_equals_a_binary_classifier(several, class_weight, tmp_path):
    texts, labels = several
    settings = {"templates": {"features": ["word[i]"], "length_scaling": True}, "l2": 0.5, "class_weight": class_weight}
    Classifier(**settings).fit(texts, labels).save(tmp_path / "m")
    model = load(tmp_path / "m")
    for number, name in enumerate(NAMES):
        alone = Classifier(**settings).fit(texts, [name in own for own in labels])
        assert_allclose(model.decision_function(texts)[:, number], alone.decision_function(texts), atol=1e-3)
    assert_allclose(model.predict_proba(""), [np.mean([name in own for own in labels]) for name in NAMES])


def test_the_default_templates_give_lists(several):
    model = Classifier().fit(*several)
    assert sorted(model.predict("soup bread goal coach w1 w2 w3 w4")) == ["food", "sport"]
    assert model.predict(["w1 w2 w3 w4"]).tolist() == [[]]
    assert model.training_["held_out_micro_f1"] > 0.9
    assert model.compress().evaluate(*several).micro_f1 > 0.95


def test_a_rule_that_names_y_speaks_for_that_label_alone(several):
    rule = {"feature": "word[i]=='opera' and y=='art'", "prior": 3}
    before, after = Classifier(["word[i]", rule], l2=1.0).fit(*several).decision_function(["w1", "w1 opera"])
    assert_allclose(after - before, [3, 0, 0, 0], atol=1e-5)


def test_the_held_out_figure_is_at_chance_on_shuffled_labels(several):
    texts = [f"{text} id{n}" for n, text in enumerate(several[0])]
    model = Classifier(["word[i]"], l2=0.01, estimate=True).fit(texts, random.Random(0).sample(several[1], 200))
    assert model.training_["held_out_accuracy"] < 0.4 and model.training_["held_out_micro_f1"] < 0.5


def test_the_figures_equal_scikit_learns(several):
    metrics = pytest.importorskip("sklearn.metrics")
    texts, labels = several
    model = Classifier(["word[i]"], l2=20.0).fit(texts[:100], labels[:100], dev=(texts[100:], labels[100:]))
    actual, guessed = ([[name in own for name in NAMES] for own in sets] for sets in (labels, model.predict(texts)))
    result = model.evaluate(texts, labels)
    assert 0 < result.accuracy == metrics.accuracy_score(actual, guessed) < 1
    assert result.micro_f1 == pytest.approx(metrics.f1_score(actual, guessed, average="micro"))
    assert result.macro_f1 == pytest.approx(metrics.f1_score(actual, guessed, average="macro"))
    assert model.evaluate(["soup"], [["new"]]).unseen_labels == {"new": 1}


def test_a_model_of_one_label_each_refuses_lists(topics, several):
    model = Classifier(["word[i]"], l2=1.0).fit(*topics)
    for use in model.evaluate, model.update:
        with pytest.raises(CorpusError, match="lists of labels"):
            use(*several)


def test_continuing_adds_a_label_and_keeps_the_others(several):
    old, new = (
        [*zip(*[pair for pair in zip(*several, strict=True) if ("art" in pair[1]) == has], strict=True)]
        for has in (False, True)
    )
    model = Classifier().fit(*old).update(*new)
    assert model.classes_.tolist() == NAMES and model.model_.multi_label
    assert min(scores.f1 for scores in model.evaluate(*several).per_label.values()) > 0.95
