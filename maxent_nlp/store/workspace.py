"""The private folder in which a long run keeps its files, and from which it resumes. Nothing in it is a pickle."""

import hashlib
import json
import os
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from filelock import BaseFileLock, FileLock

from maxent_nlp.errors import TrainingError

_PREFIX = "maxent_nlp-"
_ONCE = _PREFIX + "once-"  # a folder that no later run can use
_LOCK = "lock"
_KEPT_SECONDS = 7 * 24 * 3600
_SETTLING_SECONDS = 60  # a folder this new may not be locked yet


def to_json(data: Any) -> bytes:
    return json.dumps(data, ensure_ascii=False, default=str).encode(errors="surrogatepass")


def write(path: Path, fill: Callable[[BinaryIO], object]) -> None:
    """A file that exists is complete, whenever the process is killed."""
    unfinished = path.with_name(path.name + ".tmp")
    with open(unfinished, "wb") as file:
        fill(file)
    os.replace(unfinished, path)


def write_json(path: Path, data: Any) -> None:
    write(path, lambda file: file.write(to_json(data)))


def corpus_identity(path: Any) -> list[Any] | None:
    """What changes when a file or a folder's files do; None for a pipe."""
    real = Path(os.path.realpath(path))
    if path == "-" or not (real.is_file() or real.is_dir()):
        return None
    digest = hashlib.sha256()
    for file in filter(Path.is_file, sorted(real.rglob("*")) if real.is_dir() else [real]):
        status = file.stat()
        digest.update(to_json([str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns]))
    return [str(real), digest.hexdigest()]


@contextmanager
def work_folder(identity: Any | None) -> Iterator[Path]:
    """The folder of the run that `identity` describes. Only a kill or an interrupt leaves it behind."""
    root = _root()
    _sweep(root)
    folder = root / (_PREFIX + hashlib.sha256(to_json([str(Path.home()), identity])).hexdigest()[:32])
    lock, keep = None if identity is None else _claim(folder), False
    resumable = lock is not None
    try:
        if lock is None:
            folder = root / (_ONCE + os.urandom(8).hex())
            folder.mkdir(0o700)
            lock = _claim(folder)
        yield folder
    except KeyboardInterrupt:
        keep = resumable
        raise
    except OSError as error:
        raise TrainingError(
            f"Cannot work in {root}: {error.strerror or error}. Set TMPDIR to another folder."
        ) from None
    finally:
        if lock is not None and keep:
            lock.release()
        elif lock is not None:
            _remove(folder, lock)


def has_saved_work(folder: Path) -> bool:
    return any(path.name != _LOCK for path in folder.iterdir())


def _root() -> Path:
    """/tmp is often held in memory, and emptied by a restart."""
    on_disk = "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK)
    return Path("/var/tmp" if on_disk else os.environ.get("TMPDIR") or tempfile.gettempdir())


def _claim(folder: Path) -> BaseFileLock | None:
    """Make the folder if need be, and lock it. None if it is in use, or if anyone else could have written in it."""
    try:
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        # Windows has no such bits, and gives each user a temporary folder of their own.
        is_shared = sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode & 0o077)
        if is_shared or not stat.S_ISDIR(status.st_mode):
            return None
        lock = FileLock(folder / _LOCK)
        lock.acquire(blocking=False)
    except OSError:  # as filelock's Timeout is
        return None
    return lock


def _remove(folder: Path, lock: BaseFileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    with suppress(OSError):  # Windows deletes the lock's file only now
        (folder / _LOCK).unlink(missing_ok=True)
        folder.rmdir()


def _sweep(root: Path) -> None:
    """Remove what this user's killed runs left, once it cannot be resumed or has waited a week."""
    for pattern, seconds in (_ONCE + "*", _SETTLING_SECONDS), (_PREFIX + "[0-9a-f]" * 32, _KEPT_SECONDS):
        for folder in root.glob(pattern):
            with suppress(OSError):
                if time.time() - folder.lstat().st_mtime > seconds and (lock := _claim(folder)):
                    _remove(folder, lock)
