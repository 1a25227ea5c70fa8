"""Jobs: the one place that decides whether work waits for compiled kernels, or goes ahead in the interpreter.

A job is one fit, one call of `predict`, or the like. It says roughly how long the interpreter would take over it, and
waits only for what is quicker than that. Whatever it does not wait for is done in the background.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from enum import IntEnum
from typing import NamedTuple

_LOADING_SECONDS = 0.6  # about what importing numba and loading a job's kernels from the cache take
COMPILING_SECONDS = 4.0  # about what compiling a job's kernels takes


class Wait(IntEnum):
    """What a job waits for. Each includes those before it."""

    NOTHING = 0
    LOADING = 1  # kernels that are in the cache
    COMPILING = 2  # kernels that are not
    COMPOSITES = 3  # which only a server's many small calls repay


class Policy(NamedTuple):
    """How the kernels of a job are to run."""

    waits_for: Wait = Wait.NOTHING
    kind: str = ""  # a key of compiling/usual_kernels.json, whose kernels other cores may then compile ahead
    is_in_background: bool = False


_NO_JOB = Policy()
_policy = ContextVar("kernel_policy", default=_NO_JOB)
current_policy = _policy.get


@contextlib.contextmanager
def under_policy(policy: Policy) -> Iterator[None]:
    """Follow a policy inside a `with` block, unless that is part of a job that already waits for as much."""
    token = _policy.set(policy if policy.waits_for > current_policy().waits_for else current_policy())
    try:
        yield
    finally:
        _policy.reset(token)


def job_of(interpreter_seconds: float, kind: str = "") -> contextlib.AbstractContextManager[None]:
    """Run a `with` block as a job that would take the interpreter about this long."""
    if interpreter_seconds > COMPILING_SECONDS:
        return under_policy(Policy(Wait.COMPILING, kind))
    return under_policy(Policy(Wait.LOADING if interpreter_seconds > _LOADING_SECONDS else Wait.NOTHING))
