"""Imagined examples that stand in for an old model's training set while it learns a new label, or mostly one label.

The new examples alone would let the new label claim every feature that they share with the old ones. An imagined row
is a few draws from one old label's features, scaled so that its mean is that label's mean row. Its target is the old
model's own distribution, so it pulls on no weight until the new label begins to claim it.
"""

import numpy as np

from maxent_nlp.features.length_scaling import Scaling
from maxent_nlp.objective.scores import scores, softmax
from maxent_nlp.runtime.arrays import Bools, Floats
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.store.shard import Shard
from maxent_nlp.training.problems.priors import Counts, Prior
from maxent_nlp.training.problems.statistics import merged_counts

_MOST_ROWS, _LEAST_ROWS, _ROWS_PER_EXAMPLE = 10_000, 500, 4
# A text's many features come from a few words, and vary about as much as this many independent draws.
_DRAWS = 30
_LEAST_SURPLUS = 30  # rows of one label, beyond its old share of a batch
# Imagined rows are easier than real ones, and more so for long texts, so they weigh more.
_WEIGHT, _USUAL_LENGTH = 5.0, 200


def needs_rehearsal(old_rows: Floats, new_rows: Floats) -> bool:
    """From the number of old and new rows of each label."""
    expected = old_rows * new_rows.sum() / old_rows.sum()
    is_favoured = (new_rows - expected > _LEAST_SURPLUS) & (new_rows > 1.5 * expected)
    return bool((is_favoured | ((old_rows < 0.5) & (new_rows > 0))).any())


def rehearsal(old: Counts, prior: Prior, is_family: Bools, typical_values: Floats) -> Shard:
    """`typical_values` is, for each column, its value when it fires."""
    n_old, is_known = old.label_rows.sum(), old.label_rows > 0
    n_rows = int(np.clip(_ROWS_PER_EXAMPLE * n_old, _LEAST_ROWS, _MOST_ROWS))
    length = old.support[is_family].sum() / n_old
    matrix = _imagined_rows(old, prior.scaling, is_family, typical_values, n_rows, int(np.clip(length, 1, _DRAWS)))
    assert prior.layout.mean is not None
    targets = np.zeros((n_rows, len(is_known)))
    targets[:, is_known] = softmax(scores(matrix, prior.layout, prior.layout.mean)[:, is_known])
    weight = _WEIGHT * max(length / _USUAL_LENGTH, 1) ** 0.6 * n_old / n_rows
    return Shard.soft(matrix, targets, np.full(n_rows, weight))


def _imagined_rows(
    old: Counts, scaling: Scaling | None, is_family: Bools, typical_values: Floats, n_rows: int, draws: int
) -> Matrix:
    assert old.pairs is not None
    random, n_columns = np.random.default_rng(0), len(is_family)
    row_labels = random.choice(len(old.label_rows), n_rows, p=old.label_rows / old.label_rows.sum())
    by_label, bounds = (
        old.pairs.labels.argsort(kind="stable"),
        offsets(np.bincount(old.pairs.labels, minlength=len(old.label_rows))),
    )
    entries = [(np.zeros(0, np.int64), np.zeros(0))]  # row · n_columns + column, and the value
    for label in np.unique(row_labels).tolist():
        rows, own = np.flatnonzero(row_labels == label), by_label[bounds[label] : bounds[label + 1]]
        columns, rates = old.pairs.columns[own], old.pairs.counts[own] / old.label_rows[label]
        means = rates * typical_values[columns] * is_family[columns]
        if scaling is not None:
            groups = scaling.groups[columns].clip(0)
            means /= np.sqrt(np.bincount(groups, scaling.length_weights[columns] * means, 2) + 1e-12)[groups]
        if means.any():
            drawn = random.choice(columns, len(rows) * draws, p=means / means.sum())
            entries.append((rows.repeat(draws) * n_columns + drawn, np.full(len(drawn), means.sum() / draws)))
        for column, rate in zip(columns[~is_family[columns]], rates[~is_family[columns]], strict=True):
            firing = rows[random.random(len(rows)) < rate]
            entries.append((firing * n_columns + column, np.full(len(firing), typical_values[column])))
    keys, values = merged_counts(entries)
    rows, columns = np.divmod(keys, n_columns)
    starts = offsets(np.bincount(rows, minlength=n_rows))
    return Matrix(starts, columns.astype(np.int32), values.astype(np.float32), n_columns)
