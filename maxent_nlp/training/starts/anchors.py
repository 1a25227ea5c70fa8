"""One imagined row for each label, which keeps a stream of small batches from tilting a model towards their label.

A variance for each weight lets the many common features of a text all move a little, and together that shifts the
score of every text. The old examples would have resisted this. An anchor is the mean row of one old label, and
stands for all its examples. Its target is the old model's own distribution, so it pulls only when that mean moves.
A model of few examples may be wrong even about these rows, so there the target leans towards the row's own label.
"""

from typing import Any

import numpy as np

from maxent_nlp.data.batches import MAX_BATCH_SCORES, score_blocks
from maxent_nlp.features.length_scaling import LengthScaling
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.protocol import Objective
from maxent_nlp.objective.scores import compute_scores, softmax
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.trainers.registry import train
from maxent_nlp.training.problems.priors import Counts

_MIN_RATE = 0.02  # of a label's examples that have a feature. A rarer one is held well enough by its own variance
_WEIGHT_PER_EXAMPLE = 0.7
_MIN_OWN_PROBABILITY = 0.9  # in the targets of a small model
_USUAL_TOLERANCE = 1e-4


class Anchors(Shard):
    """A shard with a row for each label."""


def anchor_labels(
    old: Counts,
    new_rows: Floats,
    layout: WeightLayout,
    scaling: LengthScaling | None,
    is_family: Bools,
    typical_values: Floats,
    is_small: bool,
) -> Anchors:
    """Return the anchors for a batch with `new_rows` of each label. `typical_values` is as for rehearsal."""
    assert old.pairs is not None and layout.mean is not None
    n_labels = len(old.label_rows)
    columns, labels, counts = old.pairs
    rates = counts / np.maximum(old.label_rows, 1)[labels]
    means = rates * typical_values[columns]
    if scaling is not None:
        groups = 2 * labels + scaling.groups[columns].clip(0)
        squared_lengths = np.bincount(groups, scaling.length_weights[columns] * means * is_family[columns])
        means /= np.where(is_family[columns], np.sqrt(squared_lengths + 1e-12)[groups], 1)

    kept = np.flatnonzero(rates >= _MIN_RATE)
    kept = kept[labels[kept].argsort(kind="stable")]
    starts = offsets(np.bincount(labels[kept], minlength=n_labels))
    matrix = Matrix(starts, columns[kept].astype(np.int32), means[kept].astype(np.float32), len(is_family))
    anchored = _labels_to_anchor(matrix, layout, new_rows)
    matrix = matrix.take(anchored)
    targets = softmax(compute_scores(matrix, layout, layout.mean))
    if is_small:
        targets = _leaning_towards(anchored, targets)
    familiarity = familiarity_of(old.label_rows, new_rows, is_small)
    weights = _WEIGHT_PER_EXAMPLE * familiarity * old.label_rows[anchored]
    return Anchors(matrix, targets.argmax(axis=1).astype(np.int32), weights, distributions=targets)


def _leaning_towards(labels: Ints, distributions: Floats) -> Floats:
    """Return the distributions with each row's label raised to _MIN_OWN_PROBABILITY, at the others' expense."""
    own = np.arange(len(labels)), labels
    doubt, max_doubt = 1 - distributions[own], 1 - _MIN_OWN_PROBABILITY
    leaning = distributions * (max_doubt / np.maximum(doubt, max_doubt))[:, None]
    leaning[own] = np.maximum(distributions[own], _MIN_OWN_PROBABILITY)
    return leaning


def _labels_to_anchor(mean_rows: Matrix, layout: WeightLayout, new_rows: Floats) -> Ints:
    """Return all the labels or, of very many, those whose mean rows the batch's labels are nearest to claiming."""
    labels = np.arange(layout.n_labels)
    if layout.n_labels**2 <= MAX_BATCH_SCORES:
        return labels
    assert layout.mean is not None
    blocks = (mean_rows.take(labels[rows]) for rows in score_blocks(len(labels), len(labels)))
    claims = [np.einsum("ik,k->i", softmax(compute_scores(block, layout, layout.mean)), new_rows) for block in blocks]
    return np.sort(np.argsort(-np.concatenate(claims), kind="stable")[: max(MAX_BATCH_SCORES // len(labels), 1)])


def familiarity_of(old_rows: Floats, new_rows: Floats, is_small: bool) -> float:
    """Return 1 if the batch's labels are as common as the average label, and less if they still have to catch up.

    It is 1 for a small model, where a label that is let off catches up through the bias, and claims every text.
    """
    if is_small:
        return 1.0
    by_label = np.minimum(old_rows / old_rows.mean(), 1) ** 2
    return float(by_label @ new_rows / (new_rows.sum() or 1))


def train_beside_anchors(objective: Objective, name: str, *, tol: float | None = None, **options: Any) -> Fit:
    """Call `train`, with a tolerance that is relative to the new examples alone.

    sdca's is a share of the whole objective, to which anchors add a large constant. It would stop before they pull.
    """
    if name == "sdca" and isinstance(objective, FlatObjective) and isinstance(objective.shards[-1], Anchors):
        weights = [float(shard.weights.sum()) for shard in objective.shards]
        if weights[-1]:
            tol = (_USUAL_TOLERANCE if tol is None else tol) * sum(weights[:-1]) / sum(weights)
    return train(objective, name, tol=tol, **options)
