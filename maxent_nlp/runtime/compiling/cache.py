"""The folders in which compiled kernels are kept between runs.

Every folder is read, and the first that can be written gets the new entries. So a read-only install uses the cache
that it was built with. Inside each, a subfolder is named for the content of the package: numba copies constants from
other modules into a kernel, so any change of the source may change any kernel.
"""

import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_cache_path

from maxent_nlp.runtime import IMPORTED_AT
from maxent_nlp.runtime.outputs import is_private_folder, make_private_folder

_PACKAGE = Path(__file__).resolve().parents[2]
_PREFIX = "maxent_nlp-kernels-"
_NAME_DIGITS = 16
_KEPT_VERSIONS = 4  # of the source, since several environments may share a folder


def read(name: str) -> bytes | None:
    """Return the content of an entry, or None if no folder has it whole."""
    for folder in _folders(for_writing=False):
        with contextlib.suppress(OSError, zlib.error):  # zlib's checksum finds a damaged entry
            return zlib.decompress((folder / name).read_bytes())
    return None


def write(name: str, content: bytes) -> None:
    """Save an entry, if that is possible. Other processes see all of it or nothing."""
    if (folder := writable_folder()) is None:
        return
    unfinished = folder / f"{name}.{os.urandom(4).hex()}.tmp"
    try:
        unfinished.write_bytes(zlib.compress(content, level=1))
        unfinished.replace(folder / name)
    except OSError:  # such as a full disk
        with contextlib.suppress(OSError):
            unfinished.unlink()


@contextlib.contextmanager
def claim(name: str, waits: bool) -> Iterator[bool]:
    """Keep other processes from making an entry, inside a `with` block. Yield False if one of them is making it."""
    from filelock import FileLock, Timeout

    with contextlib.ExitStack() as stack:
        is_claimed = True
        try:
            if folder := writable_folder():
                stack.enter_context(FileLock(folder / f"{name}.lock").acquire(blocking=waits, poll_interval=0.01))
        except Timeout:
            is_claimed = False
        except (OSError, NotImplementedError):  # on a file system without locks, the work may be done twice
            pass
        yield is_claimed


@functools.cache
def writable_folder() -> Path | None:
    """Return the first folder that can be written, after making it. Return None if there is none."""
    for folder in _folders(for_writing=True):
        with contextlib.suppress(OSError):
            is_new = not folder.exists()
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            if is_new:
                _remove_old_versions(folder.parent)
            return folder
    return None


def _folders(for_writing: bool) -> Iterator[Path]:
    """Yield the folders for this source, the best first. The temporary one is made only if a writer gets that far."""
    version = _source_digest()
    if version is None:
        return
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, _PREFIX + version).absolute()
    else:
        yield _PACKAGE / "__pycache__" / (_PREFIX + version)
        if users_cache := _users_cache_folder():
            yield users_cache / (_PREFIX + version)
    if temporary := _private_temporary_folder(for_writing):
        yield temporary / (_PREFIX + version)


def _users_cache_folder() -> Path | None:
    """Return the user's cache folder, or None for a user with no home, as in many containers."""
    try:
        folder = user_cache_path("maxent_nlp")
    except (RuntimeError, KeyError):
        return None
    return folder if folder.is_absolute() else None


def _private_temporary_folder(for_writing: bool) -> Path | None:
    """Return this user's folder among the temporary files. Entries are code, so nobody else may write there."""
    with contextlib.suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"maxent_nlp-{os.getuid() if hasattr(os, 'getuid') else 'cache'}")
        if make_private_folder(folder) if for_writing else is_private_folder(folder):
            return folder
    return None


@functools.cache
def _source_digest() -> str | None:
    """Return a digest of the package's source, or None if the files may not be the code that is running."""
    files = sorted(_PACKAGE.rglob("*.py"))
    digest = hashlib.sha256()
    try:
        for file in files:
            # An upgrade under a running server may keep the files' old mtime, but cannot keep their ctime.
            status = file.stat()
            if any(IMPORTED_AT < changed <= time.time() for changed in (status.st_mtime, status.st_ctime)):
                return None
            digest.update(file.read_bytes())
    except OSError:
        return None
    return digest.hexdigest()[:_NAME_DIGITS] if files else None


def _remove_old_versions(parent: Path) -> None:
    with contextlib.suppress(OSError):
        versions = sorted(parent.glob(_PREFIX + "[0-9a-f]" * _NAME_DIGITS), key=os.path.getmtime)
        for folder in versions[:-_KEPT_VERSIONS]:
            shutil.rmtree(folder, ignore_errors=True)
