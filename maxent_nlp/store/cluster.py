"""The store that keeps shards on Dask workers.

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
from typing import TYPE_CHECKING, Any, TypeVar

from maxent_nlp.errors import TrainingError
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.jobs import job_of
from maxent_nlp.store.parts import PartStore, featurise_part
from maxent_nlp.store.plan import MemoryPlan
from maxent_nlp.store.shard import Shard

if TYPE_CHECKING:
    from distributed import Client, Future

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 10.0
WORKERLESS_SECONDS = 120.0  # how long to wait while the scheduler has no worker
_POLL_SECONDS = 2.0


@dataclass(frozen=True)
class ShardGroup:
    """The shards that one Dask task makes, and that one worker holds."""

    shards: list[Shard]

    def __sizeof__(self) -> int:
        """Return the size in bytes. Dask reads it, and so moves the weights to the shards and not the reverse."""
        return sum(shard.matrix.columns.nbytes + shard.matrix.values.nbytes for shard in self.shards)


@dataclass(frozen=True)
class RemoteShards:
    """Shards on a cluster. They stand in for `Shards`, but can be read only through `map_groups` or the store."""

    cluster: "ClusterStore"
    groups: "list[Future[ShardGroup]]"

    def __add__(self, later: "RemoteShards") -> "RemoteShards":
        return replace(self, groups=self.groups + later.groups)

    def map_groups(self, function: Callable[[Sequence[Shard]], Result]) -> Iterator[Result]:
        """Apply a function to each group's shards on the worker that holds them, and yield the results in order."""
        futures = self.cluster.submit(partial(_apply_to_group, function), self.groups)
        return self.cluster.results(futures)


class ClusterStore(PartStore):
    """A `Store` whose shards are made and kept on Dask workers. Its methods take and return `RemoteShards`."""

    is_remote = True

    def __init__(self, client: "Client", folder: Path, plan: MemoryPlan) -> None:
        super().__init__(folder, plan)
        self._client = client
        self._uploaded_parts: dict[Path, Future[bytes]] = {}

    def map(self, function: Callable[[Shard], Result], shards: Any) -> Iterable[Result]:
        """Return the function's result for each shard, in order."""
        return chain.from_iterable(shards.map_groups(partial(_apply_to_each, function)))

    def derive(self, function: Callable[[Shard], Shard], shards: Any) -> Any:
        """Return a new shard for each of these. They are computed on the workers, and stay there."""
        return replace(shards, groups=self.submit(partial(_derive_group, function), shards.groups))

    def map_parts(self, function: Callable[[bytes], Result], paths: Sequence[Path]) -> Iterable[Result]:
        contents = [self._upload_part(path) for path in paths]
        return self.results(self.submit(function, contents))

    def make_shards(self, spec: FeatureSpec, paths: Sequence[Path], spec_name: str) -> Any:
        contents = [self._upload_part(path) for path in paths]
        # Each group sends back a whole gradient, so there are only about 2√parts of them.
        parts_per_group = max(math.isqrt(len(paths)) // 2, 1)
        grouped = [contents[start : start + parts_per_group] for start in range(0, len(contents), parts_per_group)]
        shards = RemoteShards(self, self.submit(partial(_featurise_group, spec), grouped))
        with progress.bar("Finding features", len(shards.groups), "groups") as advance:
            for _ in shards.map_groups(len):  # waits for each group, without fetching it
                advance(1)
        return shards

    def submit(self, function: Callable[..., Result], inputs: Sequence[object]) -> "list[Future[Result]]":
        """Start a task for each input, and return their futures. Dask replaces a future in an input by its value.

        The function, with any weights in it, is sent only once.
        """
        if not inputs:
            return []
        remote_function = self._send(pickle.loads, pickle.dumps(function, pickle.HIGHEST_PROTOCOL))
        return list(self._client.map(_call, [remote_function] * len(inputs), inputs, pure=False))

    def results(self, futures: "list[Future[Result]]") -> Iterator[Result]:
        """Yield the results in the order given, whichever finishes first, so that sums do not depend on the workers.

        This empties the list, so that Dask can free each result once it has been read.
        """
        pending = deque(futures)
        futures.clear()
        while pending:
            yield self._wait_for(pending.popleft())

    def _wait_for(self, future: "Future[Result]") -> Result:
        """Return a future's result, turning Dask's failures into messages for the user."""
        from distributed import KilledWorker
        from distributed import TimeoutError as StillRunning

        worker_last_seen = time.monotonic()
        try:
            while time.monotonic() - worker_last_seen < WORKERLESS_SECONDS:
                try:
                    return future.result(_POLL_SECONDS)
                except StillRunning:
                    if self._client.nthreads():
                        worker_last_seen = time.monotonic()
        except KilledWorker:
            raise TrainingError("Several Dask workers died on the same task. They may need more memory.") from None
        except ImportError as error:
            raise TrainingError(f"A Dask worker lacks a package: {error}. Install maxent-nlp on each.") from None
        except (CancelledError, OSError) as error:
            raise TrainingError(f"The Dask scheduler was lost, or it cancelled the work: {error}") from None
        raise TrainingError(f"The Dask scheduler has had no worker for {WORKERLESS_SECONDS:g} s. Start `dask worker`.")

    def _upload_part(self, part: Path) -> "Future[bytes]":
        """Send a part's content to the cluster, once. So workers need not see this machine's files."""
        if part not in self._uploaded_parts:
            self._uploaded_parts[part] = self._send(bytes, part.read_bytes())
        return self._uploaded_parts[part]

    def _send(self, decode: Callable[[bytes], Result], content: bytes) -> "Future[Result]":
        """Send bytes inside a task that decodes them."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # its advice is to scatter
            return self._client.submit(decode, content, pure=False)


@contextmanager
def connect(scheduler: "str | Client") -> "Iterator[Client]":
    """Yield a Dask client. `scheduler` is an address, or a `distributed.Client`, which is left open."""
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


# The workers run the functions below. They are at the top level so that they pickle.


def _call(function: Callable[[Item], Result], argument: Item) -> Result:
    with job_of(math.inf):  # a corpus on a cluster is large
        return function(argument)


def _apply_to_group(function: Callable[[Sequence[Shard]], Result], group: ShardGroup) -> Result:
    return function(group.shards)


def _apply_to_each(function: Callable[[Shard], Result], shards: Sequence[Shard]) -> list[Result]:
    return [function(shard) for shard in shards]


def _derive_group(function: Callable[[Shard], Shard], group: ShardGroup) -> ShardGroup:
    return ShardGroup(_apply_to_each(function, group.shards))


def _featurise_group(spec: FeatureSpec, contents: list[bytes]) -> ShardGroup:
    return ShardGroup([shard for content in contents for shard in featurise_part(spec, content)])
