"""The unit of training data. An objective sums shards in order, wherever they are kept."""

from dataclasses import dataclass

from maxent_nlp.arrays import Floats, Ints
from maxent_nlp.sparse import Matrix


@dataclass(frozen=True)
class Shard:
    matrix: Matrix  # one row per example, or per token when tagging
    targets: Ints  # int32 label of each row
    weights: Floats  # float64 weight of each row; 0 leaves the row out, which is how a split holds it out
    sequences: Ints | None = None  # tagging: the row at which each sentence starts, then the number of rows
