"""How often training saw each column with each label. A model keeps this, so that it can be continued."""

from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.stored import checked, counts_from_bytes, counts_to_bytes


class PairCounts(NamedTuple):
    """The number of rows that hold each (column, label) pair seen, ordered by column and then by label."""

    columns: Ints
    labels: Ints
    counts: Array

    @staticmethod
    def of_keys(keys: Ints, counts: Array, n_labels: int) -> "PairCounts":
        columns = keys // n_labels
        return PairCounts(columns, (keys - columns * n_labels).astype(np.int32), counts)

    def keys(self, n_labels: int) -> Ints:
        return self.columns * n_labels + self.labels

    def table(self, n_columns: int, n_labels: int) -> Floats:
        table = np.zeros(n_columns * n_labels, np.float32)
        table[self.keys(n_labels)] = self.counts
        return table.reshape(n_columns, n_labels)


class PackedCounts(NamedTuple):
    """A bit for each pair, and a byte for each that was seen."""

    bits: Array
    codes: Array

    @staticmethod
    def of(pairs: PairCounts, n_columns: int, n_labels: int) -> "PackedCounts":
        is_seen = np.zeros(n_columns * n_labels, bool)
        is_seen[pairs.keys(n_labels)] = True
        return PackedCounts(np.packbits(is_seen), counts_to_bytes(pairs.counts))

    @staticmethod
    def from_data(data: Any, n_columns: int, n_labels: int) -> "PackedCounts":
        bits = checked(data[0], (np.uint8,), -(-n_columns * n_labels // 8))
        return PackedCounts(bits, checked(data[1], (np.uint8,), int(np.bitwise_count(bits).sum())))

    def unpacked(self, n_columns: int, n_labels: int) -> PairCounts:
        keys = np.unpackbits(self.bits, count=n_columns * n_labels).view(bool).nonzero()[0]
        return PairCounts.of_keys(keys, counts_from_bytes(self.codes, len(self.codes))[: len(keys)], n_labels)
