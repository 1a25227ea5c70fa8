"""The model as the textbook states it: greatest conditional entropy, given that each feature's expectations match."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from maxent_nlp.errors import CorpusError
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.penalty import dot
from maxent_nlp.objective.scores import compute_scores, log_softmax
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.store.shard import Shard


@dataclass(frozen=True)
class Constraints:
    """The two sides of each feature's constraint, with the model's entropy and likelihood.

    Every figure but `total_weight` is a mean over the weighted examples. Logarithms are natural.
    """

    empirical: Floats  # Σ p̃(x, y) f(x, y), (n_weights,)
    model: Floats  # Σ p̃(x) p(y | x) f(x, y)
    conditional_entropy: float  # -Σ p̃(x) p(y | x) log p(y | x)
    log_likelihood: float  # Σ p̃(x, y) log p(y | x)
    total_weight: float


def measure_constraints(objective: FlatObjective, weights: Floats) -> Constraints:
    """Measure the expectations of the data and of the model with these weights. The penalty plays no part."""
    total, empirical = objective.empirical_counts()
    if total <= 0:
        raise CorpusError("Expectations need at least one example of positive weight.")
    loss, model = objective.model_counts(weights)
    entropy = sum(objective.map(partial(_summed_entropy, objective.layout, weights), objective.shards))
    return Constraints(
        empirical=empirical / total,
        model=model / total,
        conditional_entropy=entropy / total,
        log_likelihood=-loss / total,
        total_weight=total,
    )


def _summed_entropy(layout: WeightLayout, weights: Floats, shard: Shard) -> float:
    log_p = log_softmax(compute_scores(shard.matrix, layout, weights))
    return -dot(shard.weights, (np.exp(log_p) * log_p).sum(axis=1))
