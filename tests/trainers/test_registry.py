import numpy as np
import pytest
from numpy.testing import assert_allclose
from trainers.problems import indicators, shards_of

from maxent_nlp.errors import TrainingError
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.penalty import Penalty
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.trainers.registry import FLAT_TRAINERS, choose, default_pairs, train


def objective(scale=1.0):
    x, y = indicators(0, 3)
    return FlatObjective(shards_of(x * scale, y), WeightLayout.dense(12, 3), 1.0, map=map)


@pytest.mark.parametrize(
    ("needs", "chosen", "refused"),
    [
        ({}, "sdca", None),
        ({"real_valued": True, "negative_values": True}, "lbfgs", "gis"),
        ({"l2": 0}, "lbfgs", "sdca"),
        ({"l1": 1}, "lbfgs", "iis"),
        ({"signed": True}, "sdca", "newton"),
        ({"distributed": True}, "lbfgs", "sdca"),
    ],
)
def test_a_refusal_names_the_trainer_that_would_be_chosen(needs, chosen, refused):
    needs = {"l2": None} | needs
    assert choose(None, **needs) == chosen
    if refused:
        with pytest.raises(TrainingError, match=f"'{refused}' cannot handle .* Use '{chosen}'"):
            choose(refused, **needs)


def test_only_scaling_without_a_prior_defaults_to_observed_pairs():
    found = [(name, l2) for name in FLAT_TRAINERS for l2 in (None, 0, 1) if default_pairs(name, l2) == "observed"]
    assert found == [("iis", 0), ("gis", 0)]


@pytest.mark.parametrize(
    ("name", "scale", "options", "message"),
    [
        ("lbgfs", 1, {}, "Did you mean 'lbfgs'"),
        ("gd", 1, {"max_iter": 0}, "max_iter"),
        ("gd", 1, {"tol": -1}, "tol"),
        ("iis", -1, {}, "negative"),
        ("gis", 1e6, {}, "add up to"),
    ],
)
def test_what_cannot_work_is_refused(name, scale, options, message):
    with pytest.raises(TrainingError, match=message):
        train(objective(scale), name, **options)


@pytest.mark.parametrize("name", FLAT_TRAINERS)
def test_a_checkpoint_resumes_to_the_same_optimum(name):
    saved = []
    short = train(objective(), name, max_iter=3, on_iteration=lambda make_fit: saved.append(make_fit()))
    assert not short.converged and "limit of 3" in short.stopped
    assert [len(fit.history) for fit in saved] == [1, 2, 3]
    assert saved[-1].weights.tobytes() == short.weights.tobytes() != saved[0].weights.tobytes()
    resumed, whole = train(objective(), name, start=saved[-1]), train(objective(), name)
    assert resumed.history[0].objective < whole.history[0].objective
    assert_allclose(resumed.weights, whole.weights, atol=1e-3)


@pytest.mark.parametrize("name", ["lbfgs", "gd"])
def test_another_likelihood_trains_through_the_protocol(name):
    centre = np.array([3.0, -2.0, 0.5, 0.0])

    class Bowl:
        penalty = Penalty(WeightLayout.dense(2, 2), l2=1, l1=1)

        def loss_gradient(self, w):
            return self.penalty.apply(w, ((w - centre) ** 2).sum() / 2, w - centre)

        def preconditioner(self):
            return Preconditioner(self.penalty, np.ones(4))

    assert_allclose(train(Bowl(), name).weights, [1, -0.5, 0, 0], atol=1e-4)
