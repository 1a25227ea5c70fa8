"""Examples in files, and from them a vocabulary and shards, by the same two functions on threads and on a cluster."""

import itertools
import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.features.extractor import Extractor, ExtractorConfig
from maxent_nlp.features.serialize import spec_from_data, spec_to_data
from maxent_nlp.features.spec import FeatureSpec, Growth
from maxent_nlp.features.vocabulary import VocabularyBuilder
from maxent_nlp.runtime import container, kernels, progress
from maxent_nlp.runtime.memory import release_freed
from maxent_nlp.store.plan import BATCHES_PER_PART, Plan
from maxent_nlp.store.protocol import Shards
from maxent_nlp.store.shard import Shard
from maxent_nlp.store.workspace import to_json, write, write_json

_ARRAYS = {"targets": np.int32, "weights": np.float64, "row_starts": np.int64, "distributions": None}


@dataclass(frozen=True)
class PartFiles:
    """Files of a few batches each. The file `index` lists them once all are written."""

    index: Path
    like: Dataset  # with the same task, classes and origin

    @property
    def paths(self) -> list[Path]:
        return [*map(self.index.with_name, json.loads(self.index.read_bytes()))]

    def write(self, batches: Iterable[Dataset], per_part: int, advance: Callable[[int], object] = int) -> None:
        names = []
        for number, group in itertools.groupby(enumerate(batches), lambda pair: pair[0] // per_part):
            records = [_to_record(batch) for _, batch in group]
            names.append(f"{self.index.name}-{number}")
            content = zlib.compress(to_json(records), 1)
            write(self.index.with_name(names[-1]), lambda file: file.write(content))  # noqa: B023
            advance(sum(len(record["examples"]) for record in records))
        write_json(self.index, names)

    def head(self) -> Dataset:
        return self._like(read_part(self.paths[0].read_bytes()))

    def first_rows(self, n_rows: int) -> Dataset:
        batches: list[Dataset] = []
        for path in self.paths:
            if sum(len(batch.targets) for batch in batches) < n_rows:
                batches += read_part(path.read_bytes())
        return self._like(batches).first_rows(n_rows)

    def _like(self, batches: list[Dataset]) -> Dataset:
        return replace(Dataset.join(batches), classes=self.like.classes, kind=self.like.kind, origin=self.like.origin)


class PartStore:
    """A store that makes its shards from part files. A run that starts again finds what it has already made."""

    is_remote = is_in_memory = False

    def __init__(self, folder: Path, plan: Plan) -> None:
        self._folder, self._plan, self._numbers = folder, plan, itertools.count()

    def map_parts(self, function: Callable[[bytes], Any], paths: Sequence[Path]) -> Iterable[Any]:
        """The function's result for each part's content, in order."""
        raise NotImplementedError

    def shards(self, spec: FeatureSpec, paths: Sequence[Path], name: str) -> Shards:
        """`name` tells this spec from others."""
        raise NotImplementedError

    def fit_transform(
        self, extractor: Extractor, parts: Sequence[PartFiles | Dataset], growth: Growth | None = None
    ) -> tuple[FeatureSpec, list[Shards]]:
        assert growth is None, "a model is continued in memory"
        sides, name = [*map(self._paths, parts)], f"spec{next(self._numbers)}"
        if not (saved := self._folder / name).exists():
            content = container.pack(spec_to_data(self._count(extractor, [*itertools.chain(*sides)])))
            write(saved, lambda file: file.write(content))
        release_freed()
        spec = spec_from_data(container.read(saved), extractor.config.annotator, extractor.config.segmenter)
        return spec, [self.shards(spec, side, name) for side in sides]

    def transform(self, spec: FeatureSpec, data: Dataset) -> Shards:
        return self.shards(spec, self._paths(data), "shards")

    def _paths(self, part: PartFiles | Dataset) -> list[Path]:
        if isinstance(part, PartFiles):
            return part.paths
        files = PartFiles(self._folder / f"examples{next(self._numbers)}", part)
        batches = self._plan.batches(range(len(part)), part.examples.__getitem__)
        files.write((part.take(np.array(batch)) for batch in batches), BATCHES_PER_PART)
        return files.paths

    def _count(self, extractor: Extractor, paths: list[Path]) -> FeatureSpec:
        """Count the parts, forgetting the rarest combinations whenever the tally outgrows its share of memory.

        The parts are shuffled, so a combination that is common overall is common in any stretch of them, and survives.
        """
        extractor = extractor.with_frequencies(
            batch.examples for path in paths for batch in read_part(path.read_bytes())
        )
        tally, plan = VocabularyBuilder(len(extractor.families)), self._plan
        with progress.bar("Counting features", len(paths), "parts") as advance:
            for counted in self.map_parts(partial(count_part, extractor.config), paths):
                tally.merge(counted)
                if tally.size > plan.most_nodes:
                    tally = tally.pruned(plan.most_nodes // 2)
                    release_freed()
                advance(1)
        floor = tally.least_support(plan.most_columns)
        return FeatureSpec(
            extractor, tally.freeze([max(b.template.min_count, floor) for b in extractor.family_blocks])[0]
        )


def _to_record(batch: Dataset) -> dict[str, Any]:
    arrays = {name: getattr(batch, name) for name in _ARRAYS}
    return {"examples": batch.examples} | {name: array.tolist() for name, array in arrays.items() if array is not None}


def _from_record(record: dict[str, Any]) -> Dataset:
    arrays: dict[str, Any] = {name: np.array(record[name], dtype) for name, dtype in _ARRAYS.items() if name in record}
    return Dataset(record["examples"], [], **arrays)


def read_part(content: bytes) -> list[Dataset]:
    """Its batches, with their labels as numbers alone."""
    return [*map(_from_record, json.loads(zlib.decompress(content)))]


def count_part(config: ExtractorConfig, content: bytes) -> VocabularyBuilder:
    kernels.expect(kernels.ALWAYS_COMPILED)
    extractor = Extractor(config)  # its own, since a shared tokenizer would keep every tally's symbols alive
    tally = VocabularyBuilder(len(extractor.families))
    tally.count(extractor, (batch.examples for batch in read_part(content)))
    return tally


def part_shards(spec: FeatureSpec, content: bytes) -> Iterable[Shard]:
    kernels.expect(kernels.ALWAYS_COMPILED)
    return (Shard.of(batch, spec.transform(spec.tokenize(batch.examples))) for batch in read_part(content))
