"""What templates find in a batch, and its assembly into one matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.arrays import Floats, Ints
from maxent_nlp.kernels import kernel
from maxent_nlp.sparse import Matrix


class Entries(NamedTuple):
    """Row r has ids[starts[r]:starts[r+1]], with their values."""

    starts: Ints
    ids: Ints
    values: Floats


def assemble(parts: Sequence[Entries], n_rows: int, n_columns: int) -> Matrix:
    """Join the parts row by row. Their ids are columns; negative ones are left out."""
    starts = np.zeros(n_rows + 1, np.int64)
    part_starts, ids, values = map(np.concatenate, zip(*parts, strict=True))
    columns, kept = np.empty_like(ids), np.empty_like(values)
    size = _interleave(part_starts, ids, values, starts, columns, kept, work=2 * len(ids))
    return Matrix(starts, columns[:size], kept[:size], n_columns)


@kernel
def _interleave(part_starts: Ints, ids: Ints, values: Floats, starts: Ints, columns: Ints, kept: Floats) -> int:
    size, width = 0, len(starts)
    for row in range(width - 1):
        base = 0
        for part in range(0, len(part_starts), width):
            for entry in range(base + part_starts[part + row], base + part_starts[part + row + 1]):
                columns[size] = ids[entry]
                kept[size] = values[entry]
                size += ids[entry] >= 0
            base += part_starts[part + width - 1]
        starts[row + 1] = size
    return size
