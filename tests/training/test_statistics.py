import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, rel_entr

from maxent_nlp import Templates
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.store.in_memory import MemoryStore
from maxent_nlp.store.shard import Shard
from maxent_nlp.training.featurising import FeaturisedParts
from maxent_nlp.training.options import Options
from maxent_nlp.training.problems import statistics
from maxent_nlp.training.tasks import make_task
from maxent_nlp.training.tuning import best_calibration


@pytest.mark.parametrize("dense_limit", [0, 10**6])
def test_evidence_is_the_smoothed_divergence(monkeypatch, dense_limit):
    from scipy.sparse import csr_matrix

    monkeypatch.setattr(statistics, "_MAX_DENSE_COUNTS", dense_limit)
    rng = np.random.default_rng(0)
    x, y = rng.random((60, 30)) < 0.08, rng.choice(4, 60, p=[0.5, 0.3, 0.1, 0.1]).astype(np.int32)
    shards = [Shard(Matrix.from_scipy(csr_matrix(x[n : n + 20])), y[n : n + 20], np.ones(20)) for n in (0, 20, 40)]
    rows = np.bincount(y).astype(float)
    smoothed = x.T @ np.eye(4)[y] + statistics._SMOOTHING * rows / 60
    expected = rel_entr(smoothed / smoothed.sum(axis=1, keepdims=True), rows / 60).sum(axis=1)
    counts = statistics.count_pairs(MemoryStore(), shards, 30, 4)
    np.testing.assert_allclose(statistics.evidence(counts, x.sum(axis=0), rows), expected, atol=1e-12)


def _problem(templates, data, **options):
    task = make_task(data, Templates.of(templates).file, Options(**options))
    parts = FeaturisedParts(task, [data])
    return task.problem(parts.spec, parts.shards, 0)


def _layout(templates, copies=200, **options):
    return _problem(
        templates, Dataset.of(["good film", "dull film"] * copies, ["a", "b"] * copies), **options
    ).prior.layout


@pytest.mark.parametrize("is_remote", [False, True])
def test_naive_bayes_weights_are_smoothed_log_ratios(is_remote):
    from scipy.sparse import csr_matrix

    rng, store = np.random.default_rng(0), MemoryStore()
    store.is_remote = is_remote
    x, y = rng.random((60, 30)) < 0.08, rng.choice(4, 60, p=[0.5, 0.3, 0.1, 0.1]).astype(np.int32)
    weights, rows = rng.random(60), np.bincount(y)
    shards = [Shard(Matrix.from_scipy(csr_matrix(x[n])), y[n], weights[n]) for n in np.split(np.arange(60), 3)]
    counts = (x.T * weights) @ np.eye(4)[y]
    expected = np.log((counts + 1 / 4) / (np.outer(counts.sum(axis=1), rows / 60) + 1 / 4))
    found = statistics.naive_bayes(statistics.count_pairs(store, shards, 30, 4, by_weight=True), 30, rows)
    np.testing.assert_allclose(found, expected - expected.mean(axis=1, keepdims=True), atol=1e-5)


def test_class_weights_leave_the_prior_as_it_is(topics):
    texts, labels = topics[0] * 4, topics[1] * 4
    plain, weighted = (
        _problem(NAIVE_BAYES, Dataset.of(texts, labels, weights)).prior.layout.mean
        for weights in (None, [0.1, 1, 5, 30] * 120)
    )
    assert plain.any()
    np.testing.assert_allclose(weighted, plain, atol=1e-5)


NAIVE_BAYES = {"variance": "evidence", "length_scaling": True, "naive_bayes": True, "features": ["word[i]"]}


def test_only_families_get_naive_bayes_means_and_a_rule_keeps_its_prior():
    rules = ["word[0] == 'good'", {"feature": "word[0] == 'dull' and y = b", "prior": 2}]
    layout = _layout(NAIVE_BAYES | {"features": ["word[i]", *rules]})
    dense, listed = layout.split(layout.mean)
    assert sorted(np.sign(dense[:, 0].round(6))) == [-1, 0, 0, 0, 1]  # dull; film, the rule and the bias; good
    assert listed.tolist() == [2]


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"naive_bayes": False}, {}),
        ({"length_scaling": False}, {}),
        ({}, {"l1": 0.1}),
        ({}, {"copies": 100}),
    ],
)
def test_other_priors_stay_centred_on_zero(settings, options):
    assert _layout(NAIVE_BAYES | settings, **options).mean is None


@pytest.mark.parametrize("true_factor", [0.1, 1, 5])
def test_calibration_finds_the_best_calibration(true_factor):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20_000, 3)) * 2
    targets, scores = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), logits / true_factor
    peer = minimize_scalar(lambda t: -log_softmax(scores * t, axis=1)[np.arange(20_000), targets].sum(), (0.05, 1))
    assert best_calibration(scores, targets, np.ones(20_000)) == pytest.approx(peer.x, rel=0.02)
