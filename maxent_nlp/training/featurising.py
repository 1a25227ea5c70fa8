"""Features for the parts of a Dataset, with the one guard that keeps a held-out part from shaping its own features."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from maxent_nlp.configuring.extractors import compile_for
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import TrainingError
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.spec import FeatureSpec, Growth
from maxent_nlp.store.protocol import Part, Shards
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.problems.protocol import Job

# A feature that a small batch holds once would never reach its `min_count`, however many batches held it.
_SMALL_BATCH = 2_000
_SMALL_BATCH_OF_A_NEW_LABEL = 100  # more would be learned by heart, and not by what sets them apart from old labels


class Split(NamedTuple):
    spec: FeatureSpec
    training: Shards
    held_out: Shards


class Featurised:
    """All the parts are featurised once, together. Of several, the last has no say in a table's buckets."""

    def __init__(self, file: TemplateFile, parts: Sequence[Part], job: Job) -> None:
        self._file, self._parts, self._store = file, parts, job.store
        if job.base is None:
            self._extractor, growth = self._compile(but=max(len(parts) - 1, 1)), None
        else:
            self._extractor, growth = _continuing(job, parts[0].head())
        self.spec, self._shards = job.store.fit_transform(self._extractor, parts, growth)
        self.shards: Shards = reduce(operator.add, self._shards)

    def holding_out(self, number: int) -> Split:
        """Priors count only the training shards they are given. What the features themselves measure is done here."""
        extractor = (
            self._compile(number) if self._file.is_automatic and number < len(self._parts) - 1 else self._extractor
        )
        if not extractor.counted_values and extractor.config.file == self._extractor.config.file:
            others = [*self._shards[:number], *self._shards[number + 1 :]]
            return Split(self.spec, reduce(operator.add, others), self._shards[number])
        spec, shards = self._store.fit_transform(extractor, [*self._parts[:number], *self._parts[number + 1 :]])
        return Split(spec, reduce(operator.add, shards), self._store.transform(spec, self._parts[number].head()))

    def with_dev(self, dev: Dataset) -> Split:
        return Split(self.spec, self.shards, self._store.transform(self.spec, dev))

    def _compile(self, but: int) -> Extractor:
        return compile_for(self._file, Dataset.join([part.head() for n, part in enumerate(self._parts) if n != but]))


def _continuing(job: Job, data: Dataset) -> tuple[Extractor, Growth]:
    assert job.base is not None
    old = job.base.spec
    extractor = Extractor(replace(old.config, labels=tuple(map(str, job.classes))), old.tokenize)
    before, after = ([(b.template, b.condition, b.is_plain) for b in own] for own in (old.blocks, extractor.blocks))
    if before != after:
        raise TrainingError("The new labels change what the rules about y mean. Train on all the examples instead.")
    is_small = len(data.targets) <= (_SMALL_BATCH if job.classes == job.base.classes else _SMALL_BATCH_OF_A_NEW_LABEL)
    return extractor, Growth(old.vocabulary, keeps_rare=is_small)
