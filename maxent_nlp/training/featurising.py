"""The stage that finds features. It has the one guard that keeps validation examples from shaping their features."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.fitting import VocabularyGrowth
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.store.protocol import ExampleSet, Shards
from maxent_nlp.training.splits import TrainValidationSplit
from maxent_nlp.training.tasks.base import Task


class FeatureSplit(NamedTuple):
    """The two sides of a split as feature matrices."""

    spec: FeatureSpec
    training: Shards
    validation: Shards
    is_dev: bool  # the final fit is on `training` alone
    has_final_columns: bool = True  # `spec` is that of the final fit, which can then go on from a trial's weights


class Features(NamedTuple):
    """The feature matrices of a fit."""

    spec: FeatureSpec
    shards: Shards  # of all the examples of the final fit
    split: FeatureSplit | None  # None if nothing is to be validated


def featurise(task: Task, split: TrainValidationSplit) -> Features:
    """Build the vocabulary, and turn the examples into sparse matrices."""
    has_validation = len(split.validation) > 0
    if split.is_dev:
        parts = FeaturisedParts(task, [split.training])
        feature_split = parts.with_dev(split.validation) if has_validation else None
    else:
        parts = FeaturisedParts(task, [split.training, split.validation])
        wants_validation = task.needs_validation or task.job.options.estimate
        feature_split = parts.holding_out(1) if has_validation and wants_validation else None
    return Features(parts.spec, parts.shards, feature_split)


class FeaturisedParts:
    """The parts of a corpus, featurised once and together, so that any one of them can then be held out cheaply."""

    def __init__(self, task: Task, parts: Sequence[ExampleSet]) -> None:
        self._task, self._parts, self._store = task, parts, task.job.store
        # The last of several parts is for validation, so a table's bucket edges are computed without it.
        self._last = max(len(parts) - 1, 1)
        self._extractor, growth = self._extractor_without(self._last)
        self.spec, self._shards_by_part = self._store.fit_transform(self._extractor, parts, growth)
        self.shards = _joined(self._shards_by_part)

    def holding_out(self, number: int) -> FeatureSplit:
        """Return the split that validates on this part.

        Priors count only the shards that they are given, so the matrices can usually be shared. They are made again
        if the features themselves measure the examples, as bucket edges and `freq(…)` do.
        """
        extractor = self._extractor
        if self._task.file.is_automatic and number != self._last:
            extractor, _ = self._extractor_without(number)
        if not extractor.freq_arguments and extractor.config.file == self._extractor.config.file:
            training = _joined([shards for part, shards in enumerate(self._shards_by_part) if part != number])
            return FeatureSplit(self.spec, training, self._shards_by_part[number], is_dev=False)
        spec, training_by_part = self._store.fit_transform(extractor, self._parts_without(number))
        validation = self._store.transform(spec, self._parts[number].head())
        return FeatureSplit(spec, _joined(training_by_part), validation, is_dev=False, has_final_columns=False)

    def with_dev(self, dev: Dataset) -> FeatureSplit:
        """Return the split that trains on all the parts, and validates on further examples."""
        return FeatureSplit(self.spec, self.shards, self._store.transform(self.spec, dev), is_dev=True)

    def _parts_without(self, number: int) -> list[ExampleSet]:
        return [*self._parts[:number], *self._parts[number + 1 :]]

    def _extractor_without(self, number: int) -> tuple[Extractor, VocabularyGrowth | None]:
        training = Dataset.join([part.head() for part in self._parts_without(number)])
        return self._task.job.start.extractor(self._task.file, training)


def _joined(shards_by_part: Sequence[Shards]) -> Shards:
    return reduce(operator.add, shards_by_part)
