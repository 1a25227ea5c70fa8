"""The likelihood of a linear-chain CRF: p(tags | x) = exp(Σ_i w·f(x, i, y[i-1], y[i])) / Z(x)."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from maxent_nlp.objective.chain.layout import ChainLayout
from maxent_nlp.objective.chain.sweep import Parameters, Scratch, Sentences, Steps, sweep
from maxent_nlp.objective.penalty import Penalty
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.objective.scores import add_features
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import ALWAYS_COMPILED
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.store.shard import Shard

_PARTS = 2  # summed side by side; a fixed number, so that the sum does not depend on the cores


class ChainObjective:
    """Σ_sentences weight · -log p(tags | x) + penalty. The layout must be of the first order."""

    def __init__(
        self, shards: Sequence[Shard], chain: ChainLayout, l2: float, l1: float = 0.0, variances: Floats | None = None
    ) -> None:
        """`variances` are the prior's by column, for a trainer that has step lengths in place of a penalty."""
        assert chain.order == 1
        self.shards, self.chain, self.penalty = shards, chain, Penalty(chain.flat, l2, l1)
        self.variances = np.ones(chain.n_columns) if variances is None else variances

    def loss_gradient(self, weights: Floats) -> tuple[float, Floats]:
        loss, sums, rates = 0.0, np.zeros((_PARTS, len(weights), 1)), np.zeros(self.chain.n_columns, np.float32)

        def part(data: Sentences, first: int) -> float:
            steps = Steps(sums[first], rates, np.ones(len(data.columns), bool))
            return self.sweep(data, np.arange(first, len(data.bounds) - 1, _PARTS), weights, steps)

        for shard in self.shards:
            loss += sum(thread_map(partial(part, self.sentences(shard)), range(_PARTS)))
        return self.penalty.apply(weights, loss, sums.sum(axis=0)[:, 0])

    def preconditioner(self) -> Preconditioner:
        flat, squares = self.chain.flat, np.zeros(self.chain.flat.n_weights)
        for shard in self.shards:
            slots = self.chain.over_slots(shard)
            squared = slots.with_values(np.square(slots.matrix.values)).matrix
            add_features(squared, flat, shard.weights[:, None].repeat(flat.n_labels, axis=1), squares)
        return Preconditioner(self.penalty, squares)

    def sentences(self, shard: Shard) -> Sentences:
        assert shard.sequences is not None
        matrix, edges = shard.matrix, self.chain.edge_entries(shard.matrix)
        arrays = matrix.starts, matrix.columns, matrix.values, edges.starts, edges.columns, edges.values
        return Sentences(shard.sequences, shard.targets, shard.weights, *arrays)

    def sweep(self, data: Sentences, order: Ints, weights: Floats, steps: Steps) -> float:
        """The loss of these sentences. `steps` says what becomes of `weights`."""
        layout, (groups, cells) = self.chain.emissions, self.chain.edges
        parameters = Parameters(
            weights, layout.split(weights)[0], layout.cell_starts, layout.cell_labels, layout.cell_weights,
            groups, cells.previous * layout.n_labels + cells.labels, cells.weights, cells.columns,
        )  # fmt: skip
        scratch = Scratch.of(parameters, int(np.diff(data.bounds).max(initial=0)))
        return sweep(order, data, parameters, steps, scratch, work=ALWAYS_COMPILED)
