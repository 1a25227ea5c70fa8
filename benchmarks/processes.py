"""Whole processes, beside a scikit-learn script that does the same job: processes.py DATA"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
SAMPLE = HERE.parent / "corpora" / "sentiment_en.tsv"
LINE = "It is not a bad film, but it isn't a good one.\n"


def once(command, stdin="", **environment):
    """Seconds, and peak resident megabytes."""
    start = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, *map(str, command)], env=os.environ | environment, **pipes)
    process.stdin.write(stdin.encode())
    process.stdin.close()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def best(command, stdin="", cold=False):
    """The fastest of three. A cold run has an empty numba cache."""
    seconds = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            seconds.append(once(command, stdin, **({"NUMBA_CACHE_DIR": cache} if cold else {}))[0])
    return min(seconds)


def run(data):
    """job → ours and sklearn chars'."""
    sst2, shopping = Path(data) / "sst2" / "train.tsv", Path(data) / "online_shopping_10_cats" / "train.tsv"
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = f"{scratch}/model.maxent", f"{scratch}/model.pickle"

        def train(corpus):
            return ["-m", "maxent_nlp.train", corpus, "-o", ours], [HERE / "peers.py", "train", corpus, theirs, 10]

        predict = ["-m", "maxent_nlp.predict", ours], [HERE / "peers.py", "predict", theirs]
        results = {
            "train the sample, cold": [best(command, cold=True) for command in train(SAMPLE)],
            "train sst2, cold": [best(command, cold=True) for command in train(sst2)],
            "train sst2": [best(command) for command in train(sst2)],
            "predict one line": [best(command, LINE) for command in predict],
            "predict one line, cold": [best(command, LINE, cold=True) for command in predict],
            "peak megabytes": [once(command)[1] for command in train(shopping)],
        }
    for job, (first, second) in results.items():
        print(f"{job:24} {first:8.2f} {second:8.2f}", flush=True)
    return results


if __name__ == "__main__":
    run(sys.argv[1])
