"""`update` beside a new fit on all the data, in points of test accuracy: updating.py DATA"""

import sys
from copy import copy
from pathlib import Path

import numpy as np
from classification import timed
from peers import read

from maxent_nlp import Classifier

CORPORA = ["trec", "banking77", "ag_news_7600", "thucnews_titles_20k"]


def measure(folder):
    (texts, labels), (test, gold) = (
        [np.array(a, object) for a in read(folder / f"{p}.tsv")] for p in ("train", "test")
    )
    order = np.random.default_rng(0).permutation(len(texts))
    texts, labels = texts[order], labels[order]
    refit = Classifier().fit(texts, labels)

    def change(model, rows=slice(None)):
        return 100 * (model.score(test[rows], gold[rows]) - refit.score(test[rows], gold[rows]))

    same = copy(refit)
    for n in np.flatnonzero(refit.predict(texts) == labels)[:50]:
        same.update([texts[n]], [labels[n]])
    found = {"nothing to learn": change(same)}
    for size in 100, 10:
        found["fit"], model = timed(Classifier().fit, texts[10 * size :], labels[10 * size :])
        times = [timed(model.update, texts[n : n + size], labels[n : n + size])[0] for n in range(0, 10 * size, size)]
        found |= {f"batches of {size}": change(model), "update": float(np.median(times))}
    changes = []
    for label in sorted(set(labels))[1:4]:
        is_new = labels == label
        model = Classifier().fit(texts[~is_new], labels[~is_new]).update(texts[is_new], labels[is_new])
        changes.append((change(model, gold != label), change(model, gold == label)))
    return found | dict(zip(("old labels", "new label"), np.min(changes, axis=0).tolist(), strict=True))


def run(data):
    return {corpus: measure(Path(data, corpus)) for corpus in CORPORA}


if __name__ == "__main__":
    print(run(sys.argv[1]))
