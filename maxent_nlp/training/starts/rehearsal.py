"""Imagined examples that stand in for an old model's training set while it learns a new label, or mostly one label.

The new examples alone would let the new label claim every feature that they share with the old ones. An imagined row
is a few draws from one old label's features, scaled so that its mean is that label's mean row. Its target is the old
model's own distribution, so it pulls on no weight until the new label begins to claim it.
"""

import numpy as np

from maxent_nlp.features.length_scaling import LengthScaling
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import compute_scores, softmax
from maxent_nlp.runtime.arrays import Bools, Floats
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.store.shard import Shard
from maxent_nlp.training.problems.priors import Counts
from maxent_nlp.training.problems.statistics import merge_counts

_ROWS_PER_OLD_EXAMPLE = 4
_MIN_ROWS, _MAX_ROWS = 500, 10_000
_MAX_SCORES = 4_000_000  # rows × labels
# A text's many features come from a few words, and vary about as much as this many independent draws.
_MAX_DRAWS = 30
_MIN_SURPLUS = 30  # rows of one label, beyond its old share of a batch
# Imagined rows are easier than real ones, and more so for long texts, so they weigh more.
_ROW_WEIGHT = 5.0
_USUAL_LENGTH = 200  # in features


def needs_rehearsal(old_rows: Floats, new_rows: Floats) -> bool:
    """Tell, from the number of old and new rows of each label, whether a label is new or much commoner than before."""
    expected_rows = old_rows * new_rows.sum() / old_rows.sum()
    is_favoured = (new_rows - expected_rows > _MIN_SURPLUS) & (new_rows > 1.5 * expected_rows)
    is_new = (old_rows < 0.5) & (new_rows > 0)
    return bool((is_favoured | is_new).any())


def imagine_examples(
    old: Counts, layout: WeightLayout, scaling: LengthScaling | None, is_family: Bools, typical_values: Floats
) -> Shard:
    """Return a shard of imagined examples. `typical_values` has, for each column, its value when it fires."""
    n_old = old.label_rows.sum()
    n_rows = int(np.clip(_ROWS_PER_OLD_EXAMPLE * n_old, _MIN_ROWS, _MAX_ROWS))
    n_rows = max(min(n_rows, _MAX_SCORES // len(old.label_rows)), _MIN_ROWS)
    mean_length = old.support[is_family].sum() / n_old
    n_draws = int(np.clip(mean_length, 1, _MAX_DRAWS))
    matrix = _imagine_rows(old, scaling, is_family, typical_values, n_rows, n_draws)

    assert layout.mean is not None
    is_old_label = old.label_rows > 0
    targets = np.zeros((n_rows, len(is_old_label)))
    targets[:, is_old_label] = softmax(compute_scores(matrix, layout, layout.mean)[:, is_old_label])
    weight = _ROW_WEIGHT * max(mean_length / _USUAL_LENGTH, 1) ** 0.6 * n_old / n_rows
    return Shard.from_distributions(matrix, targets, np.full(n_rows, weight))


def _imagine_rows(
    old: Counts, scaling: LengthScaling | None, is_family: Bools, typical_values: Floats, n_rows: int, n_draws: int
) -> Matrix:
    assert old.pairs is not None
    random = np.random.default_rng(0)
    n_columns, n_labels = len(is_family), len(old.label_rows)
    row_labels = random.choice(n_labels, n_rows, p=old.label_rows / old.label_rows.sum())
    pairs_by_label = old.pairs.labels.argsort(kind="stable")
    label_starts = offsets(np.bincount(old.pairs.labels, minlength=n_labels))
    entries = [(np.zeros(0, np.int64), np.zeros(0))]  # row · n_columns + column, and the value
    for label in np.unique(row_labels).tolist():
        rows = np.flatnonzero(row_labels == label)
        pairs = pairs_by_label[label_starts[label] : label_starts[label + 1]]
        columns = old.pairs.columns[pairs]
        rates = old.pairs.counts[pairs] / old.label_rows[label]

        # The families' columns are drawn in proportion to their mean values.
        means = rates * typical_values[columns] * is_family[columns]
        if scaling is not None:
            groups = scaling.groups[columns].clip(0)
            squared_lengths = np.bincount(groups, scaling.length_weights[columns] * means, 2)
            means /= np.sqrt(squared_lengths + 1e-12)[groups]
        if means.any():
            drawn = random.choice(columns, len(rows) * n_draws, p=means / means.sum())
            entries.append((rows.repeat(n_draws) * n_columns + drawn, np.full(len(drawn), means.sum() / n_draws)))

        # Each rule fires as often as it did.
        is_rule = ~is_family[columns]
        for column, rate in zip(columns[is_rule], rates[is_rule], strict=True):
            firing = rows[random.random(len(rows)) < rate]
            entries.append((firing * n_columns + column, np.full(len(firing), typical_values[column])))
    keys, values = merge_counts(entries)
    rows, columns = np.divmod(keys, n_columns)
    starts = offsets(np.bincount(rows, minlength=n_rows))
    return Matrix(starts, columns.astype(np.int32), values.astype(np.float32), n_columns)
