"""Splits that are stratified, keep copies and near-copies on one side, and do not depend on the examples' order."""

from typing import NamedTuple

import numpy as np

from maxent_nlp.data.copies import MinHashSignatures
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.store.protocol import Data, Part
from maxent_nlp.text.examples import is_feature_row

MOST_HELD_OUT = 5_000
_LEAST_TO_HALVE = 20  # examples


class TrainValidationSplit(NamedTuple):
    training: Part
    held_out: Dataset  # it may be empty
    groups: Ints  # of the held-out examples: copies share one
    is_dev: bool  # then the held-out side is never trained on


def hold_out(data: Data, share: float, dev: Dataset | None = None) -> TrainValidationSplit:
    """Hold out `dev`, or else about `share` of each label. Examples of weight 0 are on neither side."""
    sketch = data.sketch()
    if dev is not None:
        dev, groups = _without_copies(dev, sketch)
        return TrainValidationSplit(
            data.split(_shuffled(data, sketch.fingerprints), np.zeros(0, int))[0], dev, groups, True
        )
    groups = sketch.groups() if share else sketch.fingerprints
    order = _shuffled(data, sketch.fingerprints)
    is_held = np.zeros(len(order), bool)
    if share and len(order):
        places = quantiles(groups[order], data.strata[order])
        is_held = places > 1 - min(share, MOST_HELD_OUT / len(order))
        if not is_held.any() and len(order) >= _LEAST_TO_HALVE:  # no label has more than two texts
            is_held = places > 0.5
        is_held &= not is_held.all()
    return TrainValidationSplit(*data.split(order[~is_held], order[is_held]), groups[order[is_held]], False)


def split_into_folds(data: Dataset, n_folds: int) -> tuple[list[Dataset], Ints]:
    """The folds, and the group of each of their examples, end to end."""
    if not isinstance(n_folds, int) or n_folds < 2:
        raise CorpusError(f"Cross-validation needs at least 2 folds, not {n_folds!r}.")
    sketch = data.sketch()
    order = _shuffled(data, sketch.fingerprints)
    groups = sketch.groups()[order]
    folds = (quantiles(groups, data.strata[order]) * min(n_folds, len(order) + 1)).astype(int)
    if len(np.unique(folds)) < n_folds:
        raise CorpusError(f"There are too few distinct examples of each label to make {n_folds} folds.")
    return [data.take(order[folds == n]) for n in range(n_folds)], groups[folds.argsort(kind="stable")]


def _shuffled(data: Data, fingerprints: Ints) -> Ints:
    """The examples that count, in an order that is the same however the corpus was sorted."""
    order = np.lexsort((data.strata, fingerprints))
    return order[(data.weights * data.lengths)[order] > 0]


def _without_copies(dev: Dataset, training: MinHashSignatures) -> tuple[Dataset, Ints]:
    """Less the texts that training has too. Rows of a table may be equal by chance, so they all stay."""
    n_training = len(training.fingerprints)
    groups = MinHashSignatures.join([training, dev.sketch()]).groups()
    is_copy = np.isin(groups[n_training:], groups[:n_training]) & ~np.array([*map(is_feature_row, dev.examples)], bool)
    if len(dev) and is_copy.all():
        raise CorpusError("Every dev example is also a training example, or nearly. Give other examples, or no dev.")
    if is_copy.any():
        warn(
            f"Left out {is_copy.sum():,} of {len(dev):,} dev examples: the training examples have them too, or nearly."
        )
    kept = np.flatnonzero(~is_copy & (dev.weights * dev.lengths > 0))
    return dev.take(kept), groups[n_training:][kept]


def quantiles(groups: Ints, targets: Ints) -> Floats:
    """For each example, a number in (0, 1) that is spread evenly within each label and equal within a group."""
    order = np.lexsort((targets, groups))
    is_first = np.diff(groups[order], prepend=-1) != 0
    numbers = np.empty(len(groups), np.int64)
    numbers[order] = np.cumsum(is_first) - 1
    labels = targets[order[is_first]]  # a text that has several labels goes with the first
    sizes = np.bincount(labels)
    ranks = np.empty(len(labels))
    ranks[np.argsort(labels, kind="stable")] = np.arange(len(labels))
    return ((ranks - offsets(sizes)[labels] + 0.5) / sizes[labels])[numbers]
