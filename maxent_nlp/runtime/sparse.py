"""A CSR matrix as three plain arrays, because importing scipy.sparse takes longer than a whole prediction."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from maxent_nlp.runtime.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix, spmatrix


@dataclass(frozen=True)
class Matrix:
    """A sparse matrix in compressed sparse row (CSR) form.

    The entries of row r are starts[r]:starts[r + 1] of `columns` and `values`. A row's columns are distinct, but may
    be in any order.
    """

    starts: Ints  # int64, (n_rows + 1,), from 0
    columns: Ints  # int32
    values: Floats  # float32, or float64 when there are real-valued features
    n_columns: int

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    def entry_rows(self) -> Ints:
        """Return the row of each stored entry."""
        return np.repeat(np.arange(self.n_rows), np.diff(self.starts))

    def take(self, rows: Ints) -> "Matrix":
        """Return a matrix of these rows, in this order."""
        starts, entries = concatenate_ranges(self.starts[rows], self.starts[rows + 1])
        return Matrix(starts, self.columns[entries], self.values[entries], self.n_columns)

    def to_scipy(self) -> "csr_matrix":
        """Return a copy as a scipy matrix of float64, with each row's columns sorted."""
        from scipy.sparse import csr_matrix

        shape = self.n_rows, self.n_columns
        matrix = csr_matrix((self.values, self.columns, self.starts), shape=shape, dtype=float, copy=True)
        matrix.sort_indices()
        return matrix

    @staticmethod
    def from_scipy(matrix: "spmatrix") -> "Matrix":
        """Return a copy of a scipy sparse matrix."""
        csr = matrix.tocsr()
        return Matrix(csr.indptr.astype(np.int64), csr.indices.astype(np.int32), csr.data.astype(float), csr.shape[1])

    @staticmethod
    def stack(parts: "Sequence[Matrix]") -> "Matrix":
        """Stack matrices that have the same columns, each below the one before."""
        if len(parts) == 1:
            return parts[0]
        return Matrix(
            offsets(np.concatenate([np.diff(part.starts) for part in parts])),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.values for part in parts]),
            parts[0].n_columns,
        )


def offsets(lengths: Ints) -> Ints:
    """Return where consecutive pieces of these lengths start, then their total: [0, l0, l0 + l1, ...] as int64."""
    result = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=result[1:], dtype=np.int64)
    return result


def concatenate_ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Concatenate the ranges starts[k]:stops[k]. Return the `offsets` of the ranges, and then the indices.

    For example, the ranges 5:7 and 2:5 give [0, 2, 5] and [5, 6, 2, 3, 4].
    """
    lengths = stops - starts
    new_starts = offsets(lengths)
    indices = np.arange(new_starts[-1]) + (starts - new_starts[:-1]).repeat(lengths)
    return new_starts, indices


def filter_entries(matrix: Matrix, kept: Bools) -> Matrix:
    """Return the matrix with only the stored entries that `kept` marks. Its shape stays the same."""
    return Matrix(offsets(kept)[matrix.starts], matrix.columns[kept], matrix.values[kept], matrix.n_columns)


def length_offsets(sequences: Sequence[Sized]) -> Ints:
    """Return where each of these sequences starts when they are joined, and then where the last one ends."""
    return offsets(np.fromiter(map(len, sequences), np.int64, len(sequences)))
