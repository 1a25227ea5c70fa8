"""How much memory this process may use, and roughly what training needs."""

import contextlib
import functools
import gc
import os
import re
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from maxent_nlp.errors import TrainingError

MB = 1 << 20
COLUMN_BYTES = 220  # a column's place in the vocabulary, and its statistics
_RUNTIME_BYTES = 480 * MB  # the interpreter, numba, the tokenizer's tables and the shards in use
_MOST_BYTES_PER_FILE_BYTE = 400
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"

_budget: ContextVar[int | None] = ContextVar("memory_budget", default=None)


def allowed_bytes() -> int:
    """The budget given to `limited_to`, or else what the machine, the container and the process's own limit allow."""
    return _budget.get() or _system_limit()


@contextlib.contextmanager
def limited_to(size: int | str | None) -> Iterator[None]:
    """Set the budget, in bytes or as text such as '2G'. None leaves it as it is."""
    token = _budget.set(_budget.get() if size is None else min(parse_size(size), _system_limit()))
    try:
        yield
    finally:
        _budget.reset(token)


def parse_size(size: int | str) -> int:
    """Units are powers of 1024."""
    match = re.fullmatch(r"(\d{1,20}(?:\.\d*)?)\s*(?:([kmgt])i?)?b?", str(size).strip().lower())
    n_bytes = int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")) if match else 0
    if n_bytes < MB:
        raise TrainingError(f"memory must be a size with its unit, such as 2G or 800M, not {size!r}.")
    return n_bytes


def spare_bytes(allowed: int) -> int:
    """What is left for the data and the model, after the runtime and a tenth for the allocator's waste."""
    return max(allowed - allowed // 10 - _RUNTIME_BYTES, allowed // 8)


def is_surely_small(paths: Iterable[Any]) -> bool:
    """Whether files' sizes alone show that they can be read whole. That of a pipe, folder or archive shows nothing."""
    size = 0
    for path in paths:
        if path == "-" or not os.path.isfile(path):
            return False
        size += os.path.getsize(path) * (30 if os.fspath(path).lower().endswith((".gz", ".parquet", ".xlsx")) else 1)
    return size * _MOST_BYTES_PER_FILE_BYTE < spare_bytes(allowed_bytes())


@contextlib.contextmanager
def collector_at_rest() -> Iterator[None]:
    """While a list is made for each row or token, the garbage collector would run for as long as the work itself."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def release_freed(is_worth_it: bool = True) -> None:
    """Have glibc hand freed pages back, since it would keep one stage's peak resident all through the next."""
    if is_worth_it:
        import ctypes

        with contextlib.suppress(AttributeError, OSError, TypeError):
            ctypes.CDLL(None).malloc_trim(0)


@functools.cache
def _system_limit() -> int:
    import psutil

    limits = [psutil.virtual_memory().total]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(ValueError, OSError):
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)
