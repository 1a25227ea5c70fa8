"""What training needs of its examples, and of the place where their features are kept."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

from maxent_nlp.data.copies import MinHashSignatures
from maxent_nlp.data.dataset import CorpusOrigin, Dataset, HasClasses
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.fitting import VocabularyGrowth
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.store.shard import Shard

Result = TypeVar("Result")
Shards = Sequence[Shard]  # `+` joins two of these that came from one call of `Store.fit_transform`


class ExampleSet(Protocol):
    """Some examples in the order in which they are trained on: a `Dataset` in memory, or `PartFiles` on disk."""

    def head(self) -> Dataset:
        """Return all the examples if they are in memory, and otherwise the first few batches."""

    def first_rows(self, n_rows: int) -> Dataset:
        """Return the examples that begin within the first `n_rows` rows."""


class TrainingData(HasClasses, Protocol):
    """A whole corpus before it is split: a `Dataset`, or a `SpilledDataset` if it is too large for memory.

    The latter keeps only a few numbers for each example in memory. `Dataset` describes each of these members.
    """

    @property
    def weights(self) -> Floats: ...
    @property
    def strata(self) -> Ints: ...
    @property
    def lengths(self) -> Ints: ...
    @property
    def origin(self) -> CorpusOrigin: ...
    @property
    def has_given_classes(self) -> bool: ...
    def head(self) -> Dataset: ...

    def label_counts(self) -> Ints: ...
    def word_counts(self) -> Counter[str]: ...
    def whole_words(self) -> set[str]: ...

    def minhash_signatures(self) -> MinHashSignatures: ...
    def with_weights(self, weights: Floats) -> "TrainingData": ...
    def split(self, training: Ints, held_out: Ints) -> tuple[ExampleSet, Dataset]: ...


class Store(Protocol):
    """A place that makes shards, keeps them, and applies functions to them.

    The functions must pickle, since they may be sent to a cluster.
    """

    is_remote: bool  # if so, shards can be read only through `map`
    is_in_memory: bool

    def fit_transform(
        self, extractor: Extractor, example_sets: Sequence[Any], growth: VocabularyGrowth | None = None
    ) -> tuple[FeatureSpec, list[Shards]]:
        """Build the vocabulary of all the sets of examples. Return its spec, and the shards of each set.

        Every store takes a `Dataset` as a set. Those on disk and on a cluster take `PartFiles` too.
        """

    def transform(self, spec: FeatureSpec, data: Dataset) -> Shards:
        """Return the shards of further examples."""

    def map(self, function: Callable[[Shard], Result], shards: Shards) -> Iterable[Result]:
        """Return the function's result for each shard, in order."""

    def derive(self, function: Callable[[Shard], Shard], shards: Shards) -> Shards:
        """Return a new shard for each of these, kept in the same way. A store may compute them on every read."""
