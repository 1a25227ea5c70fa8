import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, rel_entr

from maxent_nlp import Templates
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.store.in_memory import InMemory
from maxent_nlp.store.shard import Shard
from maxent_nlp.training import statistics
from maxent_nlp.training.calibration import best_factor
from maxent_nlp.training.options import Options
from maxent_nlp.training.preparing import Labelled, prepare
from maxent_nlp.training.problem import Problem
from maxent_nlp.training.splits import fingerprints, folds, hold_out


def test_splits_are_stratified_and_keep_duplicates_together():
    texts = [f"text {n}" for n in range(1100)]
    targets = np.array([0] * 1000 + [1] * 100)
    prints = fingerprints(texts + [text.upper() + "." for text in texts])
    held, fold = hold_out(prints, np.tile(targets, 2)), folds(prints, np.tile(targets, 2), 4)
    assert (held[:1100] == held[1100:]).all() and (fold[:1100] == fold[1100:]).all()
    assert np.bincount(targets[held[:1100]]).tolist() == [200, 20]
    assert np.bincount(fold[1000:1100]).tolist() == [25] * 4


@pytest.mark.parametrize("dense_limit", [0, 10**6])
def test_evidence_is_the_smoothed_divergence(monkeypatch, dense_limit):
    from scipy.sparse import csr_matrix

    monkeypatch.setattr(statistics, "_MOST_DENSE_COUNTS", dense_limit)
    rng = np.random.default_rng(0)
    x, y = rng.random((60, 30)) < 0.08, rng.choice(4, 60, p=[0.5, 0.3, 0.1, 0.1]).astype(np.int32)
    shards = [Shard(Matrix.from_scipy(csr_matrix(x[n : n + 20])), y[n : n + 20], np.ones(20)) for n in (0, 20, 40)]
    rows = np.bincount(y).astype(float)
    smoothed = x.T @ np.eye(4)[y] + statistics._SMOOTHING * rows / 60
    expected = rel_entr(smoothed / smoothed.sum(axis=1, keepdims=True), rows / 60).sum(axis=1)
    counts = statistics.pair_counts(InMemory(), shards, 30, 4)
    np.testing.assert_allclose(statistics.evidence(counts, x.sum(axis=0), rows), expected, atol=1e-12)


@pytest.mark.parametrize("is_remote", [False, True])
@pytest.mark.parametrize("class_weights", [[1.0, 1, 1, 1], [0.1, 1, 5, 30]])
def test_naive_bayes_weights_are_smoothed_log_ratios_whatever_the_class_weights(is_remote, class_weights):
    from scipy.sparse import csr_matrix

    rng, store = np.random.default_rng(0), InMemory()
    store.is_remote = is_remote
    x, y = rng.random((60, 30)) < 0.08, rng.choice(4, 60, p=[0.5, 0.3, 0.1, 0.1]).astype(np.int32)
    own, rows = rng.random(60), np.bincount(y)
    weights = own * np.array(class_weights)[y]
    shards = [Shard(Matrix.from_scipy(csr_matrix(x[n])), y[n], weights[n]) for n in np.split(np.arange(60), 3)]
    counts = (x.T * own) @ np.eye(4)[y] * rows / np.bincount(y, own)
    expected = np.log((counts + 1 / 4) / (np.outer(counts.sum(axis=1), rows / 60) + 1 / 4))
    found = statistics.naive_bayes(store, shards, 30, statistics.totals(store, shards, 4, False))
    np.testing.assert_allclose(found, expected - expected.mean(axis=1, keepdims=True), atol=1e-5)


def _layout(templates, copies=200, **options):
    data = Labelled(["good film", "dull film"] * copies, np.array([0, 1] * copies, np.int32), np.ones(2 * copies))
    prepared = prepare(Templates.of(templates).file, data, ["a", "b"], Options(**options))
    return Problem(prepared.spec, prepared.shards, prepared.store, Options(**options)).layout


LEANING = {"variance": "evidence", "length_scaling": True, "naive_bayes": True, "features": ["word[i]"]}


def test_only_families_lean_and_a_rule_keeps_its_prior():
    rules = ["word[0] == 'good'", {"feature": "word[0] == 'dull' and y = b", "prior": 2}]
    layout = _layout(LEANING | {"features": ["word[i]", *rules]})
    dense, listed = layout.split(layout.mean)
    assert sorted(np.sign(dense[:, 0].round(6))) == [-1, 0, 0, 0, 1]  # dull; film, the rule and the bias; good
    assert listed.tolist() == [2]


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"naive_bayes": False}, {}),
        ({"length_scaling": False}, {}),
        ({}, {"l1": 0.1}),
        ({}, {"pairs": "observed"}),
        ({}, {"copies": 100}),
    ],
)
def test_other_priors_stay_centred_on_zero(settings, options):
    assert _layout(LEANING | settings, **options).mean is None


@pytest.mark.parametrize("true_factor", [0.1, 1, 5])
def test_calibration_finds_the_best_factor(true_factor):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20_000, 3)) * 2
    targets, scores = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), logits / true_factor
    peer = minimize_scalar(lambda t: -log_softmax(scores * t, axis=1)[np.arange(20_000), targets].sum(), (0.05, 1))
    assert best_factor(scores, targets, np.ones(20_000)) == pytest.approx(peer.x, rel=0.02)
