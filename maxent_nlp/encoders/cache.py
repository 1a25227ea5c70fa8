"""Vectors that have been worked out before, in a private folder of bounded size. It holds no text."""

import os
import sqlite3
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from maxent_nlp.encoders.files import import_pretrained_extra
from maxent_nlp.errors import MaxentError
from maxent_nlp.runtime.arrays import Floats

_USUAL_MB = 2_000


class VectorCache:
    """An SQLite table of vectors that drops the oldest first. Without a usable folder, it lasts for the process."""

    def __init__(self) -> None:
        size = os.environ.get("MAXENT_NLP_CACHE_MB", str(_USUAL_MB))
        if not size.isdecimal():
            raise MaxentError(f"MAXENT_NLP_CACHE_MB must be a whole number, or 0 for no cache; not {size!r}.")
        self._max_bytes = int(size) << 20
        self._lock = threading.Lock()
        try:
            self._database = _connect(_private_file() if self._max_bytes else ":memory:")
        except (OSError, sqlite3.Error):
            self._database = _connect("")  # SQLite's own temporary file

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Floats]:
        """Return the vectors of those keys that the cache has."""
        vectors = {}
        with self._lock, suppress(sqlite3.Error):
            for key in keys:
                for (vector,) in self._database.execute("SELECT vector FROM vectors WHERE key = ?", (key,)):
                    vectors[key] = np.frombuffer(vector, np.float16)
        return vectors

    def put(self, vectors: Mapping[bytes, Floats]) -> None:
        """Keep these vectors. A database that cannot be written is no error, since it only saves time."""
        if not self._max_bytes:
            return
        with self._lock, suppress(sqlite3.Error), self._database as database:
            rows = ((key, vector.tobytes()) for key, vector in vectors.items())
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
            while self._used_bytes() > self._max_bytes:
                database.execute(
                    "DELETE FROM vectors WHERE rowid IN (SELECT rowid FROM vectors ORDER BY rowid LIMIT 64)"
                )

    def _used_bytes(self) -> int:
        page_size, n_pages, n_free_pages = (
            self._database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_size", "page_count", "freelist_count")
        )
        return int(page_size * (n_pages - n_free_pages))


def _private_file() -> Path:
    """Make the cache's file, which only this user may read."""
    chosen = os.environ.get("MAXENT_NLP_CACHE")
    folder = Path(chosen or import_pretrained_extra("platformdirs").user_cache_dir("maxent_nlp"))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    (folder / "vectors.sqlite").touch(0o600)
    return folder / "vectors.sqlite"


def _connect(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=10, check_same_thread=False)
    database.execute("PRAGMA auto_vacuum = FULL")
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    return database
