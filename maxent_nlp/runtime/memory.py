"""How much memory this process may use, and roughly what training needs."""

import contextlib
import functools
import gc
import math
import os
import re
from collections.abc import Iterable, Iterator
from contextvars import ContextVar

from maxent_nlp.errors import TrainingError
from maxent_nlp.runtime import cgroups
from maxent_nlp.runtime.outputs import PathLike

MB = 1 << 20
COLUMN_BYTES = 220  # a column's place in the vocabulary, and its statistics
_RUNTIME_BYTES = 480 * MB  # the interpreter, numba, the tokenizer's tables and the shards in use
_MAX_BYTES_PER_FILE_BYTE = 400  # the memory that training may need for each byte of a corpus
_COMPRESSED_SUFFIXES = ".gz", ".parquet", ".xlsx"
_MAX_COMPRESSION_RATIO = 30
_BUDGET_STEP = 64 * MB

_budget: ContextVar[int | None] = ContextVar("memory_budget", default=None)


def allowed_bytes() -> int:
    """Return the budget set by `memory_limit`, or else what the machine, the container and the process allow."""
    return _budget.get() or _system_limit()


@contextlib.contextmanager
def memory_limit(size: int | str | None) -> Iterator[None]:
    """Set the memory budget inside a `with` block, in bytes or as text such as '2G'. None leaves it as it is."""
    budget = _budget.get() if size is None else min(parse_size(size), _system_limit())
    token = _budget.set(budget)
    try:
        yield
    finally:
        _budget.reset(token)


def parse_size(size: int | str) -> int:
    """Return the bytes in a size such as '2G' or '1.5 GiB'. Units are powers of 1024. Under 1 MB is refused."""
    match = re.fullmatch(r"(\d{1,20}(?:\.\d*)?)\s*(?:([kmgt])i?)?b?", str(size).strip().lower())
    n_bytes = 0
    if match:
        number, unit = match.groups()
        power = "kmgt".index(unit) + 1 if unit else 0
        n_bytes = int(float(number) * 1024**power)
    if n_bytes < MB:
        raise TrainingError(f"memory must be a size with its unit, such as 2G or 800M, not {size!r}.")
    return n_bytes


def spare_bytes(allowed: int) -> int:
    """Return how much of a budget is left for the data and the model, which is never under an eighth.

    The runtime takes a fixed amount, and a tenth is set aside for the allocator's waste.
    """
    return max(allowed - allowed // 10 - _RUNTIME_BYTES, allowed // 8)


def budget_with_spare(n_bytes: float) -> int:
    """Return a round budget whose `spare_bytes` are at least this many."""
    return math.ceil((n_bytes + _RUNTIME_BYTES) / 0.9 / _BUDGET_STEP) * _BUDGET_STEP


def is_surely_small(paths: Iterable[PathLike]) -> bool:
    """Tell whether the sizes of these files alone prove that they can be read whole and trained on in memory.

    The size of a pipe or a folder proves nothing. A compressed file is taken to expand a great deal.
    """
    size = 0
    for path in paths:
        if path == "-" or not os.path.isfile(path):
            return False
        expansion = _MAX_COMPRESSION_RATIO if os.fspath(path).lower().endswith(_COMPRESSED_SUFFIXES) else 1
        size += os.path.getsize(path) * expansion
    return size * _MAX_BYTES_PER_FILE_BYTE < spare_bytes(allowed_bytes())


@contextlib.contextmanager
def garbage_collection_paused() -> Iterator[None]:
    """Turn off Python's cyclic garbage collector inside a `with` block.

    Use it where a list is made for each row or token. There the collector would take as long as the work itself.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def return_memory_to_os(is_worth_it: bool = True) -> None:
    """Ask glibc to return freed memory to the operating system. With another C library this does nothing.

    Otherwise the peak memory of one stage of training would stay resident all through the next. This takes a little
    time, so a caller with a small job passes False to skip it. On a large job it saves over 5% of the peak, as
    benchmarks/optimisations.py measures.
    """
    if is_worth_it:
        import ctypes

        with contextlib.suppress(AttributeError, OSError, TypeError):
            ctypes.CDLL(None).malloc_trim(0)


@functools.cache
def _system_limit() -> int:
    """Return the least of the machine's memory, the process's address-space limit and its cgroups' limits."""
    import psutil

    limits = [psutil.virtual_memory().total, cgroups.memory_limit() or 0]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)
