"""Imaginary examples that stand in for a model's training set, of which it keeps only each column's support."""

import numpy as np

from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.sparse import Matrix, offsets

_MOST_ROWS, _LEAST_ROWS, _MOST_ENTRIES = 10_000, 2_000, 4_000_000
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
    return _ones(keys, n_rows, n_columns)


def near_misses(new: Matrix, labels: Ints, old_rates: Floats, filler: Matrix, is_family: Ints) -> Matrix:
    """Rows that resemble the new examples, and yet could have been old ones.

    A feature survives with the ratio of its old rate to its rate in the label, so what sets the label apart goes,
    and the common phrasing stays. Part of an imagined row makes up the loss.
    """
    random, n_columns = np.random.default_rng(0), new.n_columns
    pairs, counts = np.unique(labels[new.entry_rows()] * n_columns + new.columns, return_counts=True)
    rates = counts / np.bincount(labels)[pairs // n_columns]
    drawn = random.integers(new.n_rows, size=filler.n_rows // 4)
    new = new.take(drawn)
    own = pairs.searchsorted(labels[drawn][new.entry_rows()] * n_columns + new.columns)
    filler = filler.take(np.arange(new.n_rows))
    stays = random.random(len(new.columns)) * rates[own] < old_rates[new.columns]
    lost = np.bincount(new.entry_rows()[~stays], minlength=new.n_rows) / np.diff(filler.starts).clip(1)
    fills = (random.random(len(filler.columns)) < lost[filler.entry_rows()]) & is_family[filler.columns]
    keys = [(part.entry_rows() * n_columns + part.columns)[chosen] for part, chosen in ((new, stays), (filler, fills))]
    return _ones(keys, new.n_rows, n_columns)


def _ones(keys: list[Ints], n_rows: int, n_columns: int) -> Matrix:
    """From row · n_columns + column."""
    rows, columns = np.divmod(np.unique(np.concatenate(keys)), n_columns)
    starts = offsets(np.bincount(rows, minlength=n_rows))
    return Matrix(starts, columns.astype(np.int32), np.ones(len(columns), np.float32), n_columns)
