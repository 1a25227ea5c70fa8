"""Which (column, earlier tags, label) combinations have a weight."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import Matrix, kept_entries, offsets
from maxent_nlp.store.shard import Shard


class Cells(NamedTuple):
    """One entry for each cell. Among earlier tags, n_labels is BOS and -1 is any."""

    columns: Ints
    previous: Ints
    before_previous: Ints
    labels: Ints
    weights: Ints  # indices into the weight vector

    def reads_history(self) -> Bools:
        return (self.previous >= 0) | (self.before_previous >= 0)

    def take(self, chosen: Bools) -> "Cells":
        return Cells(*(array[chosen] for array in self))


def slot_keys(columns: Ints, previous: Ints, before_previous: Ints, n_labels: int) -> Ints:
    return (columns.astype(np.int64) * (n_labels + 2) + before_previous + 1) * (n_labels + 2) + previous + 1


def slot_parts(keys: Ints, n_labels: int) -> tuple[Ints, Ints, Ints]:
    """The inverse of `slot_keys`."""
    rest, previous = np.divmod(keys, n_labels + 2)
    columns, before_previous = np.divmod(rest, n_labels + 2)
    return columns, previous - 1, before_previous - 1


def earlier_tags(tags: Ints, sentences: Ints, n_labels: int) -> tuple[Ints, Ints]:
    """y[i-1] and y[i-2] of every token."""
    position = np.arange(len(tags)) - sentences[:-1].repeat(np.diff(sentences))
    return np.where(position < 1, n_labels, np.roll(tags, 1)), np.where(position < 2, n_labels, np.roll(tags, 2))


@dataclass(frozen=True)
class ChainLayout:
    """A slot is a column under given earlier tags, and `flat` lays out the weights as if slots were columns.

    The first n_plain columns are their own slots. Slot n_plain + s is the one with keys[s].
    """

    flat: WeightLayout
    keys: Ints  # int64, ascending
    n_columns: int
    constant: Ints  # the columns that are 1 at every token

    @property
    def n_labels(self) -> int:
        return self.flat.n_labels

    @property
    def n_plain(self) -> int:
        return self.flat.n_columns - len(self.keys)

    @cached_property
    def order(self) -> int:
        """How many earlier tags a state must hold; never less than one."""
        return 2 if (slot_parts(self.keys, self.n_labels)[2] >= 0).any() else 1

    @cached_property
    def _reads(self) -> Bools:
        """(2, n_columns): whether each column depends on y[i-1], and on y[i-2]."""
        columns, previous, before_previous = slot_parts(self.keys, self.n_labels)
        reads = np.zeros((2, self.n_columns), bool)
        reads[0, columns], reads[1, columns] = previous >= 0, before_previous >= 0
        return reads

    def slots(self, columns: Ints, previous: Ints, before_previous: Ints) -> Ints:
        """The slot of each column under its own earlier tags, or -1 if it has none."""
        result, later = columns.astype(np.int32), np.flatnonzero(columns >= self.n_plain)
        own = columns[later]
        read = np.where(self._reads[:, own], [previous[later], before_previous[later]], -1)
        keys = slot_keys(own, read[0], read[1], self.n_labels)
        found = self.keys.searchsorted(keys)
        result[later] = np.where(self.keys.searchsorted(keys, "right") > found, self.n_plain + found, -1)
        return result

    def expand(self, matrix: Matrix, tags: Ints, sentences: Ints) -> Matrix:
        """The matrix over slots, given every token's tag."""
        lengths = np.diff(matrix.starts)
        earlier = (tag.astype(np.int32).repeat(lengths) for tag in earlier_tags(tags, sentences, self.n_labels))
        slots = self.slots(matrix.columns, *earlier)
        return kept_entries(Matrix(matrix.starts, slots, matrix.values, self.flat.n_columns), slots >= 0)

    def placed(self, cells: Cells, values: Floats) -> Floats:
        """A weight vector with these values at these cells, where they exist, and the prior mean elsewhere."""
        flat = self.flat
        result = np.zeros(flat.n_weights, np.float32) if flat.mean is None else flat.mean.copy()
        slots = self.slots(cells.columns, cells.previous, cells.before_previous).astype(np.int64)
        wanted, is_dense = slots * self.n_labels + cells.labels, (slots >= 0) & (slots < flat.n_dense)
        result[wanted[is_dense]] = values[is_dense]
        owners, labels, indices = flat.cells(np.arange(flat.n_dense, flat.n_columns))
        _, own, theirs = np.intersect1d((flat.n_dense + owners) * self.n_labels + labels, wanted, return_indices=True)
        result[indices[own]] = values[theirs]
        return result

    def over_slots(self, shard: Shard) -> Shard:
        """The shard's tokens as independent rows, each given its true earlier tags."""
        assert shard.sequences is not None
        return Shard(self.expand(shard.matrix, shard.targets, shard.sequences), shard.targets, shard.weights)

    def cells(self, slots: Ints) -> Cells:
        owners, labels, weights = self.flat.cells(slots)
        keys = slot_keys(slots, np.array(-1), np.array(-1), self.n_labels)
        keys[slots >= self.n_plain] = self.keys[slots[slots >= self.n_plain] - self.n_plain]
        return Cells(*slot_parts(keys[owners], self.n_labels), labels, weights)

    @cached_property
    def emissions(self) -> WeightLayout:
        """The weights that depend on no earlier tag, by column."""
        flat, cells = self.flat, self._later_cells
        cells, n_plain = cells.take(~cells.reads_history()), self.n_plain
        starts = flat.cell_starts[: n_plain - flat.n_dense + 1]
        sizes = np.bincount(cells.columns - n_plain, minlength=self.n_columns - n_plain)
        return replace(
            flat,
            cell_starts=np.concatenate([starts[:-1], starts[-1] + offsets(sizes)]),
            cell_labels=np.concatenate([flat.cell_labels[: starts[-1]], cells.labels], dtype=np.int32),
            cell_weights=np.concatenate(
                [flat.cell_weights[: starts[-1]], cells.weights - flat.first_listed], dtype=np.int32
            ),
        )

    @cached_property
    def edges(self) -> tuple[Ints, Cells]:
        """The cells that depend on earlier tags, in groups, after the offset of each group.

        Group 0 applies at every token. Group j + 1 applies where column j fires.
        """
        cells = self._later_cells.take(self._later_cells.reads_history())
        groups = np.where(np.isin(cells.columns, self.constant), 0, cells.columns + 1)
        return offsets(np.bincount(groups, minlength=self.n_columns + 1)), cells.take(groups.argsort(kind="stable"))

    def edge_entries(self, matrix: Matrix) -> Matrix:
        """The entries whose columns have a group of their own in `edges`."""
        starts = self.edges[0]
        if starts[1] == starts[-1]:
            return Matrix(np.zeros_like(matrix.starts), matrix.columns[:0], matrix.values[:0], matrix.n_columns)
        return kept_entries(matrix, starts[matrix.columns + 2] > starts[matrix.columns + 1])

    @cached_property
    def _later_cells(self) -> Cells:
        return self.cells(np.arange(self.n_plain, self.flat.n_columns))
