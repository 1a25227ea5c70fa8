"""The program of a worker: `python -m maxent_nlp.runtime.compiling.worker_main [KIND]`.

With a kind of job, it compiles that job's usual kernels. Without, it compiles each kernel that is named on standard
input, and answers with a byte. Either way it ends as soon as that input is closed, however its parent ended.
"""

import gc
import json
import os
import pickle
import sys
import threading
from pathlib import Path
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import Any, BinaryIO

import numpy as np

from maxent_nlp.runtime.compiling.numba_backend import signature_of

# For each kind of job, the kernels in the order of their first calls, with the types of their arguments.
# `python tests/runtime/usual_kernels.py` writes it. A wrong entry costs only time.
USUAL_KERNELS = Path(__file__).with_name("usual_kernels.json")

_requests: SimpleQueue[tuple[str, str, Any]] = SimpleQueue()


def example_of(description: str | list[Any]) -> Any:
    """Return a value of the described type: "int64", "int32[:,:]", "readonly int32[:]" or [named tuple, *fields]."""
    if isinstance(description, list):
        return resolve_name(description[0])(*map(example_of, description[1:]))
    dtype, _, axes = description.removeprefix("readonly ").partition("[")
    if not axes:
        return np.dtype(dtype).type()
    array = np.zeros([1] * axes.count(":"), dtype)
    array.flags.writeable = not description.startswith("readonly ")
    return array


def compile_usual_kernels(kind: str) -> None:
    """Compile a job's kernels from the last to the first, while the job itself compiles from the first."""
    for name, *descriptions in reversed(json.loads(USUAL_KERNELS.read_text("utf-8")).get(kind, [])):
        resolve_name(name).compile(signature_of(tuple(map(example_of, descriptions))), waits=False)


def compile_on_request() -> None:
    """Compile the kernels that `workers.compile_and_wait` asks for."""
    answers = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing else that is printed counts as an answer
    while True:
        module, name, signature = _requests.get()
        resolve_name(f"{module}:{name}").compile(signature)
        os.write(answers, b"\n")


def _take_standard_input() -> BinaryIO:
    """Move standard input to a descriptor of its own. On Windows, importing scipy hangs while a thread reads it."""
    pipe = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    return pipe


def _read_requests(pipe: BinaryIO) -> None:
    """Queue each request. End the process, even in the middle of a kernel, when the pipe is closed."""
    try:
        while True:
            _requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


if __name__ == "__main__":
    gc.disable()  # it would take a tenth of the time
    threading.Thread(target=_read_requests, args=[_take_standard_input()]).start()
    try:
        if len(sys.argv) > 1:
            compile_usual_kernels(sys.argv[1])
        else:
            compile_on_request()
    finally:
        os._exit(0)  # an ordinary exit would wait for the thread
