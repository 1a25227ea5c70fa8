"""The cache of an encoder's vectors gives back what it was given or nothing, and mends itself."""

import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest

from maxent_nlp.encoders.cache import VectorCache

VALUES = {b"key %d" % n: np.random.default_rng(n).bytes(700) for n in range(60)}


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("MAXENT_NLP_CACHE", str(tmp_path / "own"))
    VectorCache().put(VALUES)
    return tmp_path / "own" / "vectors.sqlite"


def assert_right_and_then_mended(cache):
    """Use the cache as an encoder does: ask for everything, and put in what it lacked."""
    for _ in range(2):  # damage that only writing meets costs the rows that were being written
        found = cache.get(list(VALUES))
        assert found.items() <= VALUES.items()
        cache.put({key: value for key, value in VALUES.items() if key not in found})
    assert VectorCache().get(list(VALUES)) == VALUES


def test_it_is_private_and_bounded(file, monkeypatch):
    monkeypatch.setenv("MAXENT_NLP_CACHE_MB", "1")
    cache = VectorCache()
    cache.put({b"%d" % n: bytes(2000) for n in range(2000)})
    assert file.stat().st_size <= 1 << 20 and [*cache.get([b"0", b"1999"])] == [b"1999"]
    assert sys.platform == "win32" or (file.stat().st_mode | file.parent.stat().st_mode) & 0o077 == 0


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE vectors SET vector = zeroblob(length(vector))",
        "UPDATE vectors SET vector = substr(vector, 1, 101) WHERE rowid % 2",
        "UPDATE vectors SET vector = (SELECT vector FROM vectors WHERE rowid = 1)",
        "UPDATE vectors SET vector = CAST(vector || 'x' AS TEXT)",
        "UPDATE vectors SET vector = NULL",
        "UPDATE vectors SET vector = 7",
        "ALTER TABLE vectors RENAME COLUMN vector TO other",
        "DROP TABLE vectors",
    ],
)
def test_damaged_rows_are_never_given_and_are_replaced(file, damage):
    cache = VectorCache()
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(damage)
    assert_right_and_then_mended(cache)


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_file_is_never_believed_and_is_mended(file, seed):
    random, content = np.random.default_rng(seed), bytearray(file.read_bytes())
    start = int(random.integers([100, 4096, len(content), len(content)][seed % 4]))
    if seed % 5 == 0:
        del content[start:]
    else:
        size = int(random.choice([1, 16, 5000]))
        content[start : start + size] = random.bytes(size)
    file.write_bytes(content)
    assert_right_and_then_mended(VectorCache())


def test_a_file_that_another_process_has_locked_is_not_taken_for_damaged(file):
    cache = VectorCache()
    cache._database.execute("PRAGMA busy_timeout = 0")
    with closing(sqlite3.connect(file)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert cache.get(list(VALUES)) == {}
    assert cache.get(list(VALUES)) == VALUES
