"""Whole processes, beside a scikit-learn script that does the same job: processes.py DATA"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SAMPLE = HERE.parent / "corpora" / "sentiment_en.tsv"
LINE = "It is not a bad film, but it isn't a good one.\n"


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # resident, at the peak


def once(command, stdin="", **environment):
    start = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, *map(str, command)], env=os.environ | environment, **pipes)
    process.stdin.write(stdin.encode())
    process.stdin.close()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def best(command, stdin="", cold=False):
    """The least time and the least peak of three runs. A cold run has an empty numba cache."""
    costs = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            costs.append(once(command, stdin, **({"NUMBA_CACHE_DIR": cache} if cold else {})))
    return Cost(*map(min, zip(*costs, strict=True)))


def run(data):
    """job → ours and sklearn chars'."""
    sst2, shopping = Path(data) / "sst2" / "train.tsv", Path(data) / "online_shopping_10_cats" / "train.tsv"
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = f"{scratch}/model.maxent", f"{scratch}/model.pickle"

        def train(corpus):
            return ["-m", "maxent_nlp.train", corpus, "-o", ours], [HERE / "peers.py", "train", corpus, theirs, 10]

        predict = ["-m", "maxent_nlp.predict", ours], [HERE / "peers.py", "predict", theirs]
        results = {
            "train the sample, cold": [best(command, cold=True).seconds for command in train(SAMPLE)],
            "train sst2, cold": [best(command, cold=True).seconds for command in train(sst2)],
            "train sst2": [best(command).seconds for command in train(sst2)],
            "predict one line": [best(command, LINE).seconds for command in predict],
            "predict one line, cold": [best(command, LINE, cold=True).seconds for command in predict],
            "peak megabytes": [best(command).megabytes for command in train(shopping)],
            "peak megabytes, cold": [best(command, cold=True).megabytes for command in train(shopping)],
        }
    for job, (first, second) in results.items():
        print(f"{job:24} {first:8.2f} {second:8.2f}", flush=True)
    return results


if __name__ == "__main__":
    run(sys.argv[1])
