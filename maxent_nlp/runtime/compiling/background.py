"""The one thread that prepares compiled code while the interpreter answers. It ends when it has nothing to do."""

import atexit
import logging
import os
import threading
from collections.abc import Callable

from maxent_nlp.runtime.compiling import workers
from maxent_nlp.runtime.jobs import Policy, Wait, under_policy

_waiting: dict[object, tuple[float, Callable[[], object]]] = {}  # by key: the priority and the task
_thread: threading.Thread | None = None
_lock = threading.Lock()
_failed: set[object] = set()  # the keys of tasks that raised, which are not tried again
_is_exiting = False


def submit(key: object, task: Callable[[], object], priority: float = 0.0) -> None:
    """Have the thread run a task, after those of higher priority. It replaces a waiting task with the same key."""
    global _thread
    with _lock:
        if key in _failed:
            return
        _waiting[key] = priority, task
        if _thread is None and not _is_exiting:
            thread = threading.Thread(target=_run_tasks, name="kernel compiler", daemon=True)
            try:
                thread.start()
            except RuntimeError:  # the process may have no more threads, so the interpreter goes on answering
                return
            _thread = thread


def finish() -> None:
    """Wait until every task is done."""
    while thread := _thread:
        thread.join()


def _run_tasks() -> None:
    with under_policy(Policy(Wait.COMPOSITES, is_in_background=True)):
        while key_and_task := _next_task():
            key, task = key_and_task
            try:
                task()
            except Exception as error:
                _failed.add(key)
                if not _is_exiting:  # an exit closes the worker's pipes under the task
                    logging.getLogger("maxent_nlp").warning("Compiling failed, so predictions stay slower: %r", error)


def _next_task() -> tuple[object, Callable[[], object]] | None:
    """Take the most urgent task. If there is none, give up the thread's place and its worker."""
    global _thread
    if not _waiting:
        workers.dismiss()
    with _lock:
        if not _waiting or _is_exiting:
            _thread = None
            return None
        most_urgent = max(_waiting, key=lambda key: _waiting[key][0])
        return most_urgent, _waiting.pop(most_urgent)[1]


@atexit.register
def _stop() -> None:
    global _is_exiting
    _is_exiting = True


def _start_afresh() -> None:
    """Forget the parent's thread after a fork, which does not copy it. The next task starts a new one."""
    global _thread, _lock
    _thread, _lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
