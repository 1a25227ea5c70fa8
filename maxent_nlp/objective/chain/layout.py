"""Which (column, earlier tags, label) combinations have a weight."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import Matrix, filter_entries, offsets
from maxent_nlp.store.shard import Shard

_ANY_TAG = -1
_NO_SLOT = -1


class ChainCells(NamedTuple):
    """Some (column, earlier tags, label) combinations, as parallel arrays with one entry for each.

    Among earlier tags, n_labels is BOS and -1 is any tag.
    """

    columns: Ints
    previous: Ints  # y[i-1]
    before_previous: Ints  # y[i-2]
    labels: Ints
    weights: Ints  # indices into the weight vector

    def reads_history(self) -> Bools:
        """Tell which cells depend on an earlier tag."""
        return (self.previous >= 0) | (self.before_previous >= 0)

    def take(self, chosen: Bools | Ints) -> "ChainCells":
        """Return the cells that a mask or some indices choose."""
        return ChainCells(*(array[chosen] for array in self))


class Edges(NamedTuple):
    """The cells that depend on earlier tags, in groups. Group g is the cells group_starts[g] : group_starts[g + 1].

    Group 0 applies at every token. Group j + 1 applies where column j fires.
    """

    group_starts: Ints  # (n_columns + 2,)
    cells: ChainCells

    @property
    def are_constant(self) -> bool:
        """Tell whether all the cells are in group 0, so that no edge score depends on the text."""
        return self.group_starts[1] == self.group_starts[-1]


def slot_keys(columns: Ints, previous: Ints, before_previous: Ints, n_labels: int) -> Ints:
    """Pack each (column, y[i-1], y[i-2]) into one int64. Keys sort by column first."""
    n_values = n_labels + 2  # the labels, BOS and any tag
    return (columns.astype(np.int64) * n_values + before_previous + 1) * n_values + previous + 1


def slot_parts(keys: Ints, n_labels: int) -> tuple[Ints, Ints, Ints]:
    """Unpack the result of `slot_keys` into the columns, y[i-1] and y[i-2]."""
    n_values = n_labels + 2
    rest, previous = np.divmod(keys, n_values)
    columns, before_previous = np.divmod(rest, n_values)
    return columns, previous - 1, before_previous - 1


def earlier_tags(tags: Ints, sentences: Ints, n_labels: int) -> tuple[Ints, Ints]:
    """Return y[i-1] and y[i-2] of every token. `sentences` has each sentence's first token, then the token count."""
    position = np.arange(len(tags)) - sentences[:-1].repeat(np.diff(sentences))
    previous = np.where(position < 1, n_labels, np.roll(tags, 1))
    before_previous = np.where(position < 2, n_labels, np.roll(tags, 2))
    return previous, before_previous


@dataclass(frozen=True)
class ChainLayout:
    """The layout of a tagger's weights.

    A slot is a column under given earlier tags, and `flat` lays out the weights as if slots were columns.
    The first n_plain columns are their own slots. Slot n_plain + s is the one with keys[s].
    """

    flat: WeightLayout
    keys: Ints  # from `slot_keys`, ascending
    n_columns: int
    constant_columns: Ints  # the columns that are 1 at every token

    @property
    def n_labels(self) -> int:
        return self.flat.n_labels

    @property
    def n_plain(self) -> int:
        """The number of leading columns that are their own slots."""
        return self.flat.n_columns - len(self.keys)

    @cached_property
    def order(self) -> int:
        """The number of earlier tags that a state must hold: 1 or 2."""
        _, _, before_previous = slot_parts(self.keys, self.n_labels)
        return 2 if (before_previous >= 0).any() else 1

    def slots(self, columns: Ints, previous: Ints, before_previous: Ints) -> Ints:
        """Return the slot of each column under the earlier tags given for it, or -1 if it has none."""
        slots = columns.astype(np.int32)
        keyed = np.flatnonzero(columns >= self.n_plain)
        keyed_columns = columns[keyed]
        history = np.where(self._reads_tag[:, keyed_columns], [previous[keyed], before_previous[keyed]], _ANY_TAG)
        keys = slot_keys(keyed_columns, history[0], history[1], self.n_labels)
        positions = self.keys.searchsorted(keys)
        exists = self.keys.searchsorted(keys, "right") > positions
        slots[keyed] = np.where(exists, self.n_plain + positions, _NO_SLOT)
        return slots

    def matrix_over_slots(self, matrix: Matrix, tags: Ints, sentences: Ints) -> Matrix:
        """Return the matrix with slots for columns, given every token's tag. Entries with no slot are dropped."""
        row_lengths = np.diff(matrix.starts)
        previous, before_previous = (
            by_token.astype(np.int32).repeat(row_lengths) for by_token in earlier_tags(tags, sentences, self.n_labels)
        )
        slots = self.slots(matrix.columns, previous, before_previous)
        return filter_entries(Matrix(matrix.starts, slots, matrix.values, self.flat.n_columns), slots >= 0)

    def shard_over_slots(self, shard: Shard) -> Shard:
        """Return the shard's tokens as independent rows, each given its true earlier tags."""
        assert shard.sentence_starts is not None
        return Shard(
            self.matrix_over_slots(shard.matrix, shard.targets, shard.sentence_starts), shard.targets, shard.weights
        )

    def place_weights(self, cells: ChainCells, values: Floats) -> Floats:
        """Return a weight vector with these values at these cells, where they exist, and the prior mean elsewhere."""
        flat = self.flat
        weights = np.zeros(flat.n_weights, np.float32) if flat.mean is None else flat.mean.copy()
        slots = self.slots(cells.columns, cells.previous, cells.before_previous).astype(np.int64)
        given_pairs = slots * self.n_labels + cells.labels  # for a dense slot, this is the weight's index
        is_dense = (slots >= 0) & (slots < flat.n_dense)
        weights[given_pairs[is_dense]] = values[is_dense]

        positions, labels, indices = flat.cells(np.arange(flat.n_dense, flat.n_columns))
        listed_pairs = (flat.n_dense + positions) * self.n_labels + labels
        _, in_listed, in_given = np.intersect1d(listed_pairs, given_pairs, return_indices=True)
        weights[indices[in_listed]] = values[in_given]
        return weights

    def cells(self, slots: Ints) -> ChainCells:
        """Return every cell of these slots."""
        positions, labels, weights = self.flat.cells(slots)
        keys = slot_keys(slots, np.array(_ANY_TAG), np.array(_ANY_TAG), self.n_labels)  # right for the plain slots
        is_keyed = slots >= self.n_plain
        keys[is_keyed] = self.keys[slots[is_keyed] - self.n_plain]
        columns, previous, before_previous = slot_parts(keys[positions], self.n_labels)
        return ChainCells(columns, previous, before_previous, labels, weights)

    @cached_property
    def emissions(self) -> WeightLayout:
        """The layout, by column, of the weights that depend on no earlier tag. It reads the same weight vector."""
        flat = self.flat
        plain_starts = flat.cell_starts[: self.n_plain - flat.n_dense + 1]
        n_plain_cells = plain_starts[-1]
        keyed = self._keyed_cells.take(~self._keyed_cells.reads_history())
        keyed_counts = np.bincount(keyed.columns - self.n_plain, minlength=self.n_columns - self.n_plain)
        keyed_weights = keyed.weights - flat.first_listed
        return replace(
            flat,
            cell_starts=np.concatenate([plain_starts[:-1], n_plain_cells + offsets(keyed_counts)]),
            cell_labels=np.concatenate([flat.cell_labels[:n_plain_cells], keyed.labels], dtype=np.int32),
            cell_weights=np.concatenate([flat.cell_weights[:n_plain_cells], keyed_weights], dtype=np.int32),
        )

    @cached_property
    def edges(self) -> Edges:
        """The cells that depend on earlier tags."""
        cells = self._keyed_cells.take(self._keyed_cells.reads_history())
        groups = np.where(np.isin(cells.columns, self.constant_columns), 0, cells.columns + 1)
        group_starts = offsets(np.bincount(groups, minlength=self.n_columns + 1))
        return Edges(group_starts, cells.take(groups.argsort(kind="stable")))

    def edge_entries(self, matrix: Matrix) -> Matrix:
        """Return the matrix with only the entries whose column has cells in its group of `edges`."""
        if self.edges.are_constant:
            return Matrix(np.zeros_like(matrix.starts), matrix.columns[:0], matrix.values[:0], matrix.n_columns)
        starts = self.edges.group_starts
        return filter_entries(matrix, starts[matrix.columns + 2] > starts[matrix.columns + 1])

    @cached_property
    def _reads_tag(self) -> Bools:
        """Whether each column depends on y[i-1], and whether on y[i-2]: (2, n_columns)."""
        columns, previous, before_previous = slot_parts(self.keys, self.n_labels)
        reads_tag = np.zeros((2, self.n_columns), bool)
        reads_tag[0, columns] = previous >= 0
        reads_tag[1, columns] = before_previous >= 0
        return reads_tag

    @cached_property
    def _keyed_cells(self) -> ChainCells:
        """The cells of all slots but the plain ones."""
        return self.cells(np.arange(self.n_plain, self.flat.n_columns))
