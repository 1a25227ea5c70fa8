"""Examples in part files, and the vocabulary and the shards that are made from them.

The work on one part is done by `count_part` and `featurise_part`, whether on a thread or on a cluster's worker.
"""

import gc
import itertools
import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.text_keys import as_text_rows
from maxent_nlp.features.extractor import Extractor, ExtractorConfig
from maxent_nlp.features.fitting import VocabularyGrowth
from maxent_nlp.features.serialize import spec_from_data, spec_to_data
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.features.vocabulary import VocabularyBuilder
from maxent_nlp.runtime import container, progress
from maxent_nlp.runtime.memory import return_memory_to_os
from maxent_nlp.store.plan import MAX_BATCHES_PER_PART, MemoryPlan
from maxent_nlp.store.protocol import Shards
from maxent_nlp.store.shard import Shard
from maxent_nlp.store.workspace import to_json, write_bytes, write_json
from maxent_nlp.text.text_rows import TextColumns, columns_of

Result = TypeVar("Result")

# The arrays of a Dataset that a part holds. Distributions may be booleans or floats, so numpy infers their type.
_ARRAY_DTYPES = {"targets": np.int32, "weights": np.float64, "row_starts": np.int64, "distributions": None}


@dataclass(frozen=True)
class PartFiles:
    """Examples on disk, in parts of a few batches each. A part is compressed JSON."""

    index: Path  # a file that lists the parts, once all are written
    like: Dataset  # has the same task, classes and origin, which the parts do not record

    @property
    def paths(self) -> list[Path]:
        """The path of each part, in order."""
        return [self.index.with_name(name) for name in json.loads(self.index.read_bytes())]

    def write(
        self, batches: Iterable[Dataset], batches_per_part: int, advance: Callable[[int], object] | None = None
    ) -> None:
        """Write the parts and then their index. After each part, `advance` is told its number of examples."""
        names: list[str] = []
        remaining = iter(batches)
        while records := [_to_record(batch) for batch in itertools.islice(remaining, batches_per_part)]:
            name = f"{self.index.name}-{len(names)}"
            write_bytes(self.index.with_name(name), zlib.compress(to_json(records), level=1))
            names.append(name)
            if advance is not None:
                advance(sum(len(record["examples"]) for record in records))
        write_json(self.index, names)

    def head(self) -> Dataset:
        """Return the examples of the first part."""
        return self._join(_read_part(self.paths[0].read_bytes()))

    def first_rows(self, n_rows: int) -> Dataset:
        """Return the examples that begin within the first `n_rows` rows."""
        batches: list[Dataset] = []
        for path in self.paths:
            if sum(len(batch.targets) for batch in batches) >= n_rows:
                break
            batches += _read_part(path.read_bytes())
        return self._join(batches).first_rows(n_rows)

    def _join(self, batches: list[Dataset]) -> Dataset:
        """Join batches that were read from parts, and give them back their task, classes and origin."""
        return replace(Dataset.join(batches), classes=self.like.classes, kind=self.like.kind, origin=self.like.origin)


class PartStore:
    """The base of the stores that make their shards from part files, on disk and on a cluster.

    Its files are numbered in the order in which they are needed. So a run that starts again finds what it has
    already made.
    """

    is_remote = False
    is_in_memory = False

    def __init__(self, folder: Path, plan: MemoryPlan) -> None:
        self._folder = folder
        self._plan = plan
        self._file_numbers = itertools.count()

    def map_parts(self, function: Callable[[bytes], Result], paths: Sequence[Path]) -> Iterable[Result]:
        """Return the function's result for each part's content, in order."""
        raise NotImplementedError

    def make_shards(self, spec: FeatureSpec, paths: Sequence[Path], spec_name: str) -> Shards:
        """Return the shards of these parts. `spec_name` keeps their files apart from those of other specs."""
        raise NotImplementedError

    def fit_transform(
        self, extractor: Extractor, example_sets: Sequence[PartFiles | Dataset], growth: VocabularyGrowth | None = None
    ) -> tuple[FeatureSpec, list[Shards]]:
        """Build the vocabulary of all the sets of examples. Return its spec, and the shards of each set."""
        assert growth is None, "a model is continued in memory"
        paths_by_set = [self._part_paths(examples) for examples in example_sets]
        spec_name = f"spec{next(self._file_numbers)}"
        spec_file = self._folder / spec_name
        if not spec_file.exists():
            all_paths = list(itertools.chain.from_iterable(paths_by_set))
            write_bytes(spec_file, container.pack(spec_to_data(self._build_spec(extractor, all_paths))))
        return_memory_to_os()
        spec = spec_from_data(container.read(spec_file), extractor.config.annotator, extractor.config.segmenter)
        return spec, [self.make_shards(spec, paths, spec_name) for paths in paths_by_set]

    def transform(self, spec: FeatureSpec, data: Dataset) -> Shards:
        """Return the shards of further examples."""
        return self.make_shards(spec, self._part_paths(data), spec_name="shards")

    def _part_paths(self, examples: PartFiles | Dataset) -> list[Path]:
        """Return the paths of the examples' parts. If the examples are in memory, write the parts first."""
        if isinstance(examples, PartFiles):
            return examples.paths
        files = PartFiles(self._folder / f"examples{next(self._file_numbers)}", like=examples)
        batch_indices = self._plan.batches(range(len(examples)), examples.examples.__getitem__)
        files.write((examples.take(np.array(indices)) for indices in batch_indices), MAX_BATCHES_PER_PART)
        return files.paths

    def _build_spec(self, extractor: Extractor, paths: list[Path]) -> FeatureSpec:
        """Count the parts' features, forgetting the rarest whenever the counts outgrow their share of memory.

        The parts are shuffled, so a feature that is common overall is common in any stretch of them, and survives.
        """
        extractor = extractor.with_frequencies(
            batch.examples for path in paths for batch in _read_part(path.read_bytes())
        )
        plan = self._plan
        builder = VocabularyBuilder(len(extractor.families))
        with progress.bar("Counting features", len(paths), "parts") as advance:
            for part_counts in self.map_parts(partial(count_part, extractor.config), paths):
                builder.merge(part_counts)
                if builder.size > plan.max_nodes:
                    builder = builder.pruned(plan.max_nodes // 2)
                    return_memory_to_os()
                advance(1)
        min_count_that_fits = builder.support_threshold(plan.max_columns)
        min_counts = [max(block.template.min_count, min_count_that_fits) for block in extractor.family_blocks]
        vocabulary = builder.freeze(min_counts)[0]
        return FeatureSpec(extractor, vocabulary)


def count_part(config: ExtractorConfig, content: bytes) -> VocabularyBuilder:
    """Count the features of one part, given the content of its file."""
    gc.collect()  # an extractor is in a reference cycle, so the last part's is still here, with all its symbols
    extractor = Extractor(config)  # a new one, since a shared tokenizer would keep every part's symbols alive
    builder = VocabularyBuilder(len(extractor.families))
    builder.count(extractor, (batch.examples for batch in _read_part(content)))
    return builder


def featurise_part(spec: FeatureSpec, content: bytes) -> Iterable[Shard]:
    """Return a shard for each batch of one part, given the content of its file."""
    return (Shard.of(batch, spec.transform(spec.tokenize(batch.examples))) for batch in _read_part(content))


def _read_part(content: bytes) -> list[Dataset]:
    """Return a part's batches. They have their targets, but not the classes that those stand for."""
    return [_from_record(record) for record in json.loads(zlib.decompress(content))]


def _to_record(batch: Dataset) -> dict[str, Any]:
    """Return a batch as JSON data."""
    record: dict[str, Any] = {"examples": batch.examples, "text_columns": columns_of(batch.examples)}
    for name in _ARRAY_DTYPES:
        array = getattr(batch, name)
        if array is not None:
            record[name] = array.tolist()
    return record


def _from_record(record: dict[str, Any]) -> Dataset:
    arrays: dict[str, Any] = {
        name: np.array(record[name], dtype) for name, dtype in _ARRAY_DTYPES.items() if name in record
    }
    texts, has_aspect = record["text_columns"]
    return Dataset(as_text_rows(record["examples"], TextColumns(tuple(texts), has_aspect)), classes=[], **arrays)
