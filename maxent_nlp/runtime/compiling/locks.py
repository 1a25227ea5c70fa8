"""The locks that keep a process from forking or ending while a thread is inside numba, or is building tables.

A child would find that work half done and its locks taken for ever, and a process that ended would crash.
"""

import atexit
import concurrent.futures.thread  # noqa: F401
import contextlib
import logging  # noqa: F401
import os
import signal
import sys
import threading
from collections.abc import Iterator

from maxent_nlp.runtime.jobs import current_policy
from maxent_nlp.runtime.memory import garbage_collection_paused

# A prediction gives up the GIL dozens of times. With Python's usual 5 ms, it would wait that long each time to get it
# back from the background thread.
_SWITCH_SECONDS = 0.0002

_numba_lock = threading.RLock()
_tables_lock = threading.Lock()


@contextlib.contextmanager
def inside_numba() -> Iterator[None]:
    """Import numba, compile or load inside a `with` block. The garbage collector would take a tenth of that time."""
    with _numba_lock, _interrupt_postponed(), garbage_collection_paused(), _giving_way():
        yield


@contextlib.contextmanager
def building_tables() -> Iterator[None]:
    """Build a model's tables on the background thread, inside a `with` block."""
    with _tables_lock, _giving_way():
        yield


@contextlib.contextmanager
def _interrupt_postponed() -> Iterator[None]:
    """Put off a first Ctrl-C until the end of a `with` block. LLVM calls back into Python, and would swallow it."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def restore_handler(*_: object) -> object:
        return signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, restore_handler)
    try:
        yield
    finally:
        if restore_handler() is not restore_handler:  # a Ctrl-C has already restored it
            raise KeyboardInterrupt


@contextlib.contextmanager
def _giving_way() -> Iterator[None]:
    """Let other threads have the GIL sooner inside a `with` block, if this is the background thread."""
    if not current_policy().is_in_background:
        yield
        return
    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(min(_SWITCH_SECONDS, usual_interval))
    try:
        yield
    finally:
        sys.setswitchinterval(usual_interval)


atexit.register(_numba_lock.acquire)
# The handler that was registered last is the first to run before a fork. numba needs the locks that the handlers of
# `logging` and `concurrent.futures` take, so those modules are imported above, and ours wait before theirs.
if hasattr(os, "register_at_fork"):
    for _lock in _numba_lock, _tables_lock:
        os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
