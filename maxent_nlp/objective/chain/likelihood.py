"""The likelihood of a linear-chain CRF: p(tags | x) = exp(Σ_i w·f(x, i, y[i-1], y[i])) / Z(x)."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from maxent_nlp.objective.chain.layout import ChainLayout
from maxent_nlp.objective.chain.sweep import Scratch, SentenceArrays, UpdateRule, WeightArrays, sweep
from maxent_nlp.objective.penalty import Penalty
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.objective.scores import add_features
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.store.shard import Shard

_PARTS = 2  # a shard's parts are summed side by side; a fixed number, so that the sum does not depend on the cores


class ChainObjective:
    """Σ_sentences weight · -log p(tags | x) + penalty: a sum, not a mean. The layout must be of the first order.

    `variances` are the prior's, by column, for a trainer that has learning rates in place of a penalty.
    """

    def __init__(
        self, shards: Sequence[Shard], layout: ChainLayout, l2: float, l1: float = 0.0, variances: Floats | None = None
    ) -> None:
        assert layout.order == 1
        self.shards = shards
        self.layout = layout
        self.penalty = Penalty(layout.flat, l2, l1)
        self.variances = np.ones(layout.n_columns) if variances is None else variances

    def loss_gradient(self, weights: Floats) -> tuple[float, Floats]:
        """Return the objective, and the gradient of all but its L1 term, (n_weights,)."""
        gradients = np.zeros((_PARTS, len(weights), 1))
        zero_rates = np.zeros(self.layout.n_columns, np.float32)

        def sweep_part(data: SentenceArrays, part: int) -> float:
            rule = UpdateRule(sums=gradients[part], rates=zero_rates, is_kept=np.ones(len(data.columns), bool))
            sentences = np.arange(part, len(data.sentence_starts) - 1, _PARTS)
            return self.sweep(data, sentences, weights, rule)

        loss = 0.0
        for shard in self.shards:
            loss += sum(thread_map(partial(sweep_part, self.sentence_arrays(shard)), range(_PARTS)))
        return self.penalty.apply(weights, loss, gradients.sum(axis=0)[:, 0])

    def preconditioner(self) -> Preconditioner:
        """Return a diagonal inverse Hessian, from each token's features under its true earlier tags."""
        flat = self.layout.flat
        squares = np.zeros(flat.n_weights)
        for shard in self.shards:
            tokens = self.layout.shard_over_slots(shard)
            squared = tokens.with_values(np.square(tokens.matrix.values)).matrix
            add_features(squared, flat, shard.weights[:, None].repeat(flat.n_labels, axis=1), squares)
        return Preconditioner(self.penalty, squares)

    def sentence_arrays(self, shard: Shard) -> SentenceArrays:
        """Return a shard in the form that `sweep` takes."""
        assert shard.sentence_starts is not None
        edges = self.layout.edge_entries(shard.matrix)
        return SentenceArrays(
            sentence_starts=shard.sentence_starts,
            tags=shard.targets,
            token_weights=shard.weights,
            starts=shard.matrix.starts,
            columns=shard.matrix.columns,
            values=shard.matrix.values,
            edge_starts=edges.starts,
            edge_columns=edges.columns,
            edge_values=edges.values,
        )

    def sweep(self, data: SentenceArrays, order: Ints, weights: Floats, rule: UpdateRule) -> float:
        """Return the loss of the sentences in `order`. `rule` either sums their gradient or updates `weights`."""
        emissions = self.layout.emissions
        group_starts, edge_cells = self.layout.edges
        model = WeightArrays(
            weights=weights,
            dense=emissions.split(weights)[0],
            cell_starts=emissions.cell_starts,
            cell_labels=emissions.cell_labels,
            cell_weights=emissions.cell_weights,
            group_starts=group_starts,
            edge_pairs=edge_cells.previous * emissions.n_labels + edge_cells.labels,
            edge_weights=edge_cells.weights,
            edge_columns=edge_cells.columns,
        )
        scratch = Scratch.allocate(model, max_tokens=int(np.diff(data.sentence_starts).max(initial=0)))
        return sweep.compiled(order, data, model, rule, scratch)
