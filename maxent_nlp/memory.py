"""How much memory this process may use."""

import contextlib
import functools
import os
from pathlib import Path

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


@functools.cache
def allowed_bytes() -> int:
    """The least of the machine's memory, the container's limit and the process's own."""
    limits = [1 << 62]
    with contextlib.suppress(AttributeError, ImportError, ValueError, OSError):  # not on Windows
        import resource

        limits += [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(ValueError, OSError):
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)
