"""Measure what each optimisation that complicates the code is worth. optimisations.py DATA [NAME ...]

Each is switched off in a process of its own, which runs the job that it is there for. One that saves under 5% does
not earn its place.
"""

import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import generated_text

from maxent_nlp import Classifier, Tagger, Templates, read_corpus

PROCESSES, REPEATS = 3, 5


def without_ordered_stages():
    """Batches are still tokenised side by side, but only one at a time is counted."""
    from maxent_nlp.runtime.parallel import OrderedStages

    def as_one_stage(stages):
        return [lambda: [stage() for stage in stages]]

    run = OrderedStages.run
    OrderedStages.run = lambda self, number, start: run(self, number, lambda: as_one_stage(start()))[0]


def without_work_beside_the_fit():
    from maxent_nlp.training import solving

    solving.run_both = lambda first, second, concurrently: (first(), second())


def without_returning_memory():
    from maxent_nlp.features import fitting
    from maxent_nlp.training.problems import flat

    fitting.return_memory_to_os = flat.return_memory_to_os = lambda is_worth_it: None


def without_prefetching():
    from maxent_nlp.runtime import prefetching
    from maxent_nlp.runtime.compiling import workers

    def fail():
        raise ImportError

    os.environ["NUMBA_CACHE_DIR"] = os.environ["SCRATCH_CACHE"]  # the usual cache has kernels that prefetch
    workers._start = lambda *arguments: None  # another process would compile such kernels again
    prefetching._register_instruction = fail


def without_pausing_garbage_collection():
    from maxent_nlp.corpus import reading

    reading.garbage_collection_paused = contextlib.nullcontext


def without_splitting_simple_rules():
    from maxent_nlp.templates import variants

    variants._split_simple_rule = lambda condition, labels: None


def fit_many_rules(data):
    rules = Templates.of([f"word[i]=='w{n}' and y=='pos'" for n in range(2000)])
    corpus = read_corpus(data / "sst2/dev.tsv")
    return lambda: Classifier(rules, l2=1).fit(corpus)


def fit_and_predict(path, templates=None, estimator=Classifier):
    """Return a job that fits a model and waits for its first answers."""

    def make_job(data):
        corpus = read_corpus(data / path)
        return lambda: estimator(templates).fit(corpus).predict(corpus.texts[:2])

    return make_job


def read(path):
    return lambda data: lambda: read_corpus(data / path)


def fit_generated_text(data):
    texts, labels = zip(*generated_text.examples(200_000), strict=True)
    return lambda: Classifier().fit(texts, labels)


# By name: how it is switched off, the job, and what it saves.
OPTIMISATIONS = {
    "OrderedStages": (without_ordered_stages, fit_and_predict("chnsenticorp/train.tsv"), "seconds"),
    "run_both": (without_work_beside_the_fit, fit_and_predict("wnut17/train.conll", estimator=Tagger), "seconds"),
    "prefetch": (without_prefetching, fit_and_predict("wnut17/train.conll", estimator=Tagger), "seconds"),
    "garbage_collection_paused": (without_pausing_garbage_collection, read("conll2000/train.txt"), "seconds"),
    "return_memory_to_os": (without_returning_memory, fit_generated_text, "peak_mb"),
    "_split_simple_rule": (without_splitting_simple_rules, fit_many_rules, "seconds"),
}


def measure(data, name, state):
    """Run one job in this process, and print its best time and the peak memory."""
    switch_off, make_job, saving = OPTIMISATIONS[name]
    if state == "off":
        switch_off()
    job, times = make_job(data), []
    deadline = time.perf_counter() + 2
    while not times or (saving == "seconds" and (len(times) < REPEATS or time.perf_counter() < deadline)):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    print(json.dumps({"seconds": min(times), "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}))


def main(data, names):
    with tempfile.TemporaryDirectory() as cache:
        for name in names or OPTIMISATIONS:
            saving, figures = OPTIMISATIONS[name][2], {"on": [], "off": []}
            for state in ["on", "off"] * PROCESSES:
                command = [sys.executable, __file__, "--measure", data, name, state]
                printed = subprocess.check_output(command, env=os.environ | {"SCRATCH_CACHE": cache})
                figures[state].append(json.loads(printed)[saving])
            on, off = min(figures["on"]), min(figures["off"])
            print(f"{name}: {on:.4g} {saving} with it, {off:.4g} without ({off / on - 1:+.0%})", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(Path(sys.argv[2]), *sys.argv[3:])
    elif len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(OPTIMISATIONS):
        sys.exit(f"{__doc__}\nThe names are: {' '.join(OPTIMISATIONS)}")
    else:
        main(sys.argv[1], sys.argv[2:])
