"""Threads over fixed pieces of work. Results come back in order, so the number of cores never changes them."""

import contextvars
import functools
import math
import os
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from typing import Any, Protocol, TypeVar

from maxent_nlp.runtime import cgroups

Item = TypeVar("Item")
Result = TypeVar("Result")
OtherResult = TypeVar("OtherResult")

_THREAD_NAME = "maxent_nlp"
_cpu_quota = functools.cache(cgroups.cpu_limit)


class Map(Protocol[Item]):
    """A function that works like the built-in `map`, such as `thread_map` or a store's `map`."""

    def __call__(self, function: Callable[[Item], Result], items: Sequence[Item], /) -> Iterable[Result]: ...


def cores() -> int:
    """Return the number of cores that this process may run on, or its CPU quota if that is less."""
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(n_cores, _cpu_quota() or n_cores)


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield the function's result for each item, in order, working on every core.

    The threads run only a few items ahead of the reader, which bounds the memory in use. A nested call starts no
    threads: it runs in its caller's.
    """
    is_single_item = isinstance(items, Sized) and len(items) < 2
    if is_single_item or cores() == 1 or threading.current_thread().name.startswith(_THREAD_NAME):
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    n_threads = cores()
    with ThreadPoolExecutor(n_threads, _THREAD_NAME) as executor:
        pending: deque[Future[Result]] = deque()
        for item in items:
            context = contextvars.copy_context()  # a new thread would not see the job or the memory budget
            pending.append(executor.submit(context.run, function, item))
            if len(pending) > n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def run_both(
    first: Callable[[], Result], second: Callable[[], OtherResult], concurrently: bool
) -> tuple[Result, OtherResult]:
    """Call two functions, on two threads if `concurrently` and otherwise in turn, and return their results."""
    if not concurrently:
        return first(), second()
    jobs: list[Callable[[], Any]] = [first, second]
    first_result, second_result = thread_map(lambda job: job(), jobs)
    return first_result, second_result


class OrderedStages:
    """An assembly line for the jobs of a `thread_map`, when their stages change shared state.

    Jobs are numbered from 0, and all have the same stages. A job enters a stage only after the job before it has
    left that stage. So different stages run at the same time, yet each stage sees the jobs in order, and the shared
    state ends up as it would on one thread.

    It makes a fit over 5% faster, as benchmarks/optimisations.py measures.
    """

    def __init__(self) -> None:
        self._n_finished: Counter[int] = Counter()  # for each stage, the number of jobs that have left it
        self._first_failed_job = math.inf
        self._changed = threading.Condition()

    def run(self, number: int, start: Callable[[], Iterable[Callable[[], Result]]]) -> list[Result]:
        """Run the job with this number, and return the result of each of its stages.

        `start` prepares the job, without waiting for any other, and returns its stages. Once an earlier job has
        failed, the remaining stages are skipped.
        """
        results: list[Result] = []
        try:
            for stage, run_stage in enumerate(start()):
                if not self._wait_for_turn(number, stage):
                    break
                results.append(run_stage())
                with self._changed:
                    self._n_finished[stage] += 1
                    self._changed.notify_all()
        except BaseException:
            with self._changed:
                self._first_failed_job = min(self._first_failed_job, number)
                self._changed.notify_all()
            raise
        return results

    def _wait_for_turn(self, job: int, stage: int) -> bool:
        """Wait until the job may enter the stage. Return False if an earlier job has failed."""
        with self._changed:
            self._changed.wait_for(lambda: self._n_finished[stage] == job or self._first_failed_job < job)
            return self._first_failed_job > job
