"""Progress bars. They appear only inside `shown()`, on a terminal, for steps that last over half a second."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_shown = ContextVar("progress_shown", default=False)


@contextmanager
def shown() -> Iterator[None]:
    """Allow progress bars inside a `with` block."""
    token = _shown.set(True)
    try:
        yield
    finally:
        _shown.reset(token)


@contextmanager
def bar(description: str, total: int | None, unit: str) -> Iterator[Callable[..., object]]:
    """Show a bar inside a `with` block, and yield the function `advance(units, total=None)`.

    That moves the bar on by a number of units. If it is given a total, it revises the bar's total too.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()  # two bars at once would garble each other
    if not (_shown.get() and is_main_thread and sys.stderr.isatty()):
        yield lambda units, total=None: None
        return
    from tqdm import tqdm

    with tqdm(desc=description, total=total, unit=f" {unit}", leave=False, delay=0.5) as meter:

        def advance(units: int, total: int | None = None) -> None:
            meter.total = total or meter.total
            meter.update(units)

        yield advance
