"""Whole processes, beside a script that does the same job: processes.py DATA"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import generated_text

HERE = Path(__file__).resolve().parent
SAMPLE = HERE.parent / "corpora" / "sentiment_en.tsv"
LINE = "It is not a bad film, but it isn't a good one.\n"
# A child's peak includes its parent's at the fork, so a small process stands between.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # resident, at the peak


def once(command, stdin="", **environment):
    measuring = [sys.executable, "-c", MEASURE, sys.executable, *map(str, command)]
    environment["PYTHONDONTWRITEBYTECODE"] = ""  # a checkout keeps its bytecode, as an installed peer does
    found = subprocess.run(
        measuring, input=stdin, env=os.environ | environment, check=True, capture_output=True, text=True
    )
    return Cost(*map(float, found.stdout.split()))


def best(command, stdin="", cold=False):
    """The least time and the least peak of three runs. A cold run has an empty numba cache."""
    costs = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            costs.append(once(command, stdin, **({"NUMBA_CACHE_DIR": cache, "TMPDIR": cache} if cold else {})))
    return Cost(*map(min, zip(*costs, strict=True)))


def run(data):
    """job → ours and sklearn chars'."""
    sst2, shopping = Path(data) / "sst2" / "train.tsv", Path(data) / "online_shopping_10_cats" / "train.tsv"
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = f"{scratch}/model.maxent", f"{scratch}/model.pickle"

        def train(corpus):
            return ["-m", "maxent_nlp.train", corpus, "-o", ours], [HERE / "peers.py", "train", corpus, theirs, 10]

        predict = ["-m", "maxent_nlp.predict", ours], [HERE / "peers.py", "predict", theirs]
        large = Path(scratch, "large.tsv")
        large.write_text("".join(f"{y}\t{x}\n" for x, y in generated_text.examples(500_000, n_words=30)), "utf-8")
        fast = ["-m", "maxent_nlp.train", large, "-t", "fast", "-o", ours], [HERE / "peers.py", "fasttext", large, 5]
        results = {
            "train the sample, cold": [best(command, cold=True).seconds for command in train(SAMPLE)],
            "train sst2, cold": [best(command, cold=True).seconds for command in train(sst2)],
            "train sst2": [best(command).seconds for command in train(sst2)],
            "predict one line": [best(command, LINE).seconds for command in predict],
            "predict one line, cold": [best(command, LINE, cold=True).seconds for command in predict],
            "peak megabytes": [best(command).megabytes for command in train(shopping)],
            "peak megabytes, cold": [best(command, cold=True).megabytes for command in train(shopping)],
            "train `fast` on 500,000 generated texts": [best(command).seconds for command in fast],
        }
    for job, (first, second) in results.items():
        print(f"{job:24} {first:8.2f} {second:8.2f}", flush=True)
    return results


if __name__ == "__main__":
    run(sys.argv[1])
