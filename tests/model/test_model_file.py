import copy
import random

import numpy as np
import pytest

from maxent_nlp import Classifier, MaxentError, ModelError, load
from maxent_nlp.runtime import container

TEMPLATES = {
    "length_scaling": True,
    "lexicons": {"meals": ["soup", "hot dog"]},
    "features": [
        "ngrams(word, 1, 2)",
        "word[i], suffix(word[i+1], 2)",
        "word[i] in meals and word[i-1] != 'no' and y == 'food'",
        "len(words) > 3",
    ],
}
ROUNDS = 250
ODD = [None, True, -1, 0, 1, 7, 2**40, -(2**70), 0.5, float("nan"), "", "word", "\ud800", [], {}, [[]], ["x"]]


@pytest.fixture(scope="module")
def model(topics):
    return Classifier(TEMPLATES, l2=1.0).fit(topics[0][:12], topics[1][:12])


def test_the_same_input_gives_the_same_bytes(model, topics):
    again = Classifier(TEMPLATES, l2=1.0).fit(topics[0][:12], topics[1][:12])
    assert container.pack(again.model_.to_data()) == container.pack(model.model_.to_data())


def test_any_cut_or_changed_byte_is_refused_by_name(model, tmp_path):
    whole, rng = container.pack(model.model_.to_data()), random.Random(0)
    for at in [*range(60), *rng.sample(range(len(whole)), 40)]:
        for content in whole[:at], whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :]:
            (tmp_path / "m.maxent").write_bytes(content)
            with pytest.raises(ModelError, match=r"m\.maxent"):
                load(tmp_path / "m.maxent")


def places(data):
    for key in list(data if isinstance(data, dict) else range(len(data)))[:14]:
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


def mutated(value, rng):
    if not isinstance(value, np.ndarray) or not len(value) or rng.random() < 0.2:
        return rng.choice([*ODD, np.zeros(3), np.zeros((2, 2), np.int32)])
    changed = value.copy()
    changed[rng.randrange(len(value))] = np.array(rng.choice([-1, 0, 1, 10**6, len(value)])).astype(value.dtype)
    return rng.choice([changed, changed, value[1:], value[::-1], value.astype(np.float64)])


@pytest.mark.parametrize("compressed", [False, True])
def test_nonsense_under_a_valid_checksum_raises_only_the_products_errors(model, compressed, tmp_path):
    path, rng, refused = tmp_path / "m", random.Random(compressed), 0
    (model.compress() if compressed else model).save(path)
    original = container.read(path)
    original["spec"]["templates"]["lexicons"] = {"meals": "soup\nhot dog", "negators": "no"}
    for _ in range(ROUNDS):
        data = copy.deepcopy(original)
        holder, key = rng.choice(list(places(data)))
        holder[key] = mutated(holder[key], rng)
        path.write_bytes(container.pack(data))
        try:
            loaded = load(path)
            assert np.isfinite(loaded.predict_proba(["no soup goal w1 w2", "hot dog", ""])).all()
        except MaxentError:
            refused += 1
    assert 0 < refused < ROUNDS
