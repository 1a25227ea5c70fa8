import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, rel_entr

from maxent_nlp.objective.shard import Shard
from maxent_nlp.selection import statistics
from maxent_nlp.selection.calibration import best_factor
from maxent_nlp.selection.splits import fingerprints, folds, hold_out
from maxent_nlp.selection.stores import InMemory
from maxent_nlp.sparse import Matrix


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


@pytest.mark.parametrize("true_factor", [0.1, 1, 5])
def test_calibration_finds_the_best_factor(true_factor):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20_000, 3)) * 2
    targets, scores = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), logits / true_factor
    peer = minimize_scalar(lambda t: -log_softmax(scores * t, axis=1)[np.arange(20_000), targets].sum(), (0.05, 1))
    assert best_factor(scores, targets, np.ones(20_000)) == pytest.approx(peer.x, rel=0.02)
