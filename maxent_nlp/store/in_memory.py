"""The store that keeps shards in memory."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from maxent_nlp.data.batches import score_blocks
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.fitting import VocabularyGrowth, fit_transform
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.store.packing import PackedShard, PackedShards
from maxent_nlp.store.protocol import Shards
from maxent_nlp.store.shard import Shard

Result = TypeVar("Result")


class MemoryStore:
    """A `Store` that keeps its shards in lists, and works on them with threads."""

    is_remote = False
    is_in_memory = True

    def fit_transform(
        self, extractor: Extractor, example_sets: Sequence[Dataset], growth: VocabularyGrowth | None = None
    ) -> tuple[FeatureSpec, list[Shards]]:
        """Build the vocabulary of all the sets of examples. Return its spec, and the shards of each set."""
        # The first set gets a shard even if it is empty, as it is for a model of priors alone.
        batches_by_set = [_batches(data) if len(data) or n == 0 else [] for n, data in enumerate(example_sets)]
        all_batches = [batch.examples for batches in batches_by_set for batch in batches]
        spec, matrices = fit_transform(extractor, all_batches, growth)
        remaining = iter(matrices)
        shards_by_set = [[Shard.of(batch, next(remaining)) for batch in batches] for batches in batches_by_set]
        if spec.config.file.settings.length_scaling:  # trainers will read scaled copies, and not these
            return spec, [PackedShards(list(map(PackedShard.of, shards))) for shards in shards_by_set]
        return spec, list(shards_by_set)

    def transform(self, spec: FeatureSpec, data: Dataset) -> Shards:
        """Return the shards of further examples."""

        def featurise(batch: Dataset) -> Shard:
            return Shard.of(batch, spec.transform(spec.tokenize(batch.examples)))

        return list(thread_map(featurise, _batches(data)))

    def map(self, function: Callable[[Shard], Result], shards: Shards) -> Iterable[Result]:
        """Return the function's result for each shard, in order."""
        return thread_map(function, shards)

    def derive(self, function: Callable[[Shard], Shard], shards: Shards) -> Shards:
        """Return a new shard for each of these. They are computed now, and kept."""
        return list(thread_map(function, shards))


def _batches(data: Dataset) -> list[Dataset]:
    """Cut examples into the batches that will be shards. With many labels, a shard has few rows."""
    if data.kind != "multiclass":
        return data.batches()
    batches = []
    for batch in data.batches():
        blocks = score_blocks(len(batch), len(data.classes))
        batches += [batch] if len(blocks) == 1 else [batch.take(np.arange(rows.start, rows.stop)) for rows in blocks]
    return batches
