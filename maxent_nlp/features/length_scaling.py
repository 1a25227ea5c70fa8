"""Scaling feature values by an example's length, so that a long text does not get larger scores than a short one."""

import math
from typing import NamedTuple

import numpy as np

from maxent_nlp.engine import space
from maxent_nlp.features.extractor import FeatureBlock
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.prefetching import prefetch
from maxent_nlp.runtime.sparse import Matrix

RULES, WORDS, CHARACTERS = -1, 0, 1  # the groups of columns. Rules are not scaled
_N_SCALED_GROUPS = 2
_MIN_LENGTH_SHARE = 0.4  # a squared length counts as at least this share of the mean one
_PREFETCH_DISTANCE = 32  # entries


def scaling_groups(spec: FeatureSpec) -> Ints:
    """Return the group of each column: CHARACTERS for a family over characters, WORDS for other families, or RULES."""
    return np.array([_group_of(block) for block in spec.blocks], np.int8).repeat(np.diff(spec.block_starts))


def _group_of(block: FeatureBlock) -> int:
    if block.family is None:
        return RULES
    return CHARACTERS if block.anchor == space.CHARS else WORDS


class LengthScaling(NamedTuple):
    """A transform that divides each value by the length of its group in its row: √(Σ length weight · value²)."""

    groups: Ints  # by column
    length_weights: Floats  # float32, by column
    min_squared_lengths: Floats  # by group. Without this floor, one known word would be scaled up to a whole text

    @staticmethod
    def of(spec: FeatureSpec, variances: Floats, support: Floats, n_rows: float) -> "LengthScaling":
        """Return the scaling for columns with these prior variances, of which each is in `support` of `n_rows` rows.

        Words and characters each make up half of an example's squared length, as the prior measures it.
        """
        length_weights = (_N_SCALED_GROUPS * variances).astype(np.float32)
        groups = scaling_groups(spec)
        without_floor = LengthScaling(groups, length_weights, np.zeros(_N_SCALED_GROUPS))
        mean_squares = without_floor.mean_squares(support / max(n_rows, 1))
        return LengthScaling(groups, length_weights, _MIN_LENGTH_SHARE * mean_squares)

    def mean_squares(self, rates: Floats) -> Floats:
        """Return the mean squared length of WORDS and of CHARACTERS, if each column is 1 in this share of the rows."""
        totals = np.bincount(self.groups - RULES, weights=self.length_weights * rates, minlength=1 + _N_SCALED_GROUPS)
        return totals[1:].astype(float)  # the first total is that of the rules

    def __call__(self, matrix: Matrix) -> Matrix:
        scaled = np.empty_like(matrix.values)
        scale_rows(matrix.starts, matrix.columns, matrix.values, *self, scaled)
        return Matrix(matrix.starts, matrix.columns, scaled, matrix.n_columns)


@kernel
def scale_rows(
    starts: Ints, columns: Ints, values: Floats,
    groups: Ints, length_weights: Floats, min_squared_lengths: Floats,
    scaled: Floats,
) -> None:  # fmt: skip
    """Write the scaled values of a CSR matrix to `scaled`."""
    for row in range(len(starts) - 1):
        word_squares = char_squares = 0.0
        for entry in range(starts[row] & INDEX, starts[row + 1]):
            column = columns[entry] & INDEX
            ahead = columns[min(entry + _PREFETCH_DISTANCE, len(columns) - 1) & INDEX]
            prefetch(length_weights, ahead)
            prefetch(groups, ahead)
            value = values[entry] * 1.0  # in float64
            square = length_weights[column] * value * value
            word_squares += square * (groups[column] == WORDS)
            char_squares += square * (groups[column] == CHARACTERS)
        word_factor = 1 / math.sqrt(max(word_squares, min_squared_lengths[WORDS])) if word_squares > 0 else 1.0
        char_factor = 1 / math.sqrt(max(char_squares, min_squared_lengths[CHARACTERS])) if char_squares > 0 else 1.0
        for entry in range(starts[row] & INDEX, starts[row + 1]):
            group = groups[columns[entry] & INDEX]
            if group == WORDS:
                factor = word_factor
            elif group == CHARACTERS:
                factor = char_factor
            else:
                factor = 1.0
            scaled[entry] = values[entry] * factor
