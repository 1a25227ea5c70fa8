"""Other processes that compile kernels into the cache, from which this one then loads them.

Compiling is mostly Python. In a thread it would hold up every other thread, and use no second core.
A worker is only a help: if it cannot start or it fails, the caller finds nothing in the cache and compiles by itself.
"""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading

from maxent_nlp.runtime.compiling import cache
from maxent_nlp.runtime.parallel import cores

_MAIN_MODULE = "maxent_nlp.runtime.compiling.worker_main"
_MAX_WORKERS_AHEAD = 3  # each takes 200 to 350 MB

_running: list["subprocess.Popen[bytes]"] = []
_kinds_begun: set[str] = set()
_on_request: "subprocess.Popen[bytes] | None" = None  # only the background thread uses it


def compile_ahead(kind: str) -> None:
    """Have the other cores compile the kernels that this kind of job usually needs, unless they have begun."""
    if kind and kind not in _kinds_begun:
        _kinds_begun.add(kind)
        for _ in range(min(cores() - 1, _MAX_WORKERS_AHEAD)):
            if worker := _start(kind):
                threading.Thread(target=worker.wait, daemon=True).start()  # or it would stay as a zombie


def compile_and_wait(module: str, name: str, signature: object) -> None:
    """Have a worker compile one kernel for these types. The worker stays for more, until `dismiss`."""
    global _on_request
    worker = _on_request = _on_request or _start()
    if worker and worker.stdin and worker.stdout:
        with contextlib.suppress(OSError):
            worker.stdin.write(pickle.dumps((module, name, signature)))
            worker.stdout.read(1)


def dismiss() -> None:
    """End the worker that `compile_and_wait` started, which frees its memory."""
    global _on_request
    if _on_request:
        _stop(_on_request)
        _on_request = None


def _start(*arguments: str) -> "subprocess.Popen[bytes] | None":
    """Start a worker that imports what this process does. Return None if there can be none."""
    is_python = "python" in os.path.basename(sys.executable or "").lower()  # it is not in a frozen program, or in uWSGI
    if not is_python or cache.writable_folder() is None:
        return None
    try:
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", _MAIN_MODULE, *arguments],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
    except OSError:
        return None
    _running.append(worker)
    return worker


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    with worker:  # which closes its pipes, and waits for it
        worker.kill()
    with contextlib.suppress(ValueError):
        _running.remove(worker)


@atexit.register
def _stop_all() -> None:
    """Leave no process behind. What the workers have finished stays in the cache."""
    for worker in _running.copy():
        _stop(worker)


def _forget_all() -> None:
    """Leave the workers to the process that started them, after a fork."""
    global _on_request
    _on_request = None
    _running.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_all)
