"""A CSR matrix as three plain arrays, because importing scipy.sparse takes longer than a whole prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxent_nlp.runtime.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Matrix:
    """Row r holds `values[starts[r]:starts[r+1]]` at the same stretch of `columns`, distinct but in any order."""

    starts: Ints  # int64, (n_rows + 1,), from 0
    columns: Ints  # int32
    values: Floats  # float32, or float64 when there are real-valued features
    n_columns: int

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    def entry_rows(self) -> Ints:
        """The row of each stored entry."""
        return np.repeat(np.arange(self.n_rows), np.diff(self.starts))

    def take(self, rows: Ints) -> "Matrix":
        starts, entries = ranges(self.starts[rows], self.starts[rows + 1])
        return Matrix(starts, self.columns[entries], self.values[entries], self.n_columns)

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_matrix

        matrix = csr_matrix((self.values, self.columns, self.starts), (self.n_rows, self.n_columns), float, copy=True)
        matrix.sort_indices()
        return matrix

    @staticmethod
    def from_scipy(matrix: Any) -> "Matrix":
        csr = matrix.tocsr()
        return Matrix(csr.indptr.astype(np.int64), csr.indices.astype(np.int32), csr.data.astype(float), csr.shape[1])

    @staticmethod
    def stack(parts: "Sequence[Matrix]") -> "Matrix":
        if len(parts) == 1:
            return parts[0]
        return Matrix(
            offsets(np.concatenate([np.diff(part.starts) for part in parts])),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.values for part in parts]),
            parts[0].n_columns,
        )


def offsets(lengths: Ints) -> Ints:
    """[0, l0, l0 + l1, ...] as int64."""
    result = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=result[1:], dtype=np.int64)
    return result


def ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """The ranges `starts[k]:stops[k]` end to end, after the offset at which each begins."""
    lengths = stops - starts
    begins = offsets(lengths)
    return begins, np.arange(begins[-1]) + (starts - begins[:-1]).repeat(lengths)


def kept_entries(matrix: Matrix, kept: Bools) -> Matrix:
    """The matrix with only these of its entries."""
    return Matrix(offsets(kept)[matrix.starts], matrix.columns[kept], matrix.values[kept], matrix.n_columns)
