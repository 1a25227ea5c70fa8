"""The likelihood of a linear-chain CRF: p(tags | x) = exp(Σ_i w·f(x, i, y[i-1], y[i])) / Z(x)."""

from dataclasses import dataclass

import numpy as np

from maxent_nlp.objective.chain.layout import ChainLayout
from maxent_nlp.objective.chain.sweep import sweep, workspace
from maxent_nlp.objective.penalty import Penalty
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.objective.scores import add_features, sparse_arrays
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.kernels import ALWAYS_COMPILED
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.store.shard import Shard

_PARTS = 2  # summed side by side; a fixed number, so that the sum does not depend on the cores


@dataclass(frozen=True)
class Steps:
    """How a sweep descends. With rates of 0 it only sums the gradient."""

    rates: Floats  # float32, by column
    kept: Bools  # by entry of the matrix
    scale: float = 1.0  # on the kept entries
    margin: float = 0.0  # by which the true tag must win at each token
    least: float = 0.0  # smaller residuals are ignored
    lag: float = 0.0  # the share of the running average that is already past
    lag_step: float = 0.0  # what each sentence adds to it


class ChainObjective:
    """Σ_sentences -log p(tags | x) + penalty. The layout must be of the first order."""

    def __init__(self, shard: Shard, chain: ChainLayout, l2: float, l1: float = 0.0) -> None:
        assert shard.sequences is not None and chain.order == 1
        self.shard, self.sentences, self.chain = shard, shard.sequences, chain
        self.penalty = Penalty(chain.flat, l2, l1)
        self._edge_entries = chain.edge_entries(shard.matrix)

    def loss_gradient(self, weights: Floats) -> tuple[float, Floats]:
        steps = Steps(np.zeros(self.chain.n_columns, np.float32), np.ones(len(self.shard.matrix.columns), bool))

        def part(first: int) -> tuple[float, Floats]:
            sums = np.zeros((len(weights), 1))
            return self.sweep(np.arange(first, len(self.sentences) - 1, _PARTS), weights, sums, steps), sums[:, 0]

        losses, gradients = zip(*thread_map(part, range(_PARTS)), strict=True)
        return self.penalty.apply(weights, sum(losses), sum(gradients[1:], gradients[0]))

    def preconditioner(self) -> Preconditioner:
        slots, flat = self.chain.expand(self.shard.matrix, self.shard.targets, self.sentences), self.chain.flat
        squared = Matrix(slots.starts, slots.columns, np.square(slots.values), slots.n_columns)
        squares = add_features(squared, flat, np.ones((slots.n_rows, flat.n_labels)), np.zeros(flat.n_weights))
        return Preconditioner(self.penalty, squares)

    def sweep(self, order: Ints, weights: Floats, sums: Floats, steps: Steps) -> float:
        """The loss of these sentences. `chain_sweep` says what becomes of `weights` and `sums`."""
        layout, (groups, cells), entries = self.chain.emissions, self.chain.edges, self._edge_entries
        dense, listed = layout.split(weights)
        return sweep(
            order, self.sentences, self.shard.targets, *sparse_arrays(self.shard.matrix, layout),
            entries.starts, entries.columns, entries.values,
            groups, cells.previous * layout.n_labels + cells.labels, cells.weights,
            dense, weights, sums, steps.kept, steps.scale,
            steps.rates, steps.rates[cells.columns], steps.margin, steps.least, steps.lag, steps.lag_step,
            *workspace(len(listed), layout.n_labels, np.diff(self.sentences).max(initial=0), weights.dtype),
            work=ALWAYS_COMPILED,
        )  # fmt: skip
