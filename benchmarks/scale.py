"""Large corpora and clusters, on generated text: scale.py [CASE ...]

Every fit is a process of its own, which reports its time and its peak resident memory. Linux only.
"""

import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask_processes
import generated_text

_TEST_TEXTS = 50_000
_BATCH = {"trainer": "lbfgs", "l2": 1.0, "tol": 1e-3}


def growth(folder):
    """Ten times the texts may take 12 times as long and 10 times the memory."""
    fit(folder, 5_000)  # fills numba's cache
    small, large = fit(folder, 50_000), fit(folder, 500_000)
    ratios = {f"{name}_ratio": large[name] / small[name] for name in ("seconds", "peak_mb")}
    return [small, large | ratios | {"met": ratios["seconds_ratio"] <= 12 and ratios["peak_mb_ratio"] <= 10}]


def capped(folder):
    row = fit(folder, 2_000_000, memory="2G")
    return [row | {"met": row["peak_mb"] <= 2048}]


def parity(folder):
    """A corpus that fits, in memory and under a budget that sends it to disk."""
    whole, streamed = fit(folder, 100_000), fit(folder, 100_000, memory="1G")
    paths_differ = (whole["path"], streamed["path"]) == ("memory", "disk")
    return [whole, streamed | {"met": paths_differ and abs(whole["accuracy"] - streamed["accuracy"]) <= 0.2}]


def labels(folder):
    row = fit(folder, 100_000, 1_000, memory="4G")
    return [row | {"met": row["peak_mb"] <= 4096}]


def more_labels(folder):
    """Ten times the labels may take 12 times as long."""
    few, many = fit(folder, 20_000, 77), fit(folder, 20_000, 770)
    ratios = {f"{name}_ratio": many[name] / few[name] for name in ("seconds", "peak_mb")}
    return [few, many | ratios | {"met": ratios["seconds_ratio"] <= 12}]


def small_labels(folder):
    """3,000 labels with 9,000 texts may take 1 GB and write 30 MB, and lose half a point to a weight for every pair."""
    usual, every_pair = (fit(folder, 9_000, 3_000, settings={"pairs": pairs}) for pairs in (None, "all"))
    is_small = usual["peak_mb"] <= 1024 and usual["file_mb"] <= 30
    return [every_pair, usual | {"met": is_small and usual["accuracy"] >= every_pair["accuracy"] - 0.5}]


def long_texts(folder):
    row = fit(folder, 1_000_000, n_words=40, memory="2G")
    return [row | {"met": row["peak_mb"] <= 2048}]


def dask(folder):
    """One machine, two workers, and two workers of which one is killed at the tenth gradient."""
    rows = [fit(folder, 50_000, settings=_BATCH)]
    with dask_processes.cluster() as (address, workers):
        for victim in None, workers[0].pid:
            row = fit(folder, 50_000, settings=_BATCH, scheduler=address, victim=victim)
            error = abs(row["objective"] / rows[0]["objective"] - 1)
            killed = workers[0].poll() is not None
            rows.append(row | {"killed": killed, "error": error, "met": error <= 1e-6 and killed == bool(victim)})
    return rows


def iteration(folder):
    """Compute and traffic for one gradient, at two sizes. Traffic is all that crosses the loopback interface."""
    rows, settings = [], _BATCH | {"max_iter": 8}
    with dask_processes.cluster() as (address, _):
        for n_texts in 50_000, 200_000:
            rows += [fit(folder, n_texts, settings=settings, scheduler=where) for where in (None, address)]
    return rows


CASES = {
    case.__name__: case
    for case in (growth, capped, long_texts, parity, labels, more_labels, small_labels, dask, iteration)
}


def fit(folder, n_texts, n_labels=4, n_words=12, **job):
    corpus = Path(folder) / f"{n_texts}-{n_labels}-{n_words}.tsv"
    if not corpus.exists():
        generated_text.write(corpus, n_texts, n_labels, n_words=n_words)
    command = [sys.executable, __file__, "--fit", json.dumps({"corpus": str(corpus), "n_labels": n_labels} | job)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return {"texts": n_texts, "labels": n_labels, "memory": job.get("memory")} | json.loads(output)


def _fit_here(corpus, n_labels, settings=None, victim=None, **where):
    from maxent_nlp import Classifier

    gradients, start = _watch_gradients(victim), time.perf_counter()
    classifier = Classifier(**settings or {}).fit_file(corpus, **where)
    classifier.save(corpus + ".maxent")
    row = {
        "seconds": time.perf_counter() - start,
        # ru_maxrss would include the parent's memory at the fork
        "peak_mb": int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024,
        "file_mb": os.path.getsize(corpus + ".maxent") / 1e6,
        "path": "dask" if where.get("scheduler") else "disk" if "maxent_nlp.store.disk" in sys.modules else "memory",
        "columns": classifier.model_.spec.n_columns,
        "weights": classifier.model_.layout.n_weights,
        "objective": classifier.history_[-1].objective,
    } | {name: classifier.training_[name] for name in ("trainer", "pairs", "iterations")}
    if gradients:
        row |= {name: statistics.median(gradient[name] for gradient in gradients) for name in gradients[0]}
    texts, labels = zip(*generated_text.examples(_TEST_TEXTS, n_labels, seed=1), strict=True)
    predicted = classifier.model_.class_array[classifier.model_.predict(texts)]
    return row | {"accuracy": 100 * float((predicted == labels).mean())}


def _watch_gradients(victim):
    """A list that will hold the cost of each gradient."""
    from maxent_nlp.objective.flat import FlatObjective

    costs, loss_gradient = [], FlatObjective.loss_gradient

    def meters():
        loopback = int(re.search(r"\blo:\s*(\d+)", Path("/proc/net/dev").read_text())[1])
        return {"gradient_seconds": time.perf_counter(), "gradient_cpu": time.process_time(), "traffic": loopback}

    def watched(objective, weights):
        if victim and len(costs) == 10:
            os.kill(victim, signal.SIGKILL)
        before, result, after = meters(), loss_gradient(objective, weights), meters()
        cost, shards = {name: after[name] - before[name] for name in before}, objective.shards
        cost["traffic_in_weights"] = cost["traffic"] / weights.nbytes
        if isinstance(shards, list):
            cost["entries"] = sum(len(shard.matrix.columns) for shard in shards)
        elif hasattr(shards, "groups"):
            cost["blocks"] = len(shards.groups)
        costs.append(cost)
        return result

    FlatObjective.loss_gradient = watched
    return costs


def run(cases=CASES):
    """A row for each fit. `met` says whether a case reached its target."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in cases:
            for row in CASES[name](folder):
                rows.append({"case": name} | row)
                print(json.dumps(rows[-1]), flush=True)
    return rows


if __name__ == "__main__":
    if sys.argv[1:2] == ["--fit"]:
        print(json.dumps(_fit_here(**json.loads(sys.argv[2]))))
    elif set(sys.argv[1:]) <= set(CASES):
        sys.exit(not all(row.get("met", True) for row in run(sys.argv[1:] or CASES)))
    else:
        sys.exit(f"The cases are: {' '.join(CASES)}")
