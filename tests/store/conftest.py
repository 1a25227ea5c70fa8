import runpy
from pathlib import Path

import pytest

from maxent_nlp.training import budget, corpus_file

BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"


@pytest.fixture(scope="session")
def generated():
    return runpy.run_path(str(BENCHMARKS / "generated_text.py"))["examples"]


@pytest.fixture(scope="session")
def start_cluster():
    pytest.importorskip("distributed")
    return runpy.run_path(str(BENCHMARKS / "dask_processes.py"))["cluster"]


@pytest.fixture(scope="session")
def pairs(generated):
    return list(generated(1500, 3))


@pytest.fixture
def templates():
    features = [{"name": "words", "feature": "ngrams(word, 1, 2)", "min_count": 2}]
    return {"variance": "evidence", "length_scaling": True, "features": features}


@pytest.fixture
def write(tmp_path):
    def write(pairs, name="corpus.tsv"):
        (tmp_path / name).write_text("text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in pairs), "utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def work(tmp_path, monkeypatch):
    """Where work folders go. Shards are small, so that there are several."""
    (tmp_path / "work").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "work"))
    monkeypatch.setattr(budget, "_SHARD_ENTRIES", 15_000)
    return tmp_path / "work"


@pytest.fixture
def nothing_fits(work, monkeypatch):
    monkeypatch.setattr(corpus_file, "_IN_MEMORY_SHARE", 0)
    monkeypatch.setattr(corpus_file, "is_surely_small", lambda path: False)
