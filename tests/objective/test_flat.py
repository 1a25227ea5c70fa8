import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from trainers.problems import feature_tensor, indicators, matrix_of, mixed_layout, reference_loss, shards_of

from maxent_nlp.objective.constraints import measure_constraints
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.scores import compute_scores, gather, softmax, sparse_arrays

pytestmark = pytest.mark.usefixtures("both_routes")


@pytest.fixture(params=[2, 4])
def case(request):
    rng = np.random.default_rng(request.param)
    x, y = indicators(0, request.param)
    layout = mixed_layout(0, request.param)
    return x * rng.normal(size=x.shape), y, rng.integers(0, 3, len(y)) / 2, layout, rng.normal(size=layout.n_weights)


def test_scores_equal_the_dense_product(case):
    x, _, _, layout, w = case
    assert_allclose(compute_scores(matrix_of(x), layout, w), feature_tensor(x, layout) @ w, atol=1e-12)


def test_float32_scores_have_the_same_bits_interpreted_and_compiled(case):
    x, y, _, layout, w = case
    matrix = matrix_of(x)
    arguments = (
        *sparse_arrays(replace(matrix, values=matrix.values.astype("f4")), layout),
        *layout.split(w.astype("f4")),
    )
    one, other = np.zeros((2, len(y), layout.n_labels))
    gather.interpreted(*arguments, one)
    gather.compiled(*arguments, other)
    assert one.any() and one.tobytes() == other.tobytes()


def test_softmax_survives_huge_scores():
    assert_allclose(softmax(np.array([[1e4, 1e4, -1e4]])), [[0.5, 0.5, 0]])


@pytest.mark.parametrize("parts", [1, 40])  # small shards hand back factors rather than a vector
def test_loss_gradient_and_hessian_match_finite_differences(case, parts):
    x, y, c, layout, w = case
    objective, f = FlatObjective(shards_of(x, y, c, parts), layout, 0.7, map=map), feature_tensor(x, layout)
    loss, gradient = objective.loss_gradient(w)
    assert_allclose(loss, reference_loss(f, y, c, layout, 0.7, w))
    free = layout.variances() > 0
    rises = [
        reference_loss(f, y, c, layout, 0.7, w + h) - reference_loss(f, y, c, layout, 0.7, w - h)
        for h in np.eye(len(w)) * 1e-5
    ]
    assert_allclose(gradient, np.array(rises) / 2e-5 * free, atol=1e-6)
    v = np.cos(w)
    change = objective.loss_gradient(w + 1e-5 * v)[1] - objective.loss_gradient(w - 1e-5 * v)[1]
    assert_allclose(objective.hessian_product(w, v) * free, change / 2e-5, atol=1e-6)


def test_data_is_reached_only_through_a_map_that_pickles(case):
    x, y, c, layout, w = case
    shards = shards_of(x, y, c)

    def remote(function, handles):
        return [pickle.loads(pickle.dumps(function))(shards[handle]) for handle in handles]

    far, near = FlatObjective([0, 1], layout, 1.0, map=remote), FlatObjective(shards, layout, 1.0)
    assert far.loss_gradient(w)[1].tobytes() == near.loss_gradient(w)[1].tobytes()
    assert far.preconditioner()(w).tobytes() == near.preconditioner()(w).tobytes()
    assert measure_constraints(far, w).conditional_entropy == measure_constraints(near, w).conditional_entropy


def test_constraints_follow_their_definitions(case):
    x, y, c, layout, w = case
    f, share, rows = feature_tensor(x, layout), c / c.sum(), np.arange(len(y))
    p = special.softmax(f @ w, axis=1)
    found = measure_constraints(FlatObjective(shards_of(x, y, c), layout, 1.0), w)
    assert_allclose(found.empirical, share @ f[rows, y], atol=1e-12)
    assert_allclose(found.model, np.einsum("i,ik,ikm->m", share, p, f), atol=1e-12)
    assert_allclose(found.conditional_entropy, share @ special.entr(p).sum(axis=1))
    assert_allclose(found.log_likelihood, share @ np.log(p[rows, y]))
