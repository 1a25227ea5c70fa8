import gc
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from maxent_nlp import Classifier
from maxent_nlp.cli.main import main
from maxent_nlp.errors import TrainingError
from maxent_nlp.runtime import parallel
from maxent_nlp.runtime.memory import allowed_bytes, garbage_collection_paused, memory_limit, parse_size
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.store import parts
from maxent_nlp.store.in_memory import MemoryStore
from maxent_nlp.store.shard import Shard
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.training import corpus_file
from maxent_nlp.training.problems import pair_selection


@pytest.mark.parametrize(("text", "size"), [("2G", 2 << 30), ("1.5 GiB", 3 << 29), ("800mb", 800 << 20), (2e9, 2e9)])
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["2", "", "-1G", "lots", "0G", "1e9G"])
def test_bad_sizes(text, pairs, write, tmp_path, capsys):
    assert main(["train", str(write(pairs)), f"--memory={text}", "-o", str(tmp_path / "m")]) == 2
    assert "such as 2G" in capsys.readouterr().err


def test_a_budget_ends_with_its_block():
    before = allowed_bytes()
    with memory_limit("100M"), memory_limit(None):
        assert allowed_bytes() == 100 << 20
    assert allowed_bytes() == before


def test_a_corpus_that_fits_is_trained_as_by_fit(pairs, templates, write, work, monkeypatch):
    monkeypatch.setattr(corpus_file, "is_surely_small", lambda path: False)
    expected = Classifier(templates).fit(*zip(*pairs, strict=True)).model_.weights
    assert np.array_equal(Classifier(templates).fit_file(write(pairs)).model_.weights, expected)


def test_too_small_a_budget_is_refused(pairs, templates, write):
    with pytest.raises(TrainingError, match="needs --memory 640M or more"):
        Classifier(templates).fit_file(write(pairs), memory="2M")


def test_counting_keeps_nothing_of_earlier_parts(pairs, write, nothing_fits, monkeypatch):
    count_part, most_alive = parts.count_part, []

    def watched(config, content):
        builder = count_part(config, content)
        most_alive.append(sum(isinstance(item, Symbols) for item in gc.get_objects()))
        return builder

    monkeypatch.setattr(parts, "count_part", watched)
    monkeypatch.setattr(parallel, "cores", lambda: 1)
    with garbage_collection_paused():  # a real part allocates too few objects to set the collector off
        Classifier(l2=1.0, max_iter=1).fit_file(write(pairs))
    assert len(most_alive) > 5 and max(most_alive[2:]) <= most_alive[1]


def test_pairs_counted_in_stretches_and_thinned(monkeypatch):
    from scipy.sparse import csr_matrix

    random = np.random.default_rng(0)
    targets = random.integers(20, size=2000).astype(np.int32)
    x = random.random((2000, 60)) < 0.1
    x[np.arange(2000), targets] = True  # column k marks label k
    shards = [Shard(Matrix.from_scipy(csr_matrix(x[n::2])), targets[n::2].copy(), np.ones(1000)) for n in (0, 1)]
    arguments = MemoryStore(), shards, np.bincount(targets).astype(float), np.arange(60) < 59

    def listed(found):
        return set(zip(found.cells.columns.tolist(), found.cells.labels.tolist(), strict=True))

    whole = pair_selection.select_pairs(*arguments, 1 << 30, np.inf)
    monkeypatch.setattr(pair_selection, "_MIN_PAIRS_AT_ONCE", 100)
    stretched, thinned = (
        pair_selection.select_pairs(*arguments, 0, np.inf),
        pair_selection.select_pairs(*arguments, 0, 120),
    )
    observed = {(column, targets[row]) for row, column in zip(*x.nonzero(), strict=True)}
    assert listed(whole) == listed(stretched) == observed
    assert np.array_equal(stretched.evidence, whole.evidence) and np.array_equal(stretched.support, x.sum(axis=0))
    assert {(k, k) for k in range(20)} <= listed(thinned) and len(listed(thinned)) <= 120
    assert Counter(column for column, _ in listed(thinned))[59] == 20  # a rule keeps all its pairs


def python(script, *arguments):
    return subprocess.run([sys.executable, script, *arguments], capture_output=True, text=True)


def test_a_small_corpus_imports_nothing_for_large_ones(pairs, write, tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys\nfrom maxent_nlp.cli.main import main\nassert main(sys.argv[1:]) == 0\n"
        "assert not [name for name in sys.modules if name.startswith(('maxent_nlp.store.disk', 'dask'))]"
    )
    done = python(tmp_path / "script.py", "train", write(pairs[:40]), "-t", "fast", "-o", tmp_path / "m")
    assert done.returncode == 0, done.stderr


UNGUARDED_SCRIPT = """
import os, sys
corpus, output, n_cores, dies = sys.argv[1:]
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(n_cores)])
from maxent_nlp import Classifier
from maxent_nlp.data.batches import batch_bounds
from maxent_nlp.training import checkpoint
from maxent_nlp.training import budget
from maxent_nlp.training import corpus_file

batch_bounds.__defaults__ = (10_000, 1)
budget._SHARD_ENTRIES = 5_000
if dies:
    write = checkpoint._write
    checkpoint._write = lambda path, fit: (write(path, fit), os.kill(os.getpid(), 9))
else:
    for trainer in "sdca", "lbfgs":
        Classifier("fast", trainer=trainer, max_iter=3).fit_file(corpus).save(f"{output}-{trainer}")
corpus_file.is_surely_small, corpus_file._IN_MEMORY_SHARE = lambda path: False, 0
Classifier("fast", estimate=True, max_iter=3).fit_file(corpus).save(f"{output}-disk")
"""


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_neither_cores_nor_a_kill_change_the_bytes(pairs, write, tmp_path, work):
    script, corpus = tmp_path / "script.py", write(pairs)
    script.write_text(UNGUARDED_SCRIPT)
    assert python(script, corpus, tmp_path / "two", "2", "dies").returncode == -9
    assert len(list(work.glob("*/fit-1.finished"))) == 1
    for name, n_cores in ("two", "2"), ("one", "1"):
        done = python(script, corpus, tmp_path / name, n_cores, "")
        assert done.returncode == 0, done.stderr
        assert not list(work.iterdir())
    for kind in "sdca", "lbfgs", "disk":
        assert (tmp_path / f"one-{kind}").read_bytes() == (tmp_path / f"two-{kind}").read_bytes()
