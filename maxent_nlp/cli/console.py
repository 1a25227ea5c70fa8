"""Standard output and standard error, made to work in any locale and when a stream is closed."""

import errno
import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from maxent_nlp.errors import MaxentWarning


def prepare_streams() -> None:
    """Set the encoding of standard output and standard error.

    Files and pipes get UTF-8 with LF. A terminal keeps its encoding, and gets escapes for what it cannot show.
    """
    for name in "stdout", "stderr":
        stream = getattr(sys, name)
        if stream is None:  # closed by the shell
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper) and stream.isatty():
            stream.reconfigure(errors="backslashreplace")
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", newline="\n", errors="backslashreplace")


def note(message: str) -> None:
    """Print on standard error. If nobody is reading, the work goes on."""
    try:
        print(message, file=sys.stderr, flush=True)
    except OSError:
        silence(sys.stderr)


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Print each distinct MaxentWarning once, as one line."""
    printed: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *location: object, **keywords: object) -> None:
        if str(message) not in printed:
            printed.add(str(message))
            note(f"warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", MaxentWarning)
        warnings.showwarning = show
        yield


def is_closed_pipe(error: BaseException) -> bool:
    """Tell whether the error means that the reader of a pipe has gone. Windows calls that an invalid argument."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and is_invalid)


def silence(stream: TextIO) -> None:
    """Redirect a broken stream to the null device. Otherwise the flush at exit would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
