"""A server's start, with a cache that is empty, filled or read-only; and the install that only predicts.

start_up.py DATA
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import messy_text

from maxent_nlp import Classifier, Tagger, read_corpus

ROOT = Path(__file__).resolve().parent.parent
SOURCES = "pyproject.toml", "README.md", "LICENSE", "maxent_nlp", "feature_templates", "corpora"
# Root may write anywhere, unless it gives up that capability.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

# It prints the slowest call, and the mean call in the last second.
SERVER = """
import itertools, json, sys, time
from maxent_nlp import load, read_corpus
texts, model, calls = read_corpus(sys.argv[2]).texts, load(sys.argv[1]), []
end = time.perf_counter() + float(sys.argv[3])
for text in itertools.cycle(texts):
    start = time.perf_counter()
    if start > end:
        break
    model.predict(text)
    calls.append((start, time.perf_counter() - start))
last = [seconds for start, seconds in calls if start > end - 1]
print(json.dumps([max(seconds for _, seconds in calls), sum(last) / len(last)]))
"""
WARM_UP = """
import sys, time
start = time.perf_counter()
from maxent_nlp import load
load(sys.argv[1]).warm_up()
print(time.perf_counter() - start)
"""


def measured(script, *arguments, python=(sys.executable,), **settings):
    command = [*python, "-P", "-c", script, *map(str, arguments)]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | settings
    return json.loads(subprocess.run(command, env=environment, check=True, capture_output=True).stdout)


def slowest_calls(models, scratch):
    """Each model serves for 30 s from an empty cache, with no `warm_up`."""
    return {
        name: measured(SERVER, model, texts, 30, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch), TMPDIR=str(scratch))
        for name, (model, texts) in models.items()
    }


def installs(model, texts, scratch):
    """The small install's size and speed. Then, with numba added, the time to load and warm up."""
    source, place = scratch / "source", scratch / "install"
    source.mkdir()
    subprocess.run(["cp", "-r", *SOURCES, source], cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", place], check=True)
    python = [place / "bin" / "python"]
    install = [sys.executable, "-m", "pip", "--python", *python, "install", "-q"]
    subprocess.run([*install, "-r", ROOT / "requirements-predict.txt"], check=True)
    subprocess.run([*install, "--no-deps", source], check=True)

    def megabytes():
        return sum(path.lstat().st_size for path in place.rglob("*")) / 1e6

    def start(*prefix):
        return measured(WARM_UP, model, python=[*prefix, *python], HOME=str(place), TMPDIR=str(scratch))

    results = {"small, megabytes": megabytes(), "small, call": measured(SERVER, model, texts, 3, python=python)[1]}
    results["small, start"] = min(start() for _ in range(3))
    subprocess.run([*install, "numba"], check=True)
    results["numba, megabytes"], results["empty cache"] = megabytes(), start()
    results["numba, call"] = measured(SERVER, model, texts, 5, python=python)[1]
    results["writable"] = min(start() for _ in range(5))
    subprocess.run(["chmod", "-R", "a-w", place], check=True)
    results["read-only"] = min(start(*AS_A_USER) for _ in range(5))
    subprocess.run(["chmod", "-R", "u+w", place], check=True)
    return results


def run(data):
    with tempfile.TemporaryDirectory() as folder:
        data, scratch = Path(data), Path(folder)
        messy_text.write(data, scratch)
        tweets, shopping = scratch / "tweets", data / "online_shopping_10_cats"
        models = {
            "tweets": (scratch / "tweets.maxent", tweets / "test.tsv"),
            "online_shopping_10_cats": (scratch / "shopping.maxent", shopping / "test.tsv"),
            "ud_en_ewt, tagging tweets": (scratch / "tagger.maxent", tweets / "test.tsv"),
            "the built-in sentiment, on weibo_emotions": ("sentiment", scratch / "weibo_emotions" / "test.tsv"),
        }
        Classifier().fit(read_corpus(tweets / "train.tsv")).save(scratch / "tweets.maxent")
        Classifier().fit(read_corpus(shopping / "train.tsv")).save(scratch / "shopping.maxent")
        Tagger().fit(read_corpus(data / "ud_en_ewt" / "train.conllu")).save(scratch / "tagger.maxent")
        results = {"calls": slowest_calls(models, scratch), "installs": installs(*models["tweets"], scratch)}
    print(json.dumps(results, indent=1))
    return results


if __name__ == "__main__":
    run(sys.argv[1])
