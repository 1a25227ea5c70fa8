"""Models saved in each released format, with the top probabilities that they gave then. Never regenerate them."""

import gzip
import json
from pathlib import Path

import pytest

from maxent_nlp import load

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "answers.json").read_text("utf-8"))


@pytest.mark.parametrize("name", ANSWERS)
def test_a_saved_model_gives_the_same_answers(name, tmp_path):
    (tmp_path / "model").write_bytes(gzip.decompress((HERE / name).read_bytes()))
    model = load(tmp_path / "model")
    for text, expected in ANSWERS[name].items():
        assert model.predict_proba([text])[0].max(axis=-1) == pytest.approx(expected, abs=1e-5)
