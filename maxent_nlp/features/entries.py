"""What templates find in a batch, and its assembly into one matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.sparse import Matrix


class Entries(NamedTuple):
    """Row r has ids[starts[r]:starts[r+1]], with their values."""

    starts: Ints
    ids: Ints
    values: Floats | None  # None: all are 1


def assemble(parts: Sequence[Entries], n_columns: int) -> Matrix:
    """Join the parts row by row. Their ids are columns; negative ones are left out. The last part has values.

    Any other may be several parts end to end, each with starts from 0.
    """
    ordered = [part for part in parts if part.values is None] + [part for part in parts if part.values is not None]
    part_starts, ids = np.concatenate([part.starts for part in ordered]), np.concatenate([p.ids for p in ordered])
    values = np.concatenate([part.values for part in parts if part.values is not None])
    starts = np.zeros(len(parts[-1].starts), np.int64)
    columns, kept = np.empty(len(ids), np.int32), np.empty(len(ids), values.dtype)
    size = _interleave(part_starts, ids, values, starts, columns, kept, work=3 * len(ids))
    if size < len(ids):  # training keeps the matrix, so the spare room is given back
        columns.resize(size, refcheck=False)
        kept.resize(size, refcheck=False)
    return Matrix(starts, columns, kept, n_columns)


@kernel
def _interleave(part_starts: Ints, ids: Ints, values: Floats, starts: Ints, columns: Ints, kept: Floats) -> int:
    size, width, first_valued = 0, len(starts), len(ids) - len(values)
    for row in range(width - 1):
        base = 0
        for part in range(0, len(part_starts), width):
            for entry in range((base + part_starts[part + row]) & INDEX, base + part_starts[part + row + 1]):
                columns[size] = ids[entry]
                kept[size] = values[entry - first_valued] if base >= first_valued else 1.0
                size += ids[entry] >= 0
            base += part_starts[part + width - 1]
        starts[row + 1] = size
    return size
