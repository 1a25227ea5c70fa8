"""The likelihood of independent examples: p(y | x) = exp(w·f(x, y)) / Z(x)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.penalty import Penalty, dot
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.objective.scores import add_features, compute_scores, log_softmax, softmax
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.runtime.parallel import Map, thread_map
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.store.shard import Shard
from maxent_nlp.store.shard_groups import map_shard_groups

# What a shard adds to a sum: a number, and a matrix with the amount, (n_rows, n_labels), of each row's features.
Term = tuple[float, Matrix, Floats]


class FlatObjective:
    """Σ_rows weight · -log p(y | x) + penalty: a sum, not a mean. Shards are read only through `map`.

    Where a row's target is a distribution, its loss is the expectation over y.
    """

    def __init__(
        self, shards: Sequence[Shard], layout: WeightLayout, l2: float, l1: float = 0.0, map: Map = thread_map
    ) -> None:
        self.shards = shards
        self.layout = layout
        self.map = map
        self.penalty = Penalty(layout, l2, l1)

    def loss_gradient(self, weights: Floats) -> tuple[float, Floats]:
        """Return the objective, and the gradient of all but its L1 term: E_model[f] - E_data[f] + the prior's part."""
        loss, gradient = self._sum(_residuals, weights)
        return self.penalty.apply(weights, loss, gradient)

    def hessian_product(self, weights: Floats, vector: Floats) -> Floats:
        """Return H · vector, where H is the Hessian at `weights` of all but the L1 term."""
        _, product = self._sum(_curvature, weights, vector)
        return product + self.penalty.precision * vector

    def empirical_counts(self) -> tuple[float, Floats]:
        """Return the total weight of the rows, and Σ weight · f(x, y) at their true labels."""
        return self._sum(_observed)

    def model_counts(self, weights: Floats) -> tuple[float, Floats]:
        """Return the negative log-likelihood, and Σ weight · p(y | x) · f(x, y)."""
        return self._sum(_expected, weights)

    def preconditioner(self) -> Preconditioner:
        """Return a rough inverse Hessian, which also decorrelates the commonest columns."""
        preconditioner = Preconditioner(self.penalty, squares=self._sum(_squares)[1])
        preconditioner.decorrelate(self.shards, self.map)
        return preconditioner

    def _sum(self, term: Callable[..., Term], *arguments: Floats) -> tuple[float, Floats]:
        """Sum `term(layout, shard, *arguments)` over the shards, giving a number and a vector, (n_weights,)."""
        block_sums = iter(map_shard_groups(partial(_block_sum, term, self.layout, arguments), self.map, self.shards))
        total, vector = next(block_sums)
        for number, part in block_sums:
            total += number
            vector = vector + part
        return total, vector


def posterior(layout: WeightLayout, shard: Shard, weights: Floats) -> tuple[float, Floats]:
    """Return a shard's negative log-likelihood, and weight · p(y | x) for each row and label."""
    log_p = log_softmax(compute_scores(shard.matrix, layout, weights))
    loss = -dot(shard.weights, shard.at_targets(log_p))
    return loss, np.exp(log_p) * shard.weights[:, None]


def _block_sum(
    term: Callable[..., Term], layout: WeightLayout, arguments: tuple[Floats, ...], map: Map, shards: Sequence[Shard]
) -> tuple[float, Floats]:
    """Sum a term over the shards that one machine holds."""
    total = 0.0
    vector = np.zeros(layout.n_weights)
    for number, part in map(partial(_shard_term, term, layout, arguments), shards):
        total += number
        if isinstance(part, tuple):
            matrix, amounts = part
            add_features(matrix, layout, amounts, vector)
        else:
            vector += part
    return total, vector


def _shard_term(
    term: Callable[..., Term], layout: WeightLayout, arguments: tuple[Floats, ...], shard: Shard
) -> tuple[float, Floats | tuple[Matrix, Floats]]:
    """Return the shard's number, with its vector or with that vector's two factors, whichever is smaller.

    So a small shard never costs a full vector.
    """
    number, matrix, amounts = term(layout, shard, *arguments)
    if len(matrix.columns) + amounts.size < layout.n_weights:
        return number, (matrix, amounts)
    return number, add_features(matrix, layout, amounts, np.zeros(layout.n_weights))


def _expected(layout: WeightLayout, shard: Shard, weights: Floats) -> Term:
    loss, amounts = posterior(layout, shard, weights)
    return loss, shard.matrix, amounts


def _residuals(layout: WeightLayout, shard: Shard, weights: Floats) -> Term:
    loss, amounts = posterior(layout, shard, weights)
    return loss, shard.matrix, shard.add_targets(amounts, -shard.weights)


def _observed(layout: WeightLayout, shard: Shard) -> Term:
    amounts = shard.add_targets(np.zeros((shard.matrix.n_rows, layout.n_labels)), shard.weights)
    return float(shard.weights.sum()), shard.matrix, amounts


def _curvature(layout: WeightLayout, shard: Shard, weights: Floats, vector: Floats) -> Term:
    """Return the term of H · vector. In score space, a row's Hessian is diag(p) - ppᵀ."""
    p = softmax(compute_scores(shard.matrix, layout, weights))
    change = compute_scores(shard.matrix, layout, vector)
    change -= (p * change).sum(axis=1, keepdims=True)
    return 0.0, shard.matrix, p * change * shard.weights[:, None]


def _squares(layout: WeightLayout, shard: Shard) -> Term:
    """Return the term of Σ weight · f(x, y)² over rows and labels."""
    squared = replace(shard.matrix, values=np.square(shard.matrix.values))
    return 0.0, squared, shard.weights[:, None].repeat(layout.n_labels, axis=1)
