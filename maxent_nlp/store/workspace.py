"""The private folder in which a long run keeps its files, and from which it resumes. Nothing in it is a pickle."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import BaseFileLock, FileLock

from maxent_nlp.errors import TrainingError
from maxent_nlp.runtime.outputs import PathLike, make_private_folder

_PREFIX = "maxent_nlp-"
_SINGLE_USE_PREFIX = _PREFIX + "once-"  # marks a folder that no later run can use
_NAME_DIGITS = 32  # a resumable folder is named by this many hexadecimal digits of a hash
_LOCK = "lock"
_KEPT_SECONDS = 7 * 24 * 3600  # how long a killed run's folder waits to be resumed
_SETTLING_SECONDS = 60  # a folder this new may not be locked yet


def to_json(data: object) -> bytes:
    """Encode data as JSON in UTF-8. A value of a type that JSON lacks is written as its `str`."""
    return json.dumps(data, ensure_ascii=False, default=str).encode(errors="surrogatepass")


def write_atomically(path: Path, fill: Callable[[BinaryIO], object]) -> None:
    """Have `fill` write a temporary file, and rename that. So a file that exists is complete, even after a kill."""
    unfinished = path.with_name(path.name + ".tmp")
    with open(unfinished, "wb") as file:
        fill(file)
    os.replace(unfinished, path)


def write_bytes(path: Path, content: bytes) -> None:
    """Write bytes to a file, atomically."""
    write_atomically(path, lambda file: file.write(content))


def write_json(path: Path, data: object) -> None:
    """Write data to a file as JSON, atomically."""
    write_bytes(path, to_json(data))


def corpus_identity(path: PathLike) -> list[str] | None:
    """Return a value that changes whenever a file, or a file in a folder, changes. For a pipe, return None."""
    real = Path(os.path.realpath(path))
    if path == "-" or not (real.is_file() or real.is_dir()):
        return None
    digest = hashlib.sha256()
    entries = sorted(real.rglob("*")) if real.is_dir() else [real]
    for file in filter(Path.is_file, entries):
        status = file.stat()
        digest.update(to_json([str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns]))
    return [str(real), digest.hexdigest()]


@contextmanager
def work_folder(identity: object) -> Iterator[Path]:
    """Yield a locked folder for a run's files, and delete it afterwards. Only a kill or an interrupt leaves it behind.

    `identity` is JSON data that describes the run, and a later run with the same identity gets the same folder. If
    it is None, or that folder cannot be claimed, the run gets a new folder and cannot be resumed.
    """
    root = _temporary_root()
    _remove_abandoned_folders(root)
    digest = hashlib.sha256(to_json([str(Path.home()), identity])).hexdigest()
    folder = root / (_PREFIX + digest[:_NAME_DIGITS])
    lock = None if identity is None else _claim(folder)
    is_resumable = lock is not None
    keep = False
    try:
        if lock is None:
            folder = root / (_SINGLE_USE_PREFIX + os.urandom(8).hex())
            folder.mkdir(0o700)
            lock = _claim(folder)
        yield folder
    except KeyboardInterrupt:
        keep = is_resumable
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
    """Tell whether an earlier run left files in a work folder."""
    return any(path.name != _LOCK for path in folder.iterdir())


def _temporary_root() -> Path:
    """Return where work folders go. /var/tmp comes before /tmp, which is often in memory and emptied by a restart."""
    if "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK):
        return Path("/var/tmp")
    return Path(os.environ.get("TMPDIR") or tempfile.gettempdir())


def _claim(folder: Path) -> BaseFileLock | None:
    """Make the folder if need be, lock it, and return the lock.

    Return None if it is in use, or if anyone else could have written in it.
    """
    try:
        if not make_private_folder(folder):
            return None
        lock = FileLock(folder / _LOCK)
        lock.acquire(blocking=False)
    except OSError:  # this includes filelock's Timeout
        return None
    return lock


def _remove(folder: Path, lock: BaseFileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    with suppress(OSError):  # Windows deletes the lock's file only now
        (folder / _LOCK).unlink(missing_ok=True)
        folder.rmdir()


def _remove_abandoned_folders(root: Path) -> None:
    """Remove what this user's killed runs left, once it cannot be resumed or has waited a week."""
    max_ages = {_SINGLE_USE_PREFIX + "*": _SETTLING_SECONDS, _PREFIX + "[0-9a-f]" * _NAME_DIGITS: _KEPT_SECONDS}
    for pattern, max_age in max_ages.items():
        for folder in root.glob(pattern):
            with suppress(OSError):
                age = time.time() - folder.lstat().st_mtime
                lock = _claim(folder) if age > max_age else None
                if lock is not None:
                    _remove(folder, lock)
