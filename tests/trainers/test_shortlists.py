"""Dual ascent on sparse columns and on shortlists of labels, against L-BFGS, which has neither shortcut."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from trainers.problems import indicators, observed_layout, shards_of

from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import compute_scores
from maxent_nlp.trainers.registry import train

N_LABELS = 300


def sparse_layout(shards, n_labels):
    layout = observed_layout(shards, n_labels)
    return replace(layout, n_sparse=layout.n_columns, n_plain_rules=1)


@pytest.mark.parametrize("n_labels", [2, 7])
def test_sparse_columns_reach_the_optimum(n_labels):
    shards = shards_of(*indicators(0, n_labels, density=0.15))
    layout = sparse_layout(shards, n_labels)
    objective = FlatObjective(shards, replace(layout, mean=np.sin(np.arange(layout.n_weights))), 0.5)
    assert_allclose(train(objective, "sdca").weights, train(objective, "lbfgs", tol=1e-9).weights, atol=1e-3)


@pytest.fixture(scope="module")
def shards():
    """Each label has two columns of its own, and shares others with its neighbours. The last column is a bias."""
    random = np.random.default_rng(0)
    y = random.permutation(np.arange(3 * N_LABELS) % N_LABELS)
    x = np.zeros((len(y), 2 * N_LABELS + 1))
    for distance in range(-3, 5):
        x[np.arange(len(y)), (2 * y + distance) % (2 * N_LABELS)] = random.random(len(y)) < (
            0.9 if distance in (0, 1) else 0.3
        )
    x[:, -1] = 1
    return shards_of(x, y, parts=3)


def shortlisted_objective(objective, weights):
    """Return the objective with each row's softmax over its true label and its 127 best rivals."""
    total = objective.penalty.l2 / 2 * weights @ weights
    for shard in objective.shards:
        for scores, target in zip(compute_scores(shard.matrix, objective.layout, weights), shard.targets, strict=True):
            total += logsumexp([scores[target], *np.sort(np.delete(scores, target))[-127:]]) - scores[target]
    return total


@pytest.mark.parametrize("is_sparse", [True, False])
def test_shortlists_minimise_the_softmax_over_the_best_rivals(shards, is_sparse):
    layout = sparse_layout(shards, N_LABELS) if is_sparse else WeightLayout.dense(2 * N_LABELS + 1, N_LABELS)
    objective = FlatObjective(shards, layout, 0.05)
    fit, whole = train(objective, "sdca", tol=0.01), train(objective, "lbfgs", tol=1e-2)
    reached = shortlisted_objective(objective, fit.weights.astype(float))
    assert fit.converged and all(len(set(row)) == 128 for row in fit.state["label"].tolist())
    assert fit.history[-1].objective == pytest.approx(reached, rel=0.005)
    assert reached < shortlisted_objective(objective, whole.weights)
    assert objective.loss_gradient(fit.weights.astype(float))[0] < 1.1 * whole.history[-1].objective


def test_a_fit_goes_on_from_the_shortlists_of_its_first_rows(shards):
    layout = sparse_layout(shards, N_LABELS)
    first = train(FlatObjective(shards[:2], layout, 0.05), "sdca", tol=0.02)
    objective = FlatObjective(shards, layout, 0.05)
    optimum = train(objective, "lbfgs", tol=1e-4).history[-1].objective
    for tol, width, slack in (0.02, 128, 0.1), (1e-3, N_LABELS, 2e-3):
        fit = train(objective, "sdca", tol=tol, start=first)
        assert fit.state.shape == (900, width)
        assert objective.loss_gradient(fit.weights.astype(float))[0] == pytest.approx(optimum, rel=slack)
