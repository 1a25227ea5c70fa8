"""How often training saw each column with each label. A model keeps this, so that it can be continued."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.runtime.saved_arrays import checked_array, counts_from_bytes, counts_to_bytes
from maxent_nlp.runtime.sparse import offsets


class PairCounts(NamedTuple):
    """The number of rows that hold each (column, label) pair seen, ordered by column and then by label."""

    columns: Ints
    labels: Ints
    counts: Array

    @staticmethod
    def of_keys(keys: Ints, counts: Array, n_labels: int) -> "PairCounts":
        """Return the counts of the pairs with these keys, which are as `keys` gives them."""
        columns = keys // n_labels
        return PairCounts(columns, (keys - columns * n_labels).astype(np.int32), counts)

    def keys(self, n_labels: int) -> Ints:
        """Return column · n_labels + label for each pair."""
        return self.columns * n_labels + self.labels

    def take(self, chosen: Bools | slice) -> "PairCounts":
        """Return the counts of some of the pairs."""
        return PairCounts(self.columns[chosen], self.labels[chosen], self.counts[chosen])

    def counts_of(self, keys: Ints, n_labels: int) -> Array:
        """Return the count of the pair with each of these keys, which is 0 if it was not seen."""
        own_keys = np.append(self.keys(n_labels), -1)
        places = own_keys[:-1].searchsorted(keys)
        return np.where(own_keys[places] == keys, np.append(self.counts, 0)[places], 0)

    def by_column(self, n_columns: int) -> tuple[Ints, Ints]:
        """Return where each column's pairs start, and the label of each pair."""
        return offsets(np.bincount(self.columns, minlength=n_columns)), self.labels

    def table(self, n_columns: int, n_labels: int) -> Floats:
        """Return the counts as a dense array of shape (n_columns, n_labels)."""
        table = np.zeros(n_columns * n_labels, np.float32)
        table[self.keys(n_labels)] = self.counts
        return table.reshape(n_columns, n_labels)


class PackedCounts(NamedTuple):
    """PairCounts in the small form that a model file holds."""

    bits: Array  # a bit for each pair: whether it was seen
    codes: Array  # a byte for each pair that was seen: its count, to within a few percent

    @staticmethod
    def of(pairs: PairCounts, n_columns: int, n_labels: int) -> "PackedCounts":
        is_seen = np.zeros(n_columns * n_labels, bool)
        is_seen[pairs.keys(n_labels)] = True
        return PackedCounts(np.packbits(is_seen), counts_to_bytes(pairs.counts))

    @staticmethod
    def from_data(data: Sequence[object], n_columns: int, n_labels: int) -> "PackedCounts":
        """Rebuild the counts from their two saved arrays, and check the sizes of those."""
        n_bytes = (n_columns * n_labels + 7) // 8
        bits = checked_array(data[0], (np.uint8,), n_bytes)
        n_seen = int(np.bitwise_count(bits).sum())
        return PackedCounts(bits, checked_array(data[1], (np.uint8,), n_seen))

    def unpacked(self, n_columns: int, n_labels: int) -> PairCounts:
        keys = np.unpackbits(self.bits, count=n_columns * n_labels).view(bool).nonzero()[0]
        counts = counts_from_bytes(self.codes, len(self.codes))
        return PairCounts.of_keys(keys, counts[: len(keys)], n_labels)
