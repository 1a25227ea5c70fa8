import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import expit, log_softmax, wrightomega
from trainers.problems import indicators, mixed_layout, observed_layout, probabilities, shards_of, text_like

from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.kernels import Kernel
from maxent_nlp.trainers.registry import train
from maxent_nlp.trainers.sdca.passes import _solve_binary, _solve_multiclass


def test_the_binary_step_lands_near_the_root_and_nearer_the_nearer_it_starts():
    rng = np.random.default_rng(0)
    for a, z, t in zip(10 ** rng.uniform(-3, 7, 500), rng.normal(0, 10, 500), rng.normal(0, 10, 500), strict=True):
        b = z + a * expit(t)
        root = brentq(lambda s, a=a, b=b: s + a * expit(s) - b, -1e8, 1e8, maxiter=500)
        assert _solve_binary(b, a, t, expit(t)) == pytest.approx(expit(root), rel=0.05)
        for near in root - 0.1, root + 0.1:
            assert _solve_binary(b, a, near, expit(near)) == pytest.approx(expit(root), rel=0.01)


def test_the_multiclass_step_gains_nearly_all_that_an_exact_one_does():
    rng = np.random.default_rng(0)
    for trial in range(300):
        n = rng.choice([3, 10, 77])
        a, z = 10 ** rng.uniform(-2, 4) * rng.uniform(1, 3, n), log_softmax(rng.normal(0, 5, n))
        t = log_softmax(rng.normal(0, 5, n)) if trial % 2 else np.r_[0, np.full(n - 1, -1e3)]
        old, q = np.exp(t), np.exp(t)
        b = z + a * old + np.log(a)
        exact = wrightomega(b - brentq(lambda tau, a=a, b=b: (wrightomega(b - tau) / a).sum() - 1, -1e5, 1e5)) / a
        _solve_multiclass(z.copy(), a, t, q)
        before, reached, best = (
            p @ (z - np.log(p + 1e-300)) - a @ (p - old) ** 2 / 2 for p in (old, q / q.sum(), exact)
        )
        assert reached - before >= 0.95 * (best - before) - 1e-9


@pytest.mark.parametrize("n_labels", [2, 3])
def test_interpreted_and_compiled_fits_have_the_same_bits(n_labels, monkeypatch):
    x, y = indicators(0, n_labels)
    shards = [
        replace(shard, matrix=replace(shard.matrix, values=shard.matrix.values.astype("f4")))
        for shard in shards_of(x * np.random.default_rng(0).random(x.shape), y)
    ]
    objective, results = FlatObjective(shards, mixed_layout(0, n_labels, signed=True), 0.3), []
    for route in Kernel.interpreted, Kernel.compiled:
        monkeypatch.setattr(Kernel, "__call__", route)
        fit = train(objective, "sdca")
        results.append(fit.weights.tobytes() + fit.state.tobytes())
    assert results[0] == results[1]


@pytest.mark.parametrize(("n_labels", "n_rows"), [(2, 5000), (12, 1000)])
def test_weakly_penalised_rules_cost_few_passes_and_the_gap_bounds_the_error(n_labels, n_rows):
    x, y, layout = text_like(0, n_labels, n_rows)
    objective = FlatObjective(shards_of(x, y), layout, 0.2)
    fit = train(objective, "sdca")
    assert fit.converged and len(fit.history) <= 10 and fit.weights.dtype == fit.state.dtype == np.float32
    reached = objective.loss_gradient(fit.weights.astype(float))[0]
    best = train(objective, "newton", start=fit, tol=1e-2).history[-1].objective
    assert reached == pytest.approx(fit.history[-1].objective, rel=1e-5)
    assert 0 < (reached - best) / reached <= fit.history[-1].value < 1e-3


@pytest.mark.parametrize("n_labels", [2, 3])
def test_a_warm_start_follows_new_weights_values_and_prior(n_labels):
    x, y = indicators(0, n_labels)
    layout = mixed_layout(0, n_labels)
    first = train(FlatObjective(shards_of(x, y, np.arange(60) % 2.0), layout, 2.0), "sdca", tol=0.01, certify=False)
    kept = first.state.copy()
    objective = FlatObjective(shards_of(x * 0.7, y), mixed_layout(1, n_labels), 0.5)
    warm, cold = train(objective, "sdca", start=first), train(objective, "lbfgs")
    assert "estimated" in first.stopped and (first.state == kept).all()
    assert_allclose(probabilities(x, layout, warm), probabilities(x, layout, cold), atol=1e-4)


def test_a_thousand_labels_with_observed_pairs():
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 1000
    x = np.c_[np.eye(1000)[y], rng.random((2000, 50)) < 0.05]
    shards = shards_of(x, y)
    layout = observed_layout(shards, 1000)
    fit = train(FlatObjective(shards, layout, 0.1), "sdca")
    assert fit.converged and len(fit.history) <= 10 and fit.state.dtype == np.float32
    assert (probabilities(x, layout, fit).argmax(axis=1) == y).all()


@pytest.mark.parametrize("n_labels", [2, 3])
def test_lbfgs_takes_over_when_dual_ascent_crawls(n_labels):
    x, y = indicators(0, n_labels)
    x[:, 0] += 1e6
    layout = WeightLayout.dense(12, n_labels)
    objective = FlatObjective(shards_of(x, y), layout, 1.0)
    fit = train(objective, "sdca")
    assert fit.converged and "took over" in fit.stopped
    assert_allclose(probabilities(x, layout, fit), probabilities(x, layout, train(objective, "newton")), atol=1e-4)


def test_a_small_fit_imports_neither_scipy_nor_numba():
    script = """
import sys, numpy as np
from maxent_nlp.objective.flat import FlatObjective, Matrix, Shard, WeightLayout
from maxent_nlp.trainers.registry import train
two = np.arange(2, dtype=np.int32)
shard = Shard(Matrix(np.arange(3), two, np.ones(2), 2), two, np.ones(2))
assert train(FlatObjective([shard], WeightLayout.dense(2, 2), 1.0), "sdca").converged
assert not {"scipy", "numba"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
