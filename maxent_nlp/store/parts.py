"""From parts to a vocabulary and shards, by the same two functions on threads and on a cluster."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from maxent_nlp.features.extractor import Extractor, Recipe
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.features.tally import Tally
from maxent_nlp.model.parts import spec_from_data, spec_to_data
from maxent_nlp.runtime import container, kernels, progress
from maxent_nlp.runtime.memory import release_freed
from maxent_nlp.store.in_memory import Store
from maxent_nlp.store.shard import Shard
from maxent_nlp.store.spill import read_part
from maxent_nlp.store.workspace import write
from maxent_nlp.training.budget import Plan


class PartStore(Store, Protocol):
    """A store that makes its shards from the files of parts."""

    def map_parts(self, function: Callable[[bytes], Any], parts: Sequence[Path]) -> Iterable[Any]:
        """The function's result for each part's content, in order."""

    def featurise(self, spec: FeatureSpec, parts: Sequence[Path], name: str) -> Any:
        """The parts' shards, as a sequence that `+` joins to another. `name` tells this spec from others."""


def build_spec(extractor: Extractor, parts: Sequence[Path], store: PartStore, plan: Plan, saved: Path) -> FeatureSpec:
    """Count the parts, forgetting the rarest combinations whenever the tally outgrows its share of memory.

    The parts are shuffled, so a combination that is common overall is common in any stretch of them, and survives.
    """
    if not saved.exists():
        batches = (batch.examples for part in parts for batch in read_part(part.read_bytes()))
        extractor = extractor.with_frequencies(batches)
        tally = Tally(len(extractor.families))
        with progress.bar("Counting features", len(parts), "parts") as advance:
            for counted in store.map_parts(partial(count_part, extractor.recipe), parts):
                tally.merge(counted)
                if tally.size > plan.most_nodes:
                    tally = tally.pruned(plan.most_nodes // 2)
                    release_freed()
                advance(1)
        floor = tally.least_support(plan.most_columns)
        vocabulary = tally.freeze([max(block.template.min_count, floor) for block in extractor.family_blocks])[0]
        del tally
        content = container.pack(spec_to_data(FeatureSpec(extractor, vocabulary)))
        write(saved, lambda file: file.write(content))
    release_freed()
    return spec_from_data(container.read(saved))


def count_part(recipe: Recipe, content: bytes) -> Tally:
    kernels.expect(kernels.ALWAYS_COMPILED)
    extractor = Extractor(recipe)  # its own, since a shared tokenizer would keep every tally's symbols alive
    tally = Tally(len(extractor.families))
    for batch in read_part(content):
        tally.count(extractor, extractor.find(extractor.tokenize(batch.examples), tally.symbols))
    return tally


def part_shards(spec: FeatureSpec, content: bytes) -> Iterable[Shard]:
    kernels.expect(kernels.ALWAYS_COMPILED)
    return (batch.shard(spec.transform(spec.tokenize(batch.examples))) for batch in read_part(content))
