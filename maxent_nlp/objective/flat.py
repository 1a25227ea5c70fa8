"""The likelihood of independent examples: p(y | x) = exp(w·f(x, y)) / Z(x)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.penalty import Penalty, dot
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.objective.scores import add_features, log_softmax, scores, softmax
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.runtime.parallel import Map, thread_map
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.store.blocks import by_block
from maxent_nlp.store.shard import Shard

# What a shard adds to a sum: a number, and a matrix with the amount, (n_rows, n_labels), of each row's features.
Term = tuple[float, Matrix, Floats]


class FlatObjective:
    """Σ_rows weight · -log p(y | x) + penalty: a sum, not a mean. Shards are read only through `map`.

    Where a row's target is a distribution, its loss is the expectation over y.
    """

    def __init__(
        self, shards: Sequence[Shard], layout: WeightLayout, l2: float, l1: float = 0.0, map: Map = thread_map
    ) -> None:
        self.shards, self.layout, self.map = shards, layout, map
        self.penalty = Penalty(layout, l2, l1)

    def loss_gradient(self, weights: Floats) -> tuple[float, Floats]:
        """The objective, and the gradient of all but its L1 term: E_model[f] - E_data[f] + the prior's pull."""
        return self.penalty.apply(weights, *self._sum(_residuals, weights))

    def hessian_product(self, weights: Floats, vector: Floats) -> Floats:
        return self._sum(_curvature, weights, vector)[1] + self.penalty.precision * vector

    def empirical_counts(self) -> tuple[float, Floats]:
        """The total weight of the rows, and Σ weight · f(x, y) at their own labels."""
        return self._sum(_observed)

    def model_counts(self, weights: Floats) -> tuple[float, Floats]:
        """The negative log-likelihood, and Σ weight · p(y | x) · f(x, y)."""
        return self._sum(_expected, weights)

    def preconditioner(self) -> Preconditioner:
        result = Preconditioner(self.penalty, self._sum(_squares)[1])
        result.decorrelate(self.shards, self.map)
        return result

    def _sum(self, term: Callable[..., Term], *arguments: Floats) -> tuple[float, Floats]:
        blocks = iter(by_block(partial(_block_sum, term, self.layout, arguments), self.map, self.shards))
        total, vector = next(blocks)
        for number, part in blocks:
            total, vector = total + number, vector + part
        return total, vector


def posterior(layout: WeightLayout, shard: Shard, weights: Floats) -> tuple[float, Floats]:
    """A shard's negative log-likelihood, and weight · p(y | x) for each row and label."""
    log_p = log_softmax(scores(shard.matrix, layout, weights))
    loss = -dot(shard.weights, shard.at_targets(log_p))
    return loss, np.exp(log_p) * shard.weights[:, None]


def _block_sum(
    term: Callable[..., Term], layout: WeightLayout, arguments: tuple[Floats, ...], map: Map, shards: Sequence[Shard]
) -> tuple[float, Floats]:
    total, vector = 0.0, np.zeros(layout.n_weights)
    for number, part in map(partial(_shard_term, term, layout, arguments), shards):
        total += number
        if isinstance(part, tuple):
            add_features(part[0], layout, part[1], vector)
        else:
            vector += part
    return total, vector


def _shard_term(
    term: Callable[..., Term], layout: WeightLayout, arguments: tuple[Floats, ...], shard: Shard
) -> tuple[float, Floats | tuple[Matrix, Floats]]:
    """Hand back the smaller of the shard's vector and its two factors, so a small shard never costs a full vector."""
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
    """In score space, a row's Hessian is diag(p) - ppᵀ."""
    p, change = softmax(scores(shard.matrix, layout, weights)), scores(shard.matrix, layout, vector)
    change -= (p * change).sum(axis=1, keepdims=True)
    return 0.0, shard.matrix, p * change * shard.weights[:, None]


def _squares(layout: WeightLayout, shard: Shard) -> Term:
    squared = replace(shard.matrix, values=np.square(shard.matrix.values))
    return 0.0, squared, shard.weights[:, None].repeat(layout.n_labels, axis=1)
