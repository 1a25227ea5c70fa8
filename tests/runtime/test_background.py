"""Who waits for compiled code, and who compiles it. Each test is a process with an empty cache."""

import json
import os
import subprocess
import sys

import psutil
import pytest
from conftest import ROOT
from runtime.usual_kernels import describe, usual_kernels

from maxent_nlp import Classifier, Tagger, read_corpus
from maxent_nlp.runtime.compiling import worker_main
from maxent_nlp.runtime.compiling.worker_main import USUAL_KERNELS, example_of

PREAMBLE = """
import os, sys, threading
import numpy as np
from maxent_nlp import load
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.compiling import background, workers
from maxent_nlp.runtime.jobs import job_of
from maxent_nlp.text.characters import KINDS, union_of_kinds

def call():
    assert union_of_kinds(np.array([97], np.int32), KINDS) == KINDS[97]

def keep_busy():
    kernels._interpreted_seconds = 60
    call()

def compiled_here():
    return bool(union_of_kinds._dispatcher.stats.cache_misses)
"""


@pytest.fixture
def output_of(tmp_path):
    def run(script, *arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "TMPDIR": str(tmp_path)}
        command = [sys.executable, "-c", PREAMBLE + script, *arguments]
        done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
        return done.stdout.split()

    return run


@pytest.mark.parametrize(("kind", "corpus"), [(Classifier, "sentiment_zh.tsv"), (Tagger, "pos_en.txt")])
def test_a_server_answers_while_a_compile_never_ends(kind, corpus, corpora, tmp_path, output_of):
    kind().fit(read_corpus(corpora / corpus)).save(tmp_path / "model")
    script = """
has_begun = threading.Event()
workers.compile_and_wait = lambda *request: has_begun.set() or threading.Event().wait()
kernels.Kernel.compile = None
model, text = load(sys.argv[1]), "@a 很好 #NotBad"
first = model.predict(text)
while not has_begun.is_set():
    assert model.predict(text) == first
print(all(model.predict(text) == model.predict([text, "ok"])[0] == first for _ in range(2 * kernels.MANY_CALLS)))
"""
    assert output_of(script, tmp_path / "model") == ["True"]


def test_a_server_reaches_the_fast_path_by_itself(corpora, tmp_path, monkeypatch):
    Classifier("fast").fit(read_corpus(corpora / "sentiment_en.tsv")).save(tmp_path / "model")
    script = """
model = load(sys.argv[1])
first = model.predict_proba("not bad")
for _ in range(3):
    assert all((model.predict_proba("not bad") == first).all() for _ in range(kernels.MANY_CALLS + 1))
    background.finish()
kernels.Kernel.__call__ = None
print((model.predict_proba("not bad") == first).all())
"""
    command = [sys.executable, "-c", PREAMBLE + script, tmp_path / "model"]  # with the usual cache, which saves time
    assert subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout == "True\n"


def test_each_size_of_job_waits_only_for_what_is_quicker_than_the_interpreter(output_of):
    script = """
kernels.in_background = lambda *task: None
for seconds in 0.1, 2, 60:
    with job_of(seconds):
        call()
    print("numba" in sys.modules, union_of_kinds.is_loaded)
"""
    assert output_of(script) == ["False", "False", "True", "False", "True", "True"]
    assert output_of(script) == ["False", "False", "True", "True", "True", "True"]  # now it is in the cache


def test_costly_loops_make_a_large_job_of_one_text(tmp_path):
    Classifier(["word[i] if any(word[i+1:] == word[i])"], l2=1).fit(["a a", "b b"], [0, 1]).save(tmp_path / "model")
    script = """
from maxent_nlp.engine.instructions import execute
kernels.in_background = lambda *task: None
load(sys.argv[1]).predict(" ".join(map(str, range(2000))))
print(execute.is_loaded)
"""
    command = [sys.executable, "-c", PREAMBLE + script, tmp_path / "model"]
    assert subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout == "True\n"


@pytest.mark.parametrize(
    ("obstacle", "compiled_here"),
    [("", "False"), ("sys.executable = 'uwsgi'", "True"), ("workers._MAIN_MODULE = 'missing'", "True")],
)
def test_a_worker_compiles_or_else_the_background_thread(obstacle, compiled_here, output_of):
    script = f"{obstacle}\nkeep_busy(); background.finish(); call()\n"
    script += "print(union_of_kinds.is_loaded, compiled_here(), workers._running)"
    assert output_of(script) == ["True", compiled_here, "[]"]


def test_no_worker_outlives_its_process(output_of):
    (pid,) = output_of("keep_busy()\nwhile not workers._running: pass\nprint(workers._running[0].pid)")
    assert not psutil.pid_exists(int(pid))


def test_a_worker_stops_when_its_parent_is_killed(tmp_path):
    # The system closes a killed parent's end of the pipe.
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-m", worker_main.__name__, "predicting"]
    assert subprocess.run(command, env=environment, cwd=ROOT, input=b"", capture_output=True).stderr == b""
    entries = [path for path in tmp_path.rglob("*") if path.is_file() and not path.suffix]
    assert len(entries) < len(json.loads(USUAL_KERNELS.read_text("utf-8"))["predicting"]) / 2


def test_ctrl_c_inside_a_callback_from_llvm_is_not_lost(output_of):
    script = """
import signal
from numba.core.codegen import CPUCodeLibrary

def interrupted_once(*arguments, hook=CPUCodeLibrary._object_compiled_hook, signals=[signal.SIGINT]):
    if signals:
        signal.raise_signal(signals.pop())
    hook(*arguments)

CPUCodeLibrary._object_compiled_hook = interrupted_once
try:
    with job_of(60):
        call()
except KeyboardInterrupt:
    print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""
    assert output_of(script) == ["True"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("module", ["llvmlite", "numba.core.compiler", "numba.extending"])
def test_a_child_that_was_forked_while_numba_was_being_imported_gets_compiled_code(module, output_of):
    script = """
import time

class SlowImport:
    def find_spec(self, name, *rest):
        if name == sys.argv[1]:
            has_begun.set()
            time.sleep(0.3)
            import logging; logging.getLogger(name)  # whose lock a fork takes too

has_begun = threading.Event()
sys.meta_path.insert(0, SlowImport())
keep_busy()
has_begun.wait()
if (child := os.fork()) == 0:
    call(); background.finish()
    os._exit(0 if union_of_kinds.is_loaded else 1)
print(os.waitpid(child, 0)[1])
"""
    assert output_of(script, module) == ["0"]


def test_a_task_that_fails_is_not_tried_again_and_stops_no_other(output_of):
    script = """
for _ in range(2):
    background.submit("key", lambda: print("tried") or 1 / 0)
    background.finish()
keep_busy(); background.finish()
print(union_of_kinds.is_loaded)
"""
    assert output_of(script) == ["tried", "True"]


def test_an_exit_in_the_middle_of_a_task_is_not_reported_as_a_failure():
    script = """
import atexit, threading
atexit.register(lambda: is_closed.set() or background.finish())  # the first to be registered runs last
from maxent_nlp.runtime.compiling import background
is_closed, has_begun = threading.Event(), threading.Event()
background.submit("key", lambda: has_begun.set() or is_closed.wait() / 0)
has_begun.wait()
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, timeout=60).stderr == b""


def test_the_list_of_usual_kernels_is_current():
    listed = json.loads(USUAL_KERNELS.read_text("utf-8"))
    for kind, calls in usual_kernels().items():
        assert sorted(map(str, listed[kind])) == sorted(map(str, calls)), "Run: python tests/runtime/usual_kernels.py"
        assert all(describe(example_of(argument)) == argument for _, *arguments in calls for argument in arguments)
