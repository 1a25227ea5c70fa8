"""What training needs of its examples, and of the place where their features are kept."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from maxent_nlp.data.copies import MinHashSignatures
from maxent_nlp.data.dataset import Dataset, LabelledLike, Origin
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.spec import FeatureSpec, Growth
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.store.shard import Shard

Shards = Sequence[Shard]  # `+` joins two that a store has made together


class Part(Protocol):
    """Some examples in the order in which they are trained on: a Dataset, or files."""

    def head(self) -> Dataset:
        """All of them, or as many as are worth loading."""

    def first_rows(self, n_rows: int) -> Dataset:
        """The first examples that have about this many rows."""


class Data(LabelledLike, Protocol):
    """A Dataset, or one too large for memory, which keeps only a few numbers for each example there."""

    @property
    def weights(self) -> Floats: ...
    @property
    def strata(self) -> Ints: ...
    @property
    def lengths(self) -> Ints: ...
    @property
    def origin(self) -> Origin: ...
    @property
    def has_given_classes(self) -> bool: ...
    def head(self) -> Dataset: ...

    def label_counts(self) -> Ints: ...
    def word_counts(self) -> Counter[str]: ...
    def whole_words(self) -> set[str]: ...

    def sketch(self) -> MinHashSignatures: ...
    def with_weights(self, weights: Floats) -> "Data": ...
    def split(self, training: Ints, held: Ints) -> tuple[Part, Dataset]: ...


class Store(Protocol):
    """Functions given to a store must pickle."""

    is_remote: bool  # shards can be read only through `map`
    is_in_memory: bool

    def fit_transform(
        self, extractor: Extractor, parts: Sequence[Any], growth: Growth | None = None
    ) -> tuple[FeatureSpec, list[Shards]]:
        """The spec of these parts, and each one's shards."""

    def transform(self, spec: FeatureSpec, data: Dataset) -> Shards:
        """The shards of further examples."""

    def map(self, function: Callable[[Any], Any], shards: Iterable[Any]) -> Iterable[Any]:
        """The function's result for each shard, in order."""

    def derive(self, function: Callable[[Shard], Shard], shards: Shards) -> Shards:
        """New shards, kept the same way, each a function of one of these. A store may work them out on every read."""
