import itertools

import numpy as np
import pytest
from sklearn.feature_extraction import DictVectorizer
from trainers.problems import observed_layout, probabilities, shards_of

from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.trainers.registry import train

pytestmark = pytest.mark.usefixtures("both_routes")


def read(path):
    return [line.split() for line in path.read_text().splitlines()]


def fitted(rows, labels, trainer, l2, observed=False, **options):
    """The fit, and a function from rows of features to {label: probability} for each."""
    encoder = DictVectorizer()
    x = encoder.fit_transform([dict.fromkeys(row, 1) for row in rows])
    names, y = np.unique(labels, return_inverse=True)
    shards, sizes = shards_of(x, y), (x.shape[1], len(names))
    layout = observed_layout(shards, len(names)) if observed else WeightLayout.dense(*sizes)
    fit = train(FlatObjective(shards, layout, l2), trainer, **options)

    def predict(rows):
        p = probabilities(encoder.transform([dict.fromkeys(row, 1) for row in rows]), layout, fit)
        return [dict(zip(names, row, strict=True)) for row in p]

    return fit, predict


def correct(predictions, labels):
    return sum(max(p, key=p.get) == label for p, label in zip(predictions, labels, strict=True))


@pytest.mark.parametrize("trainer", ["gis", "iis"])  # every row has four features, but not for every label
def test_play_tennis(corpora, trainer):
    rows = read(corpora / "play_tennis.tsv")
    fit, predict = fitted([row[1:] for row in rows], [row[0] for row in rows], trainer, 0, observed=True, tol=0.01)
    assert len(fit.weights) == 19 and fit.converged
    assert correct(predict([row[1:] for row in rows]), [row[0] for row in rows]) == 14
    if trainer == "gis":
        days = ["sunny hot high FALSE", "overcast hot high FALSE", "sunny cool high TRUE"]
        first, second, third = predict([day.split() for day in days])
        assert len(fit.history) == 281
        assert first["no"] == pytest.approx(0.995837, abs=5e-7)
        assert second["yes"] == pytest.approx(0.994368, abs=5e-7)
        assert third["yes"] == pytest.approx(1.446e-7, abs=5e-11)


def test_zoo(data):
    rows, test = read(data / "reference/zoo/train.txt"), read(data / "reference/zoo/test.txt")
    fit, predict = fitted([row[1:] for row in rows], [row[0] for row in rows], "iis", 1)
    assert fit.converged
    assert correct(predict([row[1:] for row in test]), [row[0] for row in test]) == 17


@pytest.mark.parametrize(("longest", "l2", "least", "most"), [(1, 2, 3312, 3318), (4, 0.5, 0.834 * 4039, 4039)])
def test_prepositional_attachment(data, longest, l2, least, most):
    slots = [s for n in range(1, longest + 1) for s in itertools.combinations(range(1, 5), n)]

    def load(name):
        rows = read(data / "reference/ppa" / name)
        return [[" ".join(f"{i}={row[i]}" for i in s) for s in slots] for row in rows], [row[5] for row in rows]

    fit, predict = fitted(*load("training"), "sdca", l2)
    rows, labels = load("devset")
    assert fit.converged and least <= correct(predict(rows), labels) <= most
