"""Fitting an encoder's head: a dense model for each `embedding(…)` template, and the shares that weigh them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.objective.scores import log_softmax
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.training.problems.dense import DenseProblem, PrincipalComponents
from maxent_nlp.training.splits import stratified_quantiles
from maxent_nlp.training.tuning import tune

_FEW_ROWS = 600  # so few are cross-validated, since their validation part would say little
_FOLDS = 8
_USUAL_SPREAD = 2.0  # of all the embeddings' scores together
_MIN_SPREAD = 1e-3
_SHARE_PRECISION = 3.0  # of the Gaussian prior on each share


class HeadFit(NamedTuple):
    """The weights of each embedding, and how they are to be added up."""

    weights: list[Floats]  # for the vectors as they came, with the bias last
    shares: Floats
    validation_scores: Floats  # the weighted sum, by fits that never saw the validation rows

    def scaled_weights(self, factor: float) -> list[Floats]:
        """Return each embedding's weights times its share and this factor."""
        return [weights * np.float32(factor * share) for weights, share in zip(self.weights, self.shares, strict=True)]


class _EmbeddingFit(NamedTuple):
    weights: Floats
    # Scores by fits that never saw the row: for the validation rows or, if there are few rows, for all.
    unseen_scores: Floats


def fit_head(
    embeddings: Sequence[PrincipalComponents], targets: Floats, n_training: int, trains_on_validation: bool = False
) -> HeadFit:
    """Fit each embedding by itself, and then choose their shares by their scores on rows that they never saw.

    `targets` is (n_rows, n_labels), times the rows' weights. The rows past `n_training` are for validation.
    """
    targets = targets.astype(np.float32)
    n_validation = len(targets) - n_training
    fits = [_fit_embedding(embedding, targets, n_training, trains_on_validation) for embedding in embeddings]
    n_unseen = len(fits[0].unseen_scores)
    unseen_targets = targets[len(targets) - n_unseen :]
    if n_unseen > n_validation:  # a label's only example cannot be predicted from the other folds
        unseen_targets = unseen_targets * (np.count_nonzero(targets[:n_training], axis=0) > 1)

    spreads = np.array([spread(fit.unseen_scores) for fit in fits])
    standardised = [fit.unseen_scores / its_spread for fit, its_spread in zip(fits, spreads, strict=True)]
    usual_shares = np.full(len(fits), _USUAL_SPREAD / len(fits))
    shares = best_shares(standardised, unseen_targets, usual_shares) / spreads
    validation_scores = np.tensordot(shares, [fit.unseen_scores[n_unseen - n_validation :] for fit in fits], 1)
    return HeadFit([fit.weights for fit in fits], shares, validation_scores)


def best_shares(scores: Sequence[Floats], targets: Floats, usual_shares: Floats) -> Floats:
    """Return the factors, 0 or more, with which the sum of these scores has the least log loss.

    A Gaussian prior pulls them towards `usual_shares`.
    """
    from scipy.optimize import minimize

    stacked = np.array(scores)
    row_weights = targets.sum(axis=1, keepdims=True)

    def loss_gradient(shares: Floats) -> tuple[float, Floats]:
        log_p = log_softmax(np.tensordot(shares, stacked, 1))
        prior_gradient = _SHARE_PRECISION * (shares - usual_shares)
        loss = prior_gradient @ (shares - usual_shares) / 2 - (targets * log_p).sum()
        gradient = np.tensordot(stacked, np.exp(log_p) * row_weights - targets, 2)
        return float(loss), gradient + prior_gradient

    bounds = [(0, None)] * len(usual_shares)
    return np.asarray(minimize(loss_gradient, usual_shares, jac=True, bounds=bounds, tol=1e-6).x)


def _fit_embedding(
    embedding: PrincipalComponents, targets: Floats, n_training: int, trains_on_validation: bool
) -> _EmbeddingFit:
    training_rows, validation_rows = embedding.rows[:n_training], embedding.rows[n_training:]
    problem = DenseProblem(training_rows, targets[:n_training])
    has_few_rows = n_training <= _FEW_ROWS
    if has_few_rows or not len(validation_rows):
        l2, fit = problem.default_l2, problem.solve(problem.default_l2)
    else:
        trial = tune(problem, problem.predictor(validation_rows, targets[n_training:]))
        l2, fit = trial.hyperparameters.l2, trial.fit
    unseen_scores = problem.scores(fit.weights, validation_rows).astype(float)
    if has_few_rows:
        unseen_scores = np.vstack([_out_of_fold_scores(training_rows, targets[:n_training]), unseen_scores])
    if trains_on_validation and len(validation_rows):
        fit = DenseProblem(embedding.rows, targets).solve(l2, fit)
    return _EmbeddingFit(embedding.weights_for_vectors(problem.weight_table(fit.weights)), unseen_scores)


def _out_of_fold_scores(rows: Floats, targets: Floats) -> Floats:
    folds = (stratified_quantiles(np.arange(len(rows)), targets.argmax(axis=1)) * _FOLDS).astype(int)
    scores = np.zeros(targets.shape)
    for fold in np.unique(folds):
        is_in_fold = folds == fold
        is_training = is_in_fold if is_in_fold.all() else ~is_in_fold  # with one example a label, there is one fold
        problem = DenseProblem(rows[is_training], targets[is_training])
        scores[is_in_fold] = problem.scores(problem.solve(problem.default_l2).weights, rows[is_in_fold])
    return scores


def spread(scores: Floats) -> float:
    """Return the typical standard deviation of a row's scores. It is never 0, so scores can be divided by it."""
    return max(float(np.sqrt(scores.var(axis=1).mean())), _MIN_SPREAD) if len(scores) else 1.0
