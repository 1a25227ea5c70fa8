"""Shards on Dask workers.

Everything is a task and nothing is scattered, so the scheduler can recompute whatever a lost worker held.
"""

import math
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from maxent_nlp.errors import TrainingError
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.runtime import progress
from maxent_nlp.store.parts import PartStore, Plan, part_shards
from maxent_nlp.store.shard import Shard

CONNECT_SECONDS = 10.0
WORKERLESS_SECONDS = 120.0
_POLL_SECONDS = 2.0


@dataclass(frozen=True)
class Block:
    """The shards of one task."""

    shards: list[Shard]

    def __sizeof__(self) -> int:
        """Dask reads this, and so moves the weights to the shards rather than the shards to the weights."""
        return sum(shard.matrix.columns.nbytes + shard.matrix.values.nbytes for shard in self.shards)


@dataclass(frozen=True)
class RemoteShards:
    cluster: "Cluster"
    blocks: list[Any]  # futures

    def __add__(self, later: "RemoteShards") -> "RemoteShards":
        return replace(self, blocks=self.blocks + later.blocks)

    def map_blocks(self, function: Callable[[Sequence[Shard]], Any]) -> Iterator[Any]:
        return self.cluster.results(self.cluster.submit(partial(_on_block, function), self.blocks))


class Cluster(PartStore):
    is_remote = True

    def __init__(self, client: Any, folder: Path, plan: Plan) -> None:
        super().__init__(folder, plan)
        self._client = client
        self._texts: dict[Path, Any] = {}

    def map(self, function: Callable[[Any], Any], shards: Any) -> Iterable[Any]:
        return chain.from_iterable(shards.map_blocks(partial(_each, function)))

    def derive(self, function: Callable[[Shard], Shard], shards: Any) -> Any:
        return replace(shards, blocks=self.submit(partial(_derived, function), shards.blocks))

    def map_parts(self, function: Callable[[bytes], Any], paths: Sequence[Path]) -> Iterable[Any]:
        return self.results(self.submit(function, [*map(self._text, paths)]))

    def shards(self, spec: FeatureSpec, paths: Sequence[Path], name: str) -> Any:
        # Each block sends back a whole gradient, so there are only about 2√parts of them.
        texts, size = [*map(self._text, paths)], max(math.isqrt(len(paths)) // 2, 1)
        blocks = self.submit(partial(_featurised, spec), [texts[n : n + size] for n in range(0, len(texts), size)])
        shards = RemoteShards(self, blocks)
        with progress.bar("Finding features", len(blocks), "blocks") as advance:
            for _ in shards.map_blocks(len):
                advance(1)
        return shards

    def submit(self, function: Callable[[Any], Any], inputs: Sequence[Any]) -> list[Any]:
        """A future for each input. The function, with any weights in it, is sent once."""
        if not inputs:
            return []
        sent = self._send(pickle.loads, pickle.dumps(function, pickle.HIGHEST_PROTOCOL))
        return list(self._client.map(_call, [sent] * len(inputs), inputs, pure=False))

    def results(self, futures: list[Any]) -> Iterator[Any]:
        """In order, whichever finishes first, so that sums do not depend on the workers."""
        waiting = deque(futures)
        futures.clear()
        while waiting:
            yield self._result(waiting.popleft())

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker
        from distributed import TimeoutError as StillRunning

        staffed_at = time.monotonic()
        try:
            while time.monotonic() - staffed_at < WORKERLESS_SECONDS:
                try:
                    return future.result(_POLL_SECONDS)
                except StillRunning:
                    if self._client.nthreads():
                        staffed_at = time.monotonic()
        except KilledWorker:
            raise TrainingError("Several Dask workers died on the same task. They may need more memory.") from None
        except ImportError as error:
            raise TrainingError(f"A Dask worker lacks a package: {error}. Install maxent-nlp on each.") from None
        except (CancelledError, OSError) as error:
            raise TrainingError(f"The Dask scheduler was lost, or it cancelled the work: {error}") from None
        raise TrainingError(f"The Dask scheduler has had no worker for {WORKERLESS_SECONDS:g} s. Start `dask worker`.")

    def _text(self, part: Path) -> Any:
        """Workers need not see this machine's files."""
        if part not in self._texts:
            self._texts[part] = self._send(bytes, part.read_bytes())
        return self._texts[part]

    def _send(self, decode: Callable[[bytes], Any], content: bytes) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # its advice is to scatter
            return self._client.submit(decode, content, pure=False)


@contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    """A Dask client. `scheduler` is an address, or a `distributed.Client`, which is left open."""
    try:
        from distributed import Client
    except ImportError:
        raise TrainingError('A scheduler needs Dask. Install it with: pip install "dask[distributed]"') from None
    if isinstance(scheduler, Client):
        yield scheduler
        return
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise TrainingError(
            f"Cannot reach a Dask scheduler at {scheduler!r}: {error}. Start one with `dask scheduler`."
        ) from None
    try:
        yield client
    finally:
        client.close()


def _call(function: Callable[[Any], Any], argument: Any) -> Any:
    return function(argument)


def _on_block(function: Callable[[Sequence[Shard]], Any], block: Block) -> Any:
    return function(block.shards)


def _each(function: Callable[[Shard], Any], shards: Sequence[Shard]) -> list[Any]:
    return [*map(function, shards)]


def _derived(function: Callable[[Shard], Shard], block: Block) -> Block:
    return Block(_each(function, block.shards))


def _featurised(spec: FeatureSpec, texts: list[bytes]) -> Block:
    return Block([shard for content in texts for shard in part_shards(spec, content)])
