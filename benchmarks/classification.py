"""Accuracy, and the time to fit and to predict, beside the peers: classification.py DATA [CORPUS ...]"""

import gc
import sys
import tempfile
import time
import warnings
from pathlib import Path

import messy_text
import numpy as np
from peers import PEERS, read

from maxent_nlp import Classifier, read_corpus

CORPORA = [
    "sst2",
    "sst5",
    "mr",
    "trec",
    "ag_news_7600",
    "banking77",
    "chnsenticorp",
    "waimai_10k",
    "thucnews_titles_20k",
    "online_shopping_10_cats",
    "shopping_topics",
]
SINGLE_CALLS = 300


class Ours:
    def __init__(self, templates):
        self.templates = templates

    def choose(self, train, dev):
        """Nothing is chosen on dev. One fit loads the compiled kernels, as the peers' choosing loads their code."""
        Classifier(self.templates).fit(read_corpus(train)).warm_up().predict(read(dev)[0])

    def fit(self, path, setting):
        return Classifier(self.templates).fit(read_corpus(path)).predict


SYSTEMS = {"default": Ours(None), "fast": Ours("fast")} | PEERS


def timed(function, *arguments):
    gc.collect()
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def one_at_a_time(predict, texts):
    for text in texts:
        predict([text])


def measure(system, folder):
    """The best of up to five runs, within about six seconds. Each predicts texts that its model has not met."""
    setting = system.choose(folder / "train.tsv", folder / "dev.tsv")
    (texts, labels), singles = read(folder / "test.tsv"), read(folder / "dev.tsv")[0][:SINGLE_CALLS]
    runs = []
    while len(runs) < 5 and sum(run[0] for run in runs) < 6:
        fit, predict = timed(system.fit, folder / "train.tsv", setting)
        batch, predicted = timed(predict, texts)
        accuracy = np.mean([guess == label for guess, label in zip(predicted, labels, strict=True)])
        runs.append((fit, batch / len(texts), timed(one_at_a_time, predict, singles)[0] / len(singles), accuracy))
    fit, batch, single, _ = np.min(runs, axis=0).tolist()
    accuracy = 100 * float(np.mean(runs, axis=0)[3])  # fastText's varies from run to run
    return {"accuracy": accuracy, "fit": fit, "batch": batch, "single": single, "setting": setting}


def run(data, corpora=CORPORA):
    """corpus → system → figures. Times are in seconds, and predictions' are for one text."""
    results = {}
    for corpus in corpora:
        for name, system in SYSTEMS.items():
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # LIBLINEAR at its default iteration limit
                figures = results.setdefault(corpus, {})[name] = measure(system, Path(data) / corpus)
            print(
                f"{corpus:24} {name:14} {figures['accuracy']:5.1f}%  fit {figures['fit']:6.3f} s  "
                f"batch {figures['batch'] * 1e6:6.1f} µs  single {figures['single'] * 1e6:6.0f} µs",
                flush=True,
            )
    return results


def run_on_messy_text(data):
    """Return what `run` does, for the corpora of messy_text.py."""
    with tempfile.TemporaryDirectory() as folder:
        messy_text.write(data, folder)
        return run(folder, messy_text.CORPORA)


if __name__ == "__main__":
    run(sys.argv[1], sys.argv[2:] or CORPORA)
