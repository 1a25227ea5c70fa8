"""Weights for blocks of dense features: a maxent model for each block, and shares that weigh the blocks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.objective.dense import VectorObjective
from maxent_nlp.objective.scores import log_softmax
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.trainers.registry import train
from maxent_nlp.training.splits import quantiles

_L2, _STEP, _MOST_STEPS = 1.0, 4.0, 3  # for vectors of mean squared length 1
_ITERATIONS, _TOLERANCE = 25, 0.05
_ROWS_FOR_STATISTICS = 20_000
_FEW_ROWS, _FOLDS = 600, 8  # so few are cross-validated, since a held-out part would say little
_USUAL_SPREAD, _SHARE_PRECISION = (
    2.0,
    3.0,
)  # of the blocks' scores together; and of the prior on each one's part of that


class Block:
    """Vectors centred, scaled and turned to their principal components, with a last column for the bias."""

    def __init__(self, vectors: Floats, n_training: int) -> None:
        """Only the first `n_training` rows are measured."""
        sample = vectors[: min(n_training, _ROWS_FOR_STATISTICS)].astype(np.float32)
        self._mean, variances = sample.mean(axis=0), sample.var(axis=0)
        scales = 1 / np.sqrt((variances + variances.mean() + 1e-12) * len(variances) / 2)
        sample = (sample - self._mean) * scales
        self._turn = scales[:, None] * np.linalg.eigh(sample.T @ sample)[1]
        self.rows = np.ones((len(vectors), len(scales) + 1), np.float32)
        for start in range(0, len(vectors), _ROWS_FOR_STATISTICS):
            part = slice(start, start + _ROWS_FOR_STATISTICS)
            self.rows[part, :-1] = (vectors[part] - self._mean) @ self._turn

    def for_vectors(self, weights: Floats) -> Floats:
        """Weights for `rows`, as weights for the vectors as they came."""
        own = self._turn @ weights[:-1]
        return np.vstack([own, weights[-1] - self._mean @ own]).astype(np.float32)


class BlockFit(NamedTuple):
    weights: Floats  # for the vectors as they came, with the bias last
    held_out: Floats  # scores of the held-out rows, by a fit that never saw them
    unseen: Floats  # the same, or with few rows the out-of-fold scores of the training rows too


def fit_blocks(
    blocks: Sequence[Block], targets: Floats, n_training: int, n_final: int
) -> tuple[list[BlockFit], Floats]:
    """`targets` is (n_rows, n_labels), times the rows' weights. Returns each block's fit, and its share.

    The rows past `n_training` are held out. The final fit is on the first `n_final`.
    """
    targets = targets.astype(np.float32)
    fits = [_fit_block(block, targets, n_training, n_final) for block in blocks]
    truth = targets[len(targets) - len(fits[0].unseen) :]
    if len(truth) > len(targets) - n_training:  # a label's only example cannot be predicted from the others
        truth = truth * (np.count_nonzero(targets[:n_training], axis=0) > 1)
    spreads = np.array([max(_spread(fit.unseen), 1e-3) for fit in fits])
    usual = np.full(len(fits), _USUAL_SPREAD / len(fits))
    shares = best_shares([fit.unseen / spread for fit, spread in zip(fits, spreads, strict=True)], truth, usual)
    return fits, shares / spreads


def best_shares(scores: Sequence[Floats], targets: Floats, usual: Floats) -> Floats:
    """The factors, 0 or more, on these scores whose sum has the least log loss, under a Gaussian prior at `usual`."""
    from scipy.optimize import minimize

    stacked, weights = np.array(scores), targets.sum(axis=1, keepdims=True)

    def loss(shares: Floats) -> tuple[float, Floats]:
        log_p, pull = log_softmax(np.tensordot(shares, stacked, 1)), _SHARE_PRECISION * (shares - usual)
        gradient = np.tensordot(stacked, np.exp(log_p) * weights - targets, 2)
        return float(pull @ (shares - usual) / 2 - (targets * log_p).sum()), gradient + pull

    return np.asarray(minimize(loss, usual, jac=True, bounds=[(0, None)] * len(usual), tol=1e-6).x)


def solve(rows: Floats, targets: Floats, l2: float = _L2, start: Floats | None = None) -> Floats:
    first = None if start is None else Fit(start.ravel())
    fit = train(VectorObjective(rows, targets, l2), "lbfgs", max_iter=_ITERATIONS, tol=_TOLERANCE, start=first)
    return fit.weights.reshape(rows.shape[1], -1).astype(np.float32)


def _fit_block(block: Block, targets: Floats, n_training: int, n_final: int) -> BlockFit:
    rows, held, truth = block.rows[:n_training], block.rows[n_training:], targets[n_training:]
    l2, weights = _L2, solve(rows, targets[:n_training])
    unseen = (held @ weights).astype(float)
    if n_training <= _FEW_ROWS:
        unseen = np.vstack([_out_of_fold(rows, targets[:n_training]), unseen])
    for _ in range(_MOST_STEPS if n_training > _FEW_ROWS and len(held) else 0):
        weaker = solve(rows, targets[:n_training], l2 / _STEP, weights)
        if _calibrated_loss(held @ weaker, truth) >= _calibrated_loss(unseen, truth):
            break
        l2, weights, unseen = l2 / _STEP, weaker, (held @ weaker).astype(float)
    final = weights if n_final == n_training else solve(block.rows[:n_final], targets[:n_final], l2, weights)
    return BlockFit(block.for_vectors(final), unseen[len(unseen) - len(held) :], unseen)


def _out_of_fold(rows: Floats, targets: Floats) -> Floats:
    folds = (quantiles(np.arange(len(rows)), targets.argmax(axis=1)) * _FOLDS).astype(int)
    scores = np.zeros(targets.shape)
    for fold in np.unique(folds):
        others = folds != fold
        scores[~others] = rows[~others] @ solve(
            rows[others] if others.any() else rows, targets[others] if others.any() else targets
        )
    return scores


def _calibrated_loss(scores: Floats, targets: Floats) -> float:
    return float(-(targets * log_softmax(scores * best_shares([scores], targets, np.ones(1)))).sum())


def _spread(scores: Floats) -> float:
    return float(np.sqrt(scores.var(axis=1).mean())) if len(scores) else 1.0
