"""The sizes of the pieces in which a large corpus is handled."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from maxent_nlp.data.batches import EXAMPLE_OVERHEAD, example_length
from maxent_nlp.text.examples import Example

Item = TypeVar("Item")
MAX_BATCHES_PER_PART = 16
_MIN_PARTS = 8  # so that a corpus of moderate size still keeps several workers busy


@dataclass(frozen=True)
class MemoryPlan:
    """The limits on how much may be in memory at once. Nothing that shapes the model depends on the number of cores."""

    shard_characters: int  # a shard ends when it reaches this many characters,
    shard_rows: int  # or this many examples
    max_nodes: int  # trie nodes in the VocabularyBuilder, while features are counted
    max_columns: int  # columns in the finished vocabulary
    max_tasks: int  # parts being worked on at once

    def batches(self, items: Iterable[Item], example_of: Callable[[Item], Example]) -> Iterator[list[Item]]:
        """Cut a stream of items into batches, each of which will be a shard. `example_of` gives an item's example."""
        batch = []
        characters = 0
        for item in items:
            batch.append(item)
            characters += example_length(example_of(item)) + EXAMPLE_OVERHEAD
            if characters >= self.shard_characters or len(batch) >= self.shard_rows:
                yield batch
                batch = []
                characters = 0
        if batch:
            yield batch

    def batches_per_part(self, characters: int) -> int:
        """Return how many batches to put in each part, for a corpus of this many characters."""
        n_batches = characters // self.shard_characters
        return min(max(n_batches // _MIN_PARTS, 1), MAX_BATCHES_PER_PART)
