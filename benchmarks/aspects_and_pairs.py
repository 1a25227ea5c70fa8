"""Aspects, pairs, and a text cut into a title and a body: aspects_and_pairs.py DATA [encoder]

With `encoder`, it measures `encoder="auto"` beside fine-tuning, which takes most of an hour.
"""

import importlib
import sys
from pathlib import Path

import numpy as np
from classification import CORPORA, SINGLE_CALLS, one_at_a_time, timed
from fine_tuning import fine_tuned, measured
from peers import is_chinese, liblinear, read, sklearn_features

from maxent_nlp import Classifier, read_corpus

ASPECTS = ["aspects_rest14", "aspects_laptop14", "aspects_mams", "aspects_dining_zh"]
PAIRS = ["lcqmc_8k", "mrpc"]
RUNS = 3


def read_rows(data, corpus):
    """Return the training rows and the test rows, each as plain dicts with their labels."""
    suffix = "jsonl" if corpus in ASPECTS else "tsv"
    parts = (read_corpus(Path(data, corpus, f"{part}.{suffix}")) for part in ("train", "test"))
    return [([dict(row) for row in part.texts], part.labels) for part in parts]


def as_pair(row):
    return (row["text"], row["aspect"]) if "aspect" in row else (row["first"], row["second"])


def as_one_text(row):
    return row["text"] if "aspect" in row else " ".join(as_pair(row))


def sklearn_model(rows, labels):
    """Fit TF-IDF words and characters with logistic regression, with the C that is best on the last fifth.

    An aspect has a vector for the text, the aspect, and each side of it. A pair has |u − v| and u·v, and their sums.
    """
    from scipy.sparse import hstack

    texts = [text for row in rows for text in as_pair(row)]
    vectors, reach = sklearn_features(texts, with_characters=True).fit(texts).transform, 8 if is_chinese(texts) else 25

    def matrix(rows):
        first, second = map(vectors, zip(*map(as_pair, rows), strict=True))
        if "aspect" not in rows[0]:
            blocks = [abs(first - second), first.multiply(second)]
            return hstack([*blocks, blocks[0].sum(axis=1) / 20, blocks[1].sum(axis=1)]).tocsr()
        before = vectors([row["text"][max(row["start"] - reach, 0) : row["start"]] for row in rows])
        after = vectors([row["text"][row["end"] : row["end"] + reach] for row in rows])
        return hstack([first, second, before, after]).tocsr()

    features, cut = matrix(rows), len(rows) * 4 // 5

    def held_out_accuracy(c):
        return liblinear(c, labels).fit(features[:cut], labels[:cut]).score(features[cut:], labels[cut:])

    model = liblinear(max((0.3, 1, 3, 10), key=held_out_accuracy), labels).fit(features, labels)
    return lambda rows: model.predict(matrix(rows))


def measure(fit, train, test, n_runs=RUNS):
    """Return the accuracy, and the least seconds to fit, to predict an example in a batch, and to predict it alone."""
    runs = []
    for _ in range(n_runs):
        seconds, predict = timed(fit, *train)
        batch, predicted = timed(predict, test[0])
        single = timed(one_at_a_time, predict, test[0][:SINGLE_CALLS])[0]
        runs.append((seconds, batch / len(predicted), single / SINGLE_CALLS))
    times = dict(zip(("fit", "batch", "single"), np.min(runs, axis=0).tolist(), strict=True))
    return {"accuracy": 100 * np.mean(predicted == np.array(test[1])), **times}


def ours(examples, labels):
    return Classifier().fit(examples, labels).predict


def without_encoder(data, corpus):
    train, test = read_rows(data, corpus)
    as_texts = [(list(map(as_one_text, rows)), labels) for rows, labels in (train, test)]
    for examples, labels in train, as_texts[0]:  # loads the compiled kernels
        Classifier().fit(examples, labels).warm_up()
    return {
        "ours": measure(ours, train, test),
        "one text": measure(ours, *as_texts),
        "sklearn": measure(sklearn_model, train, test, n_runs=1),
    }


def as_title_and_body(texts):
    """Cut each text after a quarter of its words or, in Chinese, of its characters."""
    separator = "" if is_chinese(texts) else " "
    rows = []
    for text in texts:
        units = text.split(separator) if separator else list(text)
        cut = max(len(units) // 4, 1)
        rows.append({"title": separator.join(units[:cut]), "body": separator.join(units[cut:])})
    return rows


def title_and_body(folder):
    train, test = (read(folder / f"{part}.tsv") for part in ("train", "test"))
    model = Classifier().fit(as_title_and_body(train[0]), train[1])
    return {
        "whole": 100 * Classifier().fit(*train).score(*test),
        "cut": 100 * model.score(as_title_and_body(test[0]), test[1]),
        "preset": model.training_["preset"],
    }


def run(data):
    return {
        "corpora": {corpus: without_encoder(data, corpus) for corpus in ASPECTS + PAIRS},
        "title and body": {corpus: title_and_body(Path(data, corpus)) for corpus in CORPORA},
    }


def with_encoder(data, corpus):
    (rows, labels), test = read_rows(data, corpus)
    return {
        "ours": measured(lambda: Classifier(encoder="auto").fit(rows, labels).predict, test),
        "fine-tuned": measured(
            lambda: fine_tuned(list(map(as_pair, rows)), labels), (list(map(as_pair, test[0])), test[1])
        ),
    }


def run_with_encoder(data):
    importlib.import_module("sentence_transformers")  # so that no time includes an import, or loading the kernels
    for corpus in ASPECTS[1], PAIRS[0]:
        Classifier().fit(*read_rows(data, corpus)[0])
    results = {}
    for corpus in ASPECTS + PAIRS:
        results[corpus] = with_encoder(data, corpus)
        print(corpus, results[corpus], flush=True)
    return results


if __name__ == "__main__":
    print((run_with_encoder if sys.argv[2:] == ["encoder"] else run)(sys.argv[1]))
