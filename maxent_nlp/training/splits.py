"""The stage that splits the examples.

A split is stratified, keeps copies, near-copies and rows that share a text on one side, and does not depend on the
order of the examples. It never holds out a text that `review` chose for being hard.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from maxent_nlp.corpus.reviews import RANDOM, UNCERTAINTY
from maxent_nlp.data.copies import MinHashSignatures
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.sampling import are_hard, are_sampled_by, without_hard
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.store.protocol import ExampleSet, TrainingData
from maxent_nlp.text.examples import is_feature_row
from maxent_nlp.training.budget import MAX_HELD_OUT
from maxent_nlp.training.tasks.base import Task

_MIN_TO_HALVE = 20  # examples
_ENOUGH_IN_FOLDS = 300  # examples, to choose between two methods
_MIN_TO_SCORE = 10  # examples
_MAX_HARMLESS_HARD_SHARE = 0.1  # so few hard examples hardly sway the predictions for the others


class TrainValidationSplit(NamedTuple):
    """The examples that weights are fitted to, and those that choose hyperparameters and give the estimate."""

    training: ExampleSet
    validation: Dataset  # the user's dev examples, or a held-out part of the corpus; it may be empty
    groups: Ints  # of the validation examples: copies share one
    is_dev: bool  # dev examples are never trained on, while a held-out part joins the final fit

    def with_more_training(self, examples: Dataset) -> "TrainValidationSplit":
        """Return the split with these examples shuffled into its training side."""
        return self._replace(training=hold_out(Dataset.join([self.training.head(), examples]), 0).training)


def split_data(task: Task, dev: Dataset | None, may_hold_out: bool = True) -> TrainValidationSplit:
    """Split a task's examples for validation, unless `dev` serves for that.

    They are split even if nothing needs validating, so that asking for an estimate changes neither the order of the
    rows nor a table's buckets, and so leaves the model as it is.
    """
    data = task.data
    if dev is None:
        holds_out = may_hold_out and not task.job.start.is_warm
        return hold_out(data, task.held_out_share if holds_out else 0)
    if len(dev.classes) > len(data.classes) and data.kind != "tagging":
        raise CorpusError(f"The dev examples have the label {dev.classes[-1]!r}, which no training example has.")
    signatures = data.minhash_signatures()
    dev, groups = _without_copies(without_hard(dev), signatures)
    training, _ = data.split(_shuffled(data, signatures.fingerprints), np.zeros(0, int))
    return TrainValidationSplit(training, dev, groups, is_dev=True)


def hold_out(data: TrainingData, share: float) -> TrainValidationSplit:
    """Hold out about `share` of each label. Examples of weight 0 are on neither side."""
    signatures = data.minhash_signatures()
    groups = signatures.groups() if share else signatures.fingerprints
    order = _shuffled(data, signatures.fingerprints)
    is_held_out = np.zeros(len(order), bool)
    if share and len(order):
        is_hard = are_sampled_by(UNCERTAINTY, data.origin, signatures.fingerprints)[order]
        is_random = are_sampled_by(RANDOM, data.origin, signatures.fingerprints)[order]
        capped_share = min(share, MAX_HELD_OUT / len(order))
        is_held_out = _choose_held_out(groups[order], data.strata[order], is_hard, is_random, capped_share)
    training, validation = data.split(order[~is_held_out], order[is_held_out])
    return TrainValidationSplit(training, validation, groups[order[is_held_out]], is_dev=False)


def _choose_held_out(groups: Ints, strata: Ints, is_hard: Bools, is_random: Bools, share: float) -> Bools:
    """Choose the share of each label of the ordinary examples, and as large a share of those that `review` listed.

    The latter are all from its random draw. They are not stratified, since the hard ones skew the labels' shares.
    """
    is_hard = np.isin(groups, groups[is_hard])  # a text's copies go with it
    is_random = np.isin(groups, groups[is_random]) & ~is_hard
    is_listed = is_hard | is_random
    quantiles = np.zeros(len(groups))
    quantiles[~is_listed] = stratified_quantiles(groups[~is_listed], strata[~is_listed])
    random_groups = np.unique(groups[is_random])[::-1][: math.ceil(share * is_listed.sum())]
    is_held_out = (quantiles > 1 - share) | np.isin(groups, random_groups)
    if not is_held_out.any() and len(groups) >= _MIN_TO_HALVE:  # no label has more than two texts
        is_held_out = quantiles > 0.5
    return ~is_held_out if is_held_out.all() else is_held_out


def can_be_scored(data: Dataset, held_out_share: float) -> Bools:
    """Tell for each example whether its prediction in a cross-validation stands for that of a new text.

    It does not if `review` chose it for being hard. Nor does it if `review` learned from it, since the texts that it
    then chose tend to contradict it. That leaves the examples that a fit holds out.
    """
    is_hard = are_hard(data)
    if is_hard.sum() <= _MAX_HARMLESS_HARD_SHARE * len(data):
        return ~is_hard
    held_out = hold_out(data, held_out_share).validation
    if len(held_out) < _MIN_TO_SCORE:
        raise CorpusError(
            f"{data.origin.name}: too few examples were drawn at random to cross-validate on; review chose "
            f"{is_hard.sum():,} of the {len(data):,} for being hard. Label more: review --random 1 lists some."
        )
    return np.isin(data.minhash_signatures().fingerprints, held_out.minhash_signatures().fingerprints)


def split_into_folds(data: Dataset, n_folds: int, is_stratified: bool = True) -> tuple[list[Dataset], Ints]:
    """Return the folds, and the group of copies of each of their examples, end to end."""
    if not isinstance(n_folds, int) or n_folds < 2:
        raise CorpusError(f"Cross-validation needs at least 2 folds, not {n_folds!r}.")
    signatures = data.minhash_signatures()
    order = _shuffled(data, signatures.fingerprints)
    groups = signatures.groups()[order]
    strata = data.strata[order] if is_stratified else np.zeros(len(order), int)
    folds = (stratified_quantiles(groups, strata) * min(n_folds, len(order) + 1)).astype(int)
    if len(np.unique(folds)) < n_folds:
        raise CorpusError(f"There are too few distinct examples of each label to make {n_folds} folds.")
    return [data.take(order[folds == fold]) for fold in range(n_folds)], groups[folds.argsort(kind="stable")]


def enough_folds(data: Dataset, n_folds: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield the numbers of the examples outside and inside each stratified fold, until enough have been inside one.

    Few examples make fewer folds, or none.
    """
    folds = (stratified_quantiles(data.minhash_signatures().groups(), data.strata) * n_folds).astype(int)
    for fold in np.unique(folds):
        if (folds == fold).all() or (folds < fold).sum() >= _ENOUGH_IN_FOLDS:
            return
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def stratified_quantiles(groups: Ints, targets: Ints) -> Floats:
    """Give each example a number in (0, 1) that is spread evenly within each label, and equal within a group."""
    order = np.lexsort((targets, groups))
    starts_group = np.diff(groups[order], prepend=-1) != 0
    group_numbers = np.empty(len(groups), np.int64)
    group_numbers[order] = np.cumsum(starts_group) - 1
    group_labels = targets[order[starts_group]]  # a text whose copies have several labels goes with the first
    groups_per_label = np.bincount(group_labels)
    ranks = np.empty(len(group_labels))
    ranks[np.argsort(group_labels, kind="stable")] = np.arange(len(group_labels))
    ranks_within_label = ranks - offsets(groups_per_label)[group_labels]
    return ((ranks_within_label + 0.5) / groups_per_label[group_labels])[group_numbers]


def _shuffled(data: TrainingData, fingerprints: Ints) -> Ints:
    """Return the numbers of the examples that count, in an order that is the same however the corpus was sorted."""
    order = np.lexsort((data.strata, fingerprints))
    return order[(data.weights * data.lengths)[order] > 0]


def _without_copies(dev: Dataset, training: MinHashSignatures) -> tuple[Dataset, Ints]:
    """Drop the dev texts that training has too, and return the others with their groups.

    Rows of a table may be equal by chance, so they all stay.
    """
    n_training = len(training.fingerprints)
    dev_signatures = dev.minhash_signatures()
    copies = MinHashSignatures.join([training, dev_signatures]).copies()
    training_copies, dev_copies = copies[:n_training], copies[n_training:]
    dev_groups = dev_signatures.groups() if dev_signatures.texts.size else dev_copies
    is_text = np.array([not is_feature_row(example) for example in dev.examples], bool)
    is_copy = np.isin(dev_copies, training_copies) & is_text
    if len(dev) and is_copy.all():
        raise CorpusError("Every dev example is also a training example, or nearly. Give other examples, or no dev.")
    if is_copy.any():
        warn(
            f"Left out {is_copy.sum():,} of {len(dev):,} dev examples: the training examples have them too, or nearly."
        )
    shares_a_text = np.isin(dev_signatures.texts, training.texts[training.texts != 0]).any(axis=1) & ~is_copy
    if shares_a_text.any():
        warn(f"{shares_a_text.sum():,} dev examples share a text with training, so new texts may score lower.")
    kept = np.flatnonzero(~is_copy & (dev.weights * dev.lengths > 0))
    return dev.take(kept), dev_groups[kept]
