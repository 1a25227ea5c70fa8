"""The sizes of the pieces in which a large corpus is handled."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from maxent_nlp.data.batches import length_of
from maxent_nlp.text.examples import Example

Item = TypeVar("Item")
BATCHES_PER_PART = 16
_LEAST_PARTS = 8  # so that a corpus of moderate size still keeps several workers busy


@dataclass(frozen=True)
class Plan:
    """How much may be in memory at once. Nothing that shapes the model depends on the number of cores."""

    shard_characters: int
    shard_rows: int
    most_nodes: int  # in the tally, while counting
    most_columns: int
    most_tasks: int  # parts being worked on at once

    def batches(self, items: Iterable[Item], example_of: Callable[[Item], Example]) -> Iterator[list[Item]]:
        """Each will be a shard."""
        batch, characters = [], 0
        for item in items:
            batch.append(item)
            characters += length_of(example_of(item)) + 8
            if characters >= self.shard_characters or len(batch) >= self.shard_rows:
                yield batch
                batch, characters = [], 0
        if batch:
            yield batch

    def batches_per_part(self, characters: int) -> int:
        return min(max(characters // self.shard_characters // _LEAST_PARTS, 1), BATCHES_PER_PART)
