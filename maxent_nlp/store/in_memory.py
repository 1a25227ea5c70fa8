"""Where a training set's shards are kept. Everything after featurising reaches them through this."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.store.shard import Shard


class Store(Protocol):
    """Functions given to a store must pickle. Its sequences of shards can be sliced."""

    is_remote: bool  # shards can be read only through `map`

    def map(self, function: Callable[[Any], Any], shards: Iterable[Any]) -> Iterable[Any]:
        """The function's result for each shard, in order."""

    def derive(self, function: Callable[[Shard], Shard], shards: Sequence[Shard]) -> Sequence[Shard]:
        """New shards, kept the same way, each a function of one of these. A store may work them out on every read."""


class InMemory:
    is_remote = False

    def map(self, function: Callable[[Any], Any], shards: Iterable[Any]) -> Iterable[Any]:
        return thread_map(function, shards)

    def derive(self, function: Callable[[Shard], Shard], shards: Sequence[Shard]) -> Sequence[Shard]:
        return list(thread_map(function, shards))
