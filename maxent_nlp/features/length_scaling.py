"""Scaling by an example's length, so that a long text does not shout."""

import math
from typing import NamedTuple

import numpy as np

from maxent_nlp.engine import space
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.sparse import Matrix

RULES, WORDS, CHARACTERS = -1, 0, 1
_LEAST_SHARE = 0.4  # of the mean squared length


def scaling_groups(spec: FeatureSpec) -> Ints:
    """For each column: in a family over WORDS, in one over CHARACTERS, or among the RULES, which are not scaled."""
    groups = [RULES if block.family is None else int(block.anchor == space.CHARS) for block in spec.blocks]
    return np.array(groups, np.int8).repeat(np.diff(spec.block_starts))


class Scaling(NamedTuple):
    """Divides each value by the length of its row's group: the root of Σ length weight · value²."""

    groups: Ints
    length_weights: Floats  # float32, by column
    least: Floats  # squared length, by group. Without it one known word would be scaled up to a whole text

    @staticmethod
    def of(spec: FeatureSpec, variances: Floats, support: Floats, n_rows: float) -> "Scaling":
        """Words and characters each make up half of an example's squared length, as the prior measures it."""
        scaling = Scaling(scaling_groups(spec), (2 * variances).astype(np.float32), np.zeros(2))
        return scaling._replace(least=_LEAST_SHARE * scaling.mean_squares(support / max(n_rows, 1)))

    def mean_squares(self, rates: Floats) -> Floats:
        """The mean squared length by group, if each column is 1 in this share of the rows."""
        return np.bincount(self.groups - RULES, self.length_weights * rates, 3)[1:].astype(float)

    def __call__(self, matrix: Matrix) -> Matrix:
        values = np.empty_like(matrix.values)
        scale_rows(matrix.starts, matrix.columns, matrix.values, *self, values, work=3 * len(values))
        return Matrix(matrix.starts, matrix.columns, values, matrix.n_columns)


@kernel
def scale_rows(
    starts: Ints, columns: Ints, values: Floats, groups: Ints, length_weights: Floats, least: Floats, scaled: Floats
) -> None:
    for row in range(len(starts) - 1):
        words = chars = 0.0
        for entry in range(starts[row] & INDEX, starts[row + 1]):
            column, value = columns[entry] & INDEX, values[entry] * 1.0
            square = length_weights[column] * value * value
            words += square * (groups[column] == WORDS)
            chars += square * (groups[column] == CHARACTERS)
        words = 1 / math.sqrt(max(words, least[WORDS])) if words > 0 else 1.0
        chars = 1 / math.sqrt(max(chars, least[CHARACTERS])) if chars > 0 else 1.0
        for entry in range(starts[row] & INDEX, starts[row + 1]):
            group = groups[columns[entry] & INDEX]
            scaled[entry] = values[entry] * (words if group == WORDS else chars if group == CHARACTERS else 1.0)
