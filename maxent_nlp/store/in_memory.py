"""Shards in memory."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.spec import FeatureSpec, Growth, fit_transform
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.store.packing import Packed, PackedShards
from maxent_nlp.store.protocol import Shards
from maxent_nlp.store.shard import Shard


class InMemory:
    is_remote, is_in_memory = False, True

    def fit_transform(
        self, extractor: Extractor, parts: Sequence[Dataset], growth: Growth | None = None
    ) -> tuple[FeatureSpec, list[Shards]]:
        # A model of priors alone has no example, and one empty shard.
        batches = [part.batches() if len(part) or n == 0 else [] for n, part in enumerate(parts)]
        spec, matrices = fit_transform(extractor, [batch.examples for own in batches for batch in own], growth)
        remaining = iter(matrices)
        shards = [[*map(Shard.of, own, islice(remaining, len(own)))] for own in batches]
        if spec.config.file.settings.length_scaling:
            return spec, [PackedShards([*map(Packed.of, own)]) for own in shards]
        return spec, [*shards]

    def transform(self, spec: FeatureSpec, data: Dataset) -> Shards:
        return [
            *thread_map(lambda batch: Shard.of(batch, spec.transform(spec.tokenize(batch.examples))), data.batches())
        ]

    def map(self, function: Callable[[Any], Any], shards: Iterable[Any]) -> Iterable[Any]:
        return thread_map(function, shards)

    def derive(self, function: Callable[[Shard], Shard], shards: Shards) -> Shards:
        return [*thread_map(function, shards)]
