"""What has been worked out before, in a private folder of bounded size. It holds no text.

The cache only saves time, so nothing that is wrong with it is an error. Each row has a checksum of its key and value.
A row that fails it is dropped, and a file that SQLite cannot make sense of is started again.
"""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_dir

from maxent_nlp.errors import MaxentError

_USUAL_MB = 2_000
_CHECKSUM_BYTES = 8
_PRIMARY_CODE = 0xFF  # the bits of an extended result code
# These come from the file's surroundings. Any other error comes from its content.
_PASSING_ERRORS = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
)


class VectorCache:
    """An SQLite table that drops the oldest rows first. Without a usable folder, it lasts for the process."""

    def __init__(self) -> None:
        size = os.environ.get("MAXENT_NLP_CACHE_MB", str(_USUAL_MB))
        if not size.isdecimal():
            raise MaxentError(f"MAXENT_NLP_CACHE_MB must be a whole number, or 0 for no cache; not {size!r}.")
        self._max_bytes = int(size) << 20
        self._lock = threading.Lock()
        self._file: Path | None = None
        self._database = _connect("")  # SQLite's own temporary file
        if self._max_bytes:
            with suppress(OSError), self._mending():
                self._file = _private_file()
                self._database = _connect(self._file)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Return the values of those keys that the cache has whole."""
        values, damaged = {}, []
        with self._lock, self._mending(), self._database as database:
            for key in keys:
                for (row,) in database.execute("SELECT CAST(vector AS BLOB) FROM vectors WHERE key = ?", (key,)):
                    if row and row[:_CHECKSUM_BYTES] == _checksum(key, value := row[_CHECKSUM_BYTES:]):
                        values[key] = value
                    else:
                        damaged.append((key,))
            if damaged:
                database.executemany("DELETE FROM vectors WHERE key = ?", damaged)
        return values

    def put(self, values: Mapping[bytes, bytes]) -> None:
        """Keep these values, if the file can be written."""
        if not self._max_bytes:
            return
        drop_oldest = "DELETE FROM vectors WHERE rowid IN (SELECT rowid FROM vectors ORDER BY rowid LIMIT 64)"
        with self._lock, self._mending(), self._database as database:
            rows = ((key, _checksum(key, value) + value) for key, value in values.items())
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            while self._used_bytes() > self._max_bytes and database.execute(drop_oldest).rowcount:
                pass

    @contextmanager
    def _mending(self) -> Iterator[None]:
        """End the `with` block at an error of SQLite's, and empty the file if that is damaged."""
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:  # a message may quote damaged bytes
            if self._file and getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE not in _PASSING_ERRORS:
                with suppress(OSError, sqlite3.Error):
                    os.truncate(self._file, 0)  # not a new file, which other processes would never see
                    self._database = _connect(self._file)

    def _used_bytes(self) -> int:
        page_size, n_pages, n_free_pages = (
            self._database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_size", "page_count", "freelist_count")
        )
        return int(page_size * (n_pages - n_free_pages))


def _checksum(key: bytes, value: bytes) -> bytes:
    return hashlib.sha256(key + value).digest()[:_CHECKSUM_BYTES]


def _private_file() -> Path:
    """Make the cache's file, which only this user may read."""
    chosen = os.environ.get("MAXENT_NLP_CACHE")
    folder = Path(chosen or user_cache_dir("maxent_nlp"))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    (folder / "vectors.sqlite").touch(0o600)
    return folder / "vectors.sqlite"


def _connect(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=10, check_same_thread=False)
    database.execute("PRAGMA auto_vacuum = FULL")
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    return database
