"""Imaginary examples that stand in for a model's training set, of which it keeps only each column's support."""

import numpy as np

from maxent_nlp.arrays import Floats, Ints
from maxent_nlp.sparse import Matrix, offsets

_MOST_ROWS, _LEAST_ROWS, _MOST_ENTRIES = 20_000, 2_000, 4_000_000
_OWN_SHARE = 0.5  # of a row's features, drawn from those that speak for one label; the rest are drawn from all
_ROW_LENGTH = 0.5  # of a real row's


def imagined_rows(table: Floats, support: Floats, base_rates: Floats, n_examples: int, is_family: Ints) -> Matrix:
    """Rows of ones in which each column is about as common as it was in training. `table` is (columns, labels).

    Independent features would make every row typical of its label, and too easy to teach anything. Hence rows are
    short, and lean to their label only in part.
    """
    random, n_columns = np.random.default_rng(0), len(support)
    common = np.where(is_family, support, 0.0)
    length = _ROW_LENGTH * common.sum() / n_examples
    n_rows = int(min(max(2 * n_examples, _LEAST_ROWS), _MOST_ROWS, _MOST_ENTRIES / max(length, 1)))
    leanings = random.choice(len(base_rates), n_rows, p=base_rates / base_rates.sum())
    centre = table.mean(axis=1) if table.shape[1] > 1 else 0
    total = sum(np.maximum(column - centre, 0) for column in table.T) + 1e-20
    keys = [np.zeros(0, np.int64)]
    for label in range(len(base_rates) if common.any() else 0):
        own = common * np.maximum(table[:, label] - centre, 0) / total
        chances = _OWN_SHARE * own / (own.sum() or 1) + (1 - _OWN_SHARE) * common / common.sum()
        rows = np.flatnonzero(leanings == label)
        rows = rows.repeat(np.ceil(length * random.gamma(2, 0.5, len(rows))).astype(int))
        keys.append(rows * n_columns + random.choice(n_columns, len(rows), p=chances / chances.sum()))
    for column in np.flatnonzero(~is_family):
        keys.append(np.flatnonzero(random.random(n_rows) * n_examples < support[column]) * n_columns + column)
    rows, columns = np.divmod(np.unique(np.concatenate(keys)), n_columns)
    starts = offsets(np.bincount(rows, minlength=n_rows))
    return Matrix(starts, columns.astype(np.int32), np.ones(len(columns), np.float32), n_columns)
