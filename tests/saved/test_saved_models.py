"""Models saved in each released format, with the answers that they gave then. Never regenerate them."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from maxent_nlp import load

pytestmark = pytest.mark.usefixtures("both_routes")

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "answers.json").read_text("utf-8"))


@pytest.mark.parametrize("name", ANSWERS)
def test_a_saved_model_gives_the_same_answers(name, tmp_path):
    tolerance = 1e-5
    if "encoder" in name:
        pytest.importorskip("sentence_transformers", reason="the extra 'pretrained' is not installed")
        tolerance = 0.02  # some processors run the encoder in bfloat16
    (tmp_path / "model").write_bytes(gzip.decompress((HERE / name).read_bytes()))
    model = load(tmp_path / "model")
    assert model.classes_.tolist() == ANSWERS[name]["classes"]
    for text, expected in ANSWERS[name]["texts"].items():
        assert model.predict([text])[0] == expected["predicted"]
        assert model.predict_proba([text])[0] == pytest.approx(np.array(expected["probabilities"]), abs=tolerance)


def test_a_pickled_estimator_predicts_and_can_be_fitted_again():
    """Its `Templates` parameter is pickled by the names of the trees' classes and fields."""
    classifier = pickle.loads(gzip.decompress((HERE / "pickle-0.3.0.gz").read_bytes()))
    assert classifier.predict_proba("not good") == pytest.approx([0.940292, 0.059708], abs=1e-5)
    classifier.fit(["not very good", "good"], ["bad", "fine"])
    assert classifier.predict_proba("not good") == pytest.approx([0.940292, 0.059708], abs=1e-3)
