"""Threads over fixed pieces of work. Results come back in order, so the number of cores never changes them."""

import math
import os
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

_THREAD_NAME = "maxent_nlp"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on every core, with a bounded number of results waiting. Nested calls run in their caller's thread."""
    single = isinstance(items, Sized) and len(items) < 2
    if single or cores() == 1 or threading.current_thread().name.startswith(_THREAD_NAME):
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    workers = cores()
    with ThreadPoolExecutor(workers, _THREAD_NAME) as pool:
        waiting: deque[Future[Result]] = deque()
        if isinstance(items, Sized) and len(items) <= workers:  # a short job feels the wait for a thread to start
            first, *rest = items
            waiting += [pool.submit(function, item) for item in rest]
            yield function(first)
            items = ()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


class Relay:
    """Lets numbered jobs of a `thread_map` pass through the same stages together, each stage taking them in order."""

    def __init__(self) -> None:
        self._passed: Counter[int] = Counter()  # by stage, how many jobs
        self._first_failed = math.inf
        self._change = threading.Condition()

    def run(self, number: int, start: Callable[[], Iterable[Callable[[], Result]]]) -> list[Result]:
        """`start` runs freely, and gives the job's stages. After an earlier job has failed, the rest are skipped."""
        results: list[Result] = []
        try:
            for n, stage in enumerate(start()):
                if not self._wait(number, n):
                    break
                results.append(stage())
                with self._change:
                    self._passed[n] += 1
                    self._change.notify_all()
        except BaseException:
            with self._change:
                self._first_failed = min(self._first_failed, number)
                self._change.notify_all()
            raise
        return results

    def _wait(self, number: int, stage: int) -> bool:
        with self._change:
            self._change.wait_for(lambda: self._passed[stage] == number or self._first_failed < number)
            return self._first_failed > number


def both(first: Callable[[], Result], second: Callable[[], Other], at_once: bool) -> tuple[Result, Other]:
    jobs: list[Callable[[], Any]] = [first, second]
    one, other = (thread_map if at_once else map)(lambda job: job(), jobs)
    return one, other
