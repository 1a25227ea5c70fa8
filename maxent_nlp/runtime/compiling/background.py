"""The one thread that prepares compiled code while the interpreter answers. It ends when it has nothing to do."""

import atexit
import os
import sys
import threading
from collections.abc import Callable

from maxent_nlp.runtime.compiling import workers
from maxent_nlp.runtime.jobs import Policy, Wait, under_policy

# A prediction gives up the GIL dozens of times. With Python's usual 5 ms, it would wait that long each time to get it
# back from an import of numba.
_SWITCH_SECONDS = 0.0002

_waiting: dict[object, tuple[float, Callable[[], object]]] = {}  # by key: the priority and the task
_thread: threading.Thread | None = None
_lock = threading.Lock()
_task_lock = threading.Lock()  # a fork waits for the running task, whose other locks the child could never get
_is_exiting = False


def submit(key: object, task: Callable[[], object], priority: float = 0.0) -> None:
    """Have the thread run a task, after those of higher priority. It replaces a waiting task with the same key."""
    global _thread
    with _lock:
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
    usual_interval = sys.getswitchinterval()
    with under_policy(Policy(Wait.COMPOSITES, is_in_background=True)):
        while task := _next_task():
            sys.setswitchinterval(min(_SWITCH_SECONDS, usual_interval))
            try:
                with _task_lock:
                    task()
            finally:
                sys.setswitchinterval(usual_interval)


def _next_task() -> Callable[[], object] | None:
    """Take the most urgent task. If there is none, give up the thread's place and its worker."""
    global _thread
    if not _waiting:
        workers.dismiss()
    with _lock:
        if not _waiting or _is_exiting:
            _thread = None
            return None
        return _waiting.pop(max(_waiting, key=lambda key: _waiting[key][0]))[1]


@atexit.register
def _stop() -> None:
    global _is_exiting
    _is_exiting = True


def _start_afresh() -> None:
    """Forget the parent's thread after a fork, which does not copy it. The next task starts a new one."""
    global _thread, _lock
    _thread, _lock = None, threading.Lock()
    _task_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_task_lock.acquire, after_in_parent=_task_lock.release, after_in_child=_start_afresh)
