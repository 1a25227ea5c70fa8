from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from trainers.problems import feature_tensor, indicators, mixed_layout, probabilities, reference_loss, shards_of

from maxent_nlp.objective.constraints import measure_constraints
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.trainers.registry import FLAT_TRAINERS, TRAINERS, Need, choose, train

BATCH = [name for name in FLAT_TRAINERS if name != "sdca"]


def solve(x, y, layout, name, l2, l1=0.0, weights=None, **options):
    fit = train(FlatObjective(shards_of(x, y, weights), layout, l2, l1, map=map), name, **options)
    assert np.isfinite(fit.weights).all()
    return fit


@pytest.mark.parametrize("n_labels", [2, 4])
@pytest.mark.parametrize("name", FLAT_TRAINERS)
def test_every_trainer_reaches_scikit_learns_optimum(name, n_labels):
    x, y = indicators(0, n_labels)
    layout, c = WeightLayout.dense(12, n_labels), np.arange(len(y)) % 3.0
    peer = LogisticRegression(C=(2 if n_labels == 2 else 1) / 0.5, fit_intercept=False, tol=1e-10, max_iter=1000)
    fit = solve(x, y, layout, name, 0.5, weights=c)
    assert fit.converged and "took over" not in fit.stopped
    assert_allclose(probabilities(x, layout, fit), peer.fit(x, y, c).predict_proba(x), atol=5e-5)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("n_labels", [2, 3])
def test_priors_shared_weights_and_signs_match_a_bounded_solver(n_labels, signed):
    x, y = indicators(1, n_labels)
    x *= np.random.default_rng(0).uniform(0.5, 1.5, x.shape)  # so that IIS must interpolate between levels
    layout = mixed_layout(1, n_labels, signed=signed)
    f, signs = feature_tensor(x, layout), np.r_[np.zeros(layout.first_listed), layout.listed_signs]
    bounds = [
        (mean, mean) if variance == 0 else (0 if sign > 0 else None, 0 if sign < 0 else None)
        for mean, variance, sign in zip(layout.mean, layout.variances(), signs, strict=True)
    ]
    best = minimize(
        lambda w: reference_loss(f, y, np.ones(len(y)), layout, 1, w), layout.mean, bounds=bounds, tol=1e-14
    ).x
    assert (best[signs != 0] == 0).any() == signed
    for name in [name for name in FLAT_TRAINERS if not (signed and Need.SIGNS in TRAINERS[name].cannot)]:
        fit = solve(x, y, layout, name, 1)
        assert fit.converged and "took over" not in fit.stopped and (fit.weights * signs >= 0).all(), name
        assert_allclose(probabilities(x, layout, fit), softmax(f @ best, axis=1), atol=1e-4, err_msg=name)


@pytest.mark.parametrize("l2", [0, 1])
@pytest.mark.parametrize("name", ["lbfgs", "gd"])
def test_l1_and_elastic_net_match_scikit_learn(name, l2):
    x, y = indicators(2, 3)
    layout = WeightLayout.dense(12, 3)
    peer = LogisticRegression(
        C=1 / (1 + l2), l1_ratio=1 / (1 + l2), solver="saga", fit_intercept=False, tol=1e-10, max_iter=10**5
    ).fit(x, y)
    fit = solve(x, y, layout, name, l2, l1=1)
    assert_allclose(probabilities(x, layout, fit), peer.predict_proba(x), atol=1e-4)
    assert ((fit.weights == 0) == (peer.coef_.T.ravel() == 0)).all() and (fit.weights == 0).any()


@pytest.mark.parametrize("name", BATCH)
def test_without_a_prior_expectations_match_and_entropy_equals_likelihood(name):
    x, y = indicators(3, 3, n_rows=150, n_columns=5)
    objective = FlatObjective(shards_of(x, y), WeightLayout.dense(5, 3), 0, map=map)
    fit = train(objective, name)
    found = measure_constraints(objective, fit.weights)
    assert fit.converged
    assert_allclose(found.model, found.empirical, atol=1e-6)
    assert found.conditional_entropy == pytest.approx(-found.log_likelihood, abs=1e-6)


@pytest.mark.parametrize("name", ["gis", "iis"])
def test_textbook_scaling_never_lowers_the_likelihood(name):
    x, y = indicators(4, 3)
    x *= np.random.default_rng(0).uniform(0.1, 3, x.shape)
    losses = [record.objective for record in solve(x, y, WeightLayout.dense(12, 3), name, 0, max_iter=30).history]
    assert len(losses) == 30 and (np.diff(losses) < 0).all()


@pytest.mark.parametrize("n_labels", [2, 3])
@pytest.mark.parametrize("name", FLAT_TRAINERS)
def test_separable_data_with_a_row_of_5000_features_stays_finite(name, n_labels):
    x = np.zeros((6, 5006))
    x[:, :6], x[0, 6:] = np.eye(6), 1
    y, layout = np.arange(6) % n_labels, WeightLayout.dense(5006, n_labels)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        fit = solve(x, y, layout, name, 1e-6 if name == "sdca" else 0, max_iter=40)
    assert (probabilities(x, layout, fit).argmax(axis=1) == y).all()


@pytest.mark.parametrize("l2", [0, 1e-12, 1])
@pytest.mark.parametrize("name", [None, "newton", "gd"])
def test_a_column_near_a_million_reaches_the_optimum(name, l2):
    rng = np.random.default_rng(0)
    centred = np.c_[rng.normal(size=200), np.ones(200), rng.random((200, 3)) < 0.4]
    y = (2 * centred[:, 0] + centred[:, 2] + rng.logistic(size=200) > 0).astype(int)
    x = centred + np.array([1e6, 0, 0, 0, 0])
    # The same problem in well-scaled coordinates v, for the difference w = back @ v of the labels' weights.
    back = np.eye(5)
    back[1, 0] = -1e6
    back = back @ np.linalg.inv(np.linalg.qr(np.vstack([centred, l2**0.5 * back]), "r"))
    design, sides = x @ back, 2 * y - 1
    best = minimize(
        lambda v: np.logaddexp(0, -sides * (design @ v)).sum() + l2 / 4 * ((back @ v) ** 2).sum(), np.zeros(5), tol=1e-9
    )
    layout = WeightLayout.dense(5, 2)
    fit = solve(x, y, layout, choose(name, l2=l2, real_valued=True), l2)
    assert fit.converged
    assert_allclose(probabilities(x, layout, fit)[:, 1], 1 / (1 + np.exp(-design @ best.x)), atol=1e-4)


@pytest.mark.parametrize("name", FLAT_TRAINERS)
def test_with_no_rows_or_no_columns_the_prior_is_the_answer(name):
    x, y = indicators(0, 3)
    layout = replace(WeightLayout.dense(12, 3), mean=np.arange(36) / 10)
    assert_allclose(solve(x, y, layout, name, 1, weights=np.zeros(len(y))).weights, layout.mean, atol=1e-9)
    assert solve(x[:, :0], y, WeightLayout.dense(0, 3), name, 1).converged


@pytest.mark.parametrize(("sign", "l1"), [(1, 0), (-1, 0), (0, 1e-4)])
def test_signs_and_l1_on_columns_near_a_million(sign, l1):
    """The label follows the difference of two such columns, each tied to label 1 beside a bias."""
    rng = np.random.default_rng(0)
    centred = np.c_[np.ones(300), rng.normal(size=(300, 2))]
    y = (centred[:, 1] - centred[:, 2] + rng.logistic(size=300) > 0).astype(int)
    x = centred + np.array([0, 1e6, 1e6])
    layout = replace(WeightLayout.listed(np.arange(4), np.ones(3, np.int32), 2), listed_signs=np.int8([0, sign, 0]))
    # The wrong sign holds its column at 0; L1 does the same to the bias, which leaves only the columns' difference.
    basis = centred[:, [0, 2]] if sign < 0 else centred if sign else np.c_[x[:, 1] / 1e6, x[:, 1] - x[:, 2]]
    peer = LogisticRegression(C=1e12, fit_intercept=False, tol=1e-10).fit(basis, y)
    fit = solve(x, y, layout, "lbfgs", 0, l1)
    assert fit.converged
    assert_allclose(probabilities(x, layout, fit), peer.predict_proba(basis), atol=1e-4)
