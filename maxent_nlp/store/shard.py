"""The unit of training data. An objective sums shards in order, wherever they are kept."""

from dataclasses import dataclass, replace

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.sparse import Matrix


@dataclass(frozen=True)
class Shard:
    """The features of a batch of examples, with the target and the weight of each row."""

    matrix: Matrix  # one row per example, or per token when tagging
    targets: Ints  # int32 label of each row
    weights: Floats  # float64 weight of each row; 0 leaves the row out, which is how a split holds it out
    sentence_starts: Ints | None = None  # in tagging, each sentence's first row, and then the number of rows
    distributions: Floats | None = None  # (n_rows, n_labels), as in a Dataset; float64 by the time a trainer sees it

    @staticmethod
    def of(data: Dataset, matrix: Matrix) -> "Shard":
        """Return the shard of a batch, given its feature matrix."""
        return Shard(matrix, data.targets, data.row_weights, data.row_starts, data.distributions)

    @staticmethod
    def from_distributions(matrix: Matrix, distributions: Floats, weights: Floats) -> "Shard":
        """Return a shard whose targets are distributions over the labels."""
        likeliest = distributions.argmax(axis=1).astype(np.int32)
        return Shard(matrix, likeliest, weights, distributions=distributions)

    def with_values(self, values: Floats) -> "Shard":
        """Return the same shard with other values in its matrix's entries."""
        return replace(self, matrix=replace(self.matrix, values=values))

    def add_targets(self, table: Floats, factors: Floats) -> Floats:
        """Add factor · target distribution to each row of `table`, (n_rows, n_labels), and return it."""
        if self.distributions is None:
            table[np.arange(len(table)), self.targets] += factors
        else:
            table += factors[:, None] * self.distributions
        return table

    def at_targets(self, table: Floats) -> Floats:
        """Return each row's value in `table`, (n_rows, n_labels), at its target. A soft target gives an expectation."""
        if self.distributions is None:
            return table[np.arange(len(table)), self.targets]
        return np.einsum("nk,nk->n", table, self.distributions)
