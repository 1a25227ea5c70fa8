"""Scaling by an example's length, so that a long text does not shout."""

import math

import numpy as np

from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.sparse import Matrix


def scaling_groups(spec: FeatureSpec) -> Ints:
    """For each column: 0 in a family over words, 1 in one over characters, -1 for a rule, which is not scaled."""
    groups = [-1 if block.family is None else int(block.family.anchor.stream == "char") for block in spec.blocks]
    return np.array(groups, np.int8).repeat(np.diff(spec.block_starts))


def scale_rows(matrix: Matrix, groups: Ints, masses: Floats) -> Matrix:
    """Divide each value by the length of its row's group: the root of Σ mass · value²."""
    values = np.empty_like(matrix.values)
    _scale(matrix.starts, matrix.columns, matrix.values, groups, masses, values, work=3 * len(values))
    return Matrix(matrix.starts, matrix.columns, values, matrix.n_columns)


@kernel
def _scale(starts: Ints, columns: Ints, values: Floats, groups: Ints, masses: Floats, scaled: Floats) -> None:
    for row in range(len(starts) - 1):
        words = chars = 0.0
        for entry in range(starts[row] & INDEX, starts[row + 1]):
            column, value = columns[entry] & INDEX, values[entry] * 1.0
            square = masses[column] * value * value
            words += square * (groups[column] == 0)
            chars += square * (groups[column] == 1)
        words = 1 / math.sqrt(words) if words > 0 else 1.0
        chars = 1 / math.sqrt(chars) if chars > 0 else 1.0
        for entry in range(starts[row] & INDEX, starts[row + 1]):
            group = groups[columns[entry] & INDEX]
            scaled[entry] = values[entry] * (words if group == 0 else chars if group == 1 else 1.0)
